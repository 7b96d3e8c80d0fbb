"""Augmented inverse probability weighting. This module declares the method, and imports no numeric library."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import Method, Options, Problem, Request, Result, Terms, Validity, hookimpl

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class AipwOptions(Options):
    """For a missing outcome. The estimate is consistent if either the response or the outcome model is right."""

    predictors: Terms
    """The terms of the logistic model of having the outcome."""
    auxiliary: Terms | None = None
    """Terms of the outcome model, besides those of the analysis model."""


class Aipw(Method[AipwOptions]):
    name = "aipw"
    title = "Augmented inverse probability weighting"
    options = AipwOptions
    uses_seed = False

    def check(self, request: Request[AipwOptions]) -> Iterator[Problem]:
        if request.family.link is None:
            yield request.problem("aipw needs a generalised linear model.")

    def check_data(self, task: "Task[AipwOptions]") -> Iterator[Problem]:
        from prespec_aipw.estimator import data_problems

        return data_problems(task)

    def validity(self, request: Request[AipwOptions]) -> Validity:
        return Validity("weighting", request.options.predictors.variables)

    def run(self, task: "Task[AipwOptions]") -> Result:
        from prespec_aipw.estimator import run

        return run(task)


@hookimpl
def prespec_methods() -> list[Aipw]:
    return [Aipw()]
