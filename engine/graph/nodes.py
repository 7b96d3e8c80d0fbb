"""From a plan's variables and domain to the nodes that stand for them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from prespec.engine.graph.usage import kept_whole
from prespec.spec_schema.graph import Graph, missing_node
from prespec.spec_schema.phrasing import phrase
from prespec.spec_schema.syntax import Call, Name, Node, names_in, unparse
from prespec.spec_schema.variables import Variable

DOMAIN, TAKING_PART = "being in the domain", "taking part"


class Nodes:
    """The stated graph, which grows by the nodes that follow from it: derived variables, expressions and conditions.

    `incomplete` names the variables that have missing values; without data, the graph's own word is taken.
    """

    def __init__(self, stated: Graph, variables: Mapping[str, Variable], incomplete: Collection[str] | None) -> None:
        self._stated, self._variables, self._incomplete = stated, variables, incomplete
        self.has_data = incomplete is not None
        self._parents = dict(stated.parents)
        self.graph = Graph(self._parents)
        self.lacking: dict[str, None] = {}
        """The nodes that were asked for and are not in the graph."""
        self.labels = {name: variable.label for name, variable in variables.items() if variable.label}

    def values(self, names: Iterable[str]) -> list[str]:
        wanted = list(dict.fromkeys(names))
        for name in wanted:
            variable = self._variables.get(name)
            if name not in self._parents and variable and variable.derive and self._follows(name):
                self._parents[name] = tuple(self.values(self._inputs(name)))
            elif name not in self._parents:
                self.lacking[name] = None
        return [name for name in wanted if name in self._parents]

    def missingness(self, names: Iterable[str]) -> list[str]:
        """A node for each incomplete variable: its own and, for a derived one, those of its sources."""
        return self.values(node for name in names for node in self._missingness(name))

    def is_incomplete(self, name: str) -> bool:
        return bool(self._missingness(name))

    def factors(self, factors: Sequence[Node]) -> list[str]:
        """What a model knows from these factors. An expression that loses information is an effect of what it reads."""
        whole = [name for factor in factors if (name := kept_whole(factor))]
        found = self.values(whole)
        for factor in factors:
            if not set(read := _read_by(factor)) <= set(whole):
                found.append(node := f"({unparse(factor)})")
                self._parents[node], self.labels[node] = tuple(self.values(read)), phrase(self._variables, factor)
        return list(dict.fromkeys(found))

    def imputed(self, names: Iterable[str]) -> list[str]:
        """What imputing these variables works on, as far as the graph has it: their sources, and incomplete gates."""
        found = []
        for name in names:
            derive, gate = self._variables[name].derive, self._variables[name].applies_if
            found += [name] * (name in self._stated.parents or not (derive and self._follows(name)))
            found += self.imputed(filter(self._has, derive.variables if derive else ()))
            found += filter(self.is_incomplete, self.imputed(filter(self._has, gate.variables if gate else ())))
        return list(dict.fromkeys(found))

    def holding(self, node: str, condition: Node) -> list[str]:
        """What is known of a row that meets a condition: the nodes that it fixes, and a common effect of the others."""
        fixed = [name for part in _conjuncts(condition) if (name := _fixed(part))]
        self._parents[node] = tuple(self.values(_read_by(condition)))
        return [*self.values(fixed), node]

    def _inputs(self, name: str) -> list[str]:
        """All that a derivation reads, and as much of a gate as the graph has."""
        variable = self._variables[name]
        gate = _read_by(variable.applies_if.tree) if variable.applies_if else []
        return [*(_read_by(variable.derive.tree) if variable.derive else ()), *filter(self._has, gate)]

    def _follows(self, name: str) -> bool:
        return all(map(self._has, self._inputs(name)))

    def _has(self, node: str) -> bool:
        variable = self._variables.get(node)
        return node in self._stated.parents or bool(variable and variable.derive and self._follows(node))

    def _missingness(self, name: str) -> list[str]:
        if self._incomplete is not None and name not in self._incomplete:
            return []
        own, variable = missing_node(name), self._variables[name]
        parts = (variable.derive, variable.applies_if) if variable.derive else ()
        inherited = [node for part in parts if part for source in part.variables for node in self._missingness(source)]
        if own in self._stated.parents:
            return [own, *filter(self._has, inherited)]
        return inherited or [own] * self.has_data


def _read_by(tree: Node) -> list[str]:
    """The nodes that an expression reads: `is_missing(x)` reads missing(x)."""
    values = names_in(tree)
    return [*values, *(missing_node(name) for name in names_in(tree, values_only=False) if name not in values)]


def _fixed(part: Node) -> str | None:
    match part:
        case Call("not", (Call("is_missing", (Name(name),)),)):
            return missing_node(name)
        case Name(name) | Call("not", (Name(name),)):
            return name
        case Call("==", (Name(name), other) | (other, Name(name))) if not names_in(other, values_only=False):
            return name
    return None


def _conjuncts(condition: Node) -> Iterator[Node]:
    if isinstance(condition, Call) and condition.function == "and":
        for part in condition.arguments:
            yield from _conjuncts(part)
    else:
        yield condition
