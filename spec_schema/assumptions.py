"""The `assumptions` section: why values are missing, in the author's view."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from prespec.spec_schema.base import IDENTIFIER, Section, Text, as_list, distinct
from prespec.spec_schema.fields import Scope
from prespec.spec_schema.graph import Graph, subject_of
from prespec.spec_schema.problems import Mistake, did_you_mean


def _declared(info: ValidationInfo) -> list[str] | None:
    scope = info.context
    return [*scope.variables, *sorted(scope.unreadable)] if isinstance(scope, Scope) else None


def _unmeasured_node(name: str, info: ValidationInfo) -> str:
    if not re.fullmatch(IDENTIFIER, name):
        raise Mistake(f"'{name}' cannot be the name of a node.", "Use letters, digits and underscores.")
    if name in (_declared(info) or ()):
        raise Mistake(f"'{name}' is declared under 'variables', so it is measured.", "Remove it from one of the two.")
    return name


def _graph_line(line: str, info: ValidationInfo) -> str:
    nodes, variables = Graph.parse([line]).parents, _declared(info)
    if variables is None or "unmeasured" not in info.data:
        return line
    known = [*variables, *info.data["unmeasured"]]
    for node in nodes:
        if (subject := subject_of(node)) and subject not in variables:
            raise Mistake(f"'{subject}' is not declared under 'variables'.", did_you_mean(subject, variables))
        if not subject and node not in known:
            hint = did_you_mean(node, known, "Declare it under 'variables', or list it under 'unmeasured'.")
            raise Mistake(f"'{node}' is neither a variable nor listed under 'unmeasured'.", hint)
    return line


def _whole_graph(lines: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    nodes = Graph.parse(lines).parents
    if unused := [name for name in info.data.get("unmeasured", ()) if name not in nodes]:
        raise Mistake(f"The unmeasured '{unused[0]}' is not in the graph.", "Draw its arrows, or remove it.")
    return lines


_ONE_OR_SEVERAL = BeforeValidator(as_list, json_schema_input_type=list[str] | str)


class Assumptions(Section, validate_default=True):
    """The assumed missingness mechanism."""

    mechanism: Literal["mcar", "mar", "mnar"] | None = None
    """Missing completely at random, at random, or not at random."""
    justification: Text | None = None
    """Why that is plausible, for the report."""
    unmeasured: Annotated[
        tuple[Annotated[str, AfterValidator(_unmeasured_node)], ...], _ONE_OR_SEVERAL, AfterValidator(distinct)
    ] = ()
    """Nodes of the graph that are not variables."""
    dag: Annotated[
        tuple[Annotated[str, AfterValidator(_graph_line)], ...], _ONE_OR_SEVERAL, AfterValidator(_whole_graph)
    ] = ()
    """The missingness graph: lines such as `age + sex -> bmi -> missing(bmi)`. A node alone on a line has no arrow."""
