"""Put a run's record together."""

from collections.abc import Mapping
from typing import Any

from prespec.engine.audit.resolution import resolved_plan
from prespec.engine.disclosure import Guard
from prespec.engine.disclosure.entries import guard_of, guarded_entry
from prespec.engine.planning import CheckedPlan
from prespec.engine.record import RESULTS_FORMAT, ZERO_WEIGHT
from prespec.engine.record.complete_records import complete_records_entry
from prespec.engine.record.models import model_entry
from prespec.engine.record.plain import plain
from prespec.engine.record.verdicts import verdict_on_data
from prespec.engine.result import Exclusion, Result
from prespec.engine.runner import Failure, Outcome
from prespec.engine.task import Workbench

_NO_DF = "No interval or test is given: the rows used leave no degrees of freedom (one sampling unit in each stratum)."


def build_record(
    checked: CheckedPlan, bench: Workbench, outcomes: Mapping[str, Outcome], *, quick: bool
) -> dict[str, Any]:
    """The results, less the description of the missing data, which `described` adds."""
    study, guard = bench.study, Guard(checked.plan.report.min_cell)
    total, design = study.records.table.rows, study.design
    df_counts_rows = design.clusters is None and not design.replicates

    def guarded(entry: Mapping[str, Any], guard: Guard) -> dict[str, Any]:
        return guarded_entry(plain(entry), guard, total, df_counts_rows=df_counts_rows)

    models = {name: model_entry(checked, name) for name in checked.plan.models}
    analyses, withheld = {}, {}
    for name in dict.fromkeys(filter(None, (checked.requests[analysis].model_name for analysis in outcomes))):
        fitted, withheld[name] = complete_records_entry(checked, bench, name, guard)
        models[name] |= guarded(fitted, guard)
    for name, outcome in outcomes.items():
        shown = withheld.get(checked.requests[name].model_name or "") or outcome
        analyses[name] = guarded(_analysis_entry(checked, bench, name, shown), guard_of(checked, name))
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
        "models": models,
        "analyses": analyses,
    }


def described(record: Mapping[str, Any], checked: CheckedPlan, bench: Workbench) -> dict[str, Any]:
    """The record with what only a report needs: the description of the missing data, and the plan's own templates."""
    from prespec.engine.description import describe
    from prespec.engine.report.own_templates import plan_templates

    return {**record, "description": plain(describe(checked, bench)), "templates": plan_templates(checked)}


def description_record(checked: CheckedPlan, bench: Workbench) -> dict[str, Any]:
    """The content of description.json: a record without analyses, and the graph's verdict on those that are planned."""
    verdicts = {
        name: {"title": checked.method(name).title, "verdict": verdict_on_data(checked, bench, name)}
        for name in checked.requests
    }
    return described(build_record(checked, bench, {}, quick=False) | {"graph": plain(verdicts)}, checked, bench)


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
