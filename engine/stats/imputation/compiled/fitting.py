"""The fit of a linear, logistic or multinomial regression without clusters, as `Posterior` defines it.

The score is exact at every visit. The information costs far more and hardly changes, so it is renewed when the anchor
moves and when the `schedule` calls for a check. Each check measures how far it had drifted, and it is renewed at every
visit while that drift could cost the mode or the draw more than `newton` allows. One check can miss the drift of a rare
level, which often keeps its count, so the drift is never taken to be less than the predictors lead one to expect.
"""

from inspect import getmembers, isfunction
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation import newton
from prespec.engine.stats.imputation.compiled.passes import dot, inner
from prespec.engine.stats.imputation.compiled.sums import (
    Sums,
    fill_information,
    squares,
    start_afresh,
    update_all,
    update_score,
)
from prespec.engine.stats.imputation.compiled.triangles import backward, discrepancy, factorise, forward
from prespec.engine.stats.imputation.compiled.watch import look

for _, _rule in getmembers(newton, isfunction):
    register_jitable(error_model="numpy")(_rule)

_STATE = np.dtype(
    [
        ("fitted", bool),
        ("drift", float),
        ("least_drift", float),
        ("error_share", float),
        ("squares", float),  # the residual sum of squares at the mode
        ("sparse", bool),
        ("pinned", bool),
        ("failed", bool),
        ("times_pinned", np.int64),
    ],
    align=True,
)


class Fit(NamedTuple):
    sums: Sums
    state: NDArray[Any]
    """One record of `_STATE`."""
    anchor: Floats
    extent: Floats
    skew: Floats
    prior_score: Floats
    step: Floats
    """From the anchor to the mode."""
    move: Floats
    """The anchor's latest."""
    drawn: Floats
    factor: Floats
    spare: Floats
    """Scratch of the factor's shape."""
    intercepts: Floats
    """Scratch: the intercepts' information, and then two vectors."""

    @classmethod
    def of(cls, sums: Sums, mode: Floats, extent: Floats, skew: Floats, least_drift: float) -> "Fit":
        state, size, sets = np.zeros(1, _STATE), len(mode), len(sums.score)
        state["error_share"], state["drift"], state["least_drift"] = 1.0, least_drift, least_drift
        working = *np.zeros((4, size)), *np.zeros((2, size, size)), np.zeros((sets + 2, sets))
        return cls(sums, state, mode, extent, skew, *working)


@inner
def refit(fit: Fit, stage: int) -> bool:
    """Fit the table as it now stands. Says whether there is something to report."""
    sums, state = fit.sums, fit.state[0]
    allowed = newton.allowed_error(stage)
    is_current = not state.fitted or stage == newton.CHECK or state.drift > allowed
    if state.fitted and not len(sums.changing):
        return False
    look(sums.watch, sums.matrix, sums.residuals, sums.score)
    if not state.fitted:
        start_afresh(sums, fit.anchor)
        _refactorise(fit)
    elif is_current:
        _renew(fit)
    else:
        update_score(sums, fit.anchor)
    state.fitted = _climb(fit, is_current, allowed)
    state.failed = not state.fitted
    state.times_pinned += state.pinned
    return bool(state.failed or state.pinned)


@inner
def _climb(fit: Fit, is_current: bool, allowed: float) -> bool:
    """Newton's method, with long steps cut short and steps that overshoot halved."""
    state, size, is_linear = fit.state[0], len(fit.anchor), len(fit.sums.levels) == 0
    last_slope = last_distance = last_reach = 0.0
    for attempt in range(newton.MOST_STEPS):
        _fill_score(fit, fit.step)
        if last_slope > 0 and not is_linear and dot(fit.step, fit.move, size) < -last_slope / 2:
            last_slope, last_reach = last_slope / 2, 0.0
            for j in range(size):
                fit.move[j] /= 2
            _move(fit, -1.0)
            continue
        forward(fit.factor, fit.step)
        slope = dot(fit.step, fit.step, size)
        backward(fit.factor, fit.step)
        distance, reach = slope**0.5, _reach(fit)
        if is_linear:
            total = squares(fit.sums)
            state.squares = max(total - slope, 0.0)
            distance /= max(state.squares / residual_df(fit), 1e-300) ** 0.5
            share = 1.0 * newton.loses_digits(slope, total, attempt)
        else:
            if last_reach:
                state.error_share = newton.learned_error_share(state.error_share, distance, last_distance, last_reach)
            share = newton.share_to_move(distance, reach, state.error_share, allowed)
        if share == 0 and (is_current or distance * state.drift <= allowed):
            return True
        share = share or 1.0
        last_slope, last_distance, last_reach = share * slope, distance, reach if share == 1 else 0.0
        for j in range(size):
            fit.move[j] = share * fit.step[j]
        _move(fit, 1.0)
        is_current = True
    return False


@inner
def residual_df(fit: Fit) -> int:
    return len(fit.sums.steady) + len(fit.sums.changing) - len(fit.anchor)


@inner
def _reach(fit: Fit) -> float:
    total = 0.0
    for j in range(len(fit.step)):
        total += (fit.step[j] * fit.extent[j]) ** 2
    return float(total**0.5)


@inner
def _fill_score(fit: Fit, out: Floats) -> None:
    sets, width = fit.sums.score.shape
    for each in range(sets):
        for j in range(width):
            out[each * width + j] = fit.sums.score[each, j] + fit.prior_score[each * width + j]


@inner
def _move(fit: Fit, direction: float) -> None:
    for j in range(len(fit.anchor)):
        fit.anchor[j] += direction * fit.move[j]
    start_afresh(fit.sums, fit.anchor)
    _refactorise(fit)


@inner
def _renew(fit: Fit) -> None:
    """Bring the information up to date, and measure its drift, half forgetting the last."""
    state = fit.state[0]
    for i in range(len(fit.factor)):
        for j in range(i + 1):
            fit.spare[i, j] = fit.factor[i, j]
    update_all(fit.sums, fit.anchor)
    _refactorise(fit)
    state.drift = max(discrepancy(fit.spare, fit.factor), min(state.drift, newton.MODE_ERROR) / 2, state.least_drift)


@inner
def _refactorise(fit: Fit) -> None:
    state, width = fit.state[0], len(fit.sums.lines)
    fill_information(fit.sums, fit.factor)
    state.sparse = False
    for j in range(len(fit.anchor) if len(fit.sums.levels) else 0):
        fit.prior_score[j], information = newton.prior_derivatives(fit.anchor[j])
        fit.factor[j, j] += information
        state.sparse |= j % width == 0 and newton.is_sparse(width, fit.factor[j, j])
    state.pinned = factorise(fit.factor)
