"""The options that imputation methods share, and what can be said of them without data. No numeric library."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from prespec.engine.api.screening import Screen
from prespec.engine.contract.method import Request, Validity
from prespec.spec_schema.analysis import Options, Select
from prespec.spec_schema.base import Integer, Section, Text
from prespec.spec_schema.dependencies import sources
from prespec.spec_schema.fields import Condition, Terms, VariableName
from prespec.spec_schema.problems import Problem, did_you_mean, listed
from prespec.spec_schema.terms import TermList

MOST_IMPUTATIONS = 10_000
MOST_ITERATIONS = 1_000
FEWEST_DEFAULT_IMPUTATIONS = 20
MOST_FREE_LEVELS = 12
DOUBLINGS = 3
"""How often the sweeps are doubled while the chains still drift."""

DEFAULT_IMPUTERS = {
    "continuous": "pmm",
    "count": "pmm",
    "date": "pmm",
    "binary": "logistic",
    "categorical": "multinomial",
    "ordinal": "ordinal",
}
SHIFTABLE_IMPUTERS = DEFAULT_IMPUTERS | {"continuous": "normal", "date": "normal", "count": "poisson"}


class Attrition(Section):
    """Weight for those who took no part, and impute only the items that those who did take part left out."""

    responded: Condition
    """Who took part, such as `visit2 == 1` or `not is_missing(weight2)`."""
    predictors: Terms
    """The terms of the logistic model of taking part. They must be known for everyone."""
    use_weights: bool = False
    """Whether that model is fitted with the sampling weights."""


class ImputationOptions(Options):
    auxiliary: Terms | None = None
    """Terms that help to predict the missing values but are not in the analysis model."""
    imputations: Annotated[Integer, Field(ge=2, le=MOST_IMPUTATIONS)] | None = None
    """The number of completed data sets. By default the percentage of incomplete rows, and at least 20."""
    iterations: Annotated[Integer, Field(ge=1, le=MOST_ITERATIONS)] = 10
    """Sweeps over the incomplete variables in each chain. They are doubled, up to three times, if the chains drift."""
    imputers: dict[VariableName, Text] = Field(default_factory=dict)
    """An imputer for a variable: normal, pmm, logistic, multinomial, ordinal, poisson or cart. By default pmm for a
    continuous variable or a count, and otherwise the regression for its type; but multinomial for an ordinal of the
    analysis model, under `screen: add`."""
    by: VariableName | None = None
    """A complete variable with levels, such as the trial arm, within which imputation is done separately."""
    design_predictors: bool = True
    """Whether the weight, as one linear term, and the strata predict the missing values."""
    cluster_effects: bool = True
    """Whether each imputation model has a random intercept for the design's first-stage clusters."""
    compatible: bool = True
    """Whether covariates in interactions or non-linear terms are imputed compatibly with the analysis model."""
    screen: Screen = "add"
    select: Select | None = None
    """Let the data choose further auxiliaries: those that predict an incomplete variable of the model."""
    attrition: Attrition | None = None
    """Combine imputation for items with weighting for attrition."""
    export: bool = False
    """Write the completed data, in the long form that R's mice and Stata import."""

    @property
    def stated_auxiliary(self) -> TermList:
        """The auxiliaries, and the predictors of attrition: imputations must hold what the weights depend on."""
        return (self.auxiliary or TermList()) + (self.attrition.predictors if self.attrition else ())


def usable_variables(request: Request[Any]) -> tuple[str, ...]:
    """The underived variables that the analysis may have to impute."""
    options: ImputationOptions = request.options
    terms = options.stated_auxiliary + (options.select.candidates if options.select else ())
    return sources(request.plan.variables, (*request.spec.variables, *terms.variables))


def imputation_problems(request: Request[Any]) -> Iterator[Problem]:
    options: ImputationOptions = request.options
    for name, imputer in options.imputers.items():
        if fault := _imputer_fault(request, name, imputer):
            yield request.problem(*fault, "imputers", name)
    if options.by and not ((by := request.plan.variables[options.by]).level_names or by.is_factor):
        yield request.problem(f"'{options.by}' has no levels.", "Derive bands from it with cut(...).", "by")


def _imputer_fault(request: Request[Any], name: str, imputer: str) -> tuple[str, str] | None:
    variable = request.plan.variables[name]
    if variable.derive:
        hint = f"Name an imputer for {listed(sources(request.plan.variables, [name], gates=False), 'or')} instead."
        return f"'{name}' is derived: its sources are what is imputed.", hint
    if name not in usable_variables(request):
        return f"'{name}' is neither in the model nor an auxiliary.", "Add it to 'auxiliary', or remove this entry."
    if imputer not in request.imputers:
        return f"There is no imputer '{imputer}'.", did_you_mean(imputer, request.imputers)
    kinds = {variable.type, *["binary"] * (len(variable.level_names) == 2)}
    if kinds.isdisjoint(request.imputers[imputer].types):
        fitting = [key for key, other in request.imputers.items() if kinds.intersection(other.types)]
        return (
            f"The imputer '{imputer}' cannot impute '{name}', which is {variable.type}.",
            f"Use {listed(fitting, 'or')}.",
        )
    return None


def variables_drawn_on(request: Request[Any], auxiliary: TermList) -> tuple[str, ...]:
    """What the imputation models use besides the outcome and the terms."""
    domain = request.spec.domain.variables if request.spec.domain else ()
    return tuple(dict.fromkeys([*auxiliary.variables, *domain, *filter(None, [request.options.by])]))


def imputation_validity(request: Request[Any]) -> Validity:
    return Validity("imputation", variables_drawn_on(request, request.options.stated_auxiliary))
