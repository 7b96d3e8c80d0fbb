"""Squared extrapolation of an EM algorithm (SQUAREM; Varadhan and Roland 2008, Scand J Stat 35:335-353)."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite, sqrt

import numpy as np

from prespec.engine.stats.arrays import Floats

EmStep = Callable[[Floats], tuple[Floats, float]]
"""Maps parameters to their EM update and to their own log likelihood, which is -inf if they are not valid."""

STEP_GROWTH = 4.0


@dataclass(frozen=True)
class Ascent:
    """Where an EM run stopped."""

    parameters: Floats
    loglik: float
    cycles: int
    converged: bool


def accelerated_em(step: EmStep, start: Floats, *, max_cycles: int, min_gain: float = 0, min_move: float = 0) -> Ascent:
    """Climb until an EM step moves no parameter by `min_move`, or a cycle gains less than `min_gain`.

    With r the first EM step and v the change between two steps, a cycle jumps to x + 2ar + a^2 v, a = |r| / |v|.
    A jump that lowers the likelihood gives way to the plain steps, so the likelihood never falls.
    """
    current, previous, longest = start, -np.inf, STEP_GROWTH
    for cycle in range(max_cycles + 1):
        once, loglik = step(current)
        if not isfinite(loglik):
            break
        first = once - current
        if (min_gain > 0 and loglik - previous < min_gain) or abs(first).max() <= min_move:
            return Ascent(current, loglik, cycle, converged=True)
        if cycle == max_cycles:
            break
        twice, to_beat = step(once)
        bend = twice - once - first
        length = min(max(sqrt(np.vdot(first, first)) / (sqrt(np.vdot(bend, bend)) + 1e-150), 1.0), longest)
        settled, reached = step(current + 2 * length * first + length**2 * bend)
        if reached >= to_beat:
            current, longest = settled, longest * STEP_GROWTH if length == longest else longest
        else:
            current, longest = twice, max(longest / STEP_GROWTH, STEP_GROWTH)
        previous = loglik
    return Ascent(current, loglik, cycle, converged=False)
