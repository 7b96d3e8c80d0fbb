"""What an imputer sees of the table: one variable, its predictors, and who gives and receives values."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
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
    steady_donors: Codes
    changing_donors: Codes
    """The donors without and with an imputed value in this regression."""
    changing_cells: dict[int, Codes]
    """For each line of the regression that holds such values, the donors in which it does."""
    levels: int = 0
    bounds: tuple[float, float] = (-np.inf, np.inf)
    whole_numbers: bool = False
    log_linear: bool = False
    """Whether the analysis takes its mean to be exponential in the predictors."""
    open_ended: bool = False
    """Whether matching may impute beyond the observed values."""
    side: int | None = None
    """The line that is 1 outside an imputed domain, if the regression holds rows of both sides."""
    proposes: bool = False
    """Whether its draws are only candidates, among which the analysis model chooses."""
    clusters: Codes | None = None
    """Each table row's cluster, numbered from 0, if the model must allow for clusters."""
    events: Counter[str] = field(default_factory=Counter)
    """Things that happened while drawing, in words, with how often. They are reported."""
    left_out: list[LeftOut] = field(default_factory=list)

    @property
    def static(self) -> bool:
        """Whether the donors' data never change, so that one fit serves every draw."""
        return not len(self.changing_donors)

    @property
    def unchanging(self) -> tuple[object, ...]:
        """The larger parts that copies may share."""
        rows = self.donors, self.steady_donors, self.changing_donors, self.recipients
        return *rows, self.changing_cells, self.clusters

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

    def predict(self, coefficients: Floats, effects: Floats | None, rows: Codes) -> Floats:
        """The linear predictor in ascending rows."""
        predicted: Floats = self.table.kernels.predict(self.table.matrix, self.lines, rows, coefficients)
        if effects is not None and self.clusters is not None:
            predicted += effects[self.clusters[rows], 0]
        return predicted

    def moments(self, rows: Codes, coefficients: Floats, logit: bool, effects: Floats | None) -> Moments:
        """See `kernels.moments`. The rows ascend."""
        clusters = (NO_CLUSTERS, NO_VALUES) if effects is None else (self.clusters, effects.ravel())
        moments: Moments = self.table.kernels.moments(
            self.table.matrix, self.lines, self.response, rows, coefficients, logit, *clusters
        )
        return moments

    def linear_predictor(self, coefficients: Floats, effects: Floats | None, shift: Floats | None = None) -> Floats:
        """The recipients' linear predictor."""
        predicted = self.predict(coefficients, effects, self.recipients)
        return predicted if shift is None else predicted + shift

    def donors_predictor(self, coefficients: Floats, effects: Floats | None) -> Floats:
        """The donors' linear predictor."""
        return self.predict(coefficients, effects, self.donors)
