"""The deltas along a grid at which a conclusion changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.stats.priors import in_prose, span_in_prose


@dataclass(frozen=True)
class TippingPoint:
    """A delta at which a limit of the interval crosses the null value."""

    delta: float
    limit: str
    """`lower` or `upper`."""


def tipping_points(
    deltas: Sequence[float], lower: Sequence[float], upper: Sequence[float], null: float = 0.0
) -> list[TippingPoint]:
    """Every change of conclusion along an ascending grid, by linear interpolation; the nearest to delta 0 first."""
    found = []
    for limit, margins in (("lower", np.subtract(lower, null)), ("upper", np.subtract(null, upper))):
        for left in np.flatnonzero(np.diff(margins > 0)).tolist():
            share = margins[left] / (margins[left] - margins[left + 1])
            found.append(TippingPoint(float(deltas[left] + share * (deltas[left + 1] - deltas[left])), limit))
    return sorted(found, key=lambda point: abs(point.delta))


def tipping_in_words(term: str, deltas: Sequence[float], points: Sequence[TippingPoint]) -> str:
    """A sentence for the report."""
    if not points:
        return f"The conclusion about {term} does not change for any delta from {span_in_prose(deltas[0], deltas[-1])}."
    first, *others = (
        f"delta {in_prose(point.delta, 3)}, where the {point.limit} limit reaches no effect" for point in points
    )
    again = f" The conclusion changes again at {'; and at '.join(others)}." if others else ""
    return f"The tipping point for {term} is {first}.{again}"
