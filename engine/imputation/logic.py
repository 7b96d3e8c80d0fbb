"""Derived variables and skip logic, as the sampler needs them after each draw."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import bdtrc

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns
from prespec.engine.data.evaluate import Evaluator
from prespec.engine.data.study import Study
from prespec.engine.imputation.scope import Scope
from prespec.engine.stats.arrays import Codes, Floats, Mask, crossed
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.syntax import Name, Node, names_in

GATE_KNOWN, BLANK, AMBIGUOUS, SHOWS_SHUT, SHOWS_OPEN = range(5)
"""What remains of a question in a row, as evidence on its gate."""
_TOO_MANY = 0.001
"""The level of a one-sided binomial test."""


def answer_key(codebook: Codebook, name: str) -> str:
    """The column of a variable's imputed answers. Behind a gate they are kept apart, since the gate may open again."""
    return f"answer({name})" if name in codebook.rules else name


def _remains_key(name: str) -> str:
    return f"remains({name})"


def logic_columns(study: Study) -> dict[str, Floats]:
    """For each gated question: its answers, and their evidence on its gate.

    An answer other than `otherwise` shows that the gate was open. A not-applicable code shows that it was shut, unless
    the data also hold such codes behind an open gate, or too many behind an unknown one. So does `otherwise` itself, in
    a row with no other answer.
    """
    rules, columns, gates = study.codebook.rules, dict[str, Floats](), _gates(study)
    plain = {name: study.columns[name] == rules[name].otherwise for name in gates}
    answered = {name: np.isnan(gates[name]) & ~np.isnan(study.columns[name]) & ~plain[name] for name in gates}
    any_answer, filled_in = np.any(list(answered.values()), axis=0), filled_in_questions(study)
    for name, gate in gates.items():
        coded, shut = study.not_applicable[name], np.zeros(study.rows, dtype=bool)
        for rows, telling in () if name in filled_in else ((coded, coded), (plain[name], plain[name] & ~any_answer)):
            shut |= telling & ~(rows & (gate == 1)).any()
        cases = [~np.isnan(gate), answered[name], shut, plain[name]]
        remains = np.select(cases, [GATE_KNOWN, SHOWS_OPEN, SHOWS_SHUT, AMBIGUOUS], float(BLANK))
        columns |= {answer_key(study.codebook, name): study.columns[name], _remains_key(name): remains}
    return columns


def filled_in_questions(study: Study) -> dict[str, int]:
    """The questions that are `otherwise` oftener behind an unknown gate than a known one, and in how many such rows.

    Many files put the code or a zero wherever a question was not put, also for those who never reached its gate.
    """
    found = {}
    for name, gate in _gates(study).items():
        plain, unknown = study.columns[name] == study.codebook.rules[name].otherwise, np.isnan(gate)
        count = int(np.sum(plain & unknown))
        if count and not unknown.all() and bdtrc(count - 1, unknown.sum(), plain[~unknown].mean()) < _TOO_MANY:
            found[name] = count
    return found


def _gates(study: Study) -> dict[str, Floats]:
    rules = study.codebook.rules
    return {name: rule.gate(study.columns) for name, rule in rules.items() if rule.gate and not rule.derive}


@dataclass(frozen=True)
class Logic:
    """What follows from one variable's answers. See `problem.Settle`."""

    codebook: Codebook
    name: str
    followers: tuple[str, ...]
    """The incomplete variables that change with it."""
    gates: dict[str, Evaluator]
    """Those that change with it, by question."""
    expressions: tuple[Evaluator, ...]
    """Those of the models that change with it, and must keep a value in the domain."""
    domain: Callable[[Columns], Floats]

    @classmethod
    def of(
        cls, scope: Scope, name: str, factors: Iterable[Node], domain: Callable[[Columns], Floats]
    ) -> "Logic | None":
        """None if nothing follows."""
        codebook = scope.study.codebook
        dependants = {other: codebook.rules[other] for other in codebook.dependants([name])}
        followers = tuple(other for other in dependants if other in scope.filled)
        gates = {other: rule.gate for other, rule in dependants.items() if rule.gate and not rule.derive}
        expressions = tuple(
            codebook.compile(factor)
            for factor in factors
            if not isinstance(factor, Name) and name in ancestry(codebook.variables, names_in(factor))
        )
        needed = followers or gates or expressions or name in codebook.rules
        return cls(codebook, name, followers, gates, expressions, domain) if needed else None

    def __call__(self, columns: Columns, answers: Floats) -> tuple[dict[str, Floats], Mask]:
        fresh, possible = self._refreshed(columns, answers)
        values = {name: fresh[name] for name in (self.name, *self.followers)}
        return {answer_key(self.codebook, self.name): answers} | values, possible

    def remains(self, columns: Columns) -> list[Codes]:
        """For each distinct gate, the most telling of its questions' remains."""
        by_gate: dict[str, Codes] = {}
        for question in self.gates:
            key = str(self.codebook.variables[question].applies_if)
            by_gate[key] = np.maximum(by_gate.get(key, GATE_KNOWN), columns[_remains_key(question)].astype(np.intp))
        return list(by_gate.values())

    def states(self, columns: Columns, answers: Floats) -> tuple[Codes, Mask]:
        """A code for which gates were known anyway and which these answers open, and where they are possible."""
        fresh, possible = self._refreshed(columns, answers)
        states = (
            np.where(columns[_remains_key(question)] == GATE_KNOWN, 2, gate(fresh) == 1)
            for question, gate in self.gates.items()
        )
        return reduce(crossed, states), possible

    def _refreshed(self, columns: Columns, answers: Floats) -> tuple[Columns, Mask]:
        codebook = self.codebook
        behind = {question: columns[answer_key(codebook, question)] for question in self.gates}
        fresh = codebook.refresh(columns, {self.name: answers, **behind})
        possible = np.ones(len(answers), dtype=bool)
        for question, gate in self.gates.items():
            remains, state = columns[_remains_key(question)], gate(fresh)
            possible &= ~(((remains == SHOWS_OPEN) & (state == 0)) | ((remains == SHOWS_SHUT) & (state == 1)))
        for other in self.followers:
            values, rule = fresh[other], codebook.rules[other]
            low, high = codebook.variables[other].range or (-np.inf, np.inf)
            possible &= (np.isfinite(values) & (low <= values) & (values <= high)) | (values == rule.otherwise)
        for expression in self.expressions:
            possible &= np.isfinite(expression(fresh)) | (self.domain(fresh) == 0)
        return fresh, possible
