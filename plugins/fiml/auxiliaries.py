"""Gather the normal model's columns: those that the plan states, then those that `select` and `screen` find."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.api import AnalysisFailure, Name, Select, Term, TermList, listed
from prespec.engine.api.numeric import (
    Floats,
    Mask,
    Recipe,
    Rows,
    Screening,
    Selection,
    Target,
    Task,
    observed,
    require_defined,
    screen,
    select_terms,
)
from prespec.plugins.fiml.joint import JointColumn, Role
from prespec.plugins.fiml.options import FimlOptions
from prespec.plugins.fiml.sources import lost_sources, require_nearly_linear, without_telling_answers
from prespec.plugins.fiml.suitability import obstacles


class Gathered:
    def __init__(self, task: Task[FimlOptions], domain: Mask) -> None:
        model, options = task.model, task.options
        self._model, self._domain, self._mode = model, domain, options.screen
        self.auxiliary = options.auxiliary - model.recipe.terms - [Term((model.spec.formula.outcome.tree,))]
        """Stated and selected."""
        self.sources = TermList()
        """The sources and gates that were added."""
        candidates = options.select.candidates if options.select else TermList()
        names = (*model.spec.variables, *(self.auxiliary + candidates).variables)
        self.study, self.warnings = without_telling_answers(task.study, names, domain)
        for message, hint in obstacles(model, self.auxiliary, self.study.columns):
            raise AnalysisFailure(f"{message} {hint}")
        self.columns = [*self._columns_of(model.recipe, (), "term"), self._outcome_column()]
        """With a value for every row of the study."""
        self.selection = self._select(options.select) if options.select else None
        self._add(self.auxiliary, "auxiliary")
        self._add_sources()
        for column in filter(self.rests_on_incomplete_sources, self.columns):
            require_nearly_linear(column, self.columns, model, self.study, domain)
        self.screening, self.beyond_reach = self._screen()
        """The second holds terms in incomplete variables that the outcome shows. A normal model cannot take them."""

    def _add(self, terms: TermList, role: Role) -> None:
        if terms:
            held = TermList.of(column.term for column in self.columns[1:] if column.term and column.role != "outcome")
            recipe = Recipe(held + terms, self._model.codebook, Rows(self.study.columns, self._domain))
            self.columns += self._columns_of(recipe, [Term(()), *held], role)

    def _columns_of(self, recipe: Recipe, skip: Sequence[Term], role: Role) -> list[JointColumn]:
        chosen = {index: column for index, column in enumerate(recipe.columns) if column.term not in skip}
        return [
            JointColumn(one.name, one.label, role, self._defined(one.name, values, one.term.variables), one.term)
            for one, values in zip(chosen.values(), recipe.matrix(self.study.columns, list(chosen)).T, strict=True)
        ]

    def _outcome_column(self) -> JointColumn:
        model, outcome, offset = self._model, self._model.spec.formula.outcome, self._model.spec.offset
        name, variables, values = str(outcome), outcome.variables, model.outcome(self.study.columns)
        label = model.codebook.label(name) if isinstance(outcome.tree, Name) else name
        if model.offset and offset:
            values, variables = values - model.offset(self.study.columns), variables + offset.variables
            name, label = f"{name} less its offset", f"{label} less its offset"
        return JointColumn(name, label, "outcome", self._defined(name, values, variables), Term((outcome.tree,)))

    def _defined(self, name: str, values: Floats, inputs: Sequence[str]) -> Floats:
        if (lacking := self._domain & ~np.isfinite(values)).any():
            require_defined(name, lacking & observed(self.study.columns, inputs))
        return values

    def _select(self, select: Select) -> Selection:
        """Adds to the auxiliaries those of the chosen terms that a normal model can hold."""
        gaps = [np.count_nonzero(~column.observed & self._domain) for column in self.columns]
        target = self.columns[-1 if gaps[-1] or not any(gaps) else int(np.argmax(gaps))]
        fixed = TermList.of(column.term for column in self.columns[1:] if column.term) + self.auxiliary
        own = [target.term] if target.term else []
        others = select.model_copy(update={"candidates": select.candidates - own})
        selection = select_terms(self.study, others, fixed - own, target.values, "identity", self._domain, target.label)
        unusable = []
        for term in selection.terms + selection.steps(self.study):
            if any(obstacles(self._model, self.auxiliary + TermList((term,)), self.study.columns)):
                unusable.append(term)
            else:
                self.auxiliary += [term]
        if unusable:
            self.warnings.append(
                f"Selected, but left out because fiml cannot hold them for incomplete variables: {listed(unusable)}."
            )
        return selection

    def _add_sources(self) -> None:
        lost = lost_sources(self._model, self.study, self.columns, self._domain)
        if self._mode == "add":
            self.sources = TermList.of(lost)
            self._add(self.sources, "source")
        elif lost:
            self.warnings.append(
                f"With screen: {self._mode}, fiml does not use {listed(lost.values())}. That biases it if what is "
                "missing depends on those values. Leave 'screen' at its default, which adds them as auxiliaries."
            )

    def _screen(self) -> tuple[Screening, Screening]:
        """Screen each incomplete column for terms in complete variables, and then the outcome for the other terms."""
        study, domain, outcome = self.study, self._domain, self._model.spec.formula.outcome
        if self._mode == "off":
            return Screening("off"), Screening("report")
        # Such a column would leave none of its sources anything to explain.
        columns = [column for column in self.columns if not self.stands_beside_its_sources(column)]
        incomplete = [column for column in columns if not column.observed[domain].all()]
        predictors = (self._model.recipe.terms + self.auxiliary + self.sources).variables
        named = dict.fromkeys(predictors + (outcome.variables if isinstance(outcome.tree, Name) else ()))
        complete = [name for name in named if observed(study.columns, [name])[domain].all()]

        screening = screen(study, _targets(incomplete, columns, complete), self._mode, domain)
        terms = {term.form: term for column in incomplete[::-1] for term in screening.added(column.name)}
        found = [
            JointColumn(name, name, "screened", values, None)
            for term in terms.values()
            for name, values in zip(term.names, term.matrix(study.columns).T, strict=True)
        ]
        self.columns += found
        gappy = set(predictors) - set(complete)
        outcomes = [column for column in incomplete if column.role == "outcome" and gappy]
        again = screen(study, _targets(outcomes, [*columns, *found], predictors), "report", domain)
        return screening, again.reading(gappy)

    def rests_on_incomplete_sources(self, column: JointColumn) -> bool:
        """Whether it is an incomplete term or outcome, and one of its sources has an incomplete column."""
        return any(not other.observed[self._domain].all() for other in self._columns_of_sources(column).values())

    def stands_beside_its_sources(self, column: JointColumn) -> bool:
        """Whether it is an incomplete term or outcome, and each variable that it is derived from has a column."""
        found = self._columns_of_sources(column)
        return bool(found) and len(found) == len(self._sources_of(column))

    def _sources_of(self, column: JointColumn) -> tuple[str, ...]:
        return self._model.codebook.sources(column.term.variables if column.term else (), gates=False)

    def _columns_of_sources(self, column: JointColumn) -> dict[str, JointColumn]:
        if column.role not in ("term", "outcome") or column.observed[self._domain].all():
            return {}
        others = (other for other in self.columns if (other.term, other.role) != (column.term, column.role))
        plain = {other.term.variables[0]: other for other in others if other.term and other.term.is_plain}
        return {name: plain[name] for name in self._sources_of(column) if name in plain}


def _targets(chosen: Sequence[JointColumn], columns: Sequence[JointColumn], variables: Sequence[str]) -> list[Target]:
    """Each chosen column's regression on the columns of the other terms."""
    return [
        Target(one.name, "identity", [c.values for c in columns if c.term != one.term], variables, values=one.values)
        for one in (chosen if variables else ())
    ]
