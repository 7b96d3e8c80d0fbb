"""A draw of a compiled fit's parameters, as `Posterior.draw` defines it."""

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation import newton
from prespec.engine.stats.imputation.compiled.fitting import Fit
from prespec.engine.stats.imputation.compiled.passes import BLOCK, dot, gather, inner, predict_block, to_shares
from prespec.engine.stats.imputation.compiled.triangles import backward, factorise, forward


@inner
def draw(fit: Fit, normals: Floats, chi_squared: float) -> float:
    """Fill `drawn`, and give the residual SD. `normals` has one for each parameter and one more for each set."""
    state, size = fit.state[0], len(fit.anchor)
    sigma = float((state.squares / chi_squared) ** 0.5) if chi_squared else 1.0
    backward(fit.factor, normals[:size])
    for j in range(size):
        fit.drawn[j] = fit.anchor[j] + fit.step[j] + sigma * normals[j] + state.sparse * fit.skew[j]
    if state.sparse:
        _redraw_intercepts(fit, normals[size:])
    return sigma


@inner
def _redraw_intercepts(fit: Fit, noise: Floats) -> None:
    (sets, width), scratch = fit.sums.score.shape, fit.intercepts
    information, step, pull = scratch[:sets], scratch[sets], scratch[sets + 1]
    for _ in range(newton.MOST_STEPS):
        scratch[:] = 0.0
        for each in range(sets):
            step[each], information[each, each] = newton.prior_derivatives(fit.drawn[each * width])
            pull[each] = -2 * step[each]
        for rows in (fit.sums.steady, fit.sums.changing):
            for start in range(0, len(rows), BLOCK):
                _add_intercept_derivatives(fit, rows[start : start + BLOCK], step, information)
        factorise(information)
        forward(information, step)
        backward(information, step)
        longest = 0.0
        for each in range(sets):
            longest = max(longest, abs(step[each]))
        for each in range(sets):
            fit.drawn[each * width] += step[each] / max(1.0, longest)
        if longest < newton.SETTLED_INTERCEPT:
            break
    forward(information, pull)
    for each in range(sets):
        pull[each] += noise[each]
    backward(information, pull)
    for each in range(sets):
        fit.drawn[each * width] += pull[each]


@inner
def _add_intercept_derivatives(fit: Fit, block: Codes, score: Floats, information: Floats) -> None:
    sums, size = fit.sums, len(block)
    (sets, width), shares, y = sums.score.shape, sums.fitted, sums.fitted[-1]
    for each in range(sets):
        predict_block(sums.matrix, sums.lines, block, fit.drawn[each * width :], shares[each])
    to_shares(shares, size)
    gather(sums.matrix[sums.response], block, y)
    for each in range(sets):
        events, expected, level = 0.0, 0.0, sums.levels[each]
        for k in range(size):
            events, expected = events + (y[k] == level), expected + shares[each, k]
        score[each] += events - expected
        information[each, each] += expected
        for other in range(each + 1):
            information[each, other] -= dot(shares[each], shares[other], size)
