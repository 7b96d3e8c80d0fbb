"""The observed information of B and Omega, and each row's score.

For a row with observed residuals e, let P be the inverse of their block of Omega, padded with zeros, and u = P e.
The score is z u' for B and (u u' - P) / 2 for Omega. Parameters are B by rows, then Omega's upper triangle.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from prespec.engine.api.numeric import Codes, Floats
from prespec.plugins.fiml.likelihood import NormalFit, fill_in
from prespec.plugins.fiml.patterns import Block


def information(blocks: Sequence[Block], fit: NormalFit) -> Floats:
    """Minus the Hessian of the log likelihood.

    Its three parts are sums over rows of Kronecker products of P with Z'Z, Z'U and U'U - nP/2. Each sum is one
    matrix product, whose cells are then put in place.
    """
    known, unknown = fit.slopes.shape
    (first, second), (left, right) = upper_triangle(unknown), upper_triangle(known)
    sums = np.zeros((len(left) + known * unknown + len(first), len(first)))
    for block, scaled, precisions in _scores(blocks, fit):
        z, u = block.complete.T.copy(), scaled.T.copy()
        by_row = precisions[block.pattern]
        squares = u[first] * u[second] - by_row.T * (z[0] ** 2 / 2)
        sums += np.vstack([z[left] * z[right], (z[:, None] * u).reshape(-1, len(scaled)), squares]) @ by_row
    zz, zu, uu = np.split(sums, [len(left), len(left) + known * unknown])
    place, halves = _places(unknown), np.where(first == second, 0.5, 1.0)

    slopes = zz[_places(known)[:, None, :, None], place[None, :, None, :]].reshape(fit.slopes.size, -1)
    zu = zu.reshape(known, unknown, -1)
    mixed = (zu[:, second, place[:, first]] + zu[:, first, place[:, second]]).reshape(fit.slopes.size, -1) * halves
    a, b = first[:, None], second[:, None]
    residual = uu[place[a, first], place[b, second]] + uu[place[a, second], place[b, first]]
    residual = (residual + uu[place[b, first], place[a, second]] + uu[place[b, second], place[a, first]]) * halves
    return np.block([[slopes, mixed], [mixed.T, residual * halves[:, None]]])


def projected_scores(blocks: Sequence[Block], fit: NormalFit, directions: Floats) -> Floats:
    """Each row's weighted score times `directions`, which has one row a parameter."""
    first, second = upper_triangle(len(fit.residual))
    for_slopes, for_residual = np.split(directions, [fit.slopes.size])
    for_residual = for_residual * np.where(first == second, 0.5, 1.0)[:, None]
    parts = []
    for block, scaled, precisions in _scores(blocks, fit):
        z, u = block.complete.T.copy(), scaled.T.copy()
        moved = (z[:, None] * u).reshape(-1, len(scaled)).T @ for_slopes + (u[first] * u[second]).T @ for_residual
        parts.append(moved - (z[0] ** 2)[:, None] * (precisions @ for_residual)[block.pattern])
    return np.vstack(parts)


def _scores(blocks: Sequence[Block], fit: NormalFit) -> Iterator[tuple[Block, Floats, Floats]]:
    """Each block with its rows' u and the upper triangles of its patterns' P."""
    precision = np.asarray(np.linalg.inv(fit.residual), dtype=np.float64)
    first, second = upper_triangle(len(precision))
    for block in blocks:
        completion = fill_in(block, fit.slopes, precision)
        across = precision[block.gaps]
        lost = across.transpose(0, 2, 1) @ (completion.spread @ across)
        yield block, completion.residuals @ precision, precision[first, second] - lost[:, first, second]


@cache
def upper_triangle(size: int) -> tuple[Codes, Codes]:
    first, second = np.triu_indices(size)
    return first, second


def _places(size: int) -> Codes:
    """Where each cell of a symmetric matrix stands in its upper triangle."""
    first, second = upper_triangle(size)
    places = np.empty((size, size), dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places
