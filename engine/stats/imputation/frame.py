"""What an imputer sees of the table: one variable, its predictors, and who gives and receives values."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation import kernels
from prespec.engine.stats.imputation.kernels import NO_CLUSTERS, NO_VALUES
from prespec.engine.stats.imputation.table import Table

Moments = tuple[Floats, Floats]


@dataclass(frozen=True)
class LeftOut:
    """A predictor column that is constant among the donors, or follows from earlier ones there."""

    block: int
    name: str
    extrapolates: bool
    """Whether the recipients break that relation, so that nothing observed tells its effect on them."""


@dataclass(frozen=True)
class Changes:
    """Which donors hold an imputed number or an imputed level in the regression, and the lines that follow levels."""

    numbers: Mask
    levels: Mask
    level_lines: list[int]


@dataclass
class Frame:
    """A regression of one variable on some lines of the table. The table changes between visits."""

    table: Table
    response: int
    """The line that holds the variable."""
    lines: Codes
    """The predictor columns, the intercept first. None is aliased among the donors."""
    donors: Codes
    """The rows that the model is fitted to."""
    recipients: Codes
    """The rows to impute."""
    changes: Changes
    levels: int = 0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    whole_numbers: bool = False
    log_linear: bool = False
    """Whether the analysis takes its mean to be exponential in the predictors."""
    proposes: bool = False
    """Whether its draws are only candidates, among which the analysis model chooses."""
    clusters: Codes | None = None
    """Each table row's cluster, numbered from 0, if the model must allow for clusters."""
    events: Counter[str] = field(default_factory=Counter)
    """Things that happened while drawing, in words, with how often. They are reported."""

    left_out: list[LeftOut] = field(default_factory=list)

    @cached_property
    def static(self) -> bool:
        """Whether the donors' data never change, so that one fit serves every draw."""
        return not (self.changes.numbers.any() or self.changes.levels.any())

    @property
    def name(self) -> str:
        return self.table.names[self.response]

    @property
    def column_names(self) -> list[str]:
        return [self.table.names[line] for line in self.lines]

    @property
    def y(self) -> Floats:
        """The donors' values."""
        values: Floats = self.table.matrix[self.response][self.donors]
        return values

    def x(self, rows: Codes) -> Floats:
        """The standardised predictors in these rows: one line a predictor."""
        return kernels.gather(self.table.matrix, self.lines, rows)

    def predict(self, coefficients: Floats, rows: Codes) -> Floats:
        predicted: Floats = self.table.kernels.predict(self.table.matrix, self.lines, rows, coefficients)
        return predicted

    def moments(self, rows: Codes, coefficients: Floats, logit: bool, effects: Floats | None) -> Moments:
        """See `kernels.moments`. The rows ascend."""
        clusters = (NO_CLUSTERS, NO_VALUES) if effects is None else (self.clusters, effects.ravel())
        moments: Moments = self.table.kernels.moments(
            self.table.matrix, self.lines, self.response, rows, coefficients, logit, *clusters
        )
        return moments

    def offset(self, effects: Floats | None, shift: Floats | None) -> Floats | None:
        """What the recipients' linear predictor gains from their clusters' effects and from the shift."""
        if effects is None or self.clusters is None:
            return shift
        gained: Floats = effects[self.clusters[self.recipients], 0]
        return gained if shift is None else gained + shift

    def linear_predictor(self, coefficients: Floats, effects: Floats | None, shift: Floats | None = None) -> Floats:
        """The recipients' linear predictor."""
        predicted, offset = self.predict(coefficients, self.recipients), self.offset(effects, shift)
        return predicted if offset is None else predicted + offset

    def donors_predictor(self, coefficients: Floats, effects: Floats | None) -> Floats:
        """The donors' linear predictor."""
        predicted = self.predict(coefficients, self.donors)
        if effects is not None and self.clusters is not None:
            predicted += effects[self.clusters[self.donors], 0]
        return predicted
