"""Multiple imputation under missing at random."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from prespec.engine.api import DataRule, Method, Problem, Request, Result, Validity, hookimpl, model_in_words
from prespec.engine.api.imputation import (
    ImputationOptions,
    imputation_intent,
    imputation_problems,
    imputation_rules,
    imputation_validity,
)

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class MiOptions(ImputationOptions):
    """Impute the missing values many times by chained equations, analyse each completed data set, and pool."""


class MultipleImputation(Method[MiOptions]):
    name = "mi"
    title = "Multiple imputation"
    options = MiOptions

    def check(self, request: Request[MiOptions]) -> Iterator[Problem]:
        return imputation_problems(request)

    def check_data(self, task: "Task[MiOptions]") -> Iterator[Problem]:
        from prespec.engine.api.sampler import imputation_data_problems

        return imputation_data_problems(task)

    def validity(self, request: Request[MiOptions]) -> Validity:
        return imputation_validity(request)

    def rules(self, request: Request[MiOptions]) -> Iterator[DataRule]:
        return imputation_rules(request.options, counts_by_rule=request.options.imputations is None)

    def intent(self, request: Request[MiOptions]) -> str:
        times = f" {request.options.imputations} times" if request.options.imputations else ""
        return (
            f"We will impute the missing values{times} by chained equations. {imputation_intent(request)} We will fit "
            f"{model_in_words(request)} to each completed data set, and pool the results by Rubin's rules."
        )

    def run(self, task: "Task[MiOptions]") -> Result:
        from prespec.engine.api import sampler

        imputation = sampler.prepare_imputation(task)
        [run] = sampler.converged_runs(imputation, [()], imputation.count(task.options.imputations))
        result = sampler.imputation_result(imputation, run, run.findings(imputation))
        methods = f"{result.methods} {sampler.pooling_in_words(imputation, run)}"
        return replace(result, methods=methods, references=[*result.references, *sampler.POOLING_REFERENCES])


@hookimpl
def prespec_methods() -> list[MultipleImputation]:
    return [MultipleImputation()]
