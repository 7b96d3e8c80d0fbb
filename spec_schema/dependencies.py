"""How variables depend on one another through `derive` and `applies_if`."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from prespec.spec_schema.problems import Mistake, Problem
from prespec.spec_schema.resolve import Resolver
from prespec.spec_schema.syntax import names_in
from prespec.spec_schema.variables import Variable


def inputs_of(variable: Variable, *, values_only: bool = True) -> tuple[str, ...]:
    """The variables that its derivation and its gate read."""
    if not (variable.derive or variable.applies_if):
        return ()
    trees = [part.tree for part in (variable.derive, variable.applies_if) if part]
    return tuple(dict.fromkeys(name for tree in trees for name in names_in(tree, values_only=values_only)))


def working_order(variables: Mapping[str, Variable]) -> tuple[str, ...]:
    """Every variable, after those that it depends on."""
    graph = {name: inputs_of(variable, values_only=False) for name, variable in variables.items()}
    return tuple(TopologicalSorter(graph).static_order())


def ancestry(variables: Mapping[str, Variable], names: Iterable[str], *, gates: bool = True) -> tuple[str, ...]:
    """The names and everything that their values come from, in order of first use."""
    found: dict[str, None] = {}
    pending = list(names)[::-1]
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = None
            variable = variables[name]
            inputs = inputs_of(variable) if gates else variable.derive.variables if variable.derive else ()
            pending += inputs[::-1]
    return tuple(found)


def sources(variables: Mapping[str, Variable], names: Iterable[str], *, gates: bool = True) -> tuple[str, ...]:
    """The underived variables behind the names: what an imputation has to fill."""
    return tuple(name for name in ancestry(variables, names, gates=gates) if not variables[name].derive)


def derivation_problems(variables: Mapping[str, Variable], unreadable: frozenset[str]) -> Iterator[Problem]:
    """Derivations that do not give their variable's type, and circles."""
    for name, variable in variables.items():
        if variable.derive and not unreadable.intersection(names_in(variable.derive.tree, values_only=False)):
            try:
                Resolver(variables).value_for(variable.derive.tree, variable)
            except Mistake as mistake:
                yield Problem(str(mistake), mistake.hint, ("variables", name, "derive"))
    try:
        working_order(variables)
    except CycleError as error:
        circle = error.args[1]
        message = f"These variables are defined from each other: {' -> '.join(circle)}."
        yield Problem(message, "One of them must be read from the file, without a gate.", ("variables", circle[0]))
