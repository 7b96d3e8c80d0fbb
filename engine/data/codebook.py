"""The plan's variables at work: expressions as functions, derived variables and skip logic."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from prespec.engine.data.columns import Columns, Overlay
from prespec.engine.data.evaluate import Evaluator
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.dependencies import inputs_of, sources, working_order
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.problems import Mistake, Problem, Refusal
from prespec.spec_schema.resolve import Resolver
from prespec.spec_schema.syntax import Node
from prespec.spec_schema.variables import Variable


@dataclass(frozen=True)
class Rule:
    """How one variable follows from others."""

    inputs: frozenset[str]
    derive: Evaluator | None
    gate: Evaluator | None
    otherwise: float

    def apply(self, name: str, columns: Columns) -> Floats:
        """Where the gate is unknown, an answer from the file stands and a derived value is unknown."""
        values = self.derive(columns) if self.derive else columns[name]
        if self.gate is None:
            return values
        gate = self.gate(columns)
        if self.derive:
            values = np.where(gate == 1, values, np.nan)
        return np.where(gate == 0, self.otherwise, values)


@dataclass(frozen=True)
class Codebook:
    variables: Mapping[str, Variable]
    reasons: Mapping[str, Sequence[str]]
    """For each variable, the reasons that its reason column counts from 1."""
    held: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For a factor with levels that no row of interest can have, the others."""

    def levels(self, name: str) -> Sequence[int]:
        return self.held.get(name) or range(len(self.variables[name].level_names))

    def reference(self, name: str) -> int:
        """The declared reference level, or the first that is held if no row can have that one."""
        declared = self.variables[name].reference_index
        return declared if name not in self.held or declared in self.held[name] else self.held[name][0]

    def label(self, name: str) -> str:
        return self.variables[name].label or name

    def compile(self, expression: Expr | Node) -> Evaluator:
        """A number or a condition (1, 0 or NaN) as a function of columns."""
        tree = expression.tree if isinstance(expression, Expr) else expression
        if tree not in self._compiled:
            with _refusing():
                self._compiled[tree] = Evaluator(Resolver(self.variables).number(tree), self.reasons)
        return self._compiled[tree]

    @cached_property
    def _compiled(self) -> dict[Node, Evaluator]:
        return {}

    def sources(self, names: Iterable[str], *, gates: bool = True) -> tuple[str, ...]:
        """The underived variables behind the names, in order of first use, with or without those of their gates."""
        return sources(self.variables, names, gates=gates)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """The rule of each derived or gated variable, each after those that it reads."""
        rules, resolver = {}, Resolver(self.variables)
        for name in working_order(self.variables):
            variable = self.variables[name]
            if variable.derive or variable.applies_if:
                with _refusing():
                    tree = resolver.value_for(variable.derive.tree, variable) if variable.derive else None
                rules[name] = Rule(
                    frozenset(inputs_of(variable)),
                    Evaluator(tree, self.reasons) if tree else None,
                    self.compile(variable.applies_if) if variable.applies_if else None,
                    variable.value_of(variable.otherwise) if variable.otherwise else np.nan,
                )
        return rules

    def dependants(self, names: Iterable[str]) -> tuple[str, ...]:
        """The variables whose values follow from the named ones, in working order."""
        reached, found = set(names), []
        for name, rule in self.rules.items():
            if rule.inputs & reached:
                reached.add(name)
                found.append(name)
        return tuple(found)

    def refresh(self, columns: Columns, changed: Mapping[str, Floats], *, forced: bool = False) -> Overlay:
        """The columns with `changed` put in, and all that follows from those worked out again.

        A gated variable becomes `otherwise` where its gate is false, so pass its answers again if a gate may reopen.
        `forced` values stand whatever their own gates say.
        """
        fresh = Overlay(columns, dict(changed))
        for name, rule in self.rules.items():
            if not rule.inputs.isdisjoint(fresh.replaced) or (name in changed and not (rule.derive or forced)):
                fresh.replaced[name] = rule.apply(name, fresh)
        return fresh


@contextmanager
def _refusing() -> Iterator[None]:
    """The plan's check cannot know the levels of a supplied variable, so a wrong one is met only here."""
    try:
        yield
    except Mistake as mistake:
        raise Refusal(Problem(str(mistake), mistake.hint, ("variables",))) from None
