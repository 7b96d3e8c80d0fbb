"""What the sampler is asked to do, as arrays and functions of columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.imputer import Imputer
from prespec.engine.stats.imputation.table import Block
from prespec.engine.stats.links import Link

Settle = Callable[[Columns, Floats], tuple[dict[str, Floats], Mask]]
"""From some rows and new answers for them: every variable that follows, and the rows in which the answer is
possible."""


@dataclass(frozen=True)
class OutcomeModel:
    """The analysis model with the auxiliaries added, which a covariate's imputations must be compatible with."""

    response: int
    """A raw block."""
    link: Link
    predictors: tuple[int, ...]
    known: Mask
    """The rows whose response was observed, wholly or in part."""
    covariate_predictors: tuple[int, ...]
    """The covariate's own predictors, less those that hold the outcome."""
    covariate_rows: Mask
    """The rows, observed or imputed, that the covariate's own model is fitted to."""


@dataclass(frozen=True)
class Target:
    """An incomplete variable. Predictors are positions among the problem's blocks."""

    name: str
    key: str
    """The column of its answers: its own, unless skip logic may put another value in their place."""
    imputer: Imputer
    donors: Mask
    recipients: Mask
    predictors: tuple[int, ...]
    levels: int = 0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    whole_numbers: bool = False
    settle: Settle | None = None
    outcome: OutcomeModel | None = None
    log_linear: bool = False
    open_ended: bool = False


@dataclass(frozen=True)
class Problem:
    """Targets are in the order of their visits."""

    columns: Columns
    blocks: Sequence[Block]
    targets: Sequence[Target]
    clusters: Codes | None = None
    """Each row's cluster, numbered from 0, if imputations must allow for them."""
    side: int | None = None
    """The raw block that is 1 outside the domain, if that is imputed."""

    @property
    def needs_sweeps(self) -> bool:
        """One variable that is drawn from a fixed regression is independent of its last draw."""
        return len(self.targets) > 1 or any(target.outcome for target in self.targets)


def pattern_order(gaps: Sequence[Mask]) -> Codes:
    """An order of rows that keeps each missingness pattern together, so that imputed rows are read in runs."""
    return np.lexsort(sorted(gaps, key=np.count_nonzero))
