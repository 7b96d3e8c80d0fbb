"""The missing data, described before any analysis model is fitted. Every count passes the minimum cell size."""

from typing import Any

import numpy as np

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.task import Workbench
from prespec.engine.data.study import Study
from prespec.engine.description.auxiliaries import candidate_auxiliaries
from prespec.engine.description.comparison import compare_records
from prespec.engine.description.counts import missing_by_group, missing_by_variable
from prespec.engine.description.patterns import missing_patterns
from prespec.engine.description.predictors import predictors_of_completeness
from prespec.engine.description.sample import Sample
from prespec.engine.disclosure import Guard
from prespec.engine.model import Model
from prespec.spec_schema.dependencies import ancestry, inputs_of
from prespec.spec_schema.problems import AnalysisFailure


def describe(checked: CheckedPlan, bench: Workbench) -> dict[str, Any]:
    """Variables that an analysis supplies are not part of the data, and are left out of the counts."""
    plan, study, guard = checked.plan, bench.study, Guard(checked.plan.report.min_cell)
    names = [name for name in plan.variables if not _is_supplied(study, name)]
    gaps = {name: gap for name in names if (gap := np.isnan(study.columns[name])).any()}
    focuses = dict.fromkeys(spec.focus for spec in plan.models.values() if spec.focus in names)
    groups = (
        plan.report.by if plan.report.by is not None else [n for n in focuses if n and plan.variables[n].level_names]
    )
    models: dict[str, dict[str, Any]] = {}
    samples: dict[object, str] = {}
    for name, spec in plan.models.items():
        first = samples.setdefault((frozenset(spec.variables), spec.domain), name)
        try:
            if first != name:
                models[name] = {"same_as": first}
            elif any(map(study.awaits, spec.variables)):
                models[name] = {"message": "It uses a variable that an analysis has yet to supply."}
            else:
                model = bench.model(spec, checked.registry.families[spec.family])
                models[name] = _model_records(study, model, guard, plan.report.confidence)
        except AnalysisFailure as failure:
            models[name] = {"message": guard.prose(str(failure), study.rows)}
    return {
        "rows": guard.count(study.rows),
        "variables": [missing_by_variable(study, name, gaps.get(name), guard) for name in names],
        "groups": [missing_by_group(study, by, gaps, guard) for by in groups if gaps],
        "patterns": missing_patterns(
            {n: gap for n, gap in gaps.items() if not plan.variables[n].derive}, study.rows, guard
        ),
        "models": models,
    }


def _is_supplied(study: Study, name: str) -> bool:
    return any(study.codebook.variables[source].supplied_by for source in study.codebook.sources([name]))


def _missingness_read(study: Study, name: str) -> set[str]:
    """The variables of which a derivation asks only whether they are missing."""
    behind = [study.codebook.variables[source] for source in ancestry(study.codebook.variables, [name])]
    return {read for one in behind for read in inputs_of(one, values_only=False) if read not in inputs_of(one)}


def _model_records(study: Study, model: Model, guard: Guard, confidence: float) -> dict[str, Any]:
    complete = model.complete(study.columns)
    sample = Sample(study, model.domain(study.columns) != 0, complete)
    sizes = int(sample.complete.sum()), int((~sample.complete).sum())
    counts = {
        "complete": guard.count(sizes[0]),
        "incomplete": guard.count(sizes[1]),
        "complete_share": guard.share(sizes[0], sum(sizes)),
        "exclusions": [
            {"reason": e.reason, "rows": guard.count(e.rows)} for e in model.exclusions(study.columns, complete)
        ],
    }
    if not all(sizes) or guard.hides(*sizes):
        return counts
    own, variables = model.spec.variables, study.codebook.variables
    inside = set(ancestry(variables, own))
    names = [name for name in variables if not study.awaits(name) and not inside & _missingness_read(study, name)]
    comparison = compare_records(sample, list(dict.fromkeys([*own, *names])), guard)
    return counts | {
        "comparison": comparison,
        "predictors": predictors_of_completeness(sample, own, comparison, confidence),
        "auxiliaries": candidate_auxiliaries(sample, own, names, guard),
    }
