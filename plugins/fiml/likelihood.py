"""The weighted multivariate normal likelihood of incomplete rows, and its maximum (Little and Rubin 2002, 11.2).

The density factors into that of the complete variables z, whose estimate is their cross-product matrix, and that of
the incomplete variables given them, y | z ~ N(B'z, Omega). Only B and Omega need iteration.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from prespec.engine.api.numeric import Floats, accelerated_em
from prespec.plugins.fiml.patterns import Block

TOLERANCE = 1e-9
"""The largest change in a parameter at convergence, on the scale of standardised variables."""
SINGULAR = 1e-9
ROWS_TO_START = 5
"""Complete rows for each column, below which they are no guide to the start."""


@dataclass(frozen=True)
class NormalFit:
    cross: Floats
    """The weighted mean of z z'."""
    slopes: Floats
    """B."""
    residual: Floats
    """Omega."""
    loglik: float
    """Of y given z, without the constant."""
    cycles: int
    converged: bool

    @cached_property
    def loadings(self) -> Floats:
        """T = (I, B), so that (z, y) has the mean T'z given z."""
        return np.hstack([np.eye(len(self.cross)), self.slopes])

    @cached_property
    def moments(self) -> Floats:
        """The mean of v v' for v = (z, y)."""
        moments = self.loadings.T @ self.cross @ self.loadings
        moments[len(self.cross) :, len(self.cross) :] += self.residual
        return moments


@dataclass(frozen=True)
class Completion:
    """What a block's observed values say of its missing ones, given the precision K, the inverse of Omega."""

    residuals: Floats
    """y - B'z, with its conditional mean where y is missing."""
    spread: Floats
    """For each pattern, the conditional covariance of its missing values: the inverse of their block of K."""
    log_determinants: Floats
    """For each pattern, of that block of K."""


def fill_in(block: Block, slopes: Floats, precision: Floats) -> Completion:
    residuals = block.incomplete - block.complete @ slopes
    own = np.where(block.real_pairs, precision.take(block.pair_cells), np.eye(block.gaps.shape[1]))
    spread = np.linalg.inv(own) * block.real_pairs
    pull = (residuals @ precision).take(block.row_cells)
    residuals.ravel()[block.row_cells] -= np.einsum("ijk,ik->ij", spread[block.pattern], pull)
    return Completion(residuals, spread, np.linalg.slogdet(own)[1])


def maximise(blocks: Sequence[Block], max_cycles: int, start: NormalFit | None = None) -> NormalFit:
    """Fit by accelerated EM."""
    total = sum(block.totals.sum() for block in blocks)
    cross = np.sum([block.complete.T @ block.complete for block in blocks], axis=0) / total
    known, unknown = len(cross), blocks[0].incomplete.shape[1]
    if not unknown:
        return NormalFit(cross, np.zeros((known, 0)), np.zeros((0, 0)), 0.0, 0, converged=True)
    root = np.linalg.cholesky(cross).T
    whiten = np.linalg.inv(root)
    slopes, residual = (start.slopes, start.residual) if start else _first_guess(blocks[0])
    guess = np.vstack([root @ slopes, residual])
    step = partial(_em_step, blocks, whiten, total)
    ascent = accelerated_em(step, guess, max_cycles=max_cycles, min_move=TOLERANCE)
    slopes, residual = np.split(ascent.parameters, [known])
    return NormalFit(cross, whiten @ slopes, residual, ascent.loglik, ascent.cycles, ascent.converged)


def _first_guess(block: Block) -> tuple[Floats, Floats]:
    """The fit to the complete rows, which is the maximum if variables go missing together; or else independence."""
    known, unknown = block.complete.shape[1], block.incomplete.shape[1]
    if not block.real[0].any() and block.totals[0] > ROWS_TO_START * (known + unknown):
        z, y = block.complete[block.pattern == 0], block.incomplete[block.pattern == 0]
        slopes = np.asarray(np.linalg.lstsq(z, y, rcond=1e-6)[0], dtype=np.float64)
        residuals = y - z @ slopes
        residual = residuals.T @ residuals / block.totals[0]
        if np.linalg.eigvalsh(residual)[0] > SINGULAR:
            return slopes, residual
    return np.zeros((known, unknown)), np.eye(unknown)


def _em_step(blocks: Sequence[Block], whiten: Floats, total: float, parameters: Floats) -> tuple[Floats, float]:
    """The parameters hold B for whitened z, so that near collinearity in z does not blur the test of convergence."""
    whitened, residual = parameters[: len(whiten)], parameters[len(whiten) :]
    slopes = whiten @ whitened
    variances, axes = np.linalg.eigh(residual)
    if variances[0] < SINGULAR:
        return parameters, -np.inf
    precision = (axes / variances) @ axes.T
    with_complete, squares, spread = np.zeros(slopes.shape), np.zeros(residual.shape), np.zeros(residual.size)
    log_determinant = total * np.log(variances).sum()
    for block in blocks:
        completion = fill_in(block, slopes, precision)
        with_complete += block.complete.T @ completion.residuals
        squares += completion.residuals.T @ completion.residuals
        weighted = completion.spread * block.totals[:, None, None]
        spread += np.bincount(block.pair_cells.ravel(), weighted.ravel(), residual.size)
        log_determinant += block.totals @ completion.log_determinants
    change = whiten.T @ with_complete / total
    updated = (squares + spread.reshape(residual.shape)) / total - change.T @ change
    loglik = -0.5 * float(log_determinant + np.vdot(precision, squares))
    return np.concatenate([whitened + change, (updated + updated.T) / 2]), loglik
