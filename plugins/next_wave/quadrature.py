"""Logistic regression with a normal random intercept, by adaptive Gauss-Hermite quadrature (Liu and Pierce 1994).

logit P(y = 1) = x'b + sd * u, with u standard normal for each person. Given the nodes, a person's score is the
posterior mean of the score at each node, and the Hessian is the mean Hessian plus the variance of the score.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from prespec.engine.api.numeric import Codes, Floats, mean_of

NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(25)
NODE_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
MAX_ITERATIONS = 100
MAX_HALVINGS = 30
MAX_SD = 10.0
"""Beyond this, people hardly ever change their answer, and neither the data nor 25 nodes can tell values apart."""
DECREMENT_PER_PERSON = 1e-12
SLACK_PER_PERSON = 1e-10


@dataclass(frozen=True)
class Panel:
    """Rows sorted by person, with one weight a person."""

    outcome: Floats
    person: Codes
    weights: Floats

    @cached_property
    def signs(self) -> Floats:
        """A column: 1 where the outcome is 1, and -1 where it is 0."""
        return 2 * self.outcome[:, None] - 1

    @cached_property
    def by_person(self) -> sparse.csr_array:
        """Multiplying by this sums each person's rows."""
        rows = len(self.person)
        return sparse.csr_array((np.ones(rows), (self.person, np.arange(rows))))


@dataclass(frozen=True)
class MixedFit:
    parameters: Floats
    """The coefficients, then the standard deviation."""
    loglik: float
    scores: Floats
    """Each person's, unweighted."""
    information: Floats
    converged: bool


@dataclass(frozen=True)
class _Grid:
    """Each person's nodes, centred on the mode of the posterior of u and scaled by its curvature."""

    modes: Floats
    nodes: Floats
    log_weights: Floats


def fit_random_intercept(panel: Panel, x: Floats, start: Floats) -> MixedFit:
    """Newton's method, adapting the nodes before each step. A standard deviation that starts at zero stays there."""
    parameters, modes, people = start, np.zeros(len(panel.weights)), panel.weights.sum()
    free = len(start) - int(start[-1] == 0)
    for _ in range(MAX_ITERATIONS):
        grid = _adapt(panel, x, parameters, modes)
        loglik, posterior, chances = _integrate(panel, x, parameters, grid)
        scores, information = _derivatives(panel, x, grid, posterior, chances)
        scores, information = scores[:, :free], information[:free, :free]
        gradient = panel.weights @ scores
        scales = np.sqrt(np.abs(information.diagonal()) + 1e-300)
        curvatures, axes = np.linalg.eigh(information / np.outer(scales, scales))
        step = axes @ (axes.T @ (gradient / scales) / np.maximum(np.abs(curvatures), 1e-12)) / scales
        decrement = gradient @ step
        if decrement < DECREMENT_PER_PERSON * people:
            return MixedFit(parameters, loglik, scores, information, converged=bool(curvatures[0] > 0))
        if abs(parameters[-1]) > MAX_SD:
            break
        step = np.pad(step, (0, len(start) - free))
        step /= max(1.0, abs(step[0]), abs(step[-1]))
        nearly_quadratic = curvatures[0] > 0 and decrement < 1 and np.abs(step).max() < 0.1
        for _ in range(0 if nearly_quadratic else MAX_HALVINGS):
            if _integrate(panel, x, parameters + step, grid)[0] >= loglik - SLACK_PER_PERSON * people:
                break
            step /= 2
        parameters, modes = parameters + step, grid.modes
    return MixedFit(parameters, loglik, scores, information, converged=False)


def _adapt(panel: Panel, x: Floats, parameters: Floats, modes: Floats) -> _Grid:
    fixed, sd = x @ parameters[:-1], parameters[-1]
    longest = 2 / max(abs(sd), 1.0)
    for _ in range(MAX_ITERATIONS):
        fitted = mean_of(fixed + sd * modes[panel.person], "logit")
        curvature = 1 + sd**2 * (panel.by_person @ (fitted * (1 - fitted)))
        step = (sd * (panel.by_person @ (panel.outcome - fitted)) - modes) / curvature
        modes = modes + np.clip(step, -longest, longest)
        longest *= 0.9
        if np.abs(step).max() < 1e-6:
            break
    scales = curvature[:, None] ** -0.5
    nodes = modes[:, None] + scales * NODES
    return _Grid(modes, nodes, np.log(NODE_WEIGHTS) + np.log(scales) + (NODES**2 - nodes**2) / 2)


def _integrate(panel: Panel, x: Floats, parameters: Floats, grid: _Grid) -> tuple[float, Floats, Floats]:
    """The log likelihood, each person's posterior over the nodes, and the chance of each row's outcome at them."""
    linear = (parameters[-1] * grid.nodes)[panel.person] + (x @ parameters[:-1])[:, None]
    chances = 1 / (1 + np.exp(np.minimum(linear * -panel.signs, 700)))
    joint = grid.log_weights + panel.by_person @ np.log(chances)
    peak = joint.max(axis=1, keepdims=True)
    posterior = np.exp(joint - peak)
    total = posterior.sum(axis=1, keepdims=True)
    return float(panel.weights @ (peak + np.log(total))[:, 0]), posterior / total, chances


def _derivatives(panel: Panel, x: Floats, grid: _Grid, posterior: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Each person's score, and minus the Hessian. The first column of x is 1; the column that goes with sd is u."""
    others = 1 - chances
    residuals, weighted = panel.signs * others, posterior * panel.weights[:, None]
    for_slopes = [panel.by_person @ (column[:, None] * residuals) for column in x.T]
    at_nodes = np.array([*for_slopes, for_slopes[0] * grid.nodes])
    scores = np.einsum("kiq,iq->ik", at_nodes, posterior)
    flat = at_nodes.reshape(len(at_nodes), -1)
    score_variance = (flat * weighted.ravel()) @ flat.T - (scores.T * panel.weights) @ scores
    u, curvature = grid.nodes[panel.person], chances * others * weighted[panel.person]
    mixed = x.T @ np.einsum("iq,iq->i", curvature, u)[:, None]
    mean_hessian = np.block([[(x.T * curvature.sum(axis=1)) @ x, mixed], [mixed.T, np.vdot(curvature * u, u)]])
    return scores, mean_hessian - score_variance
