"""How fine the integration is, how much error that leaves, and what to refine next."""

from dataclasses import dataclass, replace

import numpy as np

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats
from prespec.plugins.sm.chains import Density
from prespec.plugins.sm.completions import Completer
from prespec.plugins.sm.posterior import Posterior

LARGEST_ERROR = 0.05
"""In posterior SDs of any reported quantity: the Monte Carlo error of 400 effective draws."""
PROBES = 20
FINER = 2
"""The rule that checks another is this many levels above it, which doubles the nodes in each dimension."""

_FINEST = 11


@dataclass(frozen=True)
class Error:
    """The most that finer nodes, and all the rows, would move a reported quantity, in its posterior SDs."""

    of_nodes: float
    of_condensing: float

    @property
    def total(self) -> float:
        return float(np.hypot(self.of_nodes, self.of_condensing))


@dataclass(frozen=True)
class Resolution:
    level: int
    """Of the quadrature rules."""
    grain: int
    """The index of the degree to which rows are condensed."""

    @property
    def is_finest(self) -> bool:
        return self.level >= _FINEST

    def at_least(self, other: "Resolution") -> "Resolution":
        return Resolution(max(self.level, other.level), max(self.grain, other.grain))

    def refined(self, error: Error) -> "Resolution":
        if error.of_condensing > error.of_nodes:
            return replace(self, grain=self.grain + 1)
        if not self.is_finest:
            return replace(self, level=self.level + 1)
        raise AnalysisFailure(
            f"The integral over the missing values is not accurate enough: its error is {error.of_nodes:.2g} posterior "
            "standard deviations with the finest rule. Check that delta is per unit of the outcome, give it a narrower "
            "prior or grid, or use narfcs."
        )


def height_error(completer: Completer, level: int, posterior: Posterior, point: Floats) -> float:
    """What finer nodes and all the rows would add to the log of a posterior that was built at this level."""
    joint, coefficients = completer.joint, posterior.coordinates.coefficients(point)
    parts = completer.complete(joint.weights, level + FINER, coefficients)
    finer = sum(found.likelihood(joint, joint.weights)(coefficients)[0] for found in parts)
    return finer - posterior.likelihood(coefficients)[0]


def integration_error(completer: Completer, weights: Floats, level: int, density: Density, positions: Floats) -> Error:
    """Of a density that was built with these condensed weights and this level, judged at some positions.

    To first order, a change g in the gradient of a standard normal log density moves the mean by the average of g.
    Its root mean square over the positions also covers a change in spread.
    """
    joint, coordinates = completer.joint, density.posterior.coordinates
    points, maps, *_ = zip(*map(density.transport, positions), strict=True)
    coefficients = density.coefficients(positions)
    jacobians = np.array([coordinates.jacobian(point) for point in points]) @ maps
    reported = jacobians[:, density.reported]
    reported /= np.maximum(np.linalg.norm(reported, axis=2, keepdims=True), 1e-300)
    gradients = np.array([density.posterior.likelihood(row)[1] for row in coefficients])

    def against(weights: Floats, level: int) -> float:
        change = -gradients
        for found in completer.complete(weights, level, coordinates.coefficients(density.transport.centre.point)):
            likelihood = found.likelihood(joint, weights)
            change += [likelihood(row)[1] for row in coefficients]
        shifts = np.einsum("sqd,sd->sq", reported, np.einsum("sc,scd->sd", change, jacobians))
        return float(np.sqrt((shifts**2).mean(axis=0)).max())

    of_nodes = against(weights, level + FINER) if completer.has_nodes else 0.0
    return Error(of_nodes, 0.0 if weights.all() else against(joint.weights, level))
