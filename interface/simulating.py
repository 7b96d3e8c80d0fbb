"""Generate data and run simulation studies from Python."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prespec.api import PlanLike
from prespec.spec_schema.generator import Generator
from prespec.spec_schema.generator_checks import read_generator
from prespec.spec_schema.problems import Refusal
from prespec.spec_schema.yaml_source import YamlSource, parse_yaml, read_yaml

if TYPE_CHECKING:
    import pandas as pd


def generate(spec: PlanLike, rows: int | None = None, seed: int = 1, *, complete: bool = False) -> "pd.DataFrame":
    """Draw a data set from a generator: a YAML file, or the same as a dict.

    With `complete`, the same rows come back without their missing values.
    """
    from prespec.engine.simulation.frames import as_frame
    from prespec.engine.simulation.generation import Generation
    from prespec.engine.stats.streams import Streams

    source = _source(spec, {"rows": str(rows)} if rows is not None else {})
    try:
        generation = Generation(read_generator(source.content, Generator))
        rng = Streams(seed, "data").rng()
        population = generation.draw(rng)
        columns = population.columns if complete else generation.hide(population, rng)
    except Refusal as refusal:
        raise source.refusal(*refusal.problems) from None
    names = generation.spec.names
    return as_frame(columns, {name: names[name] for name in names if name not in generation.spec.parameters})


def _source(spec: PlanLike, overrides: dict[str, Any]) -> YamlSource:
    if isinstance(spec, Mapping):
        source = parse_yaml(json.dumps(spec, indent=1, ensure_ascii=False, default=str), "study")
    else:
        source = read_yaml(Path(spec))
    if source.problems:
        raise source.refusal(*source.problems)
    return replace(source, content=source.content | overrides)
