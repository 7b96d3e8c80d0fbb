"""Full-information maximum likelihood for linear models."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import (
    DataRule,
    Method,
    Problem,
    Request,
    Result,
    Validity,
    ancestry,
    hookimpl,
    model_in_words,
    selection_rules,
    terms_in_words,
)
from prespec.engine.api import sources as sources_of  # `sources` is a module of this package
from prespec.engine.api.screening import screen_rules
from prespec.plugins.fiml.options import FimlOptions

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task

_SOURCES = DataRule(
    "sources",
    1,
    "The sources of a derived outcome or term, and the gates of a skipped one, join the auxiliaries if they are "
    "observed in any row that lacks it.",
)


class Fiml(Method[FimlOptions]):
    name = "fiml"
    title = "Full-information maximum likelihood"
    options = FimlOptions
    uses_seed = False

    def check(self, request: Request[FimlOptions]) -> Iterator[Problem]:
        if request.family.link != "identity":
            message = f"The method 'fiml' fits linear models only, and '{request.model_name}' is {request.spec.family}."
            yield request.problem(message, "Use method: mi, or family: linear.", "method")

    def check_data(self, task: "Task[FimlOptions]") -> Iterator[Problem]:
        from prespec.plugins.fiml.suitability import obstacles

        for message, hint in obstacles(task.model, task.options.auxiliary, task.study.columns):
            yield task.request.problem(message, hint)

    def validity(self, request: Request[FimlOptions]) -> Validity:
        return Validity("imputation", request.options.auxiliary.variables, imputes_sources=False)

    def rules(self, request: Request[FimlOptions]) -> Iterator[DataRule]:
        yield from selection_rules(request.options.select)
        yield from screen_rules(request.options.screen)
        if request.options.screen == "add" and _has_sources(request):
            yield _SOURCES

    def intent(self, request: Request[FimlOptions]) -> str:
        options, plan = request.options, request.plan
        words = f"We will fit {model_in_words(request)} by full-information maximum likelihood"
        if options.auxiliary:
            words += f", with {terms_in_words(plan, options.auxiliary)} as auxiliaries"
        if options.select:
            words += f", choosing further auxiliaries from {terms_in_words(plan, options.select.candidates)}"
        return f"{words}."

    def run(self, task: "Task[FimlOptions]") -> Result:
        from prespec.plugins.fiml.analysis import analyse

        return analyse(task)


def _has_sources(request: Request[FimlOptions]) -> bool:
    """Whether the outcome or a term rests on several variables, or on a gate."""
    spec, variables = request.spec, request.plan.variables
    outcome = spec.formula.outcome.variables + (spec.offset.variables if spec.offset else ())
    parts = [outcome, *(term.variables for term in spec.formula.terms)]
    gated = any(variables[name].applies_if for part in parts for name in ancestry(variables, part))
    return gated or any(len(sources_of(variables, part)) > 1 for part in parts)


@hookimpl
def prespec_methods() -> list[Fiml]:
    return [Fiml()]
