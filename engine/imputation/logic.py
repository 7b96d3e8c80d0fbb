"""Derived variables and skip logic, as the sampler needs them after each draw."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns
from prespec.engine.data.evaluate import Evaluator
from prespec.engine.imputation.scope import Scope
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.syntax import Name, Node, names_in


def answer_key(codebook: Codebook, name: str) -> str:
    """The column of a variable's imputed answers. Behind a gate they are kept apart, since the gate may open again."""
    return f"answer({name})" if name in codebook.rules else name


def _gate_key(name: str) -> str:
    return f"gate({name})"


def logic_columns(scope: Scope) -> dict[str, Floats]:
    """For each gated question: its answers, and the state that they show its gate to be in (1, 0 or NaN).

    An answer other than `otherwise` opens the gate. A not-applicable code shuts it, unless the data also hold such
    codes behind an open gate.
    """
    study, columns = scope.study, dict[str, Floats]()
    for name, rule in study.codebook.rules.items():
        if rule.gate and not rule.derive:
            values, skipped = study.columns[name], study.not_applicable[name]
            state = np.where(np.isnan(values) | (values == rule.otherwise), np.nan, 1.0)
            if not (skipped & (rule.gate(study.columns) == 1)).any():
                state[skipped] = 0
            columns |= {answer_key(study.codebook, name): values, _gate_key(name): state}
    return columns


@dataclass(frozen=True)
class Logic:
    """What follows from one variable's answers. See `problem.Settle`."""

    codebook: Codebook
    name: str
    followers: tuple[str, ...]
    """The incomplete variables that change with it."""
    questions: tuple[str, ...]
    """The gated questions whose gates change with it."""
    expressions: tuple[Evaluator, ...]
    """Those of the models that change with it, and must keep a value in the domain."""
    domain: Callable[[Columns], Floats]

    @classmethod
    def of(
        cls, scope: Scope, name: str, factors: Iterable[Node], domain: Callable[[Columns], Floats]
    ) -> "Logic | None":
        """None if nothing follows."""
        codebook = scope.study.codebook
        dependants = codebook.dependants([name])
        followers = tuple(other for other in dependants if other in scope.filled)
        questions = tuple(other for other in dependants if not codebook.variables[other].derive)
        expressions = tuple(
            codebook.compile(factor)
            for factor in factors
            if not isinstance(factor, Name) and name in ancestry(codebook.variables, names_in(factor))
        )
        needed = followers or questions or expressions or name in codebook.rules
        return cls(codebook, name, followers, questions, expressions, domain) if needed else None

    def __call__(self, columns: Columns, answers: Floats) -> tuple[dict[str, Floats], Mask]:
        codebook = self.codebook
        behind = {other: columns[answer_key(codebook, other)] for other in self.questions}
        fresh = codebook.refresh(columns, {self.name: answers, **behind})
        possible = np.ones(len(answers), dtype=bool)
        for other in self.questions:
            gate = codebook.rules[other].gate
            assert gate
            possible &= gate(fresh) != 1 - columns[_gate_key(other)]
        for other in self.followers:
            values, rule = fresh[other], codebook.rules[other]
            low, high = codebook.variables[other].range or (-np.inf, np.inf)
            possible &= (np.isfinite(values) & (low <= values) & (values <= high)) | (values == rule.otherwise)
        for expression in self.expressions:
            possible &= np.isfinite(expression(fresh)) | (self.domain(fresh) == 0)
        return {answer_key(codebook, self.name): answers} | {
            key: fresh[key] for key in (self.name, *self.followers)
        }, possible


def gates_told_by_answers(scope: Scope) -> list[str]:
    """The imputed gates that some row lacks although it answered a question behind them."""
    codebook, columns = scope.study.codebook, logic_columns(scope)

    def is_told(name: str) -> bool:
        keys = filter(columns.__contains__, map(_gate_key, codebook.dependants([name])))
        return any(((columns[key] == 1) & scope.missing(name)).any() for key in keys)

    return list(filter(is_told, scope.imputers))
