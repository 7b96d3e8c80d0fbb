"""The result of a NARFCS analysis, with what its deltas mean and imply."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from prespec.engine.api import (
    Block,
    Bullets,
    Column,
    Figure,
    Findings,
    Panel,
    Paragraph,
    Result,
    Series,
    Table,
    model_in_words,
    variance_in_words,
)
from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import KAWABATA, grid_report, prior_in_words
from prespec.engine.api.sampler import (
    POOLING_REFERENCES,
    Imputation,
    Run,
    event_warnings,
    imputation_result,
    pooling_in_words,
)
from prespec.plugins.narfcs.deltas import Delta
from prespec.plugins.narfcs.implications import Implications
from prespec.plugins.narfcs.steps import Steps
from prespec.plugins.narfcs.wording import consequence, delta_name, meaning

_NARFCS = (
    "Tompsett DM, Leacy F, Moreno-Betancur M, Heron J, White IR. On the use of the not-at-random fully conditional "
    "specification (NARFCS) procedure in practice. Statistics in Medicine 2018;37:2338-2353."
)
_AUXILIARIES = (
    "The imputation models include auxiliaries. If delta is wrong, auxiliaries can amplify the bias, even where they "
    "would reduce it under missing at random (Kawabata et al. 2024). An analysis without them would "
    "show how much they matter."
)
_BANDS = 10
_MOST_PANELS = 6


@dataclass(frozen=True)
class Outcome:
    """The analysis at one setting of the grids. Under a random delta, `run` is at the priors' centres."""

    findings: Findings
    run: Run
    steps: Steps | None


def narfcs_result(
    imputation: Imputation, deltas: Sequence[Delta], main: Outcome, grid: Sequence[Outcome], at_zero: Run
) -> Result:
    request, steps = imputation.task.request, main.steps
    base = imputation_result(imputation, main.run, main.findings, [delta.centre for delta in deltas], pooled=not steps)
    implications, unshifted = Implications(imputation, deltas), at_zero.findings(imputation)
    blocks: list[Block] = [
        Bullets([_described(imputation, delta) for delta in deltas]),
        *[implications.table(main.run, steps, at_zero)] * (len(deltas) > 1 or not grid),
    ]
    details = {
        **base.details,
        "delta": implications.details(main.run, steps),
        "at_zero": {
            "estimates": [asdict(estimate) for estimate in unshifted.estimates],
            "imputations": at_zero.pooled.count,
        },
    }
    headline = ""
    if grid:
        axes = {
            f"Delta for {delta_name(request, d.variable, d.prior)}": d.prior.grid.values for d in deltas if d.prior.grid
        }
        along = grid_report(axes, [outcome.findings for outcome in grid])
        headline = along.headline
        blocks += [*along.blocks, *implications.along_grid([outcome.run for outcome in grid])]
        details |= along.details
        for point, outcome in zip(details["grid"], grid, strict=True):
            point["overall"] = outcome.run.implied[:, 0]
    blocks.append(_zero_table(unshifted, at_zero.pooled.count, imputation.task.confidence))
    if steps:
        errors = steps.monte_carlo_errors(imputation.task.confidence)
        blocks += [_against_delta(imputation, deltas, main.findings, steps), _error_table(main.findings, steps, errors)]
        details |= _step_details(imputation, steps, errors)
    return replace(
        base,
        methods=" ".join([base.methods, _methods(imputation, deltas, main)]),
        references=[*base.references, _NARFCS, KAWABATA, *POOLING_REFERENCES],
        blocks=[*blocks, *[Paragraph(_AUXILIARIES)] * bool(imputation.scope.auxiliary), *base.blocks],
        warnings=[*base.warnings, *_warnings(imputation, deltas, steps)],
        headline=headline,
        details=details,
    )


def _described(imputation: Imputation, delta: Delta) -> str:
    request, name, prior = imputation.task.request, delta.variable, delta.prior
    stated = f"The delta for {delta_name(request, name, prior)} is {prior_in_words(prior, delta.distribution)}"
    return f"{stated}; {meaning(request, name, prior)} {consequence(request, name, prior, delta.centre)}".strip()


