"""Draw complete data layer by layer, and hide values by the missingness mechanisms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, Overlay, Rows, reason_key, row_count
from prespec.engine.simulation.regressions import Regressions
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.spec_schema.dependencies import inputs_of
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.generator import GENERATED_CELLS, Generator
from prespec.spec_schema.generator_checks import drawing_order
from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.variables import Variable

ROW = "(row)"
"""The key of a column that numbers the rows, so that there is always one column."""


@dataclass(frozen=True)
class Population:
    """Complete rows, with each row's group in every layer, numbered from 0."""

    columns: Columns
    units: Mapping[str, Codes]

    @property
    def rows(self) -> int:
        return row_count(self.columns)

    def take(self, rows: Codes) -> "Population":
        return Population(Rows(self.columns, rows), {name: units[rows] for name, units in self.units.items()})


@dataclass(frozen=True)
class Generation:
    """A generator at work. The intercepts that the first draw solves for hold for all later ones."""

    spec: Generator
    intercepts: dict[Location, Floats] = field(default_factory=dict)

    @cached_property
    def codebook(self) -> Codebook:
        names = self.spec.names
        return Codebook(names, dict.fromkeys(names, ("missing",)))

    @cached_property
    def _order(self) -> list[str]:
        return drawing_order(self.spec)

    @cached_property
    def _inputs(self) -> dict[str, tuple[str, ...]]:
        return {name: inputs_of(self.spec.variables[name], values_only=False) for name in self.codebook.rules}

    def draw(self, rng: np.random.Generator, copies: int = 1) -> Population:
        """A complete data set, or several independent ones end to end."""
        spec = self.spec
        if not (spec.rows or spec.group_size):
            raise Refusal(Problem("The number of rows is not given.", "Add 'rows', or 'groups' and 'group_size'."))
        constants = {name: np.full(copies, value) for name, value in spec.parameters.items()}
        population = Population({ROW: np.zeros(copies)} | constants, {})
        for depth, (name, group) in enumerate(spec.groups.items(), start=1):
            counts = np.full(population.rows, float(len(group.levels)))
            if group.count:
                counts = self._counts(group.count, population, rng, ("groups", name))
            population = self._split(population, counts)
            numbers = np.arange(population.rows)
            values = numbers % len(group.levels) if group.levels else numbers + 1
            columns = {**population.columns, name: values.astype(np.float64)}
            population = self.fill(Population(columns, {**population.units, name: numbers}), depth, rng)
        if spec.group_size:
            counts = self._counts(spec.group_size, population, rng, ("group_size",))
        else:
            total = min(spec.rows or 0, GENERATED_CELLS + 1) * copies
            counts = np.diff(np.arange(population.rows + 1) * total // population.rows).astype(np.float64)
        return self.fill(self._split(population, counts), len(spec.groups) + 1, rng)

    def fill(self, population: Population, depth: int, rng: np.random.Generator) -> Population:
        """Add the variables of one layer that the population does not have yet."""
        columns = dict(population.columns) | self._never_missing(population.rows)
        for name in self._order:
            variable = self.spec.variables[name]
            if self.spec.depth(name) != depth or name in columns:
                continue
            regressions = self._regressions(Population(columns, population.units), rng, ("variables", name))
            if not variable.derive:
                columns[name] = regressions.draw(variable)
            if name in self.codebook.rules:
                columns[name] = self.codebook.rules[name].apply(name, columns)
                regressions.require(np.isfinite(columns[name]), f"'{name}' cannot be worked out")
            if variable.derive:
                regressions.require(_possible(variable, columns[name]), f"'{name}' does not fit its type or range")
        return Population(columns, population.units)

    def hide(self, population: Population, rng: np.random.Generator) -> Overlay:
        """The columns as an analyst would get them. A question behind a missing gate is missing too."""
        complete = population.columns
        flags: dict[str, Floats] = {}
        seen, hidden = Population(Overlay(complete, flags), population.units), Overlay(complete, {})
        for mechanism, chance in self.spec.missing.items():
            lost = self._regressions(seen, rng, ("missing", mechanism)).event(chance) == 1
            for name in self.spec.hidden_by(mechanism):
                hidden.replaced[name] = np.where(lost, np.nan, hidden[name])
            self._follow(hidden)
            flags.update({key: hidden[key] for key in map(reason_key, self.spec.variables) if key in hidden.replaced})
        return hidden

    def _follow(self, hidden: Overlay) -> None:
        """Work out again all that follows from the hidden values, and mark what is missing."""
        for name in self._order:
            rule = self.codebook.rules.get(name)
            if rule and any(read in hidden.replaced for read in (name, *self._inputs[name])):
                values = rule.apply(name, hidden)
                hidden.replaced[name] = values + 0 * rule.gate(hidden) if rule.gate else values
            if name in hidden.replaced:
                hidden.replaced[reason_key(name)] = np.isnan(hidden[name]).view(np.int8)

    def _regressions(self, population: Population, rng: np.random.Generator, at: Location) -> Regressions:
        return Regressions(self.codebook, population.columns, population.units, self.intercepts, rng, at)

    def _never_missing(self, rows: int) -> dict[str, Any]:
        return dict.fromkeys(map(reason_key, self.codebook.variables), np.broadcast_to(np.int8(0), rows))

    def _counts(self, size: Expr, population: Population, rng: np.random.Generator, at: Location) -> Floats:
        regressions = self._regressions(population, rng, at)
        counts = regressions.value(size)
        regressions.require((counts >= 0) & (counts % 1 == 0), f"{size} is not a count", "Use round(...) and max(...).")
        if not counts.any():
            raise Refusal(Problem(f"{size} is always 0, which leaves no rows.", at=at))
        return counts

    def _split(self, population: Population, counts: Floats) -> Population:
        """Each row repeated, to become the groups or rows within it."""
        if counts.sum() * (1 + len(self.codebook.variables)) > GENERATED_CELLS:
            message = f"The data would be over the limit of {GENERATED_CELLS:,} cells."
            raise Refusal(Problem(message, "Ask for fewer rows or groups."))
        parents = np.repeat(np.arange(population.rows), counts.astype(np.intp))
        taken = population.take(parents)
        kept = [name for name in population.columns if name == ROW or name in self.codebook.variables]
        return Population({name: taken.columns[name] for name in kept}, taken.units)


def _possible(variable: Variable, values: Floats) -> Mask:
    low, high = variable.range or (-np.inf, 1 if variable.type == "binary" else np.inf)
    possible = (values >= low) & (values <= high)
    if variable.type in ("binary", "count"):
        possible &= (values >= 0) & (values == np.floor(values))
    return possible | (values == variable.value_of(variable.otherwise)) if variable.otherwise else possible
