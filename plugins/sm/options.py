"""The keys of an `sm` analysis."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from prespec.engine.api import Deltas, Integer, Mistake, Options, Terms, VariableNames

MOST_CHAINS = 32
MOST_DRAWS = 100_000


class SelectionOptions(Options):
    """A Bayesian selection model, in which the chance of observing the outcome depends on its value."""

    delta: Deltas
    """For the outcome: a prior for the log odds of being observed, per unit of it. The sign is opposite to narfcs's."""
    response: Terms | None = None
    """What predicts being observed, besides the outcome; by default every covariate and auxiliary, and the offset,
    less any that is nearly always missing with the outcome."""
    auxiliary: VariableNames = ()
    """Variables that tell about the outcome but are not in the model, in the order in which they are modelled."""
    order: VariableNames = ()
    """The order in which incomplete covariates are modelled. Any that are not listed follow, least missing first."""
    chains: Annotated[Integer, Field(ge=2, le=MOST_CHAINS)] = 4
    """The number of chains, which start far apart."""
    draws: Annotated[Integer, Field(ge=10, le=MOST_DRAWS)] = 500
    """The draws that each chain makes after its warm-up. They are doubled until the chains have converged."""
    max_draws: Annotated[Integer, Field(ge=10, le=MOST_DRAWS)] | None = None
    """The draws of a chain at which an unconverged analysis fails; by default 8,000, or `draws` if that is more."""

    @model_validator(mode="after")
    def _cap_allows_draws(self) -> Self:
        if self.cap < self.draws:
            raise Mistake(f"'max_draws' is below 'draws', which is {self.draws:,}.", "Raise it, or lower 'draws'.")
        return self

    @property
    def cap(self) -> int:
        return self.max_draws or max(8_000, self.draws)
