"""Who is in the least-missing class: prevalence ratios by Poisson regression with a sandwich variance (Zou 2004)."""

from dataclasses import replace

from prespec.engine.api import (
    AnalysisFailure,
    Expr,
    Formula,
    ModelSpec,
    Name,
    Result,
    TermList,
    counted,
    terms_in_words,
    variance_in_words,
)
from prespec.engine.api.numeric import Model, Task
from prespec.plugins.lca.options import LcaOptions

_OUTCOME = "being in the least-missing class"


def with_prevalence_ratios(task: Task[LcaOptions], result: Result, predictors: TermList) -> Result:
    study, plan, member = task.study, task.request.plan, result.supplied.get("least_missing")
    if member is None or member.values.all():
        return replace(result, warnings=[*result.warnings, "No prevalence ratios are given: they need two classes."])
    codebook = replace(study.codebook, variables={**study.codebook.variables, _OUTCOME: member.variable})
    columns = {**study.columns, _OUTCOME: member.values}
    spec = ModelSpec.model_construct(formula=Formula(Expr(Name(_OUTCOME)), predictors), family="poisson")
    try:
        model = Model(spec, task.request.families["poisson"], codebook, columns)
        findings = model.summarise(model.estimate(columns, study.design, margins=False), task.confidence)
    except AnalysisFailure as failure:
        raise AnalysisFailure(f"The prevalence ratios for 'predictors' cannot be estimated. {failure}") from None
    rows, warnings = int(model.complete(columns).sum()), list(result.warnings)
    if rows < study.rows:
        lacking = counted(study.rows - rows, "record")
        warnings.append(
            f"The prevalence ratios leave out {lacking} without a predictor, which may also miss more items."
        )
    methods = (
        f"{result.methods} Prevalence ratios of {_OUTCOME} came from a Poisson regression on "
        f"{terms_in_words(plan, predictors)}, in the {rows:,} records that had them all, with classes taken as known. "
        f"{variance_in_words(plan)}"
    )
    findings = replace(findings, ratio="prevalence ratio")
    details = {**result.details, "predictor_rows": rows, "outcome": _OUTCOME}
    return replace(result, findings=findings, methods=methods, warnings=warnings, details=details)
