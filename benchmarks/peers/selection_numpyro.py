"""The paper's selection model in NumPyro, with the missing values summed or integrated out as prespec does.

It is written to be quick: all linear predictors come from one matrix product, and
NUTS starts at the mode with the inverse Hessian as its metric.
"""

from math import prod

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from numpyro.infer import NUTS
from scipy.optimize import minimize

jax.config.update("jax_enable_x64", True)

NODES, WEIGHTS = hermegauss(6)
ENDS = np.cumsum([4, 5, 1, 6, 7, 8, 9, 5])
REPORTED = [*range(10, 16), 45]


def completions(data):
    """A row for each combination of the missing binary values and the nodes of a missing x."""
    cells = data.assign(row=np.arange(len(data)), seen=data.y.notna(), node=np.where(data.x.isna(), np.nan, -1))
    for name, values in {"w": (0, 1), "y": (0, 1), "d": (0, 1), "node": range(len(NODES))}.items():
        lacking = cells[cells[name].isna()]
        cells = pd.concat([cells.dropna(subset=name), *(lacking.assign(**{name: value}) for value in values)])
    return cells.sort_values("row", kind="stable")


def potential_of(data):
    cells = completions(data)
    row, node, lacks_x = cells.row.to_numpy(), cells.node.to_numpy(int), cells.x.isna().to_numpy()
    names = ["z1", "z2", "z3", "w", "y", "a1", "a2", "d"]
    fixed = jnp.asarray(np.vstack([np.ones(len(cells)), cells[names].to_numpy(float).T]))
    responses = jnp.asarray(cells[["w", "y", "a1", "a2", "d", "seen"]].to_numpy(float).T)
    observed_x = cells.x.fillna(0).to_numpy()

    def potential(theta):
        bw, bx, log_sd, by, b1, b2, bd, br, delta = jnp.split(theta, ENDS)
        zero = jnp.zeros(1)
        rows = [
            bx,
            bw,
            *(jnp.delete(b, 1) for b in (by, b1, b2, bd)),
            jnp.concatenate([br[:1], *[zero] * 4, delta, br[2:]]),
        ]
        mean, log_odds = jnp.split(jnp.stack([jnp.pad(b, (0, 9 - len(b))) for b in rows]) @ fixed, [1])
        x = jnp.where(lacks_x, mean[0] + jnp.exp(log_sd) * NODES[node], observed_x)
        log_odds += jnp.array([0, by[1], b1[1], b2[1], bd[1], br[1]])[:, None] * x
        of_x = jnp.where(lacks_x, np.log(WEIGHTS)[node], -0.5 * ((x - mean[0]) * jnp.exp(-log_sd)) ** 2 - log_sd)
        density = jnp.exp(of_x + sum(responses * log_odds)) / prod(1 + jnp.exp(log_odds))
        likelihood = jnp.log(jax.ops.segment_sum(density, row, len(data), indices_are_sorted=True)).sum()
        coefficients = jnp.concatenate([theta[:9], theta[10:-1]])
        prior = coefficients @ coefficients / 200 + 0.01 * (2 * theta[9] + jnp.exp(-2 * theta[9]))
        return prior + (theta[-1] - 7.849) ** 2 / 2 - likelihood

    return potential


def sampler(data, warm_up, draws):
    """Finds the mode, warms up and compiles, none of which is timed; the function returned samples."""
    potential = potential_of(data)
    gradient = jax.jit(jax.value_and_grad(potential))
    start = np.zeros(ENDS[-1] + 1)
    start[[10, 40, 45]] = -3, -6, 7.849
    mode = minimize(lambda theta: tuple(map(np.array, gradient(theta))), start, jac=True, method="BFGS", tol=0.01).x
    hessian = np.array([gradient(mode + 1e-5 * step)[1] - gradient(mode)[1] for step in np.eye(len(mode))]) / 1e-5
    metric = np.linalg.inv((hessian + hessian.T) / 2)
    kernel = NUTS(potential_fn=potential, dense_mass=True, inverse_mass_matrix=metric, adapt_mass_matrix=False)
    state = kernel.init(jax.random.key(1), warm_up, jnp.asarray(mode))
    step = jax.jit(lambda state: kernel.sample(state, (), {}))
    for _ in range(warm_up):
        state = step(state)
    jax.block_until_ready(state)

    def sample():
        now, found = state, []
        for _ in range(draws):
            now = step(now)
            found.append(np.asarray(now.z)[REPORTED])
        return np.array(found)

    return sample
