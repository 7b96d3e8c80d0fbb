"""Matching on the outcome's scale, where the analysis model takes a function of one variable, such as its log.

That model is linear in the function. A regression of the variable itself would rank the donors by its largest values.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional, Fitter
from prespec.engine.stats.imputation.matching import shifted_matches
from prespec.engine.stats.imputation.table import Selection


def is_one_to_one(values: Floats, outcomes: Floats) -> bool:
    """Whether the outcomes rise or fall with the values."""
    steps = np.diff(outcomes[np.unique(values, return_index=True)[1]])
    return bool(np.isfinite(outcomes).all() and ((steps > 0).all() or (steps < 0).all()))


@dataclass(frozen=True)
class Converted:
    """`values` are the variable's own, for each of the ascending `outcomes`."""

    matches: Conditional
    outcomes: Floats
    values: Floats

    def draw(self, rng: Generator, which: Selection) -> Floats:
        return np.interp(self.matches.draw(rng, which), self.outcomes, self.values)


class OutcomeScaleFitter:
    """Wraps matching. `response` is the block that holds the outcome."""

    def __init__(self, start: Callable[[Frame], Fitter], response: int, frame: Frame) -> None:
        scaled = replace(frame, response=frame.table.block_lines[response].start)
        self._frame, self._fitter = frame, start(scaled)
        self._outcomes, first = np.unique(scaled.y, return_index=True)
        self._values = frame.y[first]

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        matches = Converted(self._fitter.conditional(rng, None), self._outcomes, self._values)
        return shifted_matches(matches, shift, self._frame)

    def remarks(self) -> list[str]:
        return ["Donors were matched on the scale of the analysis model's outcome."]
