"""The options of `narfcs`, and what can be wrong with them."""

from collections.abc import Iterator
from math import prod
from typing import Annotated

from pydantic import Field

from prespec.engine.api import Deltas, Integer, Prior, Problem, Request, delta_problems, limits, listed
from prespec.engine.api.imputation import MOST_IMPUTATIONS, ImputationOptions, imputation_problems, usable_variables

DEFAULT_STEPS = 10_000


class NarfcsOptions(ImputationOptions):
    """Impute as `mi` does, but shift the missing values by a delta: a sensitivity analysis for data not missing at
    random."""

    delta: Deltas
    """For each shifted variable, a prior or a list of priors with `where` conditions. Delta is added to the linear
    predictor of the missing values: in the variable's own units if it is continuous, and otherwise to the log odds or
    the log of the mean count."""
    imputations: Annotated[Integer, Field(ge=1, le=MOST_IMPUTATIONS)] | None = None
    """Under a random delta, the imputations in each step: 1 by default. Otherwise the number of completed data sets: by
    default the percentage of incomplete rows, and at least 20."""
    steps: Annotated[Integer, Field(ge=10, le=limits.DRAWS)] = DEFAULT_STEPS
    """How often a random delta is drawn."""
    indicators: bool = True
    """Whether the other variables' missingness indicators predict each variable's missing values."""

    @property
    def priors(self) -> list[Prior]:
        return [prior for priors in self.delta.values() for prior in priors]

    @property
    def is_random(self) -> bool:
        return any(prior.is_random for prior in self.priors)

    @property
    def grid_points(self) -> int:
        return prod(len(prior.grid.values) for prior in self.priors if prior.grid)


def ordered_priors(request: Request[NarfcsOptions]) -> list[tuple[str, Prior]]:
    """In the order in which the model and the auxiliaries use the variables, whatever the order of the keys."""
    return [(name, prior) for name in usable_variables(request) for prior in request.options.delta.get(name, ())]


def plan_problems(request: Request[NarfcsOptions]) -> Iterator[Problem]:
    options = request.options
    yield from imputation_problems(request)
    for problem in delta_problems(options.delta, request.plan.variables):
        yield request.problem(problem.message, problem.hint, *problem.at)
    for name in options.delta:
        imputer = request.imputers.get(options.imputers.get(name, ""))
        if not request.plan.variables[name].derive and name not in usable_variables(request):
            message = f"'{name}' is neither in the model nor an auxiliary, so its delta would do nothing."
            yield request.problem(message, "Add it to 'auxiliary', or remove the delta.", "delta", name)
        elif imputer and not imputer.shiftable:
            kind = request.plan.variables[name].type
            fitting = listed(
                (key for key, other in request.imputers.items() if other.shiftable and kind in other.types), "or"
            )
            message = f"'{name}' has a delta, and '{imputer.name}' has no linear predictor to add it to."
            yield request.problem(message, f"Use {fitting}.", "imputers", name)
    yield from _count_problems(request)


def _count_problems(request: Request[NarfcsOptions]) -> Iterator[Problem]:
    options = request.options
    if not options.is_random and options.steps != DEFAULT_STEPS:
        yield request.problem("'steps' applies only to a random delta.", "Remove it, or use 'imputations'.", "steps")
    if not options.is_random and options.imputations == 1:
        yield request.problem("Rubin's rules need at least 2 imputations.", "Ask for more.", "imputations")
    if options.export and (options.is_random or options.grid_points > 1):
        yield request.problem("Completed data can be exported only if every delta is fixed.", "Remove it.", "export")
    chains = options.grid_points * (options.imputations or 1) * (options.steps if options.is_random else 1)
    if chains > limits.DRAWS:
        message = f"The analysis would impute {chains:,} times; the limit is {limits.DRAWS:,}."
        yield request.problem(message, "Use fewer steps, imputations or grid points.")
