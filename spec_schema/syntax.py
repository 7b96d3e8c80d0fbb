"""The grammar shared by expressions and formulas: text in, a plain tree out. Nothing here evaluates anything."""

import re
from dataclasses import dataclass

from prespec.spec_schema import limits
from prespec.spec_schema.base import IDENTIFIER
from prespec.spec_schema.problems import Mistake


@dataclass(frozen=True)
class Number:
    text: str

    @property
    def value(self) -> float:
        return float(self.text)


@dataclass(frozen=True)
class Quoted:
    text: str


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    """A function, an operator (which may have many operands), `neg` for a minus sign or `[]` for a list."""

    function: str
    arguments: tuple["Node", ...]


Node = Number | Quoted | Name | Call

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
KEYWORDS = ("and", "or", "not", "in")
ABOUT_MISSINGNESS = ("is_missing", "reason", "has_reason")

_BINDING = {"or": 1, "and": 2, "not": 3, **dict.fromkeys((*COMPARISONS, "in"), 4)}
_BINDING |= {"+": 5, "-": 5, "*": 6, "/": 6, ":": 7, "neg": 8, "**": 9}
_NOT_CHAINED = (*COMPARISONS, "in", "**")
"""Any other operator gathers a run of operands into one call."""
_SPELLINGS = {"^": "**", "&": "and", "|": "or", "−": "-", "≥": ">=", "≤": "<=", "≠": "!="}
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{IDENTIFIER})"""
    r"""|(?P<quoted>"[^"]*"|'[^']*'|[“„][^“”]*[“”]|‘[^‘’]*’)|(?P<symbol>\*\*|[<>=!]=|\S))"""
)
_HINTS = {"=": "Write == to compare.", "!": "Write 'not'.", "%": "Write 'in [...]' to test membership."}


def parse(text: str) -> Node:
    """The tree of an expression or a term list, or a `Mistake` that points at the token."""
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise Mistake(f"The expression is over the limit of {limits.EXPRESSION_CHARACTERS:,} characters.")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


class _Parser:
    """Precedence climbing, with Python's precedence and R's `:` between `*` and `**`."""

    def __init__(self, text: str) -> None:
        self.tokens = [(str(match.lastgroup), match.group().strip()) for match in _TOKEN.finditer(text.rstrip())]
        self.words = [*(_SPELLINGS.get(word, word) for _, word in self.tokens), "", ""]
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """The next word in its canonical spelling, or a later one; empty at the end."""
        return self.words[self.position + ahead]

    def accept(self, word: str) -> bool:
        found = self.peek() == word
        self.position += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(f"Expected '{word}' there." if word else "Is an operator missing?")

    def unexpected(self, hint: str) -> Mistake:
        before = " ".join(word for _, word in self.tokens[max(0, self.position - 4) : self.position])
        what = f"'{self.peek()}' is not understood" if self.peek() else "The expression stops short"
        return Mistake(f"{what} after '{before}'." if before else f"{what}.", _HINTS.get(self.peek(), hint))

    def expression(self, floor: int, depth: int) -> Node:
        left = self.operand(depth)
        while True:
            negated = (self.peek(), self.peek(1)) == ("not", "in")
            operator = self.peek(negated)
            if operator in ("not", "neg") or _BINDING.get(operator, 0) <= floor:
                return left
            self.position += 1 + negated
            right = self.expression(_BINDING[":" if operator == "**" else operator], depth + 1)
            if isinstance(left, Call) and left.function == operator and operator not in _NOT_CHAINED:
                left = Call(operator, (*left.arguments, right))
                continue
            if operator in (*COMPARISONS, "in") and self.peek() in COMPARISONS:
                raise Mistake("Comparisons cannot be chained.", "Join them with 'and': a < b and b < c.")
            left = Call("not", (Call(operator, (left, right)),)) if negated else Call(operator, (left, right))
            depth += 1

    def operand(self, depth: int) -> Node:
        if depth > limits.EXPRESSION_NESTING:
            raise Mistake(f"The expression is nested over the limit of {limits.EXPRESSION_NESTING} levels.")
        if self.accept("not"):
            return Call("not", (self.expression(_BINDING["not"], depth + 1),))
        if self.accept("-"):
            inner = self.expression(_BINDING["neg"], depth + 1)
            is_positive = isinstance(inner, Number) and not inner.text.startswith("-")
            return Number(f"-{unparse(inner)}") if is_positive else Call("neg", (inner,))
        if self.accept("("):
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return inner
        if self.accept("["):
            return Call("[]", self.items("]", depth))
        kind, word = self.tokens[self.position] if self.peek() else ("symbol", "")
        if kind == "symbol" or word in KEYWORDS:
            raise self.unexpected("A variable, a number or a quoted level name belongs there.")
        self.position += 1
        if kind != "name":
            return Number(word) if kind == "number" else Quoted(word[1:-1])
        if word in ("neg", "has_reason") and self.peek() == "(":
            raise Mistake(f"'{word}' is not a known function.")
        return Call(word, self.items(")", depth)) if self.accept("(") else Name(word)

    def items(self, closing: str, depth: int) -> tuple[Node, ...]:
        items: list[Node] = []
        while not items or self.accept(","):
            if self.peek() in ("df", "knots") and self.peek(1) == "=":
                self.position += 2
            items.append(self.expression(0, depth + 1))
        self.expect(closing)
        return tuple(items)


def unparse(node: Node, floor: int = 0) -> str:
    """The one canonical spelling of a tree."""
    match node:
        case Number(text):
            return f"({text})" if text.startswith("-") and floor >= _BINDING["neg"] else text
        case Name(name):
            return name
        case Quoted(text):
            return f"'{text}'" if '"' in text else f'"{text}"'
    if node.function not in _BINDING:
        inside = ", ".join(unparse(argument) for argument in node.arguments)
        return f"[{inside}]" if node.function == "[]" else f"{node.function}({inside})"
    binding = _BINDING[node.function]
    parts = [unparse(argument, binding) for argument in node.arguments]
    prefix = {"neg": "-", "not": "not "}.get(node.function, "")
    text = prefix + (":" if node.function == ":" else f" {node.function} ").join(parts)
    return f"({text})" if binding <= floor else text


def names_in(node: Node, *, values_only: bool = True) -> tuple[str, ...]:
    """The variables whose values a tree reads, in order. `is_missing(x)` and `reason(x)` do not read x's value."""
    if isinstance(node, Name):
        return (node.name,)
    if not isinstance(node, Call) or (values_only and node.function in ABOUT_MISSINGNESS):
        return ()
    return tuple({name: None for argument in node.arguments for name in names_in(argument, values_only=values_only)})
