"""What an analysis draws on besides its model, in the form in which it does so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from prespec.engine.imputation.options import ImputationOptions
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.syntax import Call, Name, Node, names_in
from prespec.spec_schema.terms import TermList

_ONE_TO_ONE = ("+", "-", "*", "/", "neg", "log", "log2", "log10", "log1p", "exp", "sqrt", "ns", "I")


def kept_whole(factor: Node) -> str | None:
    """The variable that a factor gives back, as log(x) does. Neither x > 0 nor x / z gives back x."""
    if isinstance(factor, Call) and factor.function in _ONE_TO_ONE:
        varying = [argument for argument in factor.arguments if names_in(argument, values_only=False)]
        return kept_whole(varying[0]) if len(varying) == 1 else None
    return factor.name if isinstance(factor, Name) else None


def variables_in(factors: Iterable[Node]) -> tuple[str, ...]:
    return names_in(Call("+", tuple(factors)))


@dataclass(frozen=True)
class Usage:
    factors: Sequence[Node] = ()
    """Of the predictors of response, the cells or the auxiliaries."""
    responded: Node | None = None
    """Who took part, where imputation is combined with weighting for attrition."""
    attrition: Sequence[Node] = ()
    """The factors of the model of taking part."""

    @classmethod
    def of(cls, options: Options, names: Sequence[str]) -> "Usage":
        """A name counts only through its expressions if an option's list of terms holds it in no other way."""
        attrition = options.attrition if isinstance(options, ImputationOptions) else None
        lists = [value for _, value in (*options, *(attrition or ())) if isinstance(value, TermList)]
        blurred = {name for terms in lists for name in set(terms.variables) - set(map(kept_whole, terms.factors))}
        expressions = [
            factor
            for terms in lists
            for factor in terms.factors
            if not kept_whole(factor) and set(names_in(factor)) <= set(names)
        ]
        factors = [*(Name(name) for name in names if name not in blurred), *expressions]
        return cls(factors, attrition.responded.tree, attrition.predictors.factors) if attrition else cls(factors)

    def adding(self, names: Sequence[str]) -> "Usage":
        more = list(map(Name, names))
        return replace(self, factors=[*self.factors, *more], attrition=[*self.attrition, *more])
