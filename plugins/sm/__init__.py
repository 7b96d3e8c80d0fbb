"""The Bayesian selection model of Kawabata et al. (2024), for an outcome that is missing not at random."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import DataRule, Method, Problem, Request, Result, hookimpl, model_in_words
from prespec.plugins.sm.checks import plan_problems
from prespec.plugins.sm.options import SelectionOptions

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class SelectionModel(Method[SelectionOptions]):
    name = "sm"
    title = "Selection model"
    options = SelectionOptions

    def check(self, request: Request[SelectionOptions]) -> Iterator[Problem]:
        return plan_problems(request)

    def check_data(self, task: "Task[SelectionOptions]") -> Iterator[Problem]:
        from prespec.plugins.sm.data_checks import data_problems

        return data_problems(task)

    def rules(self, request: Request[SelectionOptions]) -> Iterator[DataRule]:
        yield DataRule("order", 1, "Incomplete covariates that 'order' does not list are modelled least missing first.")
        yield DataRule(
            "draws",
            1,
            "The draws are doubled until R-hat is at most 1.01 and the effective sample size at least 400, and the "
            "integration over missing values is refined until its error is under 0.05 posterior standard deviations.",
        )
        if request.options.response is None:
            text = "A default predictor of being observed is left out if it is rarely seen without the outcome."
            yield DataRule("response", 1, text)
        if any(prior.calibrate for priors in request.options.delta.values() for prior in priors):
            yield DataRule("calibrate", 1, "Delta's prior is the narrowest normal one that gives the stated means.")

    def intent(self, request: Request[SelectionOptions]) -> str:
        return (
            f"We will fit {model_in_words(request)} within a Bayesian selection model, in which the log odds of the "
            "outcome being observed change by delta for each unit of the outcome. We will report posterior medians "
            "and credible intervals, after sampling until the chains have converged."
        )

    def run(self, task: "Task[SelectionOptions]") -> Result:
        from prespec.plugins.sm.analysis import analyse

        return analyse(task)


@hookimpl
def prespec_methods() -> list[SelectionModel]:
    return [SelectionModel()]
