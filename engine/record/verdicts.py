"""The missingness graph's verdicts, once the data are known."""

import numpy as np

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.task import Workbench
from prespec.engine.data.columns import domain_or_everyone
from prespec.engine.graph.verdicts import Verdict, verdict_of


def verdict_on_data(checked: CheckedPlan, bench: Workbench, name: str, uses: list[str] | None = None) -> Verdict | None:
    """The graph's verdict, given which variables are in fact incomplete in the rows that the analysis works on."""
    request, study = checked.requests[name], bench.study
    if not (checked.plan.assumptions and checked.plan.assumptions.dag and request.model_name):
        return None
    validity, rows = checked.method(name).validity(request), np.ones(study.rows, dtype=bool)
    if validity and validity.within_domain and request.spec.domain:
        rows = domain_or_everyone(study.codebook.compile(request.spec.domain)(study.columns))
    present = [variable for variable in checked.plan.variables if not study.awaits(variable)]
    return verdict_of(checked, name, {n for n in present if (np.isnan(study.columns[n]) & rows).any()}, uses)
