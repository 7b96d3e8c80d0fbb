"""Who is in the least-missing class: prevalence ratios by Poisson regression with a sandwich variance (Zou 2004)."""

from dataclasses import replace

from prespec.engine.api import Expr, Findings, Formula, ModelSpec, Name, Supplied, TermList
from prespec.engine.api.numeric import Model, Task
from prespec.plugins.lca.options import LcaOptions

_OUTCOME = "being in the least-missing class"


def prevalence_ratios(task: Task[LcaOptions], predictors: TermList, member: Supplied) -> tuple[Findings, int]:
    """The findings, and the number of rows that have every predictor."""
    study = task.study
    codebook = replace(study.codebook, variables={**study.codebook.variables, _OUTCOME: member.variable})
    columns = {**study.columns, _OUTCOME: member.values}
    spec = ModelSpec.model_construct(formula=Formula(Expr(Name(_OUTCOME)), predictors), family="poisson")
    model = Model(spec, task.request.families["poisson"], codebook, columns)
    findings = model.summarise(model.estimate(columns, study.design, margins=False), task.confidence)
    return replace(findings, ratio="prevalence ratio"), int(model.complete(columns).sum())
