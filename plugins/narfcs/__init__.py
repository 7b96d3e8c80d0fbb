"""Not-at-random fully conditional specification, with fixed, gridded or random deltas."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import DataRule, Method, Problem, Request, Result, hookimpl, model_in_words
from prespec.engine.api.imputation import imputation_intent, imputation_rules
from prespec.plugins.narfcs.options import NarfcsOptions, ordered_priors, plan_problems
from prespec.plugins.narfcs.wording import delta_name, meaning, stated_prior

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class Narfcs(Method[NarfcsOptions]):
    name = "narfcs"
    title = "Delta-adjusted imputation"
    options = NarfcsOptions

    def check(self, request: Request[NarfcsOptions]) -> Iterator[Problem]:
        return plan_problems(request)

    def check_data(self, task: "Task[NarfcsOptions]") -> Iterator[Problem]:
        from prespec.plugins.narfcs.deltas import data_problems

        return data_problems(task)

    def rules(self, request: Request[NarfcsOptions]) -> Iterator[DataRule]:
        options = request.options
        yield from imputation_rules(options, counts_by_rule=options.imputations is None and not options.is_random)
        if any(prior.calibrate for prior in options.priors):
            text = (
                "A calibrated prior is the narrowest normal whose centre and central 95% give the stated overall means."
            )
            yield DataRule("calibration", 1, text)

    def intent(self, request: Request[NarfcsOptions]) -> str:
        options = request.options
        deltas = " ".join(
            f"The delta for {delta_name(request, name, prior)} will be {stated_prior(prior)}; "
            f"{meaning(request, name, prior)}"
            for name, prior in ordered_priors(request)
        )
        indicators = " The other variables' missingness indicators will predict too." * options.indicators
        summary = (
            f"In each of {options.steps:,} steps we will draw delta, impute, fit {model_in_words(request)} and add "
            "sampling error; we will report the median and percentiles."
            if options.is_random
            else f"We will fit {model_in_words(request)} to each completed data set, and pool by Rubin's rules."
        )
        return (
            f"We will impute by chained equations and shift the imputations (NARFCS). {deltas} "
            f"{imputation_intent(request)}{indicators} {summary}"
        )

    def run(self, task: "Task[NarfcsOptions]") -> Result:
        from prespec.plugins.narfcs.analysis import analyse

        return analyse(task)


@hookimpl
def prespec_methods() -> list[Narfcs]:
    return [Narfcs()]
