"""Which regressions make up the joint model: incomplete covariates, the outcome, auxiliaries, then being observed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from prespec.engine.api import Call, Name, Node, Request, Term, TermList, Variable, ancestry, sources
from prespec.plugins.sm.options import SelectionOptions

Role = Literal["covariate", "outcome", "auxiliary", "response"]

LOGARITHMS = ("log", "log2", "log10")


@dataclass(frozen=True)
class Step:
    """One regression. `variable` is the outcome for the model of being observed."""

    role: Role
    variable: str
    terms: TermList


def _subtrees(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from _subtrees(argument)


@dataclass(frozen=True)
class Factorisation:
    """What the plan alone says. A *base* variable is one that has a sub-model, or would if it were incomplete.

    A derived variable is a base variable unless the model also reads a source by another route, as with x and x ** 2,
    or the analysis reads all of them. Then its sources are, and it is worked out again in each completion of a row.
    """

    request: Request[SelectionOptions]

    @property
    def outcome(self) -> str:
        return self.request.spec.formula.outcome.variables[0]

    @property
    def _model_factors(self) -> tuple[Node, ...]:
        spec = self.request.spec
        return (*spec.formula.terms.factors, *([spec.offset.tree] if spec.offset else []))

    @property
    def _subgroups(self) -> TermList:
        """A delta for some rows needs those rows to have an intercept of their own."""
        priors = self.request.options.delta[self.outcome]
        return TermList.of(Term((prior.where.tree,)) for prior in priors if prior.where)

    @cached_property
    def _factors(self) -> tuple[Node, ...]:
        """Everything that the plan asks the sub-models to read."""
        options = self.request.options
        response = (options.response or TermList()) + self._subgroups
        return (*self._model_factors, *map(Name, options.auxiliary), *response.factors)

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The codebook, less the derivations of base variables and the rules of variables that are not read."""
        declared = self.request.plan.variables
        used = (self.outcome, *Term(self._factors).variables)
        gates = [declared[name].applies_if for name in ancestry(declared, used)]
        gating = tuple(name for gate in gates if gate for name in gate.variables)
        used, modelled = used + gating, (self.outcome, *Term(self._model_factors).variables, *gating)
        variables = dict(declared)
        for name in filter(lambda name: declared[name].derive, ancestry(declared, used)):
            cut = variables | {name: declared[name].model_copy(update={"derive": None})}
            own = set(sources(declared, [name], gates=False))
            rivals = modelled if name in ancestry(declared, modelled) else used
            if own.isdisjoint(sources(cut, rivals, gates=False)) and not own.issubset(sources(cut, used, gates=False)):
                variables = cut
        read = ancestry(variables, used)
        unread = {"derive": None, "applies_if": None}
        return {name: v if name in read else v.model_copy(update=unread) for name, v in variables.items()}

    @property
    def covariates(self) -> tuple[str, ...]:
        return sources(self.variables, Term(self._model_factors).variables, gates=False)

    @cached_property
    def _expressions(self) -> tuple[Node, ...]:
        derived = [variable.derive.tree for variable in self.variables.values() if variable.derive]
        return (*self._factors, *derived)

    def scale_of(self, name: str) -> Node:
        """What is modelled for a base variable: its logarithm, if the analysis takes that, or else itself."""
        if name == self.outcome:
            return self.request.spec.formula.outcome.tree
        logs = (Call(function, (Name(name),)) for function in LOGARITHMS)
        return next((log for log in logs if any(log in _subtrees(tree) for tree in self._expressions)), Name(name))

    def is_rough(self, name: str) -> bool:
        """Whether the variable is read through a curve or a threshold, and not only as it is modelled."""
        gates = [variable.applies_if.tree for variable in self.variables.values() if variable.applies_if]
        others = (tree for tree in (*self._expressions, *gates) if tree != self.scale_of(name))
        return any(Name(name) in _subtrees(tree) for tree in others)

    def _with_gates(self, names: Iterable[str], missing: Mapping[str, int]) -> Iterator[str]:
        """The base variables behind the names, each after the incomplete ones that say whether it applies."""
        for name in names:
            variable = self.variables[name]
            if variable.applies_if and missing[name]:
                yield from self._with_gates((gate for gate in variable.applies_if.variables if missing[gate]), missing)
            yield from self._with_gates(variable.derive.variables, missing) if variable.derive else [name]

    def complete_sources(self, missing: Mapping[str, int]) -> Iterator[tuple[str, str]]:
        """Each complete source of an incomplete derived covariate, with that covariate."""
        declared = self.request.plan.variables
        for covariate in filter(missing.__getitem__, self.covariates):
            yield from ((name, covariate) for name in sources(declared, [covariate], gates=False) if not missing[name])

    def steps(self, missing: Mapping[str, int], helpers: Iterable[str] = ()) -> list[Step]:
        """The regressions in order, given how many values each variable lacks. `helpers` join the auxiliaries."""
        options, terms = self.request.options, self.request.spec.formula.terms
        listed = sources(self.variables, options.order, gates=False)
        wanted = (*listed, *sorted(self.covariates, key=missing.__getitem__), *Term(self._model_factors).variables)
        covariates = dict.fromkeys(self._with_gates((*wanted, self.outcome), missing))
        del covariates[self.outcome]

        def alone(names: Iterable[str]) -> TermList:
            return TermList.of(Term((self.scale_of(name),)) for name in names)

        steps, known = [], alone(name for name in covariates if not missing[name])
        for name in filter(missing.__getitem__, covariates):
            steps.append(Step("covariate", name, known))
            known += alone([name])
        steps.append(Step("outcome", self.outcome, terms))
        known = TermList.of(Term((factor,)) for factor in self._model_factors) + alone([self.outcome])
        for name in dict.fromkeys(self._with_gates((*Term(self._factors).variables, *helpers), missing)):
            if name not in covariates and name != self.outcome:
                steps.append(Step("auxiliary", name, known))
                known += alone([name])
        default = TermList.of(Term((factor,)) for factor in (*self._model_factors, *map(Name, options.auxiliary)))
        response = default if options.response is None else options.response
        return [*steps, Step("response", self.outcome, response + self._subgroups)]

    def lost_gates(self, missing: Mapping[str, int]) -> TermList:
        """Rows that lack the outcome's gate have their own chance of an answer, or their blanks would show it shut."""
        gate = self.variables[self.outcome].applies_if
        names = filter(missing.__getitem__, gate.variables if gate else ())
        return TermList.of(Term((Call("is_missing", (Name(name),)),)) for name in names)
