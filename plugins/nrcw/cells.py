"""Cross-classify a study's rows into weighting cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Codes, Floats, Pool, Study, crossed, merge_sparse

MOST_CELLS = 10_000


@dataclass(frozen=True)
class Axis:
    """One variable of the cross-classification."""

    label: str
    levels: Codes
    names: Sequence[str]
    ordered: bool

    @classmethod
    def of(cls, study: Study, name: str, pool: Pool, cuts: Sequence[float] | None) -> "Axis":
        variable, values = study.codebook.variables[name], study.columns[name][pool.eligible]
        label, names = study.codebook.label(name), variable.level_names
        if cuts is None:
            return cls(label, values.astype(np.intp), names, variable.type == "ordinal")
        if names:
            bands = ["/".join(names[int(low) : int(high)]) for low, high in pairwise([0, *cuts, len(names)])]
        else:
            bands = [f"under {cuts[0]:.6g}", *(f"from {cut:.6g}" for cut in cuts)]
        return cls(label, np.searchsorted(cuts, values, side="right"), bands, True)


class Cells:
    """The occupied cells, and the classes that they form once the sparse ones are merged."""

    def __init__(self, study: Study, cuts: Mapping[str, Sequence[float] | None], pool: Pool, minimum: int) -> None:
        self.pool = pool
        self.axes = [Axis.of(study, name, pool, points) for name, points in cuts.items()]
        one = np.zeros(np.count_nonzero(pool.eligible), dtype=np.intp)
        self._cell = reduce(crossed, (axis.levels for axis in self.axes), one)
        self.count = int(self._cell.max()) + 1
        if self.count > MOST_CELLS:
            raise AnalysisFailure(
                f"There are {self.count:,} cells, over the limit of {MOST_CELLS:,}. Use fewer variables."
            )
        self._levels = np.zeros((self.count, len(self.axes) + 1), dtype=np.intp)
        self._levels[self._cell] = np.column_stack([*(axis.levels for axis in self.axes), one])
        self.rows, self.respondents = self._tally(pool.eligible), self._tally(pool.responded)
        self.group = self._merge(self.respondents, minimum)
        self._minimum = minimum

    def classes(self, weights: Floats) -> Codes:
        """Each row's class, or -1. If a replicate's weights empty a class of respondents, cells are merged afresh."""
        group = self.group
        respondents = self._tally(self.pool.responded & (weights > 0))
        if ((np.bincount(group, respondents) == 0) & (np.bincount(group, self._tally(weights)) > 0)).any():
            group = self._merge(respondents, self._minimum)
        classes = np.full(len(weights), -1)
        classes[self.pool.eligible] = group[self._cell]
        return classes

    def name(self, cell: int) -> str:
        return ", ".join(axis.names[level] for axis, level in zip(self.axes, self._levels[cell], strict=False)) or "all"

    def _tally(self, values: np.ndarray) -> Floats:
        return np.bincount(self._cell, values[self.pool.eligible], self.count).astype(np.float64)

    def _merge(self, respondents: Floats, minimum: int) -> Codes:
        return merge_sparse(
            self._levels, [*(axis.ordered for axis in self.axes), False], self.rows, respondents, minimum
        )
