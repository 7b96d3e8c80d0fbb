"""Each model's fit to its complete records, which the report sets beside every other result."""

from contextlib import suppress
from typing import Any

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.task import Workbench
from prespec.engine.disclosure import Guard
from prespec.engine.disclosure.cells import small_cell
from prespec.engine.model import Model
from prespec.engine.runner import Failure
from prespec.spec_schema.problems import AnalysisFailure


def withholding(checked: CheckedPlan, bench: Workbench, name: str) -> Failure | None:
    """Why every result of this model is withheld, if it is."""
    guard = Guard(checked.plan.report.min_cell)
    with suppress(AnalysisFailure):  # such a model has no results
        if guard.active and (table := small_cell(_model(checked, bench, name), bench.study.columns, guard)):
            return Failure(
                f"Its results are withheld: the table of complete records ({table}) has a cell below the minimum cell "
                "size, which they could give away. Merge levels, or change report.min_cell."
            )
    return None


def complete_records_entry(checked: CheckedPlan, bench: Workbench, name: str) -> dict[str, Any]:
    """What a summary of the model shows, and the fit or the reason why there is none."""
    entry: dict[str, Any] = {}
    try:
        model = _model(checked, bench, name)
        entry["summary"] = _summary_terms(model)
        if withheld := withholding(checked, bench, name):
            raise AnalysisFailure(withheld.message)
        findings = model.summarise(bench.complete_records(model), checked.plan.report.confidence)
        complete = {"status": "ok", "rows_used": bench.complete_rows(model).sum(), **vars(findings)}
    except AnalysisFailure as failure:
        complete = {"status": "failed", "message": str(failure)}
    return entry | {"complete_records": complete}


def _model(checked: CheckedPlan, bench: Workbench, name: str) -> Model:
    spec = checked.plan.models[name]
    return bench.model(spec, checked.registry.families[spec.family])


def _summary_terms(model: Model) -> dict[str, Any]:
    """What a summary shows. Where the focus is in a curve or an interaction, its own coefficient means little alone."""
    columns = [model.recipe.columns[index] for index in model.margins.indices] or list(model.recipe.columns[1:])
    simple = not model.spec.focus or len({column.term for column in columns}) == 1
    simple = simple and not any(part.factor in model.recipe.splines for column in columns for part in column.parts)
    standardised = bool(model.margins.levels) and not (columns and simple)
    shown = [column for column in columns or model.recipe.columns if not standardised or len(column.parts) > 1]
    return {"terms": [column.name for column in shown], "standardised": standardised}
