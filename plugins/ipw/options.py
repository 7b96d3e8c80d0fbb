"""The options of `ipw`."""

from typing import Annotated, Literal

from pydantic import Field

from prespec.engine.api import TermList, Terms, WeightingOptions


class IpwOptions(WeightingOptions):
    """Weight each complete record by the inverse of its modelled probability of being complete."""

    predictors: Terms | None = None
    """The terms of the logistic model of being a complete record. Required unless `select` is given."""
    use_weights: bool = False
    """Whether that model is fitted with the sampling weights."""
    stabilize: Terms | None = None
    """Terms of a second model, whose probability multiplies the weight. Covariates of the analysis model only."""
    trim: Annotated[float, Field(gt=0, le=1)] | None = None
    """The quantile, among complete records, at which the adjustment is capped, such as 0.99."""
    incomplete_predictors: Literal["fail", "drop"] = "fail"
    """What happens when a predictor is missing: the plan is refused, or those rows are left out and counted."""

    @property
    def stated_predictors(self) -> TermList:
        return self.predictors or TermList()
