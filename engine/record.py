"""The content of results.json: everything that the report is built from."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from prespec.engine.planning import CheckedPlan
from prespec.engine.result import Exclusion, Result
from prespec.engine.runner import Failure, Outcome
from prespec.engine.task import Workbench
from prespec.spec_schema.problems import AnalysisFailure

RESULTS_FORMAT = 1

_NO_DF = "No interval or test is given: the rows used leave no degrees of freedom (one sampling unit in each stratum)."


def build_record(
    checked: CheckedPlan, bench: Workbench, outcomes: Mapping[str, Outcome], *, quick: bool
) -> dict[str, Any]:
    study = bench.study
    used = dict.fromkeys(name for analysis in outcomes if (name := checked.requests[analysis].model_name))
    record = {
        "format": RESULTS_FORMAT,
        "draft": quick,
        "deviations": None,
        "left_out": [name for name in checked.requests if name not in outcomes],
        "plan": checked.plan.model_dump(mode="json", exclude_none=True, exclude={"data": {"path"}}),
        "data": {
            "rows": study.records.table.rows,
            "zero_weight_rows": study.records.table.rows - study.rows,
            "notes": study.records.table.notes,
            "warnings": study.warnings,
        },
        "models": {name: _model_entry(checked, bench, name) for name in used},
        "analyses": {name: _analysis_entry(checked, bench, name, outcome) for name, outcome in outcomes.items()},
    }
    return {key: plain(value) for key, value in record.items()}


def _model_entry(checked: CheckedPlan, bench: Workbench, name: str) -> dict[str, Any]:
    """The fit to complete records, which the report sets beside every other result."""
    spec = checked.plan.models[name]
    family = checked.registry.families[spec.family]
    try:
        model = bench.model(spec, family)
        findings = model.summarise(bench.complete_records(model), checked.plan.report.confidence)
        complete = {"status": "ok", "rows_used": model.complete(bench.study.columns).sum(), **vars(findings)}
    except AnalysisFailure as failure:
        complete = {"status": "failed", "message": str(failure)}
    return {"title": family.title, "link": family.link, "complete_records": complete}


def _analysis_entry(checked: CheckedPlan, bench: Workbench, name: str, outcome: Outcome) -> dict[str, Any]:
    request, method = checked.requests[name], checked.method(name)
    failed = isinstance(outcome, Failure)
    result = Result(0) if isinstance(outcome, Failure) else outcome
    weightless = bench.study.records.table.rows - bench.study.rows
    no_df = any(estimate.df == 0 for estimate in result.findings.estimates)
    return {
        "method": method.name,
        "title": method.title,
        "model": request.model_name,
        "role": request.options.role,
        "status": "failed" if failed else "ok",
        "message": outcome.message if isinstance(outcome, Failure) else None,
        "rows_used": None if failed else result.rows_used,
        "exclusions": [*[Exclusion("Zero weight", weightless)] * (weightless > 0 and not failed), *result.exclusions],
        "assumption_check": None,
        **vars(result.findings),
        "warnings": [*result.warnings, *[_NO_DF] * no_df],
        "details": result.details,
        "report": {key: getattr(result, key) for key in ("headline", "methods", "references", "blocks")},
    }


def plain(value: Any) -> Any:
    """The value in JSON's own types; a number that is not finite becomes None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value
