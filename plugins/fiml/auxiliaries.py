"""Gather the normal model's columns: those that the plan states, then those that `select` and `screen` find."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.api import AnalysisFailure, Name, Select, Term, TermList, counted, listed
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
    screen,
    select_terms,
)
from prespec.plugins.fiml.joint import JointColumn, Role
from prespec.plugins.fiml.options import FimlOptions
from prespec.plugins.fiml.suitability import obstacles


@dataclass(frozen=True)
class Gathered:
    columns: Sequence[JointColumn]
    """With a value for every row of the study."""
    auxiliary: TermList
    """Stated and selected."""
    selection: Selection | None
    screening: Screening
    beyond_reach: Screening
    """Terms in incomplete variables that the outcome shows. A normal model cannot take them."""
    warnings: Sequence[str]


def gather(task: Task[FimlOptions], domain: Mask) -> Gathered:
    model, options = task.model, task.options
    auxiliary = options.auxiliary - model.recipe.terms - [Term((model.spec.formula.outcome.tree,))]
    for message, hint in obstacles(model, auxiliary, task.study.columns):
        raise AnalysisFailure(f"{message} {hint}")
    columns = [*_recipe_columns(task, model.recipe, (), "term", domain), _outcome_column(task, domain)]
    selection = _select(task, options.select, auxiliary, columns, domain) if options.select else None
    unusable = []
    for term in selection.terms + selection.steps(task.study) if selection else ():
        if any(obstacles(model, auxiliary + TermList((term,)), task.study.columns)):
            unusable.append(term)
        else:
            auxiliary += [term]
    if auxiliary:
        recipe = Recipe(model.recipe.terms + auxiliary, model.codebook, Rows(task.study.columns, domain))
        columns += _recipe_columns(task, recipe, [Term(()), *model.recipe.terms], "auxiliary", domain)
    screening, beyond_reach, found = _screen(task, auxiliary, columns, domain)
    warning = f"Selected, but left out because fiml cannot hold them for incomplete variables: {listed(unusable)}."
    return Gathered(columns + found, auxiliary, selection, screening, beyond_reach, [warning] if unusable else [])


def unused_sources(task: Task[FimlOptions], columns: Sequence[JointColumn]) -> list[str]:
    """In words, the observed values that are lost because the model holds only something derived from them."""
    model, unused = task.model, []
    domain, offset = model.domain(task.study.columns) == 1, model.spec.offset.variables if model.spec.offset else ()
    for term, column in {column.term: column for column in columns if column.role in ("term", "outcome")}.items():
        if term is None or not (gaps := ~column.observed & domain).any():
            continue
        held = {name for other in columns if other.term and other.term != term for name in other.term.variables}
        inputs = term.variables + (offset if column.role == "outcome" else ())
        for source in model.codebook.sources(inputs, gates=False):
            if source not in held and (rows := int(observed(task.study.columns, [source])[gaps].sum())):
                unused.append(f"{model.codebook.label(source)} in {counted(rows, 'row')} without {column.label}")
    return unused


def _recipe_columns(
    task: Task[FimlOptions], recipe: Recipe, skip: Sequence[Term], role: Role, domain: Mask
) -> list[JointColumn]:
    indices = [index for index, column in enumerate(recipe.columns) if column.term not in skip]
    columns = []
    for index, values in zip(indices, recipe.matrix(task.study.columns, indices).T, strict=True):
        column = recipe.columns[index]
        _require_defined(task, column.name, values, column.term.variables, domain)
        columns.append(JointColumn(column.name, column.label, role, values, column.term))
    return columns


def _outcome_column(task: Task[FimlOptions], domain: Mask) -> JointColumn:
    model, spec = task.model, task.model.spec
    name, variables = str(spec.formula.outcome), spec.formula.outcome.variables
    values = model.outcome(task.study.columns)
    label = model.codebook.label(name) if isinstance(spec.formula.outcome.tree, Name) else name
    if model.offset and spec.offset:
        values, variables = values - model.offset(task.study.columns), variables + spec.offset.variables
        name, label = f"{name} less its offset", f"{label} less its offset"
    _require_defined(task, name, values, variables, domain)
    return JointColumn(name, label, "outcome", values, Term((spec.formula.outcome.tree,)))


def _require_defined(task: Task[FimlOptions], name: str, values: Floats, inputs: Sequence[str], domain: Mask) -> None:
    """An undefined value must not pass for a missing one."""
    undefined = domain & ~np.isfinite(values)
    if undefined.any() and (count := np.count_nonzero(undefined & observed(task.study.columns, inputs))):
        cause = "a division by zero, or the log or root of too low a number"
        raise AnalysisFailure(f"{name} cannot be worked out for {count:,} rows: {cause}.")


def _select(
    task: Task[FimlOptions], select: Select, auxiliary: TermList, columns: Sequence[JointColumn], domain: Mask
) -> Selection:
    gaps = [np.count_nonzero(~column.observed & domain) for column in columns]
    target = columns[-1] if gaps[-1] or not any(gaps) else columns[int(np.argmax(gaps))]
    fixed = TermList.of(column.term for column in columns[1:] if column.term) + auxiliary
    own = [target.term] if target.term else []
    others = select.model_copy(update={"candidates": select.candidates - own})
    return select_terms(task.study, others, fixed - own, target.values, "identity", domain, target.label)


def _screen(
    task: Task[FimlOptions], auxiliary: TermList, columns: Sequence[JointColumn], domain: Mask
) -> tuple[Screening, Screening, list[JointColumn]]:
    """Screen each incomplete column for terms in complete variables, and then the outcome for terms in the others."""
    study, mode, outcome = task.study, task.options.screen, task.model.spec.formula.outcome
    plain = {term.variables[0] for term in task.model.recipe.terms + auxiliary if term.is_plain}
    if plain.issuperset(study.codebook.sources(outcome.variables, gates=False)):
        # An outcome beside all of its sources would leave none of them anything to explain.
        columns = [column for column in columns if column.role != "outcome"]
    incomplete = [column for column in columns if (~column.observed & domain).any()]
    if mode == "off" or not incomplete:
        return Screening(mode), Screening("report"), []
    predictors = (task.model.recipe.terms + auxiliary).variables
    named = dict.fromkeys(predictors + (outcome.variables if isinstance(outcome.tree, Name) else ()))
    complete = [name for name in named if observed(study.columns, [name])[domain].all()]

    screening = screen(study, _targets(incomplete, columns, complete), mode, domain)
    terms = {term.form: term for column in incomplete[::-1] for term in screening.added(column.name)}
    found = [
        JointColumn(name, name, "screened", values, None)
        for term in terms.values()
        for name, values in zip(term.names, term.matrix(study.columns).T, strict=True)
    ]
    outcomes = [column for column in incomplete if column.role == "outcome" and not set(predictors) <= set(complete)]
    again = screen(study, _targets(outcomes, [*columns, *found], predictors), "report", domain)
    return screening, again.reading(set(predictors) - set(complete)), found


def _targets(chosen: Sequence[JointColumn], columns: Sequence[JointColumn], variables: Sequence[str]) -> list[Target]:
    """Each chosen column's regression on the columns of the other terms."""
    return [
        Target(one.name, "identity", [c.values for c in columns if c.term != one.term], variables, values=one.values)
        for one in (chosen if variables else ())
    ]
