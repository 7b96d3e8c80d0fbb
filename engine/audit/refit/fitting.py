"""Fit a GLM with statsmodels, in orthogonal columns so that its Newton steps are accurate."""

import numpy as np

from prespec.engine.stats.arrays import Floats


def orthogonaliser(x: Floats) -> Floats:
    """The matrix that turns the columns of `x` into as many orthogonal ones as their rank, each of mean square 1."""
    triangle = np.linalg.qr(x, mode="r")
    lengths = np.linalg.norm(triangle, axis=0)
    lengths[lengths == 0] = 1
    _, singular, directions = np.linalg.svd(triangle / lengths, full_matrices=False)
    kept = singular > singular[0] * max(x.shape) * np.finfo(float).eps
    return np.asarray(directions[kept].T / singular[kept] / lengths[:, None] * np.sqrt(len(x)))


def coefficients(
    link: str, x: Floats, y: Floats, weights: Floats, start: Floats, offset: Floats | None = None
) -> Floats:
    """The likelihood is concave, so `start` decides only how many steps it takes to reach the maximum."""
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    family = {"identity": families.Gaussian, "logit": families.Binomial, "log": families.Poisson}[link]()
    turn = orthogonaliser(x)
    columns = np.asfortranarray(x @ turn)
    model = GLM(y, columns, family, offset=offset, var_weights=weights / weights.mean(), hasconst=False)
    fit = model.fit((x @ start) @ columns / len(x), method="newton", maxiter=50, optim_hessian="eim", cov_type="eim")
    return np.asarray(turn @ fit.params)
