"""Complete-case analysis."""

from typing import TYPE_CHECKING

from prespec.engine.api import Method, Options, Request, Result, Validity, hookimpl, model_in_words, variance_in_words

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class CompleteCaseOptions(Options):
    """Fit the model to the rows that lack nothing it needs."""


class CompleteCases(Method[CompleteCaseOptions]):
    name = "cc"
    title = "Complete records"
    options = CompleteCaseOptions
    uses_seed = False

    def validity(self, request: Request[CompleteCaseOptions]) -> Validity:
        return Validity("complete_records")

    def intent(self, request: Request[CompleteCaseOptions]) -> str:
        return f"We will fit {model_in_words(request)} to the complete records."

    def run(self, task: "Task[CompleteCaseOptions]") -> Result:
        from prespec.engine.api.numeric import lopsided_records

        model, columns = task.model, task.study.columns
        inference, used = task.complete_records(), task.bench.complete_rows(model)
        methods = (
            f"We fitted {model_in_words(task.request)} to the {used.sum():,} complete records. "
            + variance_in_words(task.request.plan, design_based=inference.design_based)
        )
        if model.spec.focus and model.margins.levels:
            methods += " Standardised results describe the complete records only."
        findings = model.summarise(inference, task.confidence)
        weights = task.study.design.weights * used
        exclusions, warnings = model.exclusions(columns, used), lopsided_records(model, task.study)
        return Result(int(used.sum()), findings, exclusions, methods, warnings=warnings, weights=weights)


@hookimpl
def prespec_methods() -> list[CompleteCases]:
    return [CompleteCases()]
