"""The warnings on an imputation."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from prespec.engine.contract.result import Findings
from prespec.engine.imputation.logic import filled_in_questions
from prespec.engine.imputation.runs import Run
from prespec.engine.imputation.setup import Imputation
from prespec.engine.report.digits import counted
from prespec.engine.stats.imputation.convergence import FEWEST_CHAINS
from prespec.spec_schema.problems import listed

_NOISY = 0.15
"""The Monte Carlo error, as a share of the standard error, that earns a warning."""


def event_warnings(imputation: Imputation, events: Counter[tuple[str, str]]) -> Iterator[str]:
    for (name, event), count in events.items():
        yield f"While {imputation.task.study.codebook.label(name)} was imputed, {event} ({count:,} times)."


def model_warnings(imputation: Imputation, run: Run) -> Iterator[str]:
    codebook, response = imputation.task.study.codebook, imputation.job.analysis.response
    yield from response.warnings if response else ()
    yield from imputation.screening.warnings
    unsupported: dict[str, list[str]] = defaultdict(list)
    for omission in imputation.omissions:
        if omission.unsupported:
            unsupported[codebook.label(omission.variable) + omission.where].append(omission.column)
    for label, names in unsupported.items():
        yield (
            f"The observed values of {label} cannot show the effect of {listed(names)}, so its imputations assume that "
            "there is none."
        )
    for name in imputation.scope.misfits:
        remedy = "The normal imputer can bias the results; consider leaving the imputer to its default."
        if name not in imputation.task.options.imputers:
            remedy = "It was imputed by matching instead, and delta was added to the matched values."
        yield f"{codebook.label(name)} is skewed, crowds the end of its range or has a log-linear mean. {remedy}"
    for name, rows in filled_in_questions(imputation.task.study).items():
        if imputation.scope.imputers.keys() & set(codebook.sources([name])) - {name}:
            yield (
                f"{codebook.label(name)} has its 'otherwise' value in {counted(rows, 'row')} whose gate is unknown, a "
                "larger share than elsewhere, so that was not taken to prove the gate shut. The values themselves "
                "stand. If they mean that the question was never reached, blank them so that they are imputed too."
            )
    yield from event_warnings(imputation, run.events)
    if run.sweeps > (asked := imputation.task.options.iterations):
        yield (
            f"The chains still drifted after {asked} sweeps, so they were run for {run.sweeps}, when they had settled."
        )
    if not run.traces.can_be_judged:
        yield f"Convergence was not checked, which takes at least {FEWEST_CHAINS} imputations."


def precision_warnings(imputation: Imputation, run: Run, findings: Findings) -> Iterator[str]:
    pooled, names = run.pooled, imputation.task.model.names
    is_noisy = pooled.monte_carlo_error > _NOISY * pooled.se
    noisy = listed(findings.labels[term] for term in findings.focus if is_noisy[names.index(term)])
    if noisy and not imputation.task.quick:
        yield (
            f"The Monte Carlo error of {noisy} is over {_NOISY:.0%} of the standard error. More imputations would "
            "steady it."
        )
