"""Generate data and run simulation studies from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prespec.spec_schema.dict_source import dict_source
from prespec.spec_schema.generator import Generator
from prespec.spec_schema.generator_checks import read_generator
from prespec.spec_schema.problems import Refusal
from prespec.spec_schema.yaml_source import YamlSource, read_yaml

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.simulation.running import Assessed

StudyLike = str | PathLike[str] | Mapping[str, Any]


def generate(spec: StudyLike, rows: int | None = None, seed: int = 1, *, complete: bool = False) -> "pd.DataFrame":
    """Draw a data set from a generator: a YAML file, or the same as a dict.

    With `complete`, the same rows come back without their missing values.
    """
    from prespec.engine.simulation.frames import as_frame
    from prespec.engine.simulation.generation import Generation
    from prespec.engine.stats.streams import Streams

    source = _source(spec)
    try:
        if source.problems:
            raise Refusal(*source.problems)
        content = source.content | ({} if rows is None else {"rows": str(rows)})
        generation, rng = Generation(read_generator(content, Generator)), Streams(seed, "data").rng()
        population = generation.draw(rng)
        columns = population.columns if complete else generation.hide(population, rng)
    except Refusal as refusal:
        raise source.refusal(*refusal.problems) from None
    names = generation.spec.names
    return as_frame(columns, {name: names[name] for name in names if name not in generation.spec.parameters})


@dataclass(frozen=True, repr=False)
class Simulated:
    """What a simulation study found."""

    _assessed: Sequence["Assessed"]
    reused: int
    """How many fits were taken from an earlier run in the same folder."""

    @property
    def performance(self) -> "pd.DataFrame":
        """As performance.csv: one row for each scenario, analysis and term."""
        import pandas as pd

        return pd.DataFrame([row for one in self._assessed for row in one.performance])

    @property
    def failures(self) -> dict[tuple[str, str], dict[str, int]]:
        """For each scenario and analysis with failed replicates, how many failed for each reason."""
        return {(one.scenario.name, one.analysis): dict(one.failures) for one in self._assessed if one.failures}

    @property
    def unassessed(self) -> list[tuple[str, str]]:
        """The scenarios and analyses with too few replicates left for any measure."""
        lost = (one for one in self._assessed if all(row.bias is None for row in one.performance))
        return [(one.scenario.name, one.analysis) for one in lost]


def simulate(
    study: StudyLike,
    *,
    out: str | PathLike[str] | None = None,
    replicates: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Simulated:
    """Run a simulation study: a YAML file, or the same as a dict.

    Nothing is written unless `out` names a folder. Replicates that an earlier run finished there are not run again.
    """
    from prespec.engine.simulation.planning import check_study

    scenarios = check_study(_source(study), Path() if isinstance(study, Mapping) else Path(study).parent, replicates)
    from prespec.engine.parallel.executor import executor_for
    from prespec.engine.simulation.running import run_study

    executor = executor_for(workers, scheduler, progress)
    if out is None:
        return Simulated(*run_study(scenarios, executor, None))
    from prespec.engine.simulation.reporting import check_folder, write_study

    check_folder(Path(out))
    assessed, reused = run_study(scenarios, executor, Path(out))
    write_study(Path(out), assessed)
    return Simulated(assessed, reused)


def _source(spec: StudyLike) -> YamlSource:
    if isinstance(spec, Mapping):
        return dict_source(spec, "study")
    return read_yaml(Path(spec))
