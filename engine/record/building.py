"""Put a run's record together."""

from collections.abc import Mapping
from typing import Any

from prespec.engine.audit.resolution import resolved_plan
from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.result import Exclusion, Result
from prespec.engine.contract.task import Workbench
from prespec.engine.data.study import Study
from prespec.engine.disclosure import Guard
from prespec.engine.disclosure.entries import guard_of, guarded_entry
from prespec.engine.record import RESULTS_FORMAT, ZERO_WEIGHT
from prespec.engine.record.complete_records import complete_records_entry, withholding
from prespec.engine.record.models import model_entry
from prespec.engine.record.plain import plain
from prespec.engine.record.verdicts import verdict_on_data
from prespec.engine.report.own_templates import plan_templates
from prespec.engine.runner import Failure, Outcome

_NO_DF = "No interval or test is given: the rows used leave no degrees of freedom (one sampling unit in each stratum)."


def build_record(
    checked: CheckedPlan, bench: Workbench, outcomes: Mapping[str, Outcome], *, quick: bool
) -> dict[str, Any]:
    """The results, less what only a report needs, which `completed` adds."""
    study, guard = bench.study, Guard(checked.plan.report.min_cell)
    total, analyses = study.records.table.rows, {}
    models = filter(None, {checked.requests[name].model_name for name in outcomes})
    withheld = {model: withholding(checked, bench, model) for model in models}
    for name, outcome in outcomes.items():
        shown = withheld.get(checked.requests[name].model_name or "") or outcome
        analyses[name] = _guarded(_analysis_entry(checked, bench, name, shown), guard_of(checked, name), study)
    return {
        "format": RESULTS_FORMAT,
        "draft": quick,
        "deviations": None,
        "left_out": [name for name in checked.requests if name not in outcomes],
        "plan": resolved_plan(checked),
        "data": {
            "rows": guard.count(total),
            "zero_weight_rows": guard.count(total - study.rows),
            "notes": [guard.prose(note, total) for note in study.records.table.notes],
            "warnings": [guard.prose(warning, total) for warning in study.warnings],
        },
        "analyses": analyses,
    }


def completed(record: Mapping[str, Any], checked: CheckedPlan, bench: Workbench) -> dict[str, Any]:
    """The record with the models, their fits to complete records, the missing data described, and templates."""
    from prespec.engine.description import describe

    guard = Guard(checked.plan.report.min_cell)
    models = {name: model_entry(checked, name) for name in checked.plan.models}
    for name in dict.fromkeys(filter(None, (entry["model"] for entry in record["analyses"].values()))):
        models[name] |= _guarded(complete_records_entry(checked, bench, name), guard, bench.study)
    description = plain(describe(checked, bench))
    return {**record, "models": models, "description": description, "templates": plan_templates(checked)}


def description_record(checked: CheckedPlan, bench: Workbench) -> dict[str, Any]:
    """The content of description.json: a record without analyses, and the graph's verdict on those that are planned."""
    verdicts = {
        name: {"title": checked.method(name).title, "verdict": verdict_on_data(checked, bench, name)}
        for name in checked.requests
    }
    return completed(build_record(checked, bench, {}, quick=False) | {"graph": plain(verdicts)}, checked, bench)


def _guarded(entry: Mapping[str, Any], guard: Guard, study: Study) -> dict[str, Any]:
    df_counts_rows = study.design.clusters is None and not study.design.replicates
    return guarded_entry(plain(entry), guard, study.records.table.rows, df_counts_rows=df_counts_rows)


def _analysis_entry(checked: CheckedPlan, bench: Workbench, name: str, outcome: Outcome) -> dict[str, Any]:
    request, method = checked.requests[name], checked.method(name)
    failed = isinstance(outcome, Failure)
    result = Result(0) if isinstance(outcome, Failure) else outcome
    exclusions, warnings = list(result.exclusions), [*result.warnings, *result.findings.notes]
    if not failed and (weightless := bench.study.records.table.rows - bench.study.rows):
        exclusions.insert(0, Exclusion(ZERO_WEIGHT, weightless))
    if any(estimate.df == 0 for estimate in result.findings.estimates):
        warnings.append(_NO_DF)
    verdict = verdict_on_data(checked, bench, name, result.details.get("variables_used"))
    return {
        "method": method.name,
        "title": method.title,
        "model": request.model_name,
        "role": request.options.role,
        "status": "failed" if failed else "ok",
        "message": outcome.message if isinstance(outcome, Failure) else None,
        "rows_used": None if failed else result.rows_used,
        "exclusions": exclusions,
        "assumption_check": verdict and verdict.status,
        "graph": verdict,
        **vars(result.findings),
        "warnings": warnings,
        "details": result.details,
        "report": {key: getattr(result, key) for key in ("headline", "methods", "references", "blocks")},
    }
