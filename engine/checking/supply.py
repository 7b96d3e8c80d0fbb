"""Variables that one analysis supplies to others: who needs whom, in what order they run, and what is refused."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel

from prespec.engine.contract.method import Method, Request
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.dependencies import ancestry, inputs_of, sources
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, did_you_mean, listed
from prespec.spec_schema.syntax import names_in
from prespec.spec_schema.terms import TermList

Requests = Mapping[str, Request[Any]]

_SUPPLIER_DECIDES = ("levels", "reference", "event", "range", "applies_if")


def variables_used(request: Request[Any]) -> tuple[str, ...]:
    """The variables that an analysis's model and options name, with all that they are derived from."""
    own = [value for key, value in request.options if key not in Options.model_fields]
    named = [*(request.spec.variables if request.model_name else ()), *_words(own)]
    return ancestry(request.plan.variables, (name for name in named if name in request.plan.variables))


def suppliers_of(request: Request[Any]) -> dict[str, str]:
    """For each supplied variable that an analysis uses, the analysis that supplies it."""
    supplied = {name: v.supplied_by for name, v in request.plan.variables.items() if v.supplied_by}
    return {name: supplied[name] for name in variables_used(request) if name in supplied} if supplied else {}


def running_order(requests: Requests, names: Iterable[str]) -> list[str]:
    """The named analyses and those that supply them, each after its suppliers."""
    graph: dict[str, list[str]] = {}
    pending = list(names)
    for name in pending:
        if name not in graph:
            graph[name] = list(suppliers_of(requests[name]).values())
            pending += graph[name]
    return list(TopologicalSorter(graph).static_order())


def supply_problems(plan: Plan, requests: Requests, methods: Mapping[str, Method[Any]]) -> list[Problem]:
    if problems := list(_declaration_problems(plan, requests, methods)):
        return problems
    try:
        running_order(requests, requests)
    except CycleError as error:
        circle = error.args[1]
        message = f"These analyses need variables that they themselves supply: {' -> '.join(circle)}."
        return [requests[circle[0]].problem(message, "Take the supplied variable out of one of them.")]
    return [problem for request in requests.values() for problem in _circular_uses(request, requests, methods)]


def _declaration_problems(plan: Plan, requests: Requests, methods: Mapping[str, Method[Any]]) -> Iterator[Problem]:
    for name, variable in plan.variables.items():
        if (supplier := variable.supplied_by) is None:
            continue
        at = ("variables", name)
        if supplier not in requests:
            message = f"'{supplier}' is not declared under 'analyses'."
            yield Problem(message, did_you_mean(supplier, requests), (*at, "supplied_by"))
            continue
        offered = methods[requests[supplier].options.method].supplies(requests[supplier])
        output = variable.column or name
        if output not in offered:
            hint = (
                f"Under 'column', name one of {listed(offered, 'or')}." if offered else "Its method supplies nothing."
            )
            yield Problem(f"The analysis '{supplier}' supplies no '{output}'.", hint, (*at, "column"))
        elif offered[output] != variable.type:
            yield Problem(f"'{output}' is {offered[output]}.", "Change the type.", (*at, "type"))
        for key in _SUPPLIER_DECIDES:
            if getattr(variable, key):
                hint = "Remove it. To recode the values, derive another variable from this one."
                yield Problem(f"'{key}' cannot be set for a supplied variable.", hint, (*at, key))


def _circular_uses(request: Request[Any], requests: Requests, methods: Mapping[str, Method[Any]]) -> Iterator[Problem]:
    """A variable made from whether y is missing predicts that by construction, and must not stand in for its causes.

    Weights built on it are infinite or meaningless, and an imputation model would have to extrapolate along it.
    """
    variables = request.plan.variables
    read = sources(variables, [*variables_used(request), *_explained(request)])
    used = [name for name in read if not variables[name].supplied_by]
    for variable, name in suppliers_of(request).items():
        supplier = requests[name]
        method = methods[supplier.options.method]
        columns = [variables[source].column or source for source in used]
        if shared := [f"'{column}'" for column in columns if method.reads_missingness(supplier, column)]:
            yield request.problem(
                f"This is circular: '{variable}' is made by '{name}' from whether {listed(shared, 'or')} is missing, "
                "and this analysis imputes the same, needs it complete or models its being missing.",
                f"Leave {listed(shared)} out of what '{name}' reads, for instance with its 'exclude'.",
            )


def _explained(request: Request[Any]) -> list[str]:
    """All that the outcome reads, also through `is_missing`. Without a model, any variable may be the outcome."""
    tree = request.spec.formula.outcome.tree if request.model_name else None
    found = list(names_in(tree, values_only=False) if tree else variables_used(request))
    for name in found:
        found += [other for other in inputs_of(request.plan.variables[name], values_only=False) if other not in found]
    return found


def _words(value: object) -> Iterator[str]:
    """Every name in a method's options, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Expr | TermList):
        yield from value.variables
    elif isinstance(value, BaseModel):
        yield from _words([field for _, field in value])
    elif isinstance(value, Mapping):
        yield from _words([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(item)
