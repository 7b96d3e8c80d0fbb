"""Each delta's prior: as the plan states it, and as a distribution."""

from dataclasses import dataclass

from prespec.engine.api import Prior
from prespec.engine.api.priors import Distribution, central_value

Delta = float | Distribution
"""What one posterior is sampled under."""


@dataclass(frozen=True)
class Belief:
    stated: Prior
    distribution: Distribution | None
    """The stated or the calibrated one; none for a fixed delta or a grid."""

    @property
    def name(self) -> str:
        return f"Delta where {self.stated.where}" if self.stated.where else "Delta"

    @property
    def main(self) -> Delta:
        """For the main estimates, which have a grid at 0."""
        return self.distribution or central_value(self.stated)
