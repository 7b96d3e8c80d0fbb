"""What a plugin implements to add a family of analysis models."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.spec_schema.variables import VariableType

if TYPE_CHECKING:
    from prespec.engine.stats.arrays import Floats
    from prespec.engine.stats.links import Link
    from prespec.engine.stats.scores import Scores


@dataclass(frozen=True)
class Regression:
    """The complete rows of a model, as arrays."""

    x: "Floats"
    y: "Floats"
    offset: "Floats | None"
    names: Sequence[str]
    outcome: str


@dataclass(frozen=True)
class Coefficients:
    """A family's fit to a `Regression`."""

    values: "Floats"
    influence: "Floats | Scores"
    """Row i holds w_i times the derivative of the coefficients in w_i. As `Scores`, it is worked out only if needed."""
    model_covariance: "Floats | None" = None
    """The covariance if the model is true and the weights are all 1. None asks for the sandwich always."""
    model_df: float = float("inf")


class Family(ABC):
    """A kind of analysis model. Only `fit` and `refit` may import a numeric library."""

    name: str
    """As a plan spells it."""
    title: str
    """As prose spells it, such as "logistic regression"."""
    outcomes: tuple[VariableType, ...]
    """The types of outcome that it accepts."""
    link: "Link | None" = None
    """Set for a generalised linear model with this canonical link; methods that need a likelihood ask for it."""

    def ratio(self, outcome: VariableType, has_offset: bool) -> str | None:
        """What an exponentiated coefficient is called, if coefficients are shown that way."""
        return None

    @abstractmethod
    def fit(self, regression: Regression, weights: "Floats", start: "Floats | None") -> Coefficients:
        """Weights may be 0. Raise `AnalysisFailure`, naming the terms, where the estimates do not exist."""

    def refit(self, regression: Regression, weights: "Floats", start: "Floats") -> "Floats":
        """The coefficients alone, from a start close to them, as in a replicate. Override it to save time."""
        return self.fit(regression, weights, start).values
