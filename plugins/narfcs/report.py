"""The result of a NARFCS analysis, with what its deltas mean and imply."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from prespec.engine.api import (
    Block,
    Bullets,
    Findings,
    Paragraph,
    Result,
    model_in_words,
    variance_in_words,
)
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
from prespec.plugins.narfcs.displays import UNLIKE_MI, against_delta, error_table, step_details, zero_table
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


@dataclass(frozen=True)
class Outcome:
    """The analysis at one setting of the grids. Under a random delta, `run` is at the priors' centres."""

    findings: Findings
    run: Run
    steps: Steps | None


def narfcs_result(
    imputation: Imputation, deltas: Sequence[Delta], main: Outcome, grid: Sequence[Outcome], at_zero: Run
) -> Result:
    request, steps, confidence = imputation.task.request, main.steps, imputation.task.confidence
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
        along = grid_report(axes, [outcome.findings for outcome in grid], confidence)
        headline = along.headline
        blocks += [*along.blocks, *implications.along_grid([outcome.run for outcome in grid])]
        details |= along.details
        for point, outcome in zip(details["grid"], grid, strict=True):
            point["overall"] = outcome.run.implied[:, 0]
    if at_zero is main.run:
        blocks.append(Paragraph(f"The main estimates are those with every delta at 0. They {UNLIKE_MI}"))
    else:
        blocks.append(zero_table(unshifted, at_zero.pooled.count, confidence))
    if steps:
        errors = steps.monte_carlo_errors(confidence)
        blocks += [against_delta(imputation, deltas, main.findings, steps), error_table(main.findings, steps, errors)]
        details |= step_details(imputation, steps, errors)
    else:
        details["unused_options"] = ["steps"]
    has_auxiliaries = bool(imputation.scope.auxiliary)
    references = [_NARFCS, *[KAWABATA] * bool(steps or has_auxiliaries)]
    if not steps:
        references += POOLING_REFERENCES
    elif (request.options.imputations or 1) > 1:
        references += POOLING_REFERENCES[:1]  # Rubin's rules, without degrees of freedom
    return replace(
        base,
        methods=" ".join([base.methods, _methods(imputation, deltas, main)]),
        references=[*base.references, *references],
        blocks=[*blocks, *[Paragraph(_AUXILIARIES)] * has_auxiliaries, *base.blocks],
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


def _warnings(imputation: Imputation, deltas: Sequence[Delta], steps: Steps | None) -> Iterator[str]:
    for delta in filter(_is_vague, deltas):
        yield (
            f"The prior for {delta_name(imputation.task.request, delta.variable, delta.prior)} is vague. This method "
            "never learns delta from the data, so a vague prior widens the interval but leaves the bias in place."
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
