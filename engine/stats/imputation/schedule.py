"""The stage of each sweep, which tells the regressions how much care it needs."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.newton import BURN_IN, CHECK, LAST, SETTLED
from prespec.engine.stats.imputation.problem import Problem

Shifts = Mapping[str, Floats]
"""For some targets, what is added to the linear predictor of each recipient."""

_SAME_SHIFT = 0.01
"""On the scale of the link, or in standard deviations."""
_CHECK_EVERY = 4


class Schedule:
    """A chain that has converged no longer drifts after its middle sweep, so what is costly and changes slowly is
    renewed there. Chains under the same shifts have the same distribution, so after the first few only some do it."""

    def __init__(self, problem: Problem) -> None:
        self._scales = {
            target.name: problem.columns[target.name][target.donors].std() if target.imputer.link == "identity" else 1.0
            for target in problem.targets
        }
        self._last: Shifts = {}
        self._alike = 0

    def next_chain(self, sweeps: int, shifts: Shifts) -> Codes:
        """The stages of the opening pass and of each sweep."""
        is_alike = shifts.keys() == self._last.keys() and all(
            abs(shift - self._last[name]).max() <= _SAME_SHIFT * self._scales[name] for name, shift in shifts.items()
        )
        self._last, self._alike = shifts, self._alike + 1 if is_alike else 0
        return _stages(sweeps, self._alike < _CHECK_EVERY or self._alike % _CHECK_EVERY == 0)


@cache
def _stages(sweeps: int, checks: bool) -> Codes:
    stages, middle = np.full(sweeps + 1, SETTLED, np.intp), (sweeps + 1) // 2
    stages[:middle], stages[-1] = BURN_IN, LAST
    if checks:
        stages[middle] = CHECK
    return stages
