"""Check an expression against the codebook, and replace its level names by the numbers that columns hold."""

from collections.abc import Mapping
from math import isfinite
from typing import TYPE_CHECKING

from prespec.spec_schema.problems import Mistake, did_you_mean
from prespec.spec_schema.syntax import COMPARISONS, Call, Name, Node, Number, Quoted, unparse

if TYPE_CHECKING:
    from prespec.spec_schema.variables import Variable

_ONE_NUMBER = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "floor", "ceiling", "round", "I")
FUNCTIONS = (*_ONE_NUMBER, "min", "max", "if_else", "cut", "is_missing", "reason")
_CONDITIONS = (*COMPARISONS, "in", "and", "or", "not", "is_missing")


class Resolver:
    """Each method takes a tree that should give one kind of value, and returns it in numbers alone."""

    def __init__(self, variables: Mapping[str, "Variable"]) -> None:
        self.variables = variables

    def variable(self, node: Node) -> "Variable":
        if not isinstance(node, Name):
            raise Mistake(f"'{unparse(node)}' stands where the name of a variable belongs.")
        if node.name not in self.variables:
            hint = did_you_mean(node.name, self.variables, "Declare it there; if it is a level, put it in quotes.")
            raise Mistake(f"'{node.name}' is not declared under 'variables'.", hint)
        return self.variables[node.name]

    def is_condition(self, node: Node) -> bool:
        if isinstance(node, Name):
            return self.variable(node).type == "binary"
        return isinstance(node, Call) and node.function in _CONDITIONS

    def condition(self, node: Node) -> Node:
        resolved = self.number(node)
        if not self.is_condition(node):
            raise Mistake(f"'{unparse(node)}' is not a condition.", "Compare it with something, as in age >= 18.")
        return resolved

    def number(self, node: Node) -> Node:
        """A condition counts as 1 where it is true and 0 where it is false."""
        if isinstance(node, Call):
            return self._call(node)
        if isinstance(node, Quoted):
            raise Mistake(f"{unparse(node)} is text, and a number belongs there.")
        if isinstance(node, Number) and not isfinite(node.value):
            raise Mistake(f"{node.text} is too large a number.")
        if isinstance(node, Name) and self.variable(node).is_factor:
            hint = f'Compare it with a level, as in {node.name} == "...".'
            raise Mistake(f"'{node.name}' has levels, and a number belongs there.", hint)
        return node

    def value_for(self, node: Node, target: "Variable") -> Node:
        """The right side of `derive`."""
        if not target.level_names:
            return self.number(node)
        match node:
            case Quoted(text) | Number(text):
                return Number(repr(target.value_of(text)))
            case Call("if_else", (test, yes, no)):
                return Call("if_else", (self.condition(test), self.value_for(yes, target), self.value_for(no, target)))
            case Call("cut", arguments) if target.is_factor:
                return self._cut(arguments, len(target.level_names))
            case Name() if target.is_factor and self.variable(node).levels:
                values = [Number(repr(target.value_of(name))) for name in self.variable(node).level_names]
                return Call("recode", (node, *values))
        if target.is_factor:
            raise Mistake(f"'{unparse(node)}' does not give levels.", "Use cut(...), or if_else(...) with level names.")
        return self.number(node)

    def _call(self, node: Call) -> Node:
        function, arguments = node.function, node.arguments
        if function in (*COMPARISONS, "in"):
            return self._comparison(function, *arguments)
        if function in ("and", "or", "not"):
            return Call(function, tuple(map(self.condition, arguments)))
        if function == "if_else" and len(arguments) == 3:
            return Call(function, (self.condition(arguments[0]), *map(self.number, arguments[1:])))
        if function == "is_missing" and len(arguments) == 1:
            self.variable(arguments[0])
            return node
        if function in ("+", "-", "*", "/", "**", "neg") or (
            len(arguments) == 1 if function in _ONE_NUMBER else function in ("min", "max") and len(arguments) > 1
        ):
            return Call(function, tuple(map(self.number, arguments)))
        raise _misused(node)

    def _comparison(self, operator: str, left: Node, right: Node) -> Node:
        if operator != "in" and isinstance(left, Quoted | Number) and not isinstance(right, Quoted | Number):
            return self._comparison(operator.translate(str.maketrans("<>", "><")), right, left)
        others: tuple[Node, ...] = (right,)
        if operator == "in":
            if not (isinstance(right, Call) and right.function == "[]"):
                raise Mistake("'in' needs a list after it.", 'Write it as in ["a", "b"].')
            others = right.arguments
        match left:
            case Call("reason", (subject,)) if operator in ("==", "!=", "in"):
                self.variable(subject)
                if not all(isinstance(other, Quoted | Number) for other in others):
                    raise Mistake("A reason goes by its name, in quotes.")
                test = Call("has_reason", (subject, *others))
                return Call("not", (test,)) if operator == "!=" else test
            case Name(name) if (variable := self.variable(left)).level_names or variable.is_factor:
                is_named = variable.levels or variable.is_factor
                if variable.type != "ordinal" and is_named and operator not in ("==", "!=", "in"):
                    raise Mistake(f"The levels of '{name}' have no order.", "Use ==, != or in, or make it ordinal.")
                return Call(operator, (left, *(self._level(name, variable, other) for other in others)))
        return Call(operator, tuple(map(self.number, (left, *others))))

    def _level(self, name: str, variable: "Variable", node: Node) -> Node:
        if isinstance(node, Name) and node.name not in self.variables and not (variable.levels or variable.is_factor):
            node = Quoted(node.name)  # true and false
        if isinstance(node, Quoted | Number):
            if not variable.level_names:
                return Number("nan")  # its supplier has yet to name the levels
            try:
                return Number(repr(variable.value_of(node.text)))
            except Mistake as mistake:
                raise Mistake(f"'{node.text}' is not a level of '{name}'.", mistake.hint) from None
        if not variable.is_factor and not (variable.levels and isinstance(node, Name) and self.variable(node).levels):
            return self.condition(node)
        if self.variable(node).level_names != variable.level_names:
            raise Mistake(
                f"'{name}' and '{unparse(node)}' differ in their levels or event, so they cannot be compared."
            )
        return node

    def _cut(self, arguments: tuple[Node, ...], levels: int) -> Node:
        match arguments:
            case (value, Call("[]", points)):
                edges = ascending(points)
                if len(edges) != levels - 1:
                    raise Mistake(
                        f"{len(edges)} cut points give {len(edges) + 1} bands, but there are {levels} levels."
                    )
                return Call("cut", (self.number(value), *points))
        raise _misused(Call("cut", arguments))


def ascending(points: tuple[Node, ...]) -> list[float]:
    """The numbers of a list of cut points or knots."""
    values = [point.value for point in points if isinstance(point, Number) and isfinite(point.value)]
    if len(values) < len(points) or values != sorted(set(values)):
        raise Mistake(f"{unparse(Call('[]', points))} must be numbers in ascending order.")
    return values


def _misused(node: Call) -> Mistake:
    usage = {
        "cut": "Write cut(age, [45, 65]) as the 'derive' of an ordinal variable.",
        "reason": 'Compare it, as in reason(income) == "refused".',
        "if_else": "Write if_else(condition, value if true, value if false).",
        "min": "Give it two or more values.",
        "max": "Give it two or more values.",
        "ns": "A spline is a term of a formula.",
        ":": "A colon belongs in a formula; write * to multiply.",
        "[]": "A list belongs after 'in'.",
    }
    if node.function in usage or node.function in FUNCTIONS:
        return Mistake(f"'{unparse(node)}' cannot be used like this.", usage.get(node.function, "Give it one value."))
    hint = did_you_mean(node.function, FUNCTIONS, f"The functions are {', '.join(FUNCTIONS)}; a plan never runs code.")
    return Mistake(f"'{node.function}' is not a known function.", hint)
