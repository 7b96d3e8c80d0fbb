"""The tables and figures of the steps, and of the result at delta 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prespec.engine.api import (
    Column,
    Figure,
    Findings,
    Panel,
    Series,
    Table,
    limits,
)
from prespec.engine.api.numeric import Floats
from prespec.engine.api.sampler import (
    Imputation,
)
from prespec.plugins.narfcs.deltas import Delta
from prespec.plugins.narfcs.steps import Steps
from prespec.plugins.narfcs.wording import delta_name

UNLIKE_MI = (
    "can differ from ordinary multiple imputation by chance, and because missingness indicators may be predictors and "
    "a variable with a delta may have another imputer."
)
_BANDS = 10


def _shown_as(findings: Findings) -> str:
    return (findings.ratio or "estimate").capitalize()


def _as_shown(findings: Findings, values: Floats) -> Floats:
    return np.exp(np.minimum(values, 700)) if findings.ratio else values


def zero_table(findings: Findings, imputations: int, confidence: float) -> Table:
    focus = [estimate for estimate in findings.estimates if estimate.term in findings.focus]
    shown = _as_shown(findings, np.array([(each.estimate, each.lower, each.upper) for each in focus], dtype=float))
    return Table(
        f"The result with every delta at 0, and its {100 * confidence:g}% confidence limits.",
        [Column("Term"), *(Column(title, "number") for title in (_shown_as(findings), "Lower", "Upper"))],
        [(findings.labels[each.term], *row) for each, row in zip(focus, shown.tolist(), strict=True)],
        f"Imputations: {imputations:,}. The result {UNLIKE_MI}",
    )


def against_delta(imputation: Imputation, deltas: Sequence[Delta], findings: Findings, steps: Steps) -> Figure:
    task, panels, is_ratio = imputation.task, [], findings.ratio is not None
    shares = [0.5, (1 - task.confidence) / 2, (1 + task.confidence) / 2]
    for term in findings.focus:
        draws = _as_shown(findings, steps.coefficients[:, task.model.names.index(term)])
        for delta, drawn in zip(deltas, steps.deltas.T, strict=True):
            if delta.distribution:
                bands = np.array_split(drawn.argsort(), _BANDS)
                middle, lower, upper = np.transpose([np.quantile(draws[band], shares) for band in bands]).tolist()
                series = Series("line", [float(np.median(drawn[band])) for band in bands], middle, "", lower, upper)
                axis = f"Delta for {delta_name(task.request, delta.variable, delta.prior)}"
                title, null = findings.labels[term], int(is_ratio)
                panels.append(Panel(axis, _shown_as(findings), [series], title, y_marks=[null], log_y=is_ratio))
    cut = f" Only the first {limits.PANELS} panels are drawn." * (len(panels) > limits.PANELS)
    return Figure(
        f"The estimate against delta: the median and {100 * task.confidence:g}% limits of the steps in each tenth of "
        f"the prior. The data do not update delta.{cut}",
        "The estimate, with a band for its interval, against the value of delta that was drawn.",
        panels[: limits.PANELS],
    )


def error_table(findings: Findings, steps: Steps, errors: dict[str, Floats]) -> Table:
    titles = {"estimate": "Median", "se": "Standard deviation", "lower": "Lower limit", "upper": "Upper limit"}
    return Table(
        f"Monte Carlo error of each summary of the {len(steps.coefficients):,} steps.",
        [Column("Term"), *(Column(title, "number") for title in titles.values())],
        [
            (findings.labels[e.term], *(float(errors[key][j]) for key in titles))
            for j, e in enumerate(findings.estimates)
        ],
        "On the scale of the coefficients: another seed would move each summary by about this much.",
    )


def step_details(imputation: Imputation, steps: Steps, errors: dict[str, Floats]) -> dict[str, Any]:
    names = imputation.task.model.recipe.names
    by_term = {
        "monte_carlo_error" + ("" if key == "estimate" else f"_of_{key}"): dict(zip(names, values, strict=True))
        for key, values in errors.items()
    }
    return {
        "steps": len(steps.coefficients),
        "failed_steps": len(steps.failures),
        "imputations": imputation.task.options.imputations or 1,
        **by_term,
    }
