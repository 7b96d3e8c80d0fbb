"""Stratified multistage samples from a fixed population, with their weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Overlay
from prespec.engine.simulation.generation import Population
from prespec.engine.stats.arrays import Codes, Floats, crossed
from prespec.spec_schema.generator import GENERATED_CELLS
from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.simulation import SAMPLING_WEIGHT, SamplingStage, count_column


@dataclass(frozen=True)
class Frame:
    """The units of one stage, in order of their parent (their unit at the stage before) and then their stratum."""

    stage: SamplingStage
    units: Codes
    first: Codes
    """Where each parent's units start, and where the last one's end."""
    stratum: Codes
    amount: Floats
    """The stage's size or probability."""

    def children(self, parents: Codes) -> tuple[Codes, Codes]:
        """The positions of these parents' units, and which of the parents each belongs to."""
        counts = self.first[parents + 1] - self.first[parents]
        owner = np.repeat(np.arange(len(parents)), counts)
        return np.arange(len(owner)) + (self.first[parents] - np.cumsum(counts) + counts)[owner], owner

    def draw(self, parents: Codes, rng: np.random.Generator) -> tuple[Codes, Codes, Floats, Floats]:
        """The units drawn; and of each its parent's position, its weight, and how many it was drawn from."""
        positions, owner = self.children(parents)
        strata = self.stratum[positions]
        if self.stage.pooled:
            order = np.argsort(strata.astype(np.min_scalar_type(strata.max(initial=0))), kind="stable")
            positions, owner, strata = positions[order], owner[order], strata[order]
        keys = strata if self.stage.pooled else owner * (self.stratum.max() + 1) + strata
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        there, amount = np.diff(starts, append=len(keys)), self.amount[positions[starts]]
        drawn = self._numbers(amount, there)
        cell = np.repeat(np.arange(len(starts)), drawn)
        if self.stage.replace:
            picks = starts[cell] + rng.integers(there[cell])
        else:
            picks = _without_replacement(starts, there, drawn, rng)
        weights = 1 / amount[cell] if self.stage.nominal else there[cell] / drawn[cell]
        return self.units[positions[picks]], owner[picks], weights, there[cell].astype(np.float64)

    def _numbers(self, amount: Floats, there: Codes) -> Codes:
        wanted = amount if self.stage.size else np.maximum(np.round(amount * there), 0 if self.stage.nominal else 1)
        wanted = wanted if self.stage.replace else np.minimum(wanted, there)
        if wanted.sum() > GENERATED_CELLS / 100:
            raise Refusal(Problem(f"A sample is over the limit of {GENERATED_CELLS // 100:,} units.", at=("sampling",)))
        return np.asarray(wanted, dtype=np.intp)


def _without_replacement(starts: Codes, there: Codes, drawn: Codes, rng: np.random.Generator) -> Codes:
    """In each cell, the units with the lowest random keys. A key's last digits are its position, so none are tied."""
    total = int(there.sum())
    cell_bits, position_bits = len(starts).bit_length(), total.bit_length()
    keys = np.repeat(np.arange(len(starts)) << (63 - cell_bits), there)
    keys += rng.integers(1 << (63 - cell_bits), size=total) >> position_bits << position_bits
    keys += np.arange(total)
    keys.sort()
    ranks = np.arange(drawn.sum()) + np.repeat(starts - np.cumsum(drawn) + drawn, drawn)
    return np.asarray(keys[ranks] & ((1 << position_bits) - 1))


@dataclass(frozen=True)
class Sampler:
    population: Population
    frames: Sequence[Frame]

    @classmethod
    def of(cls, population: Population, stages: Sequence[SamplingStage], codebook: Codebook) -> "Sampler":
        """If the last stage samples groups, all their rows are taken."""
        whole = [SamplingStage.model_validate({"probability": "1"})] if stages[-1].units else []
        frames, parents = [], np.zeros(population.rows, dtype=np.intp)
        for index, stage in enumerate([*stages, *whole]):
            units = population.units[stage.units] if stage.units else np.arange(population.rows)
            frames.append(_frame(stage, units, parents, population, codebook, ("sampling", index)))
            parents = units
        return cls(population, frames)

    def draw(self, rng: np.random.Generator) -> Population:
        chosen, weights = np.zeros(1, dtype=np.intp), np.ones(1)
        made: dict[str, Floats] = {}
        for index, frame in enumerate(self.frames):
            chosen, owner, factors, there = frame.draw(chosen, rng)
            weights = weights[owner] * factors
            made = {name: values[owner] for name, values in made.items()} | {count_column(index): there}
            if frame.stage.replace and frame.stage.units:
                made[frame.stage.units] = np.arange(1.0, len(chosen) + 1)
        if not len(chosen):
            raise Refusal(Problem("A sample came out empty.", "Raise the probabilities.", ("sampling",)))
        sample = self.population.take(chosen)
        renumbered = {name: made[name].astype(np.intp) - 1 for name in sample.units if name in made}
        return Population(Overlay(sample.columns, made | {SAMPLING_WEIGHT: weights}), {**sample.units, **renumbered})


def _frame(
    stage: SamplingStage, units: Codes, parents: Codes, population: Population, codebook: Codebook, at: Location
) -> Frame:
    def require(holds: np.ndarray, message: str, hint: str = "") -> None:
        if not holds.all():
            raise Refusal(Problem(message, hint, at))

    strata = np.zeros(population.rows, dtype=np.intp)
    if stage.strata:
        strata = np.unique(population.columns[stage.strata], return_inverse=True)[1]
    require(_alike_within(strata, units), f"'{stage.strata}' varies within a unit of '{stage.units}'.")
    expression = stage.size or stage.probability
    assert expression is not None
    amount = codebook.compile(expression)(population.columns)
    if stage.size:
        require((amount >= 1) & (amount % 1 == 0), f"The size {expression} is not always a whole number above 0.")
    else:
        require((amount > 0) & (amount <= 1), f"The probability {expression} is not always above 0 and at most 1.")
    cells = strata if stage.pooled else crossed(parents, strata)
    require(
        _alike_within(amount, cells), f"{expression} varies within a stratum.", "Name what it varies by as 'strata'."
    )
    rows = np.unique(units, return_index=True)[1]
    rows = rows[np.lexsort((strata[rows], parents[rows]))]
    first = np.searchsorted(parents[rows], np.arange(parents.max() + 2))
    return Frame(stage, units[rows], first, strata[rows], amount[rows])


def _alike_within(values: np.ndarray, groups: Codes) -> np.ndarray:
    one = np.empty(groups.max() + 1, dtype=values.dtype)
    one[groups] = values
    return np.asarray(one[groups] == values)
