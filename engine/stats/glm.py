"""The generalised linear model solver: Newton's method on cache-sized blocks of rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prespec.engine.stats.arrays import Floats, Mask, row_blocks
from prespec.engine.stats.links import Link, cumulant_of, link_of, mean_of, variance_of
from prespec.engine.stats.scores import Scores
from prespec.spec_schema.problems import AnalysisFailure

MAX_ITERATIONS = 100
ALIAS_TOLERANCE = 1e-7
"""A column is aliased if the earlier ones leave less than this share of its length unexplained, as in R's lm."""

_PILOT_ROWS = 20_000
_WELL_CONDITIONED = 1e-6
_PATIENCE = 3
_STRIDE = 5.0
"""A step moves no row's eta by more than this plus its size, lest a rare group land where the likelihood is flat."""


@dataclass(frozen=True)
class GlmFit:
    """The solution of sum w x (y - mean) = 0. An aliased column has coefficient 0 and zeros in `bread`."""

    coefficients: Floats
    bread: Floats
    """The inverse of the information, sum w variance(mean) x x'."""
    link: Link
    eta: Floats
    """The linear predictor of each row, with its offset."""
    aliased: Mask
    runaway: Floats | None = None
    """Under separation, the direction in which the coefficients grow without end."""

    @cached_property
    def mean(self) -> Floats:
        return mean_of(self.eta, self.link)

    def scores(self, x: Floats, y: Floats, weights: Floats) -> Scores:
        """Each row's first-order pull on the coefficients, w (y - mean) x' bread."""
        return Scores(x, weights * (y - self.mean), self.bread)

    def influence(self, x: Floats, y: Floats, weights: Floats) -> Floats:
        return self.scores(x, y, weights).by_row()


@dataclass(frozen=True)
class _Problem:
    x: Floats
    y: Floats
    link: Link
    weights: Floats
    offset: Floats | None

    def sample(self, stride: int) -> "_Problem":
        x, offset = np.asfortranarray(self.x[::stride]), None if self.offset is None else self.offset[::stride]
        return _Problem(x, self.y[::stride], self.link, self.weights[::stride], offset)

    def eta(self, beta: Floats) -> Floats:
        return self.x @ beta if self.offset is None else self.x @ beta + self.offset

    def loglik(self, eta: Floats) -> float:
        return float(self.weights @ (self.y * eta - cumulant_of(eta, mean_of(eta, self.link), self.link)))

    def derivatives(self, eta: Floats, *, curvature: bool = True) -> tuple[Floats, Floats]:
        """The gradient of the log likelihood and, if wanted, the information, in one pass."""
        count = self.x.shape[1]
        gradient, information = np.zeros(count), np.zeros((count, count))
        for rows in row_blocks(len(eta)):
            x, weights, mean = self.x[rows].T, self.weights[rows], mean_of(eta[rows], self.link)
            gradient += x @ (weights * (self.y[rows] - mean))
            if curvature:
                rooted = x * np.sqrt(weights * variance_of(mean, self.link))
                information += rooted @ rooted.T
        return gradient, information


def fit_glm(
    x: Floats,
    y: Floats,
    link: Link,
    weights: Floats | None = None,
    offset: Floats | None = None,
    start: Floats | None = None,
    tolerance: float = 1e-6,
) -> GlmFit:
    """Fit by maximum (pseudo-)likelihood. `x` is best column-major, with the intercept first; weights may be 0.

    The last step moves no row's eta by more than `tolerance`, which bounds the relative error of `bread`; that of the
    coefficients is about its square. Aliasing and separation are returned for the caller to refuse or report.
    Non-convergence is an `AnalysisFailure`.
    """
    problem = _Problem(x, y, link, np.ones(len(y)) if weights is None else weights, offset)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        if fit := _newton(problem, _start(problem) if start is None else start, tolerance, wary=True):
            return fit
        basis, aliased = orthonormal_basis(x, problem.weights)
        problem = replace(problem, x=(basis.T @ x.T).T)
        fit = _newton(problem, _flat_start(problem), tolerance, wary=False)
    if fit is None:
        raise AnalysisFailure("A regression did not converge: its fitted values all went to the boundary.")
    runaway = None if fit.runaway is None else basis @ fit.runaway
    return GlmFit(basis @ fit.coefficients, basis @ fit.bread @ basis.T, link, fit.eta, aliased, runaway)


