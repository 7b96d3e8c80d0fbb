"""The keys of a `fiml` analysis."""

from typing import Annotated

from pydantic import Field

from prespec.engine.api import Integer, Options, Select, TermList, Terms
from prespec.engine.api.screening import Screen


class FimlOptions(Options):
    """Full-information maximum likelihood: a linear model from a multivariate normal fitted to every observed value."""

    auxiliary: Terms = TermList()
    """Terms that predict the missing values or their being missing. They join the normal model, not the regression."""
    screen: Screen = "add"
    select: Select | None = None
    """Let the data choose further auxiliaries: predictors of the outcome or, if that is complete, of the term that
    is most often missing."""
    max_iterations: Annotated[Integer, Field(ge=1, le=100_000)] = 5_000
    """The analysis fails if the likelihood has not converged after this many accelerated EM iterations."""
