"""A term list compiled once into the columns of a model matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, row_count
from prespec.engine.data.evaluate import Evaluator
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.splines import NaturalSpline
from prespec.spec_schema import limits
from prespec.spec_schema.phrasing import phrase
from prespec.spec_schema.problems import AnalysisFailure, Problem, Refusal
from prespec.spec_schema.syntax import Name, Node
from prespec.spec_schema.terms import Term, TermList, as_spline, factor_name

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Part:
    """One factor's share of a column: its value, the indicator of one level, or one column of its spline."""

    factor: Node
    index: int | None
    name: str
    label: str


@dataclass(frozen=True)
class ModelColumn:
    """The product of its parts. The intercept has none."""

    term: Term
    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts) or INTERCEPT

    @property
    def label(self) -> str:
        return " × ".join(part.label for part in self.parts) or INTERCEPT


class Recipe:
    """The intercept, then each term's columns. Spline knots are fixed from the observed values in `columns`.

    As in R, a factor leaves out its reference level wherever an earlier term covers the rest of its own.
    """

    def __init__(self, terms: TermList, codebook: Codebook, columns: Columns) -> None:
        self.terms = terms
        self._codebook = codebook
        self._values: dict[Node, Evaluator] = {}
        self.splines: dict[Node, NaturalSpline] = {}
        for factor in terms.factors:
            spline = as_spline(factor)
            if isinstance(factor, Name):
                self._values[factor] = Evaluator(factor, {})
            else:
                self._values[factor] = codebook.compile(spline[0] if spline else factor)
            if spline:
                self.splines[factor] = _spline(factor, self._values[factor](columns), spline[1])
        spanned = _spanned_margins(terms)
        layout = [[self._parts(factor, (term, factor) in spanned) for factor in term.factors] for term in terms]
        _check_size(terms, 1 + sum(prod(map(len, parts)) for parts in layout), row_count(columns))
        columns_of_terms = (
            ModelColumn(term, combination[::-1])
            for term, parts in zip(terms, layout, strict=True)
            for combination in product(*parts[::-1])
        )
        self.columns = (ModelColumn(Term(()), ()), *columns_of_terms)
        self.names = tuple(column.name for column in self.columns)

    def label_of(self, term: Term) -> str:
        return " × ".join(phrase(self._codebook.variables, factor) for factor in term.factors)

    def indices_of(self, term: Term) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.term.key == term.key]

    def indices_reading(self, variables: Iterable[str]) -> list[int]:
        """The columns that change with these variables; add their `Codebook.dependants` to follow derivations."""
        wanted = set(variables)
        terms = {term for term in self.terms if wanted.intersection(term.variables)}
        return [index for index, column in enumerate(self.columns) if column.term in terms]

    def matrix(self, columns: Columns, indices: Sequence[int] | None = None) -> Floats:
        """A new column-major matrix of all columns or some, with NaN wherever an input is missing."""
        chosen = self.columns if indices is None else [self.columns[index] for index in indices]
        values: dict[Node, Floats] = {}
        matrix = np.empty((row_count(columns), len(chosen)), order="F")
        for target, column in zip(matrix.T, chosen, strict=True):
            first, *others = [self._part_values(part, columns, values) for part in column.parts] or [np.ones(1)]
            target[:] = first
            for other in others:
                target *= other
        return matrix

    def _part_values(self, part: Part, columns: Columns, known: dict[Node, Floats]) -> Floats:
        if part.factor not in known:
            raw = self._values[part.factor](columns)
            known[part.factor] = self.splines[part.factor](raw) if part.factor in self.splines else raw
        values = known[part.factor]
        if part.index is None:
            return values
        return values[:, part.index] if part.factor in self.splines else (values == part.index) + values * 0

    def _parts(self, factor: Node, contrasts: bool) -> list[Part]:
        name, label = factor_name(factor), phrase(self._codebook.variables, factor)
        if factor in self.splines:
            count = len(self.splines[factor].knots) - 1
            return [Part(factor, index, f"{name}[{index + 1}]", f"{label}, part {index + 1}") for index in range(count)]
        if not isinstance(factor, Name):
            return [Part(factor, None, name, label)]
        variable = self._codebook.variables[name]
        levels = variable.level_names
        if variable.is_factor:
            reference = self._codebook.reference(name) if contrasts else None
            versus = "" if reference is None else f" vs {levels[reference]}"
            kept = [index for index in self._codebook.levels(name) if index != reference]
            return [
                Part(factor, index, f"{name}[{levels[index]}]", f"{label}: {levels[index]}{versus}") for index in kept
            ]
        if variable.levels:
            label = f"{label}: {levels[1]} vs {levels[0]}"
        return [Part(factor, None, name, f"{label} (per {variable.one_unit})" if variable.unit else label)]


def _spanned_margins(terms: TermList) -> set[tuple[Term, Node]]:
    """Each term and factor for which the term without that factor lies within an earlier term, by degree."""
    earlier: set[frozenset[Node]] = {frozenset()}
    spanned = set()
    for term in sorted(terms, key=lambda term: len(term.factors)):
        for factor in term.factors:
            if (rest := term.key - {factor}) in earlier or any(rest <= key for key in earlier):
                spanned.add((term, factor))
        earlier.add(term.key)
    return spanned


def _spline(factor: Node, values: Floats, knots: int | list[float]) -> NaturalSpline:
    if isinstance(knots, list):
        return NaturalSpline(tuple(knots))
    known = values[~np.isnan(values)]
    quantiles = np.quantile(known, np.linspace(0, 1, knots + 1)) if len(known) else np.zeros(2)
    if (np.diff(quantiles) <= 0).any():
        raise AnalysisFailure(f"{factor_name(factor)} has tied knots. Ask for fewer columns, or list the knots.")
    return NaturalSpline(tuple(quantiles.tolist()))


def _check_size(terms: TermList, columns: int, rows: int) -> None:
    if columns > limits.MODEL_COLUMNS or columns * rows > limits.MATRIX_CELLS:
        limit = f"the limits are {limits.MODEL_COLUMNS:,} columns and {limits.MATRIX_CELLS:,} cells"
        message = f"The terms {str(terms)[:200]} need {columns:,} columns of {rows:,} rows; {limit}."
        raise Refusal(Problem(message, "Use fewer interactions, or merge levels."))
