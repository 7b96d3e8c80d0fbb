"""From a plan's variables and domain to the nodes that stand for them."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from prespec.spec_schema.graph import Graph, missing_node, subject_of
from prespec.spec_schema.syntax import Call, Name, Node, names_in
from prespec.spec_schema.variables import Variable

DOMAIN = "(domain)"


class Nodes:
    """The stated graph, which grows by the nodes that follow from it: derived variables, and being in the domain.

    `incomplete` names the variables that have missing values; without data, the graph's own word is taken.
    """

    def __init__(self, stated: Graph, variables: Mapping[str, Variable], incomplete: Collection[str] | None) -> None:
        self._stated, self._variables, self._incomplete = stated, variables, incomplete
        self.has_data = incomplete is not None
        self._parents = dict(stated.parents)
        self.graph = Graph(self._parents)
        self.lacking: dict[str, None] = {}
        """The nodes that were asked for and are not in the graph."""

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

    def imputed(self, names: Iterable[str]) -> list[str]:
        """What an imputation works on: the sources of derived variables, and gates, as far as the graph has them."""
        found = []
        for name in names:
            derived = self._variables[name].derive is not None and self._follows(name)
            inputs = [node for node in self._inputs(name) if not subject_of(node)]
            found += [name] * (name in self._stated.parents or not derived)
            found += self.imputed(node for node in inputs if self._has(node))
        return list(dict.fromkeys(found))

    def domain(self, condition: Node) -> list[str]:
        """What is known of a row in the domain: the variables that it fixes, and a common effect of the others."""
        fixed = [name for part in _conjuncts(condition) if (name := self._fixed(part))]
        self._parents[DOMAIN] = tuple(self.values(_read_by(condition)))
        return [*self.values(fixed), DOMAIN]

    def _fixed(self, part: Node) -> str | None:
        match part:
            case Name(name) | Call("not", (Name(name),)):
                return name
            case Call("==", (Name(name), other) | (other, Name(name))) if not names_in(other, values_only=False):
                return name
        return None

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


def _conjuncts(condition: Node) -> Iterator[Node]:
    if isinstance(condition, Call) and condition.function == "and":
        for part in condition.arguments:
            yield from _conjuncts(part)
    else:
        yield condition
