"""Whether the graph establishes that an analysis is unbiased, and if not, why and what would mend it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.method import Validity
from prespec.engine.graph.conditions import CONDITIONS, Condition, harmless_weights
from prespec.engine.graph.nodes import Nodes
from prespec.engine.graph.separation import colliders, open_path
from prespec.engine.graph.usage import Usage, variables_in
from prespec.spec_schema.graph import Graph, missing_node, subject_of
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.problems import listed
from prespec.spec_schema.syntax import names_in

_ADDING = {
    "complete_records": "the model would establish it, but would change what the coefficients mean",
    "weighting": "the predictors of response would establish it",
    "imputation": "the auxiliary variables would establish it",
    "attrition": "the predictors of attrition would establish it",
}


@dataclass(frozen=True)
class Verdict:
    established: bool
    explanation: str
    open_path: Sequence[str] = ()
    """Where it is established all the same, the path biases standardised results but not coefficients."""
    colliders: Sequence[str] = ()
    """Auxiliaries or predictors of response that open a path by being used."""
    add: Sequence[str] = ()
    """Fully observed variables that would establish it, none of which can be spared."""

    @property
    def status(self) -> str:
        return "established" if self.established else "not_established"


def verdict_of(
    checked: CheckedPlan, analysis: str, incomplete: Collection[str] | None = None, uses: Sequence[str] | None = None
) -> Verdict | None:
    """None without a graph, or for a method that rests on no such condition. `uses` overrules the method's own list."""
    plan, request = checked.plan, checked.requests[analysis]
    if not (plan.assumptions and plan.assumptions.dag and (validity := checked.method(analysis).validity(request))):
        return None
    usage = Usage.of(request.options, validity.uses if uses is None else uses)
    nodes = Nodes(Graph.parse(plan.assumptions.dag), plan.variables, incomplete)
    return _Inquiry(plan, request.spec, validity, usage, nodes).verdict()


@dataclass(frozen=True)
class _Inquiry:
    plan: Plan
    spec: ModelSpec
    validity: Validity
    usage: Usage
    nodes: Nodes

    def verdict(self) -> Verdict:
        self.nodes.values(self.spec.variables)
        condition, rule = self._condition(self.usage), self.validity.rule
        if lacking := listed(self.nodes.lacking):
            return Verdict(False, f"The graph lacks {lacking}. A node without arrows goes on a line of its own.")
        if not self.nodes.has_data and not any(map(self.nodes.is_incomplete, self.spec.variables)):
            return Verdict(False, "The graph has no missing(...) node for any variable of the model.")
        path = self._path(condition)
        harmful = list(self._colliders(path))
        flag = self._collider_words(harmful, path is None)
        if path is None:
            return Verdict(True, self._holds(condition) + flag, colliders=harmful)
        if rule == "weighting" and self.validity.within_domain:  # calibration may do harm
            harmless = harmless_weights(self.nodes, self.spec, self.usage)
            if self._path(harmless) is None:
                caveat = " This covers the coefficients only: standardised results are open to bias along "
                return Verdict(True, f"{self._holds(harmless)}{caveat}{self._drawn(path)}.", path)
        barred = " and not effects of the outcome" * (rule == "complete_records")
        advice = f"No variables that are fully observed{barred} would close every open path."
        if add := self._remedy():
            advice = f"Adding {self._listed(add)} to {_ADDING['attrition' if self.usage.responded else rule]}."
        return Verdict(False, f"The path {self._drawn(path)} is open.{flag} {advice}", path, harmful, add)

    def _condition(self, usage: Usage) -> Condition:
        return CONDITIONS[self.validity.rule](self.nodes, self.spec, self.validity, usage)

    def _path(self, condition: Condition) -> list[str] | None:
        paths = (open_path(self.nodes.graph, part.subjects, set(part.others), part.given) for part in condition)
        return next(filter(None, paths), None)

    def _colliders(self, path: Sequence[str] | None) -> Iterator[str]:
        """The variables used that open a collider on the open path, or would on some path if used alone."""
        graph = self.nodes.graph
        for name in variables_in(self.usage.factors):
            if name not in self.spec.variables and name in graph.parents:
                alone = self._condition(Usage().adding([name]))
                opened = graph.ancestors([name]) - graph.ancestors(n for part in alone for n in part.given if n != name)
                if any(opened.intersection(colliders(graph, one)) for one in (path, self._path(alone)) if one):
                    yield name

    def _remedy(self) -> list[str]:
        """If any set of the candidates separates, the ancestors among them do (Tian, Paz and Pearl 1998)."""

        def mends(names: Sequence[str]) -> bool:
            return not self._path(self._condition(self.usage.adding(names)))

        graph, outcome = self.nodes.graph, set(self.spec.formula.outcome.variables)
        involved = (n for part in self._condition(self.usage) for n in (*part.subjects, *part.others, *part.given))
        relevant = graph.ancestors(involved) & self.plan.variables.keys()
        chosen = [name for name in graph.parents if name in relevant and not self.nodes.is_incomplete(name)]
        if self.validity.rule == "complete_records":
            chosen = [name for name in chosen if not outcome & graph.ancestors([name])]
        if self.usage.responded:  # it cannot predict itself
            chosen = [name for name in chosen if name not in names_in(self.usage.responded)]
        if not mends(chosen):
            return []
        for name in chosen[::-1]:
            fewer = [other for other in chosen if other != name]
            chosen = fewer if mends(fewer) else chosen
        return chosen

    def _holds(self, condition: Condition) -> str:
        clauses = [
            f"{self._listed(part.subjects)} {'are' if len(part.subjects) > 1 else 'is'} independent of "
            + self._listed(part.others)
            + (f", given {self._listed(part.given)}" if part.given else "")
            for part in condition
        ]
        return f"In the graph, {'; and '.join(clauses)}." if clauses else "Nothing that is missing can bias it."

    def _collider_words(self, names: Sequence[str], closed: bool) -> str:
        if not names:
            return ""
        effect = "opens a path, which only the other variables close again" if closed else "opens a path"
        return f" Using {self._listed(names, 'or')} {effect}: it is a collider, or an effect of one."

    def _drawn(self, path: Sequence[str]) -> str:
        arrows = (" → " if left in self.nodes.graph.parents[right] else " ← " for left, right in pairwise(path))
        return "".join(self._label(node) + arrow for node, arrow in zip(path, (*arrows, ""), strict=True))

    def _listed(self, nodes: Sequence[str], last: str = "and") -> str:
        return listed(map(self._label, nodes), last)

    def _label(self, node: str) -> str:
        subject = subject_of(node)
        return missing_node(self._label(subject)) if subject else self.nodes.labels.get(node, node)
