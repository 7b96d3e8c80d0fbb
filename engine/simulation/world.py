"""Where a scenario's replicates come from: a generator, or samples of one population; then its missingness."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, reason_key
from prespec.engine.data.files import Table
from prespec.engine.data.files.column import Column
from prespec.engine.data.files.table import Places
from prespec.engine.data.records import Records
from prespec.engine.data.sampling import build_design
from prespec.engine.data.study import Study, read_only
from prespec.engine.simulation.generation import Generation, Population
from prespec.engine.simulation.own_data import read_population
from prespec.engine.simulation.planning import Scenario
from prespec.engine.simulation.sampler import Sampler
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.streams import Streams
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Location

REFERENCE_ROWS = 100_000
"""Intercepts are solved once, on replicates that hold about this many rows together."""
_REFERENCE_SAMPLES = 500
_POPULATION, _REPLICATES, _MISSINGNESS, _REFERENCE_MISSINGNESS, _TRUTH, _ANALYSES = range(6)
"""The random streams."""
_POPULATION_KEYS = ("seed", "parameters", "groups", "rows", "group_size", "variables", "data", "sampling")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode("utf-8")).hexdigest()[:24]


@dataclass(frozen=True)
class Source:
    """Complete data. Scenarios that differ only in missingness or analyses share one, and see the same samples."""

    generation: Generation
    sampler: Sampler | None
    streams: Streams
    rows: float
    """Of a replicate, on average."""
    fingerprint: str
    _latest: dict[int, Population] = field(default_factory=dict)

    def replicate(self, number: int) -> Population:
        """The last one is kept, since scenarios ask for it one after another."""
        if number not in self._latest:
            rng = self.streams.rng(_REPLICATES, number)
            self._latest.clear()
            self._latest[number] = self.sampler.draw(rng) if self.sampler else self.generation.draw(rng)
        return self._latest[number]

    def block(self, number: int, copies: int) -> Population:
        """Generated rows that no replicate has, as many as several replicates hold."""
        return self.generation.draw(self.streams.rng(_TRUTH, number), copies)

    def analysis_seed(self, number: int) -> int:
        return int(self.streams.rng(_ANALYSES, number).integers(2**63))


@dataclass(frozen=True)
class World:
    source: Source
    generation: Generation
    shares_missing: Mapping[str, float]
    fingerprint: str

    def study(self, number: int, plan: Plan) -> Study:
        """One replicate, as the plan would have read it from a file."""
        sample = self.source.replicate(number)
        hidden = self.generation.hide(sample, self.source.streams.rng(_MISSINGNESS, number))
        return _as_study(hidden, sample.rows, plan, self.generation.codebook)


@dataclass
class Worlds:
    """Builds each population, and solves each scenario's intercepts, once."""

    _sources: dict[str, tuple[Source, Population]] = field(default_factory=dict)
    _worlds: dict[str, World] = field(default_factory=dict)

    def of(self, scenario: Scenario) -> World:
        content = scenario.layers.content
        key = digest([content.get(name) for name in _POPULATION_KEYS])
        if key not in self._sources:
            self._sources[key] = _source(scenario, key)
        source, reference = self._sources[key]
        fingerprint = digest(source.fingerprint, content.get("missing"))
        if fingerprint not in self._worlds:
            intercepts: dict[Location, Floats] = dict(source.generation.intercepts)
            generation = Generation(scenario.spec, intercepts)
            hidden = generation.hide(reference, source.streams.rng(_REFERENCE_MISSINGNESS))
            shares = {n: float(np.isnan(hidden[n]).mean()) for n in scenario.spec.variables if n in hidden.replaced}
            self._worlds[fingerprint] = World(source, generation, shares, fingerprint)
        return self._worlds[fingerprint]


def _source(scenario: Scenario, key: str) -> tuple[Source, Population]:
    """The source, and many of its replicates end to end."""
    spec, streams = scenario.spec, Streams(scenario.checked.plan.seed, "(study)")
    generation, rng = Generation(spec), streams.rng(_POPULATION)
    if not spec.sampling:
        copies = -(-REFERENCE_ROWS // (spec.rows or Generation(spec).draw(rng).rows))
        reference = generation.draw(rng, copies)
        return Source(generation, None, streams, reference.rows / copies, key), reference
    if spec.data:
        population = read_population(scenario)
        key = digest(key, [hashlib.sha256(column.tobytes()).hexdigest() for column in population.columns.values()])
        population = generation.fill(population, len(spec.groups) + 1, rng)
    else:
        population = generation.draw(rng)
    sampler = Sampler.of(population, spec.sampling, generation.codebook)
    samples = [sampler.draw(rng)]
    samples += [sampler.draw(rng) for _ in range(min(_REFERENCE_SAMPLES, REFERENCE_ROWS // samples[0].rows))]
    reference = _end_to_end(samples)
    return Source(generation, sampler, streams, reference.rows / len(samples), key), reference


def _end_to_end(samples: list[Population]) -> Population:
    columns = {name: np.concatenate([sample.columns[name] for sample in samples]) for name in samples[0].columns}
    units = {name: np.concatenate([sample.units[name] for sample in samples]) for name in samples[0].units}
    return Population(columns, units)


def _as_study(columns: Columns, rows: int, plan: Plan, codebook: Codebook) -> Study:
    design_columns = plan.design.columns if plan.design else ()
    records = Records(Table({name: Column(columns[name]) for name in design_columns}, Places(range(1, rows + 1))))
    if plan.design and plan.design.weights:
        hint = "In a study every row needs a weight above 0."
        records.refuse(columns[plan.design.weights] == 0, "The weight is 0", hint, ("design", "weights"))
    kept = {key: read_only(columns[key]) for name in plan.variables for key in (name, reason_key(name))}
    closed = {name: rule.gate(kept) == 0 for name, rule in codebook.rules.items() if rule.gate}
    return Study(kept, codebook, build_design(plan.design, records), records, closed)
