"""One `fiml` analysis, from the study to its result."""

from dataclasses import replace

import numpy as np

from prespec.engine.api import (
    AnalysisFailure,
    Column,
    Result,
    Table,
    listed,
    model_in_words,
    terms_in_words,
    variance_in_words,
)
from prespec.engine.api.numeric import Inference, Rows, Task
from prespec.plugins.fiml.auxiliaries import Gathered, gather, unused_sources
from prespec.plugins.fiml.joint import Joint, build_joint
from prespec.plugins.fiml.options import FimlOptions
from prespec.plugins.fiml.regression import Estimator, ImpliedRegression
from prespec.plugins.fiml.standardising import focus_settings

REFERENCE = (
    "Graham JW. Adding missing-data-relevant variables to FIML-based structural equation models. "
    "Struct Equ Modeling 2003;10:80-100."
)


def analyse(task: Task[FimlOptions]) -> Result:
    model, study, design = task.model, task.study, task.study.design
    domain = model.domain(study.columns) == 1
    if not domain.any():
        raise AnalysisFailure("No row is known to be in the domain.")
    gathered = gather(task, domain)
    used = domain & np.any([column.observed for column in gathered.columns[1:]], axis=0)
    joint = build_joint([replace(c, values=c.values if used.all() else c.values[used]) for c in gathered.columns])
    settings = focus_settings(model, Rows(study.columns, used))
    estimator = Estimator(model, joint, used, settings, task.options.max_iterations)
    fit = estimator.fit(design.weights)
    fit.require_isolated_maximum()
    if design.declared:
        inference = design.estimate(fit, lambda weights: estimator.fit(weights, fit.normal).values, domain)
    else:
        df = np.count_nonzero(joint.outcome.observed) - len(joint.terms)
        inference = Inference(fit.values, fit.model_covariance, float(df), design_based=False)
    findings = model.summarise(inference, task.confidence)
    if task.estimates_only:
        return Result(int(used.sum()), findings)
    selection, screening, beyond_reach = gathered.selection, gathered.screening, gathered.beyond_reach
    patterns = int(estimator.patterned.pattern[-1]) + 1
    details = {
        "iterations": fit.normal.cycles,
        "patterns": patterns,
        "auxiliary": [column.name for column in joint.columns if column.role in ("auxiliary", "screened")],
        "variables_used": gathered.auxiliary.variables,
        "screen": screening.details,
        "screen_incomplete": beyond_reach.details["found"],
        "select": selection.details if selection else None,
    }
    return Result(
        int(used.sum()),
        findings,
        model.exclusions(study.columns, used),
        _methods(task, gathered, int(used.sum()), patterns),
        [REFERENCE],
        [_columns_table(joint, fit), *(selection.blocks if selection else ()), *screening.blocks, *beyond_reach.blocks],
        _warnings(task, gathered, estimator),
        details=details,
    )


def _methods(task: Task[FimlOptions], gathered: Gathered, rows: int, patterns: int) -> str:
    request, design = task.request, task.request.plan.design
    weighted = "weighted " if design and design.weights else ""
    helpers = terms_in_words(request.plan, gathered.auxiliary)
    sentences = [
        f"We fitted {model_in_words(request)} by full-information maximum likelihood, under missing at random.",
        f"A {weighted}multivariate normal likelihood for the outcome and the terms used every observed value of "
        f"{rows:,} rows, in {patterns:,} pattern{'s' if patterns > 1 else ''} of missingness.",
        f"The auxiliaries, entered as saturated correlates (Graham 2003), were {helpers}."
        if gathered.auxiliary
        else "",
        gathered.selection.sentence if gathered.selection else "",
        gathered.screening.sentence,
        variance_in_words(request.plan) if design else "Standard errors come from the observed information.",
    ]
    return " ".join(filter(None, sentences))


def _warnings(task: Task[FimlOptions], gathered: Gathered, estimator: Estimator) -> list[str]:
    warnings = [*gathered.warnings, *estimator.joint.dropped, *gathered.screening.warnings]
    if unused := unused_sources(task, gathered.columns):
        warnings.append(
            f"fiml models a derived value as it stands, so it does not use {listed(unused)}. That biases it if what is "
            "missing depends on those values. Name the outcome's sources under 'auxiliary', or use mi."
        )
    if beyond_reach := gathered.beyond_reach.in_words:
        warnings.append(
            f"The data show terms in incomplete variables, which a normal model cannot hold: {beyond_reach}. "
            "Compare the estimates with those of multiple imputation, which can."
        )
    if unknown := np.count_nonzero(np.isnan(task.model.domain(task.study.columns))):
        warnings.append(f"Rows left out because their domain is unknown: {unknown:,}. Multiple imputation keeps them.")
    if task.model.margins.levels and not estimator.settings:
        warnings.append("No standardised means are given: they need the offset or the focus, which is incomplete.")
    return warnings


def _columns_table(joint: Joint, fit: ImpliedRegression) -> Table:
    standardised, outcome = fit.normal.moments[0], joint.outcome
    means = list(zip(joint.columns, joint.centres, joint.centres + joint.scales * standardised, strict=True))
    shown = [(outcome, np.nanmean(outcome.values), joint.outcome_loadings @ standardised)]
    shown += [*(means[index] for index in joint.terms[1:]), *(row for row in means if row[0].role == "auxiliary")]
    rows = [
        (column.label, column.role.title(), int(column.observed.sum()), float(seen), float(estimated))
        for column, seen, estimated in shown
    ]
    columns = [Column("Column"), Column("Role"), Column("Observed", "count")]
    columns += [Column("Mean of the observed", "number"), Column("Estimated mean", "number")]
    note = "The mean of the observed values is unweighted. The estimate allows for missing values and any weights."
    return Table("The columns of the normal model.", columns, rows, note)
