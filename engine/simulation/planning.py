"""From a study file to checked scenarios. Nothing here imports a numeric library."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prespec.engine.checking.plans import CheckedPlan, check_plan
from prespec.spec_schema.generator_checks import read_generator
from prespec.spec_schema.problems import Problem, Refusal, did_you_mean
from prespec.spec_schema.scenarios import Layers, scenarios_of
from prespec.spec_schema.simulation import PLAN_KEYS, SAMPLING_WEIGHT, Simulation, count_column
from prespec.spec_schema.terms import as_spline
from prespec.spec_schema.variables import Variable
from prespec.spec_schema.yaml_source import YamlSource

MOST_REPLICATES = 2_000_000
"""Over all scenarios."""

_ABOUT_THE_FILE = {"column", "missing", "not_applicable", "date_format"}


@dataclass(frozen=True)
class Scenario:
    name: str
    spec: Simulation
    checked: CheckedPlan
    """The plan that analyses each replicate."""
    layers: Layers


def check_study(source: YamlSource, folder: Path, replicates: int | None = None) -> list[Scenario]:
    """Every scenario, or a `Refusal` with the problems of all."""
    scenarios, problems = [], list[Problem]()
    for name, layers in scenarios_of(source, folder).items():
        if replicates is not None:
            layers.content["replicates"] = str(replicates)
        try:
            scenarios.append(_scenario(name, layers, folder))
        except Refusal as refusal:
            problems += layers.refusal(*refusal.problems).problems
    if (total := sum(scenario.spec.replicates for scenario in scenarios)) > MOST_REPLICATES:
        problems.append(Problem(f"The study has {total:,} replicates in all, over the limit of {MOST_REPLICATES:,}."))
    if problems:
        raise Refusal(*dict.fromkeys(problems))
    return scenarios


def _codebook_entry(variable: Variable) -> dict[str, Any]:
    """A variable as a plan would declare it, without its regression."""
    keys = set(Variable.model_fields) - _ABOUT_THE_FILE - (set() if variable.applies_if else {"otherwise"})
    return variable.model_dump(mode="json", include=keys, exclude_defaults=True)


def _scenario(name: str, layers: Layers, folder: Path) -> Scenario:
    content = layers.content
    known = [*Simulation.model_fields, *PLAN_KEYS, "scenarios", "extends"]
    if unknown := [key for key in content if key not in known]:
        raise Refusal(*(Problem(f"'{key}' is not a key here.", did_you_mean(key, known), (key,)) for key in unknown))
    spec = read_generator({key: content[key] for key in content if key not in PLAN_KEYS}, Simulation)
    if problems := [*_variable_problems(spec), *_sampling_problems(spec)]:
        raise Refusal(*problems)
    plan = {"design": spec.sampled_design} | {key: content[key] for key in PLAN_KEYS if key in content}
    plan["variables"] = {name: _codebook_entry(variable) for name, variable in spec.names.items()}
    checked = check_plan(YamlSource("", "", plan, {}), folder)
    if problems := [*_analysis_problems(checked), *_model_problems(spec, checked), *_design_problems(spec, checked)]:
        raise Refusal(*problems)
    return Scenario(name, spec, checked, layers)


def _variable_problems(spec: Simulation) -> Iterator[Problem]:
    for name, variable in spec.variables.items():
        if variable.supplied_by:
            yield Problem("A study cannot use supplied variables.", "Draw it instead.", ("variables", name))
        if spec.data and variable.per:
            hint = "Give the variable group 'effects' instead."
            yield Problem("'per' goes only with a generated population.", hint, ("variables", name, "per"))


def _sampling_problems(spec: Simulation) -> Iterator[Problem]:
    depth_before = 0
    for index, stage in enumerate(spec.sampling):
        at, units = ("sampling", index), stage.units or ""
        if stage.pooled and index == 0:
            yield Problem("The first stage has nothing to pool over.", "Remove 'pooled'.", at)
        if units and units not in spec.groups:
            yield Problem(f"'{units}' is not declared under 'groups'.", did_you_mean(units, spec.groups), at)
            continue
        if spec.depth(units) <= depth_before:
            yield Problem("A stage must sample units within those of the stage before.", "Reorder the stages.", at)
        if units and spec.groups[units].levels:
            yield Problem("Groups with 'levels' can be strata, but not units.", "Give them a 'count'.", at)
        depth_before = spec.depth(units)


def _analysis_problems(checked: CheckedPlan) -> Iterator[Problem]:
    if not checked.requests:
        yield Problem("The study has no analysis to run.", "Add one under 'analyses'.")
    for name, request in checked.requests.items():
        if not checked.method(name).needs_model:
            yield request.problem(f"'{request.options.method}' fits no model, so it has no truth to be compared with.")
        if request.options.fallback:
            hint = "A study counts each analysis's own failures. Remove it."
            yield request.problem("'fallback' does not apply in a study.", hint, "fallback")
    for key in sorted(checked.plan.report.model_dump(exclude_defaults=True).keys() & {"by", "min_cell", "templates"}):
        yield Problem(f"'{key}' does not apply to a study's report.", "Remove it.", ("report", key))


def _model_problems(spec: Simulation, checked: CheckedPlan) -> Iterator[Problem]:
    models = checked.plan.models
    for name in spec.truth:
        if name not in models:
            yield Problem(f"'{name}' is not declared under 'models'.", did_you_mean(name, models), ("truth", name))
    for name, model in models.items():
        if any(isinstance(spline[1], int) for spline in map(as_spline, model.formula.terms.factors) if spline):
            message = "Knots that follow the data would give every replicate another estimand."
            yield Problem(message, "List the knots, as in ns(age, [20, 45, 70]).", ("models", name, "formula"))


def _design_problems(spec: Simulation, checked: CheckedPlan) -> Iterator[Problem]:
    made = [SAMPLING_WEIGHT, *map(count_column, range(len(spec.sampling)))] if spec.sampling else []
    for name in made:
        if name in spec.names:
            yield Problem(f"The sample has a column '{name}' of its own.", "Choose another name.", ("variables", name))
    for column in checked.plan.design.columns if checked.plan.design else ():
        if column not in (known := [*spec.names, *made]):
            yield Problem(f"'{column}' is neither a variable nor a group.", did_you_mean(column, known), ("design",))
        elif any(column in spec.hidden_by(mechanism) for mechanism in spec.missing):
            yield Problem(f"'{column}' is part of the design, so it cannot go missing.", at=("design",))
