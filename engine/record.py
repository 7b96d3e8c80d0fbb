"""The content of results.json: everything that the report is built from."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from prespec.engine.audit.resolution import resolved_plan
from prespec.engine.disclosure import Guard, guarded_entry, small_cell
from prespec.engine.graph.verdicts import Verdict, verdict_of
from prespec.engine.model import Model
from prespec.engine.model_checks import outcome_type
from prespec.engine.planning import CheckedPlan
from prespec.engine.prose import in_words, spec_in_words
from prespec.engine.result import Exclusion, Result, finite_or_none
from prespec.engine.runner import Failure, Outcome
from prespec.engine.task import Workbench
from prespec.spec_schema.problems import AnalysisFailure
from prespec.spec_schema.syntax import Name

RESULTS_FORMAT = 1
ZERO_WEIGHT = "Zero weight"

_NO_DF = "No interval or test is given: the rows used leave no degrees of freedom (one sampling unit in each stratum)."


def build_record(
    checked: CheckedPlan, bench: Workbench, outcomes: Mapping[str, Outcome], *, quick: bool
) -> dict[str, Any]:
    """The results, less the description of the missing data, which `described` adds."""
    study, guard = bench.study, Guard(checked.plan.report.min_cell)
    total, design = study.records.table.rows, study.design

    def guarded(entry: Mapping[str, Any]) -> dict[str, Any]:
        return guarded_entry(
            plain(entry), guard, total, df_counts_rows=design.clusters is None and not design.replicates
        )

    models = {name: model_entry(checked, name) for name in checked.plan.models}
    analyses, withheld = {}, {}
    for name in dict.fromkeys(filter(None, (checked.requests[analysis].model_name for analysis in outcomes))):
        fitted, withheld[name] = _complete_records(checked, bench, name, guard)
        models[name] |= guarded(fitted)
    for name, outcome in outcomes.items():
        shown = withheld.get(checked.requests[name].model_name or "") or outcome
        analyses[name] = guarded(_analysis_entry(checked, bench, name, shown))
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


def model_entry(checked: CheckedPlan, name: str) -> dict[str, Any]:
    plan, spec = checked.plan, checked.plan.models[name]
    family, outcome = checked.registry.families[spec.family], spec.formula.outcome.tree
    variable = plan.variables[outcome.name] if isinstance(outcome, Name) else None
    return {
        "title": family.title,
        "link": family.link,
        "words": spec_in_words(plan, spec, family),
        "outcome": in_words(plan, outcome),
        "outcome_type": outcome_type(spec, plan.variables),
        "event": variable and variable.event,
        "unit": variable and variable.unit,
        "domain": spec.domain and in_words(plan, spec.domain.tree),
    }


def _complete_records(
    checked: CheckedPlan, bench: Workbench, name: str, guard: Guard
) -> tuple[dict[str, Any], Failure | None]:
    """The fit that the report sets beside every other result; and why the model's results are withheld, if they are."""
    spec = checked.plan.models[name]
    entry: dict[str, Any] = {}
    try:
        model = bench.model(spec, checked.registry.families[spec.family])
        entry["summary"] = _summary_terms(model)
        if guard.active and (table := small_cell(model, bench.study.columns, guard)):
            message = (
                f"Its results are withheld: the table of complete records ({table}) has a cell below the minimum cell "
                "size, which they could give away. Merge levels, or change report.min_cell."
            )
            return entry | {"complete_records": {"status": "failed", "message": message}}, Failure(message)
        findings = model.summarise(bench.complete_records(model), checked.plan.report.confidence)
        complete = {"status": "ok", "rows_used": bench.complete_rows(model).sum(), **vars(findings)}
    except AnalysisFailure as failure:
        complete = {"status": "failed", "message": str(failure)}
    return entry | {"complete_records": complete}, None


def _summary_terms(model: Model) -> dict[str, Any]:
    """What a summary shows. Where the focus is in a curve or an interaction, its own coefficient means little alone."""
    columns = [model.recipe.columns[index] for index in model.margins.indices] or list(model.recipe.columns[1:])
    simple = not model.spec.focus or len({column.term for column in columns}) == 1
    simple = simple and not any(part.factor in model.recipe.splines for column in columns for part in column.parts)
    standardised = bool(model.margins.levels) and not (columns and simple)
    shown = [column for column in columns or model.recipe.columns if not standardised or len(column.parts) > 1]
    return {"terms": [column.name for column in shown], "standardised": standardised}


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


def verdict_on_data(checked: CheckedPlan, bench: Workbench, name: str, uses: list[str] | None = None) -> Verdict | None:
    """The graph's verdict, given which variables are in fact incomplete in the rows that the analysis works on."""
    request, study = checked.requests[name], bench.study
    if not (checked.plan.assumptions and checked.plan.assumptions.dag and request.model_name):
        return None
    validity, rows = checked.method(name).validity(request), np.ones(study.rows, dtype=bool)
    if validity and validity.within_domain and request.spec.domain:
        domain = study.codebook.compile(request.spec.domain)(study.columns)
        rows = rows if np.isnan(domain).any() else domain == 1
    present = [variable for variable in checked.plan.variables if not study.awaits(variable)]
    return verdict_of(checked, name, {n for n in present if (np.isnan(study.columns[n]) & rows).any()}, uses)


def plain(value: Any) -> Any:
    """The value in JSON's own types; a number that is not finite becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return finite_or_none(value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value
