"""The products that let the analysis model differ inside and outside a domain which is itself imputed.

Rows outside it then take part, and main effects alone would lend their slopes to the rows inside. So the other
variables' models get separate slopes on each side. The domain's own variables get what such slopes imply for the log
odds of being inside: a quadratic in the outcome and the terms, as in quadratic discriminant analysis.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.screening.rule import ROWS_PER_COLUMN


@dataclass(frozen=True)
class Factor:
    """Columns to multiply, or their product."""

    label: str
    names: tuple[str, ...]
    compute: Callable[[Columns], Floats]
    variables: tuple[str, ...]

    def __mul__(self, other: "Factor") -> "Factor":
        names = tuple(map(" × ".join, product(self.names, other.names)))
        variables = tuple(dict.fromkeys(self.variables + other.variables))
        return Factor(f"{self.label} × {other.label}", names, partial(_product, self.compute, other.compute), variables)

    def centred(self, columns: Columns) -> "Factor":
        """So that its products are far from collinear with it."""
        centres = np.ma.masked_invalid(self.compute(columns)).mean(axis=0).filled(0.0)
        return Factor(self.label, self.names, partial(_less, self.compute, centres), self.variables)


def outside(domain: Callable[[Columns], Floats], variables: tuple[str, ...]) -> Factor:
    return Factor("outside the domain", ("outside the domain",), partial(_complement, domain), variables)


def quadratic(outcome: Factor, terms: Sequence[Factor], columns: Columns, domain: Floats) -> Iterator[Factor]:
    """Products of two terms are left to the screen if the rows known to be on the smaller side are too few for them."""
    yield from (outcome * term for term in terms)
    for factor in (outcome, *terms):
        values = factor.compute(columns)
        if values.shape[1] == 1 and len(np.unique(values[np.isfinite(values)])) > 2:
            yield factor * factor
    pairs = [first * second for first, second in combinations(terms, 2)]
    if ROWS_PER_COLUMN * sum(len(pair.names) for pair in pairs) <= min(np.sum(domain == 0), np.sum(domain == 1)):
        yield from pairs


def _product(first: Callable[[Columns], Floats], second: Callable[[Columns], Floats], columns: Columns) -> Floats:
    left, right = first(columns), second(columns)
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


def _less(compute: Callable[[Columns], Floats], centres: Floats, columns: Columns) -> Floats:
    return compute(columns) - centres


def _complement(domain: Callable[[Columns], Floats], columns: Columns) -> Floats:
    return 1 - domain(columns)[:, None]