def _methods(imputation: Imputation, deltas: Sequence[Delta], main: Outcome) -> str:
    request = imputation.task.request
    priors = "; ".join(
        f"for {delta_name(request, d.variable, d.prior)}, {prior_in_words(d.prior, d.distribution)}" for d in deltas
    )
    text = f"A delta was added to the linear predictor of the missing values (NARFCS: Tompsett et al. 2018): {priors}. "
    if any(delta.prior.grid for delta in deltas):
        text += (
            "Every point of the grid used the same random numbers; the main estimates are those with the grid at 0. "
        )
    if not main.steps:
        return text + pooling_in_words(imputation, main.run)
    times, count = request.options.imputations or 1, len(main.steps.coefficients) + len(main.steps.failures)
    imputed = "imputed once" if times == 1 else f"imputed {times} times"
    pooled = "" if times == 1 else ", pooled by Rubin's (1987) rules"
    text += (
        f"In each of {count:,} steps we drew delta, {imputed}, fitted {model_in_words(request)}{pooled}, and added "
        f"{'t-distributed' if request.plan.design else 'normal'} sampling error (Kawabata et al. 2024). "
        f"{variance_in_words(request.plan, design_based=main.run.pooled.design_based)} "
        "We report the median, standard deviation and percentiles of the steps."
    )
    if (described := len(main.steps.implied)) < len(main.steps.deltas):
        text += f" Standardised results and implied means come from {described:,} steps spread evenly over the prior."
    return text


def _shown_as(findings: Findings) -> str:
    return (findings.ratio or "estimate").capitalize()


def _as_shown(findings: Findings, values: Floats) -> Floats:
    return np.exp(np.minimum(values, 700)) if findings.ratio else values


def _zero_table(findings: Findings, imputations: int, confidence: float) -> Table:
    focus = [estimate for estimate in findings.estimates if estimate.term in findings.focus]
    shown = _as_shown(findings, np.array([(each.estimate, each.lower, each.upper) for each in focus], dtype=float))
    return Table(
        f"The result with every delta at 0, and its {100 * confidence:g}% confidence limits.",
        [Column("Term"), *(Column(title, "number") for title in (_shown_as(findings), "Lower", "Upper"))],
        [(findings.labels[each.term], *row) for each, row in zip(focus, shown.tolist(), strict=True)],
        f"Imputations: {imputations:,}. The result can differ from ordinary multiple imputation by chance, and because "
        "missingness indicators may be predictors and a variable with a delta may have another imputer.",
    )


def _against_delta(imputation: Imputation, deltas: Sequence[Delta], findings: Findings, steps: Steps) -> Figure:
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
                panels.append(
                    Panel(
                        axis,
                        _shown_as(findings),
                        [series],
                        findings.labels[term],
                        y_marks=[int(is_ratio)],
                        log_y=is_ratio,
                    )
                )
    cut = f" Only the first {_MOST_PANELS} panels are drawn." * (len(panels) > _MOST_PANELS)
    return Figure(
        f"The estimate against delta: the median and {100 * task.confidence:g}% limits of the steps in each tenth of "
        f"the prior. The data do not update delta.{cut}",
        "The estimate, with a band for its interval, against the value of delta that was drawn.",
        panels[:_MOST_PANELS],
    )


def _error_table(findings: Findings, steps: Steps, errors: dict[str, Floats]) -> Table:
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


def _step_details(imputation: Imputation, steps: Steps, errors: dict[str, Floats]) -> dict[str, Any]:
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


def _warnings(imputation: Imputation, deltas: Sequence[Delta], steps: Steps | None) -> Iterator[str]:
    for delta in filter(_is_vague, deltas):
        yield (
            f"The prior for {delta_name(imputation.task.request, delta.variable, delta.prior)} is "
            "vague. This method never "
            "learns delta from the data, so a vague prior widens the interval but leaves the bias in place."
        )
    if steps:
        yield from event_warnings(imputation, steps.events)
    if steps and steps.failures:
        yield f"{len(steps.failures):,} steps failed and were left out. The first: {steps.failures[0]}"


def _is_vague(delta: Delta) -> bool:
    """Its SD is over three moderate deltas, or over one while it leaves even the direction open."""
    if not (prior := delta.distribution):
        return False
    low, high = prior.quantile([0.025, 0.975])
    return bool(prior.sd > (1 if low < 0 < high else 3) * delta.scale)
