"""Made-up data that fit a plan's codebook and design. Variables are unrelated, and values are missing at random."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from prespec.engine.audit.deltas import priors_in
from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.simulation.frames import as_frame
from prespec.engine.simulation.generation import Generation
from prespec.engine.stats.streams import Streams
from prespec.spec_schema.dependencies import sources
from prespec.spec_schema.design import DesignSpec
from prespec.spec_schema.generator import Generator
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.priors import Prior
from prespec.spec_schema.syntax import COMPARISONS, Call, Name, Node, Number
from prespec.spec_schema.variables import Variable

MISSING_SHARE = 0.15
_STRATA, _UNITS, _UNNAMED_ITEMS = 5, 6, 12
_FIRST_DAY, _DAYS_APART = 15_000, 500


def synthetic_frame(checked: CheckedPlan, rows: int) -> pd.DataFrame:
    plan, rng = checked.plan, Streams(checked.plan.seed, "(synthetic)").rng()
    drawn = {name: variable for name, variable in plan.variables.items() if not variable.supplied_by}
    made = {name: v for name, v in drawn.items() if all(other in drawn for other in sources(plan.variables, [name]))}
    entries = {name: _entry(plan, name, variable) for name, variable in made.items()}
    incomplete = _incomplete(checked)
    missing = {name: {"share": MISSING_SHARE} for name in made if name in incomplete}
    generation = Generation(Generator.model_validate({"rows": rows, "variables": entries, "missing": missing}))
    columns = generation.hide(generation.draw(rng), rng)
    declared = as_frame(columns, {name: variable for name, variable in made.items() if not variable.derive})
    others = _method_columns(checked, rows, rng) | _design_columns(plan.design or DesignSpec(), rows, rng)
    ids = {plan.data.id: np.arange(1, rows + 1)} if plan.data.id else {}
    return pd.DataFrame(others | {name: declared[name] for name in declared} | ids)


def _entry(plan: Plan, name: str, variable: Variable) -> dict[str, Any]:
    """The variable with a distribution that covers its range, or else the numbers that the plan compares it with."""
    entry = variable.model_dump(mode="json", exclude_defaults=True)
    known_mean = next((p.calibrate.overall for shifted, p in _priors(plan) if shifted == name and p.calibrate), None)
    if variable.derive or variable.is_factor:
        return entry
    if variable.type == "binary":
        return entry | {"share": known_mean or 0.5}
    if variable.type == "date":
        dates = [other for other in plan.variables if plan.variables[other].type == "date"]
        day = _FIRST_DAY + _DAYS_APART * dates.index(name)
        return entry | {"mean": str(day), "sd": str(_DAYS_APART / 12)}
    low, high = variable.range or _span(plan, name, (0, 6) if variable.type == "count" else (1, 100))
    mean = (low + high) / 2 if known_mean is None else known_mean
    if variable.type == "count":
        if re.search(rf"(log\d*\(|/ ){re.escape(name)}\b(?! \+)", plan.model_dump_json()):  # it cannot be 0
            entry["range"] = (max(low, 1), high if variable.range else 100 * high)
        return entry | {"mean": repr(max(mean, 0.1)), "dispersion": 0.3}
    reach = min(mean - low, high - mean) if low < mean < high else abs(mean) / 2
    return entry | {"distribution": "uniform", "mean": repr(mean), "sd": repr(reach / 3**0.5)}


def _span(plan: Plan, name: str, otherwise: tuple[float, float]) -> tuple[float, float]:
    rules = [part for variable in plan.variables.values() for part in (variable.derive, variable.applies_if)]
    conditions = [prior.where for _, prior in _priors(plan)]
    trees = [part.tree for part in (*rules, *conditions, *(spec.domain for spec in plan.models.values())) if part]
    if not (marks := [mark for tree in trees for mark in _landmarks(tree, name) if mark]):
        return otherwise
    low, high = min(marks), max(marks)
    margin = max((high - low) / 2, abs(high) / 2)
    return max(low - margin, low / 2 if low > 0 else -np.inf), high + margin


def _landmarks(node: Node, name: str) -> Iterator[float]:
    if isinstance(node, Call):
        if node.function in (*COMPARISONS, "cut") and Name(name) in node.arguments:
            listed = (part.arguments if isinstance(part, Call) else [part] for part in node.arguments)
            yield from (item.value for items in listed for item in items if isinstance(item, Number))
        for argument in node.arguments:
            yield from _landmarks(argument, name)


def _priors(plan: Plan) -> list[tuple[str, Prior]]:
    return [pair for options in plan.analyses.values() for pair in priors_in(options)]


def _incomplete(checked: CheckedPlan) -> set[str]:
    """Outcomes, variables with a delta, and those that the plan expects gaps in, unless weighting needs them whole."""
    plan = checked.plan
    edges = "".join("".join(plan.assumptions.dag if plan.assumptions else ()).split())
    expected = [name for name, variable in plan.variables.items() if variable.missing or f"missing({name})" in edges]
    validities = [checked.method(name).validity(request) for name, request in checked.requests.items()]
    whole = [name for validity in validities if validity and validity.rule == "weighting" for name in validity.uses]
    outcomes = [name for spec in plan.models.values() for name in spec.formula.outcome.variables]
    gaps = set(sources(plan.variables, [*outcomes, *expected], gates=False)) - set(sources(plan.variables, whole))
    return gaps | {name for name, _ in _priors(plan)}


def _design_columns(design: DesignSpec, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """Every unit of every stage holds at least two of the next, so that none is lonely."""
    weights, order = rng.uniform(50, 150, rows), np.arange(rows)
    columns: dict[str | None, Any] = {design.weights: weights, design.strata: order % _STRATA + 1}
    for stage, name in enumerate(design.cluster):
        columns[name] = (
            order // (_STRATA * _UNITS * 2 ** (stage - 1)) % 2 + 1 if stage else order % (_STRATA * _UNITS) + 1
        )
    columns |= dict.fromkeys(design.fpc, np.full(rows, 100 * rows))
    if replicates := design.replicates:
        variance = 1 / (replicates.multiplier * len(replicates.columns))
        columns |= {name: weights * rng.gamma(1 / variance, variance, rows) for name in replicates.columns}
    return {name: values for name, values in columns.items() if name}


def _method_columns(checked: CheckedPlan, rows: int, rng: np.random.Generator) -> dict[str, Any]:
    """Columns that methods read undeclared: a lone one names people, and several are answers that some skip."""
    columns: dict[str, Any] = {}
    skipping = rng.choice([0.03, 0.6], rows, p=[0.8, 0.2])
    for name, request in checked.requests.items():
        needs = checked.method(name).needs(request)
        unnamed = [f"item_{number + 1}" for number in range(_UNNAMED_ITEMS * needs.everything)]
        if len(wanted := (*needs.columns, *unnamed)) == 1:
            columns[wanted[0]] = np.arange(rows) // 4 + 1
        else:
            columns |= {column: np.where(rng.random(rows) < skipping, np.nan, 1) for column in wanted}
    return columns
