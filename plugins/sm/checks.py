"""What can be wrong with a selection model, judged from the plan alone."""

from collections.abc import Iterable, Iterator

from prespec.engine.api import (
    Call,
    Name,
    Problem,
    Request,
    TermList,
    ancestry,
    delta_problems,
    listed,
    names_in,
    outcome_type,
)
from prespec.plugins.sm.factorisation import LOGARITHMS
from prespec.plugins.sm.options import SelectionOptions


def plan_problems(request: Request[SelectionOptions]) -> Iterator[Problem]:
    match request.spec.formula.outcome.tree:
        case Name(outcome):
            pass
        case Call(function, (Name(outcome),)) if function in LOGARITHMS:
            pass
        case _:
            message = "A selection model's outcome is a variable or its logarithm."
            yield request.problem(message, f"Put {request.spec.formula.outcome} in a column of the file.")
            return
    yield from _family_problems(request)
    yield from _delta_problems(request, outcome)
    yield from _role_problems(request, outcome)


def _family_problems(request: Request[SelectionOptions]) -> Iterator[Problem]:
    family = request.family
    if family.link is None:
        message = f"The method 'sm' needs a linear, logistic or Poisson model, and this one is {family.name}."
        yield request.problem(message, "Use narfcs, which takes any model.")
    elif family.link == "log" and outcome_type(request.spec, request.plan.variables) == "continuous":
        message = "A Poisson selection model needs a count or binary outcome."
        yield request.problem(message, "Declare the outcome as a count, or use narfcs.")


def _delta_problems(request: Request[SelectionOptions], outcome: str) -> Iterator[Problem]:
    for name in request.options.delta:
        if name != outcome:
            message = f"In a selection model delta is for the outcome, '{outcome}', and not for '{name}'."
            yield request.problem(message, "Use narfcs to shift other variables.", "delta", name)
    for problem in delta_problems(request.options.delta, request.plan.variables):
        yield request.problem(problem.message, problem.hint, *problem.at)


def _role_problems(request: Request[SelectionOptions], outcome: str) -> Iterator[Problem]:
    options, spec, variables = request.options, request.spec, request.plan.variables

    def reads_outcome(names: Iterable[str], gates: bool = False) -> bool:
        return outcome in ancestry(variables, names, gates=gates)

    if any(
        part and reads_outcome(part.variables, gates=True) for part in (spec.formula.terms, spec.offset, spec.domain)
    ):
        yield request.problem(f"The model's terms, offset and domain cannot depend on its outcome, '{outcome}'.")
    if reads_outcome(names_in(Call("+", (options.response or TermList()).factors), values_only=False)):
        hint = "Remove it: its coefficient is delta. To let delta differ between groups, give priors with 'where'."
        yield request.problem(f"'response' lists what predicts being observed besides '{outcome}'.", hint, "response")
    for prior in options.delta.get(outcome, ()):
        if prior.where and reads_outcome(names_in(prior.where.tree, values_only=False)):
            message = f"In a selection model, 'where' cannot depend on '{outcome}', or on whether or why it is missing."
            yield request.problem(message, "Use a group such as the trial arm, or use narfcs.", "delta", outcome)
    if taken := [name for name in options.auxiliary if name in spec.formula.terms.variables or reads_outcome([name])]:
        yield request.problem(f"The model already holds {listed(taken)}.", "List only other variables.", "auxiliary")
    covariates = ancestry(variables, [*spec.formula.terms.variables, *(spec.offset.variables if spec.offset else ())])
    if strangers := [name for name in options.order if name not in covariates]:
        message = f"'order' is for the model's covariates, which do not include {listed(strangers, 'or')}."
        yield request.problem(message, "Auxiliaries are modelled in the order of 'auxiliary'.", "order")
