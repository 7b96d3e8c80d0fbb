"""Double programming: choose the rows, code the terms and weight them a second time, and fit with statsmodels.

The decoded columns, and the values of expressions and splines, are the first program's: a fault in them is not found.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from prespec.engine.audit.refit.fitting import coefficients, orthogonaliser
from prespec.engine.audit.refit.matrix import named_columns, stacked
from prespec.engine.audit.refit.weights import rebuilt_weights
from prespec.engine.audit.resolution import find
from prespec.engine.contract.result import Result
from prespec.engine.contract.task import Task
from prespec.engine.pipeline import Run
from prespec.engine.stats.arrays import Floats

AGREEMENT = 1e-6


@dataclass(frozen=True)
class Refit:
    analysis: str
    gap: float
    """The largest difference in a coefficient, relative to the larger of its size and its standard error."""
    weights_rebuilt: bool
    """False where the analysis's own weights had to be taken on trust."""

    @property
    def agrees(self) -> bool:
        return self.gap <= AGREEMENT


def refits(run: Run, stored: dict[str, Any]) -> Iterator[Refit]:
    """The stored estimates against statsmodels', for each analysis that is one weighted fit of a GLM."""
    for name, outcome in run.outcomes.items():
        task = Task(run.standing.checked.requests[name], run.bench)
        reported = dict(_reported(find(stored, ("analyses", name, "estimates"))))
        if isinstance(outcome, Result) and outcome.weights is not None and task.request.family.link and reported:
            with warnings.catch_warnings(action="ignore"):
                refit = _refit(task, reported, outcome.weights)
            yield refit


def _reported(rows: Any) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each term's estimate and standard error, from a file that may have been edited out of shape."""
    for row in rows if isinstance(rows, list) else ():
        match row:
            case {"term": str(term), "estimate": float(estimate), "se": se}:
                yield term, (estimate, se if isinstance(se, float) else 0)


def _refit(task: Task[Any], reported: dict[str, tuple[float, float]], own_weights: Floats) -> Refit:
    study, spec = task.study, task.request.spec
    domain, y, offset = (
        np.broadcast_to(study.codebook.compile(expression)(study.columns) if expression else default, study.rows)
        for expression, default in ((spec.domain, 1.0), (spec.formula.outcome, np.nan), (spec.offset, 0.0))
    )
    columns = named_columns(study, spec.formula.terms, domain != 0)
    complete = (domain == 1) & np.all([np.isfinite(values) for values in (y, offset, *columns.values())], axis=0)
    rebuilt = rebuilt_weights(task, domain, complete)
    weights = own_weights if rebuilt is None else rebuilt
    rows = complete & (weights != 0)
    rank = orthogonaliser(stacked(columns.values(), rows)).shape[1]
    if not reported.keys() <= columns.keys() or len(reported) < rank:
        return Refit(task.request.name, np.inf, rebuilt is not None)
    x, (estimates, errors) = stacked(map(columns.__getitem__, reported), rows), np.transpose(list(reported.values()))
    fitted = coefficients(str(task.request.family.link), x, y[rows], weights[rows], estimates, offset[rows])
    gaps = np.abs(estimates - fitted) / np.maximum(np.abs(fitted), errors).clip(AGREEMENT)
    return Refit(task.request.name, float(np.where(np.isnan(gaps), np.inf, gaps).max()), rebuilt is not None)
