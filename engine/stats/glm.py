"""The generalised linear model solver: Newton's method on cache-sized blocks of rows."""

from dataclasses import dataclass, replace

import numpy as np

from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.links import Link, cumulant_of, link_of, mean_of, variance_of
from prespec.spec_schema.problems import AnalysisFailure

MAX_ITERATIONS = 100
ALIAS_TOLERANCE = 1e-7
"""A column is aliased if the earlier ones leave less than this share of its length unexplained, as in R."""

_BLOCK_CELLS = 60_000
_PILOT_ROWS = 20_000
_WELL_CONDITIONED = 1e-6
_STRIDE = 5.0
"""A step moves no row's eta by more than this plus its size, lest a rare group land where the likelihood is flat."""


@dataclass(frozen=True)
class GlmFit:
    """The solution of sum w x (y - mean) = 0. An aliased column has coefficient 0 and zeros in `bread`."""

    coefficients: Floats
    bread: Floats
    """The inverse of the information, sum w variance(mean) x x'."""
    mean: Floats
    aliased: Mask
    runaway: Floats | None = None
    """Under separation, the direction in which the coefficients grow without end."""

    def influence(self, x: Floats, y: Floats, weights: Floats) -> Floats:
        """Each row's first-order pull on the coefficients, w (y - mean) x' bread, column-major."""
        pull: Floats = self.bread @ x.T
        pull *= weights * (y - self.mean)
        return pull.T


@dataclass(frozen=True)
class _Problem:
    x: Floats
    y: Floats
    link: Link
    weights: Floats
    offset: Floats | None

    def rows(self, rows: slice) -> "_Problem":
        offset = None if self.offset is None else self.offset[rows]
        return _Problem(self.x[rows], self.y[rows], self.link, self.weights[rows], offset)

    def eta(self, beta: Floats) -> Floats:
        return self.x @ beta if self.offset is None else self.x @ beta + self.offset

    def derivatives(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log likelihood, its gradient and the information, in one pass."""
        loglik, gradient, information = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
        size = max(_BLOCK_CELLS // len(beta), 1024)
        for start in range(0, len(self.y), size):
            block = self.rows(slice(start, start + size))
            eta = block.eta(beta)
            mean = mean_of(eta, self.link)
            loglik += float(block.weights @ (block.y * eta - cumulant_of(eta, mean, self.link)))
            gradient += (block.weights * (block.y - mean)) @ block.x
            rooted = block.x.T * np.sqrt(block.weights * variance_of(mean, self.link))
            information += rooted @ rooted.T
        return loglik, gradient, information


def fit_glm(
    x: Floats,
    y: Floats,
    link: Link,
    weights: Floats | None = None,
    offset: Floats | None = None,
    start: Floats | None = None,
) -> GlmFit:
    """Fit by maximum (pseudo-)likelihood. `x` is best column-major, with the intercept first; weights may be 0.

    Aliasing and separation are returned for the caller to refuse or report. Non-convergence is an `AnalysisFailure`.
    """
    problem = _Problem(x, y, link, np.ones(len(y)) if weights is None else weights, offset)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        beta = _start(problem) if start is None else start
        derivatives = problem.derivatives(beta)
        if _is_well_conditioned(derivatives[2]):
            return _newton(problem, beta, derivatives)
        basis, aliased = orthonormal_basis(x, problem.weights)
        problem = replace(problem, x=(basis.T @ x.T).T)
        beta = _flat_start(problem)
        fit = _newton(problem, beta, problem.derivatives(beta))
    runaway = None if fit.runaway is None else basis @ fit.runaway
    return GlmFit(basis @ fit.coefficients, basis @ fit.bread @ basis.T, fit.mean, aliased, runaway)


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


def _is_well_conditioned(information: Floats) -> bool:
    scale = np.sqrt(np.diag(information))
    correlation = information / np.outer(scale, scale)
    return bool(np.isfinite(correlation).all() and np.linalg.eigvalsh(correlation)[0] > _WELL_CONDITIONED)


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
    """On a large table, a fit to an even sample of rows saves most of the passes."""
    stride = len(problem.y) // max(_PILOT_ROWS, 100 * problem.x.shape[1])
    if stride >= 4 and problem.link != "identity":
        pilot = problem.rows(slice(None, None, stride))
        pilot = replace(pilot, x=np.asfortranarray(pilot.x))
        beta = _flat_start(pilot)
        derivatives = pilot.derivatives(beta)
        if _is_well_conditioned(derivatives[2]) and (fit := _newton(pilot, beta, derivatives)).runaway is None:
            return fit.coefficients
    return _flat_start(problem)


def _newton(problem: _Problem, beta: Floats, derivatives: tuple[float, Floats, Floats]) -> GlmFit:
    """Stop on the Newton decrement. If it vanishes while some row's eta still strides on, the data are separated."""
    loglik, gradient, information = derivatives
    rows = np.count_nonzero(problem.weights)
    unit = problem.weights.sum() / rows * (max(1.0, problem.y.mean()) if problem.link == "log" else 1.0)
    for _ in range(MAX_ITERATIONS):
        bread = _inverse(information)
        step = bread @ gradient
        decrement = gradient @ step / unit
        done = problem.link == "identity" or decrement < 1e-14 * rows
        separated = False
        if problem.link != "identity" and decrement < 1e-10 * np.clip(rows, 100, 1e6):
            separated = bool(np.abs(problem.x @ step).max(where=problem.weights > 0, initial=0) > 0.5)
        if done or separated:
            mean = mean_of(problem.eta(beta + step), problem.link)
            return GlmFit(beta + step, bread, mean, np.zeros(len(beta), dtype=bool), step if separated else None)
        if decrement > 0.01:
            step = step / max(1.0, (np.abs(problem.x @ step) / (_STRIDE + np.abs(problem.eta(beta)))).max())
        floor = loglik - 1e-10 * abs(loglik)
        for _ in range(60):
            loglik, gradient, information = problem.derivatives(beta + step)
            if loglik >= floor and np.isfinite(information).all():
                break
            step = step / 2
        beta = beta + step
    raise AnalysisFailure(f"A regression did not converge in {MAX_ITERATIONS} iterations.")


def _inverse(information: Floats) -> Floats:
    scale = np.outer(*[np.sqrt(np.diag(information))] * 2)
    try:
        return np.asarray(np.linalg.inv(information / scale) / scale)
    except np.linalg.LinAlgError:
        raise AnalysisFailure("A regression did not converge: its fitted values are all 0 or 1.") from None
