"""One `fiml` analysis, from the study to its result."""

from dataclasses import replace
from itertools import compress

import numpy as np

from prespec.engine.api import (
    AnalysisFailure,
    Column,
    Result,
    Table,
    TermList,
    listed,
    model_in_words,
    terms_in_words,
    variance_in_words,
)
from prespec.engine.api.numeric import Inference, Rows, Task
from prespec.plugins.fiml.auxiliaries import Gathered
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
    domain = model.in_domain(study.columns)
    if not domain.any():
        raise AnalysisFailure("No row is known to be in the domain.")
    gathered = Gathered(task, domain)
    used = domain & np.any([column.observed for column in gathered.columns[1:]], axis=0)
    joint = build_joint([c if used.all() else replace(c, values=c.values[used]) for c in gathered.columns])
    settings = focus_settings(model, Rows(gathered.study.columns, used))
    estimator = Estimator(model, joint, used, settings, task.options.max_iterations)
    fit = estimator.fit(design.weights)
    fit.require_isolated_maximum()
    if design.declared:
        inference = design.estimate(fit, lambda weights: estimator.fit(weights, fit.normal).values, domain)
    else:
        df = np.count_nonzero(joint.stated[joint.terms].observed) - joint.terms
        inference = Inference(fit.values, fit.model_covariance, float(df), design_based=False)
    findings = model.summarise(inference, task.confidence)
    if task.estimates_only:
        return Result(int(used.sum()), findings)
    selection, screening, beyond_reach = gathered.selection, gathered.screening, gathered.beyond_reach
    patterns = int(estimator.patterned.pattern[-1]) + 1
    details = {
        "iterations": fit.normal.cycles,
        "patterns": patterns,
        "auxiliary": [column.name for column in joint.columns if column.role not in ("term", "outcome")],
        "variables_used": (gathered.auxiliary + gathered.sources).variables,
        "screen": screening.details,
        "screen_incomplete": beyond_reach.details["found"],
        "select": selection.details if selection else None,
    }
    return Result(
        int(used.sum()),
        findings,
        model.exclusions(gathered.study.columns, used),
        _methods(task, gathered, joint, patterns),
        [REFERENCE],
        [_columns_table(joint, fit), *(selection.blocks if selection else ()), *screening.blocks, *beyond_reach.blocks],
        _warnings(task, gathered, estimator),
        details=details,
    )


def _methods(task: Task[FimlOptions], gathered: Gathered, joint: Joint, patterns: int) -> str:
    request, design = task.request, task.request.plan.design
    weighted = "weighted " if design and design.weights else ""
    helpers = terms_in_words(request.plan, gathered.auxiliary)
    sources = TermList.of(column.term for column in joint.columns if column.role == "source" and column.term)
    sentences = [
        f"We fitted {model_in_words(request)} by full-information maximum likelihood, under missing at random.",
        f"A {weighted}multivariate normal likelihood for the outcome and the terms used every observed value of "
        f"{len(joint.values):,} rows, in {patterns:,} pattern{'s' if patterns > 1 else ''} of missingness.",
        f"The auxiliaries, entered as saturated correlates (Graham 2003), were {helpers}." * bool(gathered.auxiliary),
        f"As sources or gates of the model's variables, {terms_in_words(request.plan, sources)} joined the auxiliaries."
        * bool(sources),
        gathered.selection.sentence if gathered.selection else "",
        gathered.screening.sentence,
        variance_in_words(request.plan) if design else "Standard errors come from the observed information.",
    ]
    return " ".join(filter(None, sentences))


def _warnings(task: Task[FimlOptions], gathered: Gathered, estimator: Estimator) -> list[str]:
    warnings = [*gathered.warnings, *estimator.joint.dropped, *gathered.screening.warnings]
    if approximated := _approximated(gathered, estimator.joint):
        warnings.append(
            f"fiml takes {approximated} to be linear in its incomplete sources, which is an approximation. Compare the "
            "estimates with those of multiple imputation, which needs none."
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


def _approximated(gathered: Gathered, joint: Joint) -> str:
    """The derived columns that are modelled beside all their sources, as one that is linear in them is not."""
    modelled = compress(gathered.columns, (any(one is kept for kept in joint.columns) for one in joint.stated))
    return listed(dict.fromkeys(column.label for column in modelled if gathered.stands_beside_its_sources(column)))


def _columns_table(joint: Joint, fit: ImpliedRegression) -> Table:
    stated = list(zip(joint.stated, joint.centres, joint.means(fit.normal.moments), strict=True))
    helpers = compress(stated[joint.terms + 1 :], map(np.any, joint.loadings[joint.terms + 1 :]))
    rows = [
        (column.label, column.role.title(), int(column.observed.sum()), float(seen), float(estimated))
        for column, seen, estimated in (stated[joint.terms], *stated[1 : joint.terms], *helpers)
        if column.role != "screened"
    ]
    columns = [Column("Column"), Column("Role"), Column("Observed", "count")]
    columns += [Column("Mean of the observed", "number"), Column("Estimated mean", "number")]
    note = "The mean of the observed values is unweighted. The estimate allows for missing values and any weights."
    return Table("The columns of the normal model.", columns, rows, note)
