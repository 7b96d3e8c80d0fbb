"""Read a data generator, finding what is wrong with it before anything is drawn."""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from pydantic import ValidationError

from prespec.spec_schema.analysis import Options
from prespec.spec_schema.dependencies import derivation_problems
from prespec.spec_schema.fields import Expr, Scope
from prespec.spec_schema.generator import Chance, DrawnVariable, Generator, implied_variables
from prespec.spec_schema.problems import Location, Problem, Refusal, did_you_mean
from prespec.spec_schema.syntax import names_in
from prespec.spec_schema.variables import Variable
from prespec.spec_schema.wording import problems_of

GeneratorT = TypeVar("GeneratorT", bound=Generator)


def read_generator(content: dict[str, Any], kind: type[GeneratorT]) -> GeneratorT:
    """The checked generator, or a `Refusal`."""
    try:
        spec = kind.model_validate(content, context=_scope(content))
    except ValidationError as error:
        raise Refusal(*problems_of(error)) from None
    problems = [*_name_problems(spec), *derivation_problems(spec.names, frozenset())]
    if problems := problems or [*_order_problems(spec), *_mechanism_problems(spec)]:
        raise Refusal(*problems)
    return spec


def drawing_order(spec: Generator) -> list[str]:
    """The variables as declared, except that each waits for those that it reads."""
    waiting = {
        name: _read_by(variable.expressions) & spec.variables.keys() for name, variable in spec.variables.items()
    }
    position = {name: index for index, name in enumerate(waiting)}
    sorter, order = TopologicalSorter(waiting), list[str]()
    sorter.prepare()
    while ready := sorted(sorter.get_ready(), key=position.__getitem__):
        order += ready
        sorter.done(*ready)
    return order


def _scope(content: dict[str, Any]) -> Scope:
    parameters, groups, entries = (
        part if isinstance(part := content.get(key), dict) else {} for key in ("parameters", "groups", "variables")
    )
    variables: dict[str, Variable] = implied_variables(parameters, {})
    for name, group in groups.items():
        with suppress(ValidationError):
            variables |= implied_variables((), {name: group.get("levels") if isinstance(group, dict) else None})
    for name, entry in entries.items():
        with suppress(ValidationError):
            variables[name] = DrawnVariable.model_validate(entry)
    return Scope(variables, lambda _: Options, frozenset({*groups, *entries} - variables.keys()))


def _read_by(expressions: list[Expr], *, values_only: bool = False) -> set[str]:
    return {name for expression in expressions for name in names_in(expression.tree, values_only=values_only)}


def _name_problems(spec: Generator) -> Iterator[Problem]:
    seen: set[str] = set()
    for section in ("parameters", "groups", "variables"):
        for name in seen.intersection(getattr(spec, section)):
            yield Problem(f"The name '{name}' is used twice.", "Rename one of them.", (section, name))
        seen.update(getattr(spec, section))
    chances: dict[Location, Chance] = {("variables", name): entry for name, entry in spec.variables.items()}
    chances |= {("missing", name): entry for name, entry in spec.missing.items()}
    for at, chance in chances.items():
        for group in filter(None, [*chance.effects, getattr(chance, "per", None)]):
            if group not in spec.groups:
                yield Problem(f"'{group}' is not declared under 'groups'.", did_you_mean(group, spec.groups), at)
    for name, group in spec.groups.items():
        if bool(group.column) != spec.reads_data:
            yield Problem("A group has a 'column' if the study has 'data', and only then.", at=("groups", name))
    if spec.rows and spec.group_size:
        yield Problem("'rows' and 'group_size' cannot both be given.", "Remove one of them.", ("rows",))


def _order_problems(spec: Generator) -> Iterator[Problem]:
    """Each value must be known at the layer at which it is read."""
    readers: list[tuple[Location, set[str], int]] = [
        (("variables", name), _read_by(variable.expressions) | variable.effects.keys(), spec.depth(name))
        for name, variable in spec.variables.items()
    ]
    sizes = {("groups", name): group.count for name, group in spec.groups.items()} | {("group_size",): spec.group_size}
    readers += [(at, _read_by([size]), depth) for depth, (at, size) in enumerate(sizes.items()) if size]
    for at, names, depth in readers:
        for name in sorted(name for name in names if name in spec.names and spec.depth(name) > depth):
            yield Problem(f"'{name}' varies within the groups that read it.", "Draw it 'per' an outer group.", at)
    try:
        drawing_order(spec)
    except CycleError as error:
        circle = error.args[1]
        message = f"These variables are drawn from each other: {' -> '.join(circle)}."
        yield Problem(message, "Draw one of them first, without the others.", ("variables", circle[0]))


def _mechanism_problems(spec: Generator) -> Iterator[Problem]:
    for mechanism in spec.missing:
        for name in spec.hidden_by(mechanism):
            if name not in spec.variables:
                hint = did_you_mean(name, spec.variables, "List what goes missing under its own 'variables'.")
                yield Problem(f"'{name}' is not declared under 'variables'.", hint, ("missing", mechanism))
            elif spec.variables[name].derive:
                hint = "Make its sources missing, or draw it as a measured variable: its 'mean' with sd: 0."
                yield Problem(
                    f"'{name}' is derived, so it is missing where its sources are.", hint, ("missing", mechanism)
                )
