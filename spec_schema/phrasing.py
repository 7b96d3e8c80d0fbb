"""Expressions as a reader would say them."""

from collections.abc import Mapping

from prespec.spec_schema.problems import listed
from prespec.spec_schema.syntax import Call, Name, Node, Quoted, unparse
from prespec.spec_schema.terms import as_spline
from prespec.spec_schema.variables import Variable

_RELATIONS = {"==": "is", "!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}


def phrase(variables: Mapping[str, Variable], node: Node) -> str:
    """An expression with labels for names, and words for its comparisons."""
    match node:
        case Name(name) if name in variables:
            return variables[name].label or name
        case Quoted(text):
            return text
        case Call("ns", _) if spline := as_spline(node):
            return f"{phrase(variables, spline[0])} (as a natural cubic spline)"
        case Call("I", (inner,)):
            return phrase(variables, inner)
        case Call(relation, (left, right)) if relation in _RELATIONS:
            return f"{phrase(variables, left)} {_RELATIONS[relation]} {phrase(variables, right)}"
        case Call("in", (left, Call("[]", choices))):
            return f"{phrase(variables, left)} is {listed((phrase(variables, choice) for choice in choices), 'or')}"
        case Call("and" | "or" as joint, parts):
            nested = [isinstance(part, Call) and part.function in ("and", "or") for part in parts]
            texts = (
                f"({phrase(variables, part)})" if n else phrase(variables, part)
                for part, n in zip(parts, nested, strict=True)
            )
            return f" {joint} ".join(texts)
    return unparse(_relabelled(variables, node))


def _relabelled(variables: Mapping[str, Variable], node: Node) -> Node:
    if isinstance(node, Call):
        return Call(node.function, tuple(_relabelled(variables, argument) for argument in node.arguments))
    return Name(phrase(variables, node)) if isinstance(node, Name) else node
