"""Inverse probability weighting."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import (
    DataRule,
    Method,
    Problem,
    Request,
    Result,
    Validity,
    calibration_in_words,
    calibration_problems,
    hookimpl,
    model_in_words,
    selection_rules,
    sources,
    terms_in_words,
)
from prespec.plugins.ipw.options import IpwOptions

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class InverseProbabilityWeighting(Method[IpwOptions]):
    name = "ipw"
    title = "Inverse probability weighting"
    options = IpwOptions
    uses_seed = False

    def check(self, request: Request[IpwOptions]) -> Iterator[Problem]:
        options = request.options
        if options.predictors is None and options.select is None:
            yield request.problem("'predictors' is required.", "List what predicts being a complete record.")
        for name in options.stabilize.variables if options.stabilize else ():
            if name not in request.spec.formula.terms.variables:
                message = (
                    f"'{name}' is not a covariate of the analysis model, so stabilising by it would bias the result."
                )
                yield request.problem(message, "Remove it.", "stabilize")
        covariates = {*request.spec.formula.terms.variables}
        for name in options.calibrate if options.stabilize else ():
            if name not in covariates and not covariates.issuperset(sources(request.plan.variables, [name])):
                message = (
                    f"Calibrating stabilised weights on '{name}', which is not a covariate, would bias the result."
                )
                yield request.problem(message, "Remove 'stabilize'.", "calibrate", name)
        yield from calibration_problems(request)

    def check_data(self, task: "Task[IpwOptions]") -> Iterator[Problem]:
        from prespec.plugins.ipw.adjustment import data_problems

        return data_problems(task)

    def validity(self, request: Request[IpwOptions]) -> Validity:
        return Validity("weighting", request.options.stated_predictors.variables, not request.options.calibrate)

    def rules(self, request: Request[IpwOptions]) -> Iterator[DataRule]:
        return selection_rules(request.options.select)

    def intent(self, request: Request[IpwOptions]) -> str:
        options, plan = request.options, request.plan
        steps = [
            f"the inverse of their probability of being complete, from a logistic regression on "
            f"{terms_in_words(plan, options.stated_predictors)}",
            options.select and f"with further terms chosen from {terms_in_words(plan, options.select.candidates)}",
            options.stabilize is not None and f"stabilised by {terms_in_words(plan, options.stabilize)}",
            options.trim and f"capped at the {options.trim:g} quantile",
            calibration_in_words(request),
        ]
        weighting = ", ".join(step for step in steps if isinstance(step, str) and step)
        return f"We will weight the complete records by {weighting}. We will then fit {model_in_words(request)}."

    def run(self, task: "Task[IpwOptions]") -> Result:
        from prespec.engine.api.numeric import weighted_result
        from prespec.plugins.ipw.adjustment import adjustment

        return weighted_result(task, adjustment(task))


@hookimpl
def prespec_methods() -> list[InverseProbabilityWeighting]:
    return [InverseProbabilityWeighting()]
