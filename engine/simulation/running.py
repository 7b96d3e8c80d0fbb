"""Run the replicates that a study still lacks, and assess every analysis."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prespec.engine.audit.environment import software
from prespec.engine.parallel.executor import DECIDE_RESULTS, Executor
from prespec.engine.simulation.journal import Finished, journal
from prespec.engine.simulation.performance import Performance, assess
from prespec.engine.simulation.planning import Scenario
from prespec.engine.simulation.replicates import Outcome, Trial, Unit, run_replicate
from prespec.engine.simulation.truth import Truth, Truths
from prespec.engine.simulation.world import World, Worlds, digest
from prespec.spec_schema.problems import Refusal, listed


@dataclass(frozen=True)
class Assessed:
    """One analysis in one scenario."""

    scenario: Scenario
    world: World
    analysis: str
    truth: Truth
    outcomes: Sequence[Outcome]
    performance: Sequence[Performance]

    @property
    def model(self) -> str:
        return str(self.scenario.checked.requests[self.analysis].model_name)

    @property
    def confidence(self) -> float:
        return self.scenario.checked.plan.report.confidence

    @property
    def failures(self) -> Counter[str]:
        """How many replicates failed, by reason."""
        reasons = Counter(outcome for outcome in self.outcomes if isinstance(outcome, str))
        lacking = max(row.failures for row in self.performance) - reasons.total()
        return reasons + Counter({"A term has no estimate or no interval.": lacking})


@dataclass(frozen=True)
class _Prepared:
    scenario: Scenario
    trial: Trial
    truths: Mapping[str, Truth]
    keys: Mapping[str, str]
    """For each analysis, a fingerprint of all that its results depend on."""


def run_study(scenarios: Sequence[Scenario], executor: Executor, folder: Path | None) -> tuple[list[Assessed], int]:
    """The assessments, and how many analyses of a replicate were taken from an earlier run."""
    worlds, truths = Worlds(), Truths(executor)
    with executor.engaged():
        prepared = [_prepare(scenario, worlds, truths) for scenario in scenarios]
        with journal(folder) as (finished, note):
            units = list(_units(prepared, finished))
            wanted = {key: one.scenario.spec.replicates for one in prepared for key in one.keys.values()}
            reused = sum(number < count for key, count in wanted.items() for number in finished[key])
            results = executor.map(run_replicate, [one.trial for one in prepared], units, "Replicates")
            for outcomes, (position, number, names) in zip(results, units, strict=True):
                for name, outcome in zip(names, outcomes, strict=True):
                    note(prepared[position].keys[name], number, outcome)
    return [_assessed(one, name, finished[key]) for one in prepared for name, key in one.keys.items()], reused


def _units(prepared: Sequence[_Prepared], finished: Finished) -> Iterator[Unit]:
    """Replicate by replicate. An analysis that is the same in several scenarios, on the same data, is run once."""
    for number in range(max(one.scenario.spec.replicates for one in prepared)):
        taken: set[str] = set()
        for position, one in enumerate(prepared):
            names = tuple(name for name, key in one.keys.items() if number not in finished[key] and key not in taken)
            if names and number < one.scenario.spec.replicates:
                taken.update(one.keys.values())
                yield position, number, names


def _prepare(scenario: Scenario, worlds: Worlds, truths: Truths) -> _Prepared:
    checked, plan = scenario.checked, scenario.checked.plan
    try:
        world = worlds.of(scenario)
        trial = Trial.of(checked, world)
        trial.check()
        true = {name: truths.of(scenario, world.source, request) for name, request in checked.requests.items()}
    except Refusal as refusal:
        raise scenario.layers.refusal(*refusal.problems) from None
    used = software(checked.registry)
    versions = [
        used["code"],
        sorted(set(used["plugins"].values())),
        [used["packages"][name] for name in DECIDE_RESULTS],
    ]
    setting = [world.fingerprint, plan.design, plan.report.confidence, versions]
    keys = {
        name: digest(setting, name, request.spec.model_dump(), request.options.model_dump())
        for name, request in checked.requests.items()
    }
    return _Prepared(scenario, trial, true, keys)


def _assessed(one: _Prepared, name: str, finished: Mapping[int, Outcome]) -> Assessed:
    outcomes = [_comparable(finished[number], one.truths[name]) for number in range(one.scenario.spec.replicates)]
    performance = assess(one.scenario.name, name, outcomes, one.truths[name])
    return Assessed(one.scenario, one.trial.world, name, one.truths[name], outcomes, performance)


def _comparable(outcome: Outcome, truth: Truth) -> Outcome:
    """Where a replicate lacks a level its model is another, and a term may even have another reference."""
    lacking = [] if isinstance(outcome, str) else [term for term in truth.coefficients if term not in outcome]
    return f"There is no estimate of {listed(lacking)}." if lacking else outcome
