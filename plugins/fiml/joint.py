"""The columns of the joint normal model: the analysis model's, the outcome and the auxiliaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from prespec.engine.api import AnalysisFailure, Term
from prespec.engine.api.numeric import Codes, Floats, Mask, aliased_columns, fit_glm, require_estimable

MOST_COLUMNS = 500
MOST_PARAMETERS = 4_000
"""Of the incomplete columns' regression on the complete ones, with their covariances."""

Role = Literal["term", "outcome", "auxiliary", "source", "screened"]


@dataclass(frozen=True)
class JointColumn:
    name: str
    label: str
    role: Role
    values: Floats
    term: Term | None
    """None for a column that the screen found."""

    @cached_property
    def observed(self) -> Mask:
        return ~np.isnan(self.values)


@dataclass(frozen=True)
class Joint:
    """The model's columns, the outcome and the auxiliaries, as linear functions of the variables that are modelled."""

    stated: Sequence[JointColumn]
    terms: int
    """How many of the stated columns are the analysis model's. The outcome comes next."""
    centres: Floats
    scales: Floats
    loadings: Floats
    """For each stated column, standardised: its coefficients on `values`. Zeros if it was left out."""
    columns: Sequence[JointColumn]
    """Those that are modelled: the intercept, the other complete columns, then the incomplete ones."""
    values: Floats
    """Their values; all but the first are standardised."""
    known: int
    """How many of them are complete."""
    dropped: Sequence[str]
    """A sentence for each auxiliary column that was left out."""

    def means(self, moments: Floats) -> Floats:
        """Of the stated columns, in their own units."""
        means: Floats = self.centres + self.scales * (self.loadings @ moments[0])
        return means


def build_joint(columns: Sequence[JointColumn]) -> Joint:
    """`columns` are the model's, starting with the intercept, then the outcome, then the auxiliaries."""
    values = np.array([column.values for column in columns])
    missing = np.isnan(values)
    counts = missing.shape[1] - np.count_nonzero(missing, axis=1)
    _check_size(len(columns), int(np.count_nonzero(counts < missing.shape[1])))
    centres, scales = np.zeros(len(columns)), np.ones(len(columns))
    for index in range(1, len(columns)):
        seen = values[index, ~missing[index]]
        centres[index], scales[index] = (seen.mean(), seen.std()) if seen.min() < seen.max() else (seen[0], 1.0)
    values -= centres[:, None]
    values /= scales[:, None]
    order = np.argsort(-counts, kind="stable")
    dropped = _redundant(columns, np.where(missing, 0.0, values), missing, order)
    order = np.array([index for index in order if index not in dropped])
    terms, loadings = sum(column.role == "term" for column in columns), np.eye(len(columns))[:, order]
    for index in sorted(index for index in dropped if index <= terms):
        loadings[index] = _in_other_columns(columns, values, order, index)
    if dropped and np.linalg.matrix_rank(loadings[: terms + 1], tol=1e-6) <= terms:
        _explain(columns[: terms + 1], min(columns[: terms + 1], key=lambda column: column.observed.sum()))
    known, warnings = int(np.count_nonzero(counts[order] == missing.shape[1])), list(filter(None, dropped.values()))
    kept = [columns[index] for index in order]
    return Joint(columns, terms, centres, scales, loadings, kept, values[order].T, known, warnings)


def _in_other_columns(columns: Sequence[JointColumn], values: Floats, kept: Codes, index: int) -> Floats:
    """The loadings of a column such as y2 - y1 on its sources, which stand in for it because they are seen oftener.

    Any other term or outcome that is collinear with the `kept` columns fails the analysis.
    """
    rows = columns[index].observed
    held = np.array([columns[other].observed[rows].all() for other in kept])
    x, y, loadings = values[kept[held]][:, rows].T, values[index, rows], np.zeros(len(kept))
    loadings[held] = np.linalg.lstsq(x, y)[0]
    sources = [columns[other] for other in kept[np.abs(loadings) > 1e-6]]
    derived = np.array_equal(np.all([source.observed for source in sources], axis=0), rows)
    helped = any(source.role in ("auxiliary", "source") for source in sources)
    if not (derived and helped and np.allclose(x @ loadings[held], y, atol=1e-6)):
        _explain([columns[other] for other in [*kept[held], index]], columns[index])
    return loadings


def _check_size(columns: int, incomplete: int) -> None:
    parameters = incomplete * (columns - incomplete) + incomplete * (incomplete + 1) // 2
    if columns > MOST_COLUMNS or parameters > MOST_PARAMETERS:
        raise AnalysisFailure(
            f"The normal model has {columns:,} columns, and its {incomplete:,} incomplete ones need {parameters:,} "
            f"parameters; the limits are {MOST_COLUMNS:,} and {MOST_PARAMETERS:,}. Use fewer auxiliaries, or use mi."
        )


def _redundant(columns: Sequence[JointColumn], filled: Floats, missing: Mask, order: Codes) -> dict[int, str]:
    """Check the rank of all rows, then of the rows that hold each incomplete column.

    An auxiliary that repeats other columns is left out, and so is an auxiliary product or curve that cannot be told
    apart in some such rows. A term or outcome that is aliased wherever it is observed is left for the caller to judge.
    Any other aliasing leaves a parameter unidentified, and fails the analysis.
    Each column left out comes with its warning, if it needs one.
    """
    dropped: dict[int, str] = {}
    everything = filled @ filled.T
    packed = np.packbits(missing, axis=1)
    for leader in {packed[index].tobytes(): index for index in order}.values():
        gaps = np.compress(missing[leader], filled, axis=1)
        present = [index for index in order if index not in dropped and not (packed[index] & ~packed[leader]).any()]
        if filled.shape[1] - gaps.shape[1] <= len(present):
            rows = f"The {filled.shape[1] - gaps.shape[1]:,} rows that hold {columns[leader].name}"
            raise AnalysisFailure(f"{rows} are too few for {len(present):,} columns. Use fewer terms or auxiliaries.")
        cross = (everything - gaps @ gaps.T)[np.ix_(present, present)]
        for place in aliased_columns(cross, everything.diagonal()[present]):
            index, column = present[place], columns[present[place]]
            everywhere = np.array_equal(packed[index], packed[leader])
            expendable = column.role not in ("term", "outcome") and not (column.term and column.term.is_plain)
            if not (everywhere or expendable):
                _explain([columns[other] for other in present[: place + 1] if other not in dropped], columns[leader])
            where = "" if everywhere else f" where {columns[leader].label} is observed"
            warning = f"The auxiliary {column.label} was left out: it adds nothing to the other columns{where}."
            dropped[index] = "" if everywhere and column.role != "auxiliary" else warning
    return dropped


def _explain(columns: Sequence[JointColumn], holding: JointColumn) -> None:
    """Fail, saying what the last column is collinear with in the rows where `holding` is observed."""
    rows, names = holding.observed, [column.name for column in columns]
    x = np.array([column.values[rows] for column in columns]).T
    context = "" if rows.all() else f"The rows that hold {holding.name} do not identify the model. "
    try:
        require_estimable(fit_glm(x, x[:, 0], "identity"), x, np.ones(len(x)), names, "")
    except AnalysisFailure as failure:
        raise AnalysisFailure(f"{context}{failure}") from None
    raise AnalysisFailure(f"{context}{names[-1]} is almost collinear with other columns. Remove one of them.")
