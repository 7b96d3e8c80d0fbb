"""What a method hands back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import TYPE_CHECKING, Any, Literal

from prespec.engine.report.blocks import Block
from prespec.spec_schema.variables import Variable

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.stats.arrays import Floats


def finite_or_none(number: float) -> float | None:
    return float(number) if isfinite(number) else None


@dataclass(frozen=True)
class Estimate:
    """One term, on the link scale. What does not apply is None."""

    term: str
    estimate: float | None
    se: float | None = None
    df: float | None = None
    lower: float | None = None
    upper: float | None = None
    p: float | None = None


@dataclass(frozen=True)
class Margin:
    """A standardised mean at one level of the focus variable, or its contrast with another, on the natural scale."""

    kind: Literal["mean", "difference", "ratio"]
    level: str
    versus: str | None
    estimate: float | None
    se: float | None
    df: float | None
    lower: float | None
    upper: float | None
    p: float | None


@dataclass(frozen=True)
class JointTest:
    """The F test that all of a term's coefficients are zero; `df_denominator` is None where it is infinite."""

    term: str
    statistic: float | None
    df_numerator: int
    df_denominator: float | None
    p: float | None


@dataclass(frozen=True)
class Findings:
    """The numbers of an analysis. `Model.findings` and `Model.summarise` fill all of it."""

    estimates: Sequence[Estimate] = ()
    margins: Sequence[Margin] = ()
    tests: Sequence[JointTest] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    """Words for each term."""
    focus: Sequence[str] = ()
    """The terms that the summary is about."""
    ratio: str | None = None
    """What an exponentiated coefficient is called, such as "odds ratio"; None if it is not exponentiated."""
    notes: Sequence[str] = ()
    """How the model as fitted differs from its formula; shown with the warnings."""


@dataclass(frozen=True)
class Exclusion:
    """Rows that an analysis left out, and why."""

    reason: str
    rows: int


@dataclass(frozen=True)
class Supplied:
    """A variable made for later analyses, one value for each row of the study."""

    variable: Variable
    values: "Floats"


@dataclass(frozen=True)
class Result:
    """One analysis, as it was fitted. `rows_used` and the exclusions add up to the study's rows."""

    rows_used: int
    findings: Findings = field(default_factory=Findings)
    exclusions: Sequence[Exclusion] = ()
    methods: str = ""
    """A paragraph fit for a paper: what was fitted, with which variables and settings."""
    references: Sequence[str] = ()
    """The full citations of the works that `methods` names."""
    blocks: Sequence[Block] = ()
    warnings: Sequence[str] = ()
    headline: str = ""
    """A sentence for the first screen, where estimates alone do not tell it: a tipping point, the classes found."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Anything else for results.json; numpy values are converted. No row-level data."""
    supplied: Mapping[str, Supplied] = field(default_factory=dict)
    exports: Mapping[str, Callable[[], Iterable["pd.DataFrame"]]] = field(default_factory=dict)
    """Row-level tables that the plan asked for, by name. Each is written as CSV, one chunk at a time."""
    weights: "Floats | None" = None
    """Every row's final weight, 0 if unused, where the estimates are one weighted fit to the study's own columns.

    They are never recorded; `prespec verify` refits the model under them with other software.
    """