def orthonormal_basis(x: Floats, weights: Floats) -> tuple[Floats, Mask]:
    """A matrix B for which x B is orthonormal under the weights, and the columns aliased with earlier ones."""
    triangle = np.asarray(np.linalg.qr(x * np.sqrt(weights)[:, None], mode="r"))
    found = np.empty((len(triangle), 0))
    aliased = np.ones(x.shape[1], dtype=bool)
    for index, column in enumerate(triangle.T):
        rest = column - found @ (column @ found)
        rest -= found @ (rest @ found)
        if (length := np.linalg.norm(rest)) > ALIAS_TOLERANCE * np.linalg.norm(column):
            found, aliased[index] = np.column_stack([found, rest / length]), False
    basis = np.zeros((x.shape[1], found.shape[1]))
    basis[~aliased] = np.linalg.inv(np.triu(found.T @ triangle[:, ~aliased]))
    return basis, aliased


def _flat_start(problem: _Problem) -> Floats:
    """Every row at the overall mean, if the first column is constant."""
    beta, weights = np.zeros(problem.x.shape[1]), problem.weights
    if len(beta) == 0:
        raise AnalysisFailure("No row is left to fit the model on.")
    level = link_of(np.array(weights @ problem.y / weights.sum()), problem.link)
    if problem.offset is not None:
        level = level - weights @ problem.offset / weights.sum()
    if np.isfinite(level) and problem.x[:, 0].min() == problem.x[:, 0].max() != 0:
        beta[0] = level / problem.x[0, 0]
    return beta


def _start(problem: _Problem) -> Floats:
    """On a large table, fit an even sample of rows, then take one step on all with the sample's curvature."""
    stride = len(problem.y) // max(_PILOT_ROWS, 100 * problem.x.shape[1])
    if stride >= 3 and problem.link != "identity":
        sample = problem.sample(stride)
        pilot = _newton(sample, _flat_start(sample), 1e-2, wary=True)
        if pilot and pilot.runaway is None:
            step = pilot.bread @ problem.derivatives(problem.eta(pilot.coefficients), curvature=False)[0] / stride
            return pilot.coefficients + step if np.abs(sample.x @ step).max() < 1 else pilot.coefficients
    return _flat_start(problem)


def _newton(problem: _Problem, beta: Floats, tolerance: float, *, wary: bool) -> GlmFit | None:
    """None if the information is singular or, when `wary`, ill-conditioned at the start.

    The data are separated if the Newton decrement vanishes while some row's eta still strides on, `_PATIENCE` times
    running: a far outlier looks the same, but only for a step or two.
    """
    eta, counted = problem.eta(beta), problem.weights > 0
    rows = int(np.count_nonzero(counted))
    unit = problem.weights.sum() / rows * (max(1.0, problem.y.mean()) if problem.link == "log" else 1.0)
    last_fits: list[GlmFit] = []
    for iteration in range(MAX_ITERATIONS):
        gradient, information = problem.derivatives(eta)
        if (bread := _inverse(information, _WELL_CONDITIONED if wary and iteration == 0 else 0)) is None:
            return last_fits[-1] if last_fits else None
        step = bread @ gradient
        move, decrement = problem.x @ step, gradient @ step / unit
        live = move if rows == len(move) else move * counted
        reach = max(live.max(), -live.min())
        settled = problem.link == "identity" or reach < tolerance
        separated = not settled and reach > 0.5 and decrement < 1e-10 * min(max(rows, 100), 1e6)
        if not (settled or separated) and reach > 1:
            length = _safe_length(problem, eta, live)
            step, move = length * step, length * move
        beta = beta + step
        eta = eta + move
        if settled or separated:
            aliased = np.zeros(len(beta), dtype=bool)
            last_fits.append(GlmFit(beta, bread, problem.link, eta, aliased, step if separated else None))
            if settled or len(last_fits) == _PATIENCE:
                return last_fits[-1]
        else:
            last_fits.clear()
    raise AnalysisFailure(f"A regression did not converge in {MAX_ITERATIONS} iterations.")


def _safe_length(problem: _Problem, eta: Floats, move: Floats) -> float:
    """Shorten a long step until the likelihood rises. One that moves no eta by more than 1 always raises it."""
    length = 1 / max(1.0, float((np.abs(move) / (_STRIDE + np.abs(eta))).max()))
    reach, before = np.abs(move).max(), problem.loglik(eta)
    while length * reach > 1 and not problem.loglik(eta + length * move) >= before - 1e-12 * abs(before):
        length /= 2
    return length


def _inverse(information: Floats, floor: float) -> Floats | None:
    """None unless the smallest eigenvalue, at unit diagonal, is above `floor`."""
    scale = np.sqrt(information.diagonal())
    correlation = information / scale / scale[:, None]
    if not np.isfinite(correlation).all() or (floor and np.linalg.eigvalsh(correlation)[0] <= floor):
        return None
    try:
        return np.asarray(np.linalg.inv(correlation) / scale / scale[:, None])
    except np.linalg.LinAlgError:
        return None
