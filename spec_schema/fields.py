"""Field types that hold a plan's own language. Each checks its names against the codebook as it is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, GetPydanticSchema, ValidationInfo
from pydantic_core import core_schema

from prespec.spec_schema.base import as_list, distinct
from prespec.spec_schema.problems import Mistake, did_you_mean
from prespec.spec_schema.resolve import Resolver
from prespec.spec_schema.syntax import Name, Node, names_in, parse, unparse
from prespec.spec_schema.terms import TermList, as_spline, check_factor

if TYPE_CHECKING:
    from prespec.spec_schema.analysis import Options
    from prespec.spec_schema.variables import Variable

_MISTAKES_SHOWN = 10


@dataclass(frozen=True)
class Scope:
    """What a plan declares: the context in which pydantic reads it. Without a scope, only syntax is checked."""

    variables: Mapping[str, "Variable"]
    options_of: Callable[[str], type["Options"]]
    unreadable: frozenset[str] = frozenset()
    """Variables with a mistake of their own, whose uses are not faulted again."""
    models: tuple[str, ...] = ()
    analyses: tuple[str, ...] = ()


@dataclass(frozen=True)
class Expr:
    """A parsed expression."""

    tree: Node

    def __str__(self) -> str:
        return unparse(self.tree)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(self.tree)


@dataclass(frozen=True)
class Formula:
    """An outcome and the terms that it is regressed on."""

    outcome: Expr
    terms: TermList

    def __str__(self) -> str:
        return f"{self.outcome} ~ {self.terms}"


def _resolver(info: ValidationInfo, tree: Node) -> Resolver | None:
    scope = info.context
    if not isinstance(scope, Scope):
        return None
    return Resolver(scope.variables) if scope.unreadable.isdisjoint(names_in(tree, values_only=False)) else None


def _expression(check: Callable[[Resolver, Node], object] | None) -> Callable[[str, ValidationInfo], Expr]:
    def read(text: str, info: ValidationInfo) -> Expr:
        tree = parse(text)
        if check and (resolver := _resolver(info, tree)):
            check(resolver, tree)
        return Expr(tree)

    return read


def _terms(text: str, info: ValidationInfo) -> TermList:
    terms = TermList.parse(text)
    mistakes = []
    for factor in terms.factors:
        try:
            if resolver := _resolver(info, factor):
                check_factor(factor, resolver)
        except Mistake as mistake:
            mistakes.append(mistake)
            if len(mistakes) == _MISTAKES_SHOWN:
                break
    if mistakes:
        hints = dict.fromkeys(mistake.hint for mistake in mistakes if mistake.hint)
        raise Mistake(" ".join(map(str, mistakes)), " ".join(hints))
    return terms


def _formula(text: str, info: ValidationInfo) -> Formula:
    left, tilde, right = text.partition("~")
    if not tilde or not left.strip():
        raise Mistake("A formula needs an outcome and a ~.", "Write it as outcome ~ exposure + covariate.")
    outcome = parse(left)
    if as_spline(outcome) or not names_in(outcome, values_only=False):
        raise Mistake(f"'{unparse(outcome)}' cannot be an outcome.")
    terms = _terms(right, info)
    if resolver := _resolver(info, outcome):
        resolver.number(outcome)
    return Formula(Expr(outcome), terms)


def _joined(given: Any) -> Any:
    if isinstance(given, list) and all(isinstance(item, str) for item in given):
        return " + ".join(given) or "1"
    return str(given) if isinstance(given, Expr | TermList | Formula) else given


def _written_as_text(read: Callable[[str, ValidationInfo], Any]) -> GetPydanticSchema:
    schema = core_schema.with_info_after_validator_function(
        read, core_schema.str_schema(), serialization=core_schema.plain_serializer_function_ser_schema(str)
    )
    return GetPydanticSchema(lambda *_: schema.copy())


def _declared_variable(name: str, info: ValidationInfo) -> str:
    if resolver := _resolver(info, Name(name)):
        resolver.variable(Name(name))
    return name


def _declared_under(section: str) -> AfterValidator:
    def check(name: str, info: ValidationInfo) -> str:
        if isinstance(info.context, Scope) and name not in (names := getattr(info.context, section)):
            raise Mistake(f"'{name}' is not declared under '{section}'.", did_you_mean(name, names))
        return name

    return AfterValidator(check)


Expression = Annotated[Expr, _written_as_text(_expression(Resolver.number))]
Condition = Annotated[Expr, _written_as_text(_expression(Resolver.condition))]
Derivation = Annotated[Expr, _written_as_text(_expression(None))]
Terms = Annotated[TermList, _written_as_text(_terms), BeforeValidator(_joined, json_schema_input_type=str | list[str])]
ModelFormula = Annotated[Formula, _written_as_text(_formula)]
VariableName = Annotated[str, AfterValidator(_declared_variable)]
VariableNames = Annotated[
    tuple[VariableName, ...],
    BeforeValidator(
        lambda given: [name.strip() for name in given.split("+")] if isinstance(given, str) else as_list(given),
        json_schema_input_type=list[str] | str,
    ),
    AfterValidator(distinct),
]
ModelName = Annotated[str, _declared_under("models")]
AnalysisName = Annotated[str, _declared_under("analyses")]
