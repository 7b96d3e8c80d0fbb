"""Matching on the outcome's scale, where the analysis model takes a function of one variable, such as its log.

That model is linear in the function. A regression of the variable itself would rank the donors by its largest values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional, Fitter
from prespec.engine.stats.imputation.matching import shifted_matches
from prespec.engine.stats.imputation.observed import is_whole, outer_limits
from prespec.engine.stats.imputation.table import Selection

_TAIL_STEPS = np.geomspace(1e-4, 100, 300)
"""How far beyond the observed values the function is tabulated, in units of their range."""
_SHARES_TOWARD_ZERO = np.geomspace(2e-3, 0.99, 100)


@dataclass(frozen=True)
class OutcomeScale:
    """The variable's own values, for each of the ascending outcomes."""

    outcomes: Floats
    values: Floats
    whole: bool

    @classmethod
    def of(cls, y: Floats, bounds: tuple[float, float], outcome_of: Callable[[Floats], Floats]) -> Self | None:
        """None unless the outcome rises or falls with the observed values. Their tails go on while it still does."""
        steps, whole = np.ptp(y) * _TAIL_STEPS, is_whole(y)
        toward_zero = y[abs(y).argmin()] * _SHARES_TOWARD_ZERO
        tails = np.concatenate([y.min() - steps, y.max() + steps, toward_zero]).clip(*outer_limits(y, bounds))
        for values in np.union1d(y, np.ceil(tails) if whole else tails), np.unique(y):
            outcomes = outcome_of(values)
            for order in slice(None), slice(None, None, -1):
                if np.isfinite(outcomes).all() and (np.diff(outcomes[order]) > 0).all():
                    return cls(outcomes[order], values[order], whole)
        return None


@dataclass(frozen=True)
class Converted:
    matches: Conditional
    scale: OutcomeScale

    def draw(self, rng: Generator, which: Selection) -> Floats:
        values: Floats = np.interp(self.matches.draw(rng, which), self.scale.outcomes, self.scale.values)
        return values.round() if self.scale.whole else values


class OutcomeScaleFitter:
    """Wraps matching. `response` is the block that holds the outcome."""

    def __init__(self, start: Callable[[Frame], Fitter], response: int, scale: OutcomeScale, frame: Frame) -> None:
        line, bounds = frame.table.block_lines[response].start, (scale.outcomes[0], scale.outcomes[-1])
        self._frame, self._scale, self._fitter = frame, scale, start(replace(frame, response=line, bounds=bounds))

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        return shifted_matches(Converted(self._fitter.conditional(rng, None), self._scale), shift, self._frame)

    def remarks(self) -> list[str]:
        return ["Donors were matched on the scale of the analysis model's outcome.", *self._fitter.remarks()]
