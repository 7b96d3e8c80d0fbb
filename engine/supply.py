"""Variables that one analysis supplies to later ones."""

from collections.abc import Iterator, Mapping
from typing import Any

from prespec.engine.method import Method, Request
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, did_you_mean


def supply_problems(
    plan: Plan, requests: Mapping[str, Request[Any]], methods: Mapping[str, Method[Any]]
) -> Iterator[Problem]:
    for name, variable in plan.variables.items():
        if (supplier := variable.supplied_by) is None:
            continue
        if supplier not in requests:
            message = f"'{supplier}' is not declared under 'analyses'."
            yield Problem(message, did_you_mean(supplier, requests), ("variables", name, "supplied_by"))
            continue
        offered = methods[requests[supplier].options.method].supplies(requests[supplier])
        output = variable.column or name
        if output not in offered:
            message = f"The analysis '{supplier}' supplies no '{output}'."
            yield Problem(message, did_you_mean(output, offered), ("variables", name, "column"))
        elif offered[output] != variable.type:
            yield Problem(f"'{output}' is {offered[output]}.", "Change the type.", ("variables", name, "type"))
