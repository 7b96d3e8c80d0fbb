"""Cholesky factors, in loops: at a regression's usual size, a call to LAPACK costs more than the arithmetic."""

from prespec.engine.stats.aliasing import ALIASED
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.compiled.passes import dot, inner

_PINNED_PIVOT = 1e50


@inner
def factorise(matrix: Floats) -> bool:
    """Replace the lower triangle by its factor. Says whether an aliased parameter had to be pinned."""
    pinned = False
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(i):
            row[j] = (row[j] - dot(row, matrix[j], j)) / matrix[j, j]
        unexplained = row[i] - dot(row, row, i)
        if unexplained > ALIASED * row[i]:
            row[i] = unexplained**0.5
        else:
            row[i], pinned = _PINNED_PIVOT, True
    return pinned


@inner
def forward(factor: Floats, vector: Floats) -> None:
    """Multiply in place by the factor's inverse."""
    for i in range(len(vector)):
        vector[i] = (vector[i] - dot(factor[i], vector, i)) / factor[i, i]


@inner
def backward(factor: Floats, vector: Floats) -> None:
    """Multiply in place by the inverse of the factor's transpose."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = value = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= value * factor[i, j]


@inner
def discrepancy(old: Floats, new: Floats) -> float:
    """The largest entry of new⁻¹ old - I, which overwrites `old`: the error, in standard errors, of using it."""
    largest = 0.0
    for i in range(len(new)):
        for k in range(i):
            weight = new[i, k]
            for j in range(k + 1):
                old[i, j] -= weight * old[k, j]
        for j in range(i + 1):
            old[i, j] /= new[i, i]
            largest = max(largest, abs(old[i, j] - (i == j)))
    return largest
