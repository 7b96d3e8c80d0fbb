"""Expand the right side of a formula into terms, by R's rules for `+`, `:` and `*`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Mistake
from prespec.spec_schema.resolve import Resolver, ascending
from prespec.spec_schema.syntax import Call, Name, Node, Number, names_in, parse, unparse

_SPLINE_COLUMNS = 20


@dataclass(frozen=True)
class Term:
    """A product of factors, each a variable, a transformation of variables or a spline."""

    factors: tuple[Node, ...]

    def __str__(self) -> str:
        return ":".join(map(factor_name, self.factors))

    @cached_property
    def key(self) -> frozenset[Node]:
        """The same for `a:b` and `b:a`."""
        return frozenset(self.factors)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(Call(":", self.factors))

    @property
    def is_plain(self) -> bool:
        """Whether it is one variable, untransformed."""
        return len(self.factors) == 1 and isinstance(self.factors[0], Name)


@dataclass(frozen=True)
class TermList:
    """Distinct terms in the order written. The intercept is always implied."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "TermList":
        found: dict[frozenset[Node], Term] = {}
        for term in terms:
            found.setdefault(term.key, term)
            if len(found) > limits.MODEL_COLUMNS:
                raise Mistake(f"The formula expands to more than the limit of {limits.MODEL_COLUMNS:,} terms.")
        return cls(tuple(found.values()))

    @classmethod
    def main_effects(cls, names: Iterable[str]) -> "TermList":
        return cls.of(Term((Name(name),)) for name in names)

    @classmethod
    def parse(cls, text: str) -> "TermList":
        return _expand(parse(text))

    def __str__(self) -> str:
        return " + ".join(map(str, self.terms)) or "1"

    def __iter__(self) -> Iterator[Term]:
        return iter(self.terms)

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: Iterable[Term]) -> "TermList":
        return TermList.of((*self, *other))

    def __sub__(self, other: Iterable[Term]) -> "TermList":
        removed = {term.key for term in other}
        return TermList(tuple(term for term in self if term.key not in removed))

    @cached_property
    def factors(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(factor for term in self for factor in term.factors))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(Call("+", self.factors))

    def interact(self, other: "TermList") -> "TermList":
        if len(self) * len(other) > 20 * limits.MODEL_COLUMNS:
            raise Mistake(f"The formula expands to more than the limit of {limits.MODEL_COLUMNS:,} terms.")
        return TermList.of(Term(tuple(dict.fromkeys(a.factors + b.factors))) for a in self for b in other)


def check_factor(factor: Node, resolver: Resolver) -> None:
    """Raise a `Mistake` if the factor does not fit the codebook."""
    if isinstance(factor, Name):
        resolver.variable(factor)
    else:
        resolver.number(spline[0] if (spline := as_spline(factor)) else factor)


def factor_name(factor: Node) -> str:
    is_power = isinstance(factor, Call) and factor.function == "**"
    return unparse(factor, 0 if is_power or isinstance(factor, Number) else 7)


def as_spline(factor: Node) -> tuple[Node, int | list[float]] | None:
    """For `ns(x, 3)` or `ns(x, [20, 40, 60])`, what is smoothed and the degrees of freedom or knots."""
    match factor:
        case Call("ns", (value, Number(text))) if text.isdigit() and 1 <= int(text[:9]) <= _SPLINE_COLUMNS:
            return value, int(text)
        case Call("ns", (value, Call("[]", knots))) if 2 <= len(knots) <= _SPLINE_COLUMNS + 1:
            return value, ascending(knots)
        case Call("ns", _):
            hint = f"Write ns(age, 3), with up to {_SPLINE_COLUMNS} columns, or list all knots: ns(age, [20, 45, 70])."
            raise Mistake(f"'{unparse(factor)}' is not a natural spline.", hint)
    return None


def _expand(node: Node) -> TermList:
    match node:
        case Number("1"):
            return TermList()
        case Call("+", parts):
            return TermList.of(term for part in dict.fromkeys(parts) for term in _expand(part))
        case Call(":" | "*", parts) if not any(isinstance(part, Number) for part in parts):
            return reduce(TermList.interact if node.function == ":" else _cross, map(_expand, parts))
        case Call("**", (Call("+", parts), Number(order))) if order.isdigit() and int(order[:9]) > 0:
            return _power(_expand(Call("+", parts)), int(order[:9]))
        case Number() | Call("-" | "/" | "neg" | ":" | "*", _):
            hint = "Terms are joined by +, : and *, and the intercept always stays. Put arithmetic in I(...)."
            raise Mistake(f"'{unparse(node)}' is not a term.", hint)
    return TermList((Term((node,)),))


def _cross(left: TermList, right: TermList) -> TermList:
    return left + right + left.interact(right)


def _power(base: TermList, order: int) -> TermList:
    """The interactions of up to `order` of the terms."""
    crossed = newest = base
    for _ in range(order - 1):
        if not (newest := newest.interact(base) - crossed):
            break
        crossed += newest
    return crossed
