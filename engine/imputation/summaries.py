"""What is kept of the values in each completed data set."""

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.imputation.job import Shift
from prespec.engine.imputation.scope import gate_of
from prespec.engine.imputation.setup import Imputation
from prespec.engine.stats.arrays import Floats, Mask

BINS = 12


class Summariser:
    """Shares of each variable's values in fixed bins, and the weighted means that each shift brings about."""

    def __init__(self, imputation: Imputation) -> None:
        scope, job = imputation.scope, imputation.job
        self._analysis, self._weights, self._shifts = job.analysis, job.analysis.weights, job.shifts
        self._codebook, self._variables = scope.study.codebook, scope.study.codebook.variables
        self._missing = {name: scope.missing(name) for name in job.targets}
        self._donors = {name: scope.donors(name) for name in job.targets}
        wanted = () if imputation.task.estimates_only else job.targets
        self.centres = {name: self._bin_centres(name, job.columns[name][self._donors[name]]) for name in wanted}

    def _bin_centres(self, name: str, observed: Floats) -> Floats:
        if levels := len(self._variables[name].level_names):
            return np.arange(levels, dtype=np.float64)
        low, high = np.quantile(observed, [0.01, 0.99])
        if (observed % 1 == 0).all():
            width = max(1.0, np.ceil((high - low) / BINS))
            centres: Floats = np.arange(np.floor(low), high + width, width) + (width - 1) / 2
            return centres
        return np.unique(np.linspace(low, high, BINS))

    def _shares(self, name: str, values: Floats) -> Floats:
        centres = self.centres[name]
        bins = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
        return np.bincount(bins, minlength=len(centres)) / max(len(values), 1)

    def _imputed(self, name: str, columns: Columns) -> Mask:
        """The rows that hold an imputed answer: an imputed gate may have shut on some."""
        rows: Mask = self._missing[name] & (gate_of(self._codebook, name, columns) == 1)
        return rows

    def shares(self, columns: Columns) -> dict[str, Floats]:
        return {name: self._shares(name, columns[name][self._imputed(name, columns)]) for name in self.centres}

    def observed_shares(self, name: str, columns: Columns) -> Floats:
        return self._shares(name, columns[name][self._donors[name]])

    def implied(self, columns: Columns) -> Floats:
        """For each shift: the mean over the analysed rows, and over those of them that it imputed."""
        if not self._shifts:
            return np.empty((0, 2))
        rows = self._analysis.rows(columns)
        parts = [(shift, (rows, rows & shift.rows & self._imputed(shift.variable, columns))) for shift in self._shifts]
        return np.array([[self._mean(shift, columns, part) for part in pair] for shift, pair in parts])

    def observed_mean(self, shift: Shift, columns: Columns) -> float:
        """Among the observed values in the shift's rows, or among all of them if it has none."""
        donors = self._donors[shift.variable] & self._analysis.rows(columns)
        return self._mean(shift, columns, donors & shift.rows if (donors & shift.rows).any() else donors)

    def _mean(self, shift: Shift, columns: Columns, rows: Mask) -> float:
        """Of a categorical, the share at the shift's level. An ordinal's levels count 1, 2, ..."""
        values, weights = columns[shift.variable][rows], self._weights[rows]
        if not len(values):
            return np.nan
        mean = np.average(values if shift.level is None else values == shift.level, weights=weights)
        return float(mean) + (self._variables[shift.variable].type == "ordinal")
