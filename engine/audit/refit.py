"""Double programming: fit a model again with statsmodels, which shares no code with our solver."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from prespec.engine.pipeline import Run
from prespec.engine.result import Result
from prespec.engine.stats.arrays import Floats
from prespec.engine.task import Task

AGREEMENT = 1e-6


@dataclass(frozen=True)
class Refit:
    analysis: str
    gap: float
    """The largest difference in a coefficient, relative to the larger of its size and its standard error."""

    @property
    def agrees(self) -> bool:
        return self.gap <= AGREEMENT


def refits(run: Run, stored: dict[str, Any]) -> Iterator[Refit]:
    """The stored estimates against statsmodels', for each analysis that is one weighted fit of a GLM."""
    for name, outcome in run.outcomes.items():
        task = Task(run.standing.checked.requests[name], run.bench)
        rows = {row["term"]: row for row in stored["analyses"].get(name, {}).get("estimates", ())}
        if isinstance(outcome, Result) and outcome.weights is not None and task.request.family.link and rows:
            gaps = (_gap(rows.get(term, {}), value) for term, value in _coefficients(task, outcome.weights).items())
            yield Refit(name, max(gaps))


def _gap(row: dict[str, Any], value: float) -> float:
    if row.get("estimate") is None or not np.isfinite(value):
        return np.inf
    return float(abs(row["estimate"] - value) / max(abs(value), row["se"] or 0, AGREEMENT))


def _coefficients(task: Task[Any], weights: Floats) -> dict[str, float]:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    frame = task.model.frame(task.study.columns, margins=False, within=weights != 0)
    regression, used = frame.regression, weights[frame.rows]
    family = {"identity": families.Gaussian, "logit": families.Binomial, "log": families.Poisson}
    scale = np.abs(regression.x).max(axis=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = GLM(
            regression.y,
            regression.x / scale,
            family[str(task.request.family.link)](),
            offset=regression.offset,
            var_weights=used / used.mean(),
        )
        fitted = model.fit(tol=1e-11, tol_criterion="params", maxiter=50).params / scale
    return dict(zip(regression.names, fitted.tolist(), strict=True))
