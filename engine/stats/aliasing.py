"""Linear dependence among columns, judged from their cross products.

Those square the rounding error. Where the rows are at hand and precision counts, use `glm.orthonormal_basis`.
"""

from contextlib import suppress

import numpy as np

from prespec.engine.stats.arrays import Floats

ALIASED = 1e-10
"""The share of a column's sum of squares, unexplained by other columns, below which it is aliased."""


def aliased_columns(gram: Floats, sizes: Floats | None = None) -> list[int]:
    """The columns that are combinations of earlier ones, from the lower triangle of their cross products.

    If `gram` is what remains of larger sums, `sizes` are their sums of squares, which set the rounding error.
    """
    least = ALIASED * (gram.diagonal() if sizes is None else sizes)
    with suppress(np.linalg.LinAlgError):
        if (np.linalg.cholesky(gram).diagonal() ** 2 > least).all():
            return []
    factor, aliased = np.zeros(gram.shape), []
    for j in range(len(gram)):
        unexplained = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if unexplained[0] > least[j]:
            factor[j:, j] = unexplained / np.sqrt(unexplained[0])
        else:
            aliased.append(j)
    return aliased


def whitening(gram: Floats, sizes: Floats | None = None) -> Floats:
    """A matrix B for which B' gram B is the identity, with a column for each direction that is not aliased."""
    sizes = gram.diagonal() if sizes is None else sizes
    scales = 1 / np.sqrt(np.where(sizes > 0, sizes, 1))
    lengths, axes = np.linalg.eigh(gram * scales * scales[:, None])
    kept = lengths > ALIASED
    return np.asarray(axes[:, kept] * scales[:, None] / np.sqrt(lengths[kept]))
