"""Build the sampling design from the file's design columns, refusing what cannot be a design."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.data.records import Records
from prespec.engine.stats.arrays import Codes, Floats, crossed
from prespec.engine.stats.design import Design, ReplicateWeights, Stage
from prespec.spec_schema.design import DesignSpec
from prespec.spec_schema.problems import Problem, Refusal, listed


def _read_weights(records: Records, column: str, key: str) -> Floats:
    weights = records.numbers(column)
    hint = "Give every row a weight; 0 leaves a row out."
    records.refuse(np.isnan(weights), f"The weight '{column}' is missing", hint, ("design", key))
    records.refuse(weights < 0, f"The weight '{column}' is negative", hint, ("design", key))
    return weights


def with_weight(spec: DesignSpec | None, records: Records) -> tuple[Records, Floats | None]:
    """The rows whose weight is above 0, and those weights."""
    if not (spec and spec.weights):
        return records, None
    weights = _read_weights(records, spec.weights, "weights")
    if (counted := weights > 0).all():
        return records, weights
    if not counted.any():
        raise Refusal(Problem(f"Every weight in '{spec.weights}' is 0.", at=("design", "weights")))
    for column in spec.replicates.columns if spec.replicates else ():
        fault = f"The replicate weight '{column}' is above 0 where the full weight is 0,"
        hint = "Check that the replicates belong to this weight."
        records.refuse(~counted & (records.numbers(column) > 0), fault, hint, ("design", "replicates"))
    return records.keep(np.flatnonzero(counted)), weights[counted]


def build_design(spec: DesignSpec | None, records: Records, weights: Floats | None = None) -> Design:
    """Give the `weights` if they have been read already."""
    if spec is None:
        return Design.independent(records.count)
    strata = np.zeros(records.count, dtype=np.intp)
    labels: tuple[str, ...] = ()
    if spec.strata:
        strata, texts = records.identifiers(spec.strata, ("design", "strata"))
        labels = tuple(texts)
    replicates = None
    if spec.replicates:
        columns = np.array([_read_weights(records, column, "replicates") for column in spec.replicates.columns])
        replicates = ReplicateWeights(columns, spec.replicates.multiplier, spec.replicates.df)
    stages, chances = _stages(spec, records, strata, labels)
    if weights is None:
        weights = _read_weights(records, spec.weights, "weights") if spec.weights else 1 / chances
    return Design(weights, stages, spec.lonely_psu, replicates, stratum_labels=labels)


def _stages(
    spec: DesignSpec, records: Records, strata: Codes, labels: Sequence[str]
) -> tuple[tuple[Stage, ...], Floats]:
    """The stages, and each row's chance of selection as far as `fpc` tells it.

    A later stage adds variance only if the stage above has a finite-population correction.
    """
    stages: list[Stage] = []
    above, chances = np.ones(strata.max() + 1), np.broadcast_to(1.0, records.count)
    for depth, column in enumerate(spec.cluster[: len(spec.fpc) + 1] or [None]):
        unit, stratum = None, strata
        if column:
            unit = crossed(strata, records.identifiers(column, ("design", "cluster"))[0])
            stratum = np.empty(unit.max() + 1, dtype=np.intp)
            stratum[unit] = strata
        fraction = np.zeros(len(above))
        if depth < len(spec.fpc):
            fraction = _sampling_fractions(records, spec.fpc[depth], strata, np.bincount(stratum))
            chances = chances * fraction[strata]
        stages.append(Stage(unit, stratum, above * (1 - fraction)))
        if spec.lonely_psu == "fail" and stages[-1].lonely.any():
            raise Refusal(_lonely_problem(spec, records, stages[-1], strata, labels if depth == 0 else None))
        if unit is not None:
            strata, above = unit, (above * fraction)[stratum]
    return tuple(stages), chances


def _sampling_fractions(records: Records, column: str, strata: Codes, sampled: Codes) -> Floats:
    counts, at = records.numbers(column), ("design", "fpc")
    hint = "Give the number of units in the population from which the row's unit was drawn, not a fraction."
    records.refuse(np.isnan(counts), f"The population count '{column}' is missing", hint, at)
    records.refuse(counts < sampled[strata], f"The population count '{column}' is below the number sampled", hint, at)
    population = np.empty(len(sampled))
    population[strata] = counts
    records.refuse(counts != population[strata], f"The population count '{column}' varies within a stratum", hint, at)
    return sampled / population


def _lonely_problem(
    spec: DesignSpec, records: Records, stage: Stage, strata: Codes, labels: Sequence[str] | None
) -> Problem:
    if labels:
        subject = (
            f"Stratum {listed(labels[index] for index in np.flatnonzero(stage.lonely).tolist())} of '{spec.strata}'"
        )
    else:
        subject = "The sample" if labels is not None else f"The cluster on {records.place(stage.lonely[strata])}"
    hint = "Merge it with a similar one in the data, or set lonely_psu to certainty, adjust or average."
    return Problem(f"{subject} has a single sampling unit (PSU), which gives no variance.", hint, ("design",))
