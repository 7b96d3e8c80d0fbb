"""The result tables of a plan, with their rows and columns but no numbers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from prespec.engine.audit.deltas import priors_in
from prespec.engine.checking.models import outcome_type
from prespec.engine.contract.family import Family
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.recipe import Recipe
from prespec.engine.prose import terms_in_words
from prespec.engine.report.blocks import Column, Table
from prespec.engine.report.sections.effects import coefficient_scale, measure_of
from prespec.engine.report.sections.reading import Reading
from prespec.engine.report.sentences import capitalised
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.terms import TermList, as_spline

BLANK = "____"

_GRID_ROWS = 25


def shell_tables(plan: Plan, families: Mapping[str, Family], reading: Reading) -> Iterator[Table]:
    variables = [(reading.label(name),) for name in plan.variables]
    yield _shell("Missing values by variable.", ["Variable"], variables, ["Observed", "Missing", "Percent missing"])
    titles = [(reading.title(name),) for name in reading.analyses]
    yield _shell("Rows in each analysis.", ["Analysis"], titles, ["Rows used", "Rows left out"])
    for name, spec in plan.models.items():
        model, analyses = reading.models[name], [reading.title(one) for one in reading.analyses_of(name)]
        ratio = families[spec.family].ratio(outcome_type(spec, plan.variables), spec.offset is not None)
        subject = capitalised(model["outcome"]) + (f", model '{name}'" if len(plan.models) > 1 else "")
        numbers = [capitalised(coefficient_scale(model, ratio).title), f"{reading.level} interval", "p"]
        rows = [(term, analysis) for term in _terms(plan, spec) for analysis in analyses]
        yield _shell(f"{subject}: estimates in each analysis.", ["Term", "Analysis"], rows, numbers)
        if spec.focus and model["link"] and (levels := plan.variables[spec.focus].level_names):
            caption = f"{subject}: the standardised {measure_of(model)} by {reading.label(spec.focus)}."
            rows = [(level, analysis) for level in levels for analysis in analyses]
            yield _shell(caption, ["Level", "Analysis"], rows, [capitalised(measure_of(model)), numbers[1]])
        for analysis in reading.analyses_of(name):
            yield from _grid_shells(plan, reading, analysis, numbers)


def _grid_shells(plan: Plan, reading: Reading, analysis: str, numbers: Sequence[str]) -> Iterator[Table]:
    grids = [(name, prior.grid) for name, prior in priors_in(plan.analyses[analysis]) if prior.grid]
    if grids:
        points = [[f"{value:g}" for value in point] for point in product(*(grid.values for _, grid in grids))]
        if len(points) > _GRID_ROWS:
            points[_GRID_ROWS - 2 : -1] = [["…"] * len(grids)]
        stub = [f"Delta for {reading.label(name)}" for name, _ in grids]
        yield _shell(f"The search for a tipping point in '{analysis}'.", stub, points, numbers)


def _shell(caption: str, stub: Sequence[str], rows: Sequence[Sequence[str]], numbers: Sequence[str]) -> Table:
    return Table(caption, list(map(Column, (*stub, *numbers))), [(*row, *[BLANK] * len(numbers)) for row in rows])


def _terms(plan: Plan, spec: ModelSpec) -> list[str]:
    """The focus's terms, or else all. A term whose columns the data decide gets one row."""
    terms = spec.formula.terms
    undecided = [
        term
        for term in terms
        if any(map(as_spline, term.factors)) or any(plan.variables[name].supplied_by for name in term.variables)
    ]
    codebook = Codebook(plan.variables, {name: list(v.missing.values()) for name, v in plan.variables.items()})
    columns = Recipe(terms - undecided, codebook, {"": np.empty(0)}).columns[1:]
    labelled = [(column.term, column.label) for column in columns]
    labelled += [(term, terms_in_words(plan, TermList((term,)))) for term in undecided]
    of_focus = [label for term, label in labelled if spec.focus in term.variables]
    return of_focus or [label for _, label in labelled] or ["Intercept"]
