"""Fill missing values with stated ones, as in a best-case or worst-case analysis."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from prespec.engine.api import (
    Column,
    Method,
    Mistake,
    Options,
    Problem,
    Request,
    Result,
    Table,
    VariableName,
    ancestry,
    hookimpl,
    listed,
    model_in_words,
    variance_in_words,
)

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class FillOptions(Options):
    """Replace missing values by stated ones, then fit the model to the rows that are now complete."""

    values: Annotated[dict[VariableName, str], Field(min_length=1)]
    """For each variable, the number or level name that replaces its missing values."""


class Fill(Method[FillOptions]):
    name = "fill"
    title = "Filled values"
    options = FillOptions
    uses_seed = False

    def check(self, request: Request[FillOptions]) -> Iterator[Problem]:
        variables = request.plan.variables
        for name, text in request.options.values.items():
            if name not in ancestry(variables, request.spec.variables):
                yield request.problem(f"The model does not use '{name}'.", "Remove it.", "values", name)
            try:
                value = variables[name].value_of(text)
            except Mistake as mistake:
                yield request.problem(str(mistake), mistake.hint, "values", name)
                continue
            low, high = variables[name].range or (value, value)
            if not low <= value <= high:
                yield request.problem(f"{text} is outside the range of '{name}'.", "", "values", name)

    def intent(self, request: Request[FillOptions]) -> str:
        return f"We will set {_filling(request)}, and fit {model_in_words(request)} to the records then complete."

    def run(self, task: "Task[FillOptions]") -> Result:
        import numpy as np

        model, codebook, columns = task.model, task.study.codebook, task.study.columns
        filled = {}
        for name in sorted(task.options.values, key=lambda name: len(ancestry(codebook.variables, [name]))):
            gaps = np.isnan(columns[name])
            value = codebook.variables[name].value_of(task.options.values[name])
            columns = codebook.refresh(columns, {name: np.where(gaps, value, columns[name])})
            filled[name] = gaps
        inference, used = model.estimate(columns, task.study.design), model.complete(columns)
        counts = {name: int((filled[name] & used).sum()) for name in task.options.values}
        overruled = [
            f"Filling a gate made {changed:,} recorded answers to {codebook.label(name)} not applicable."
            for name in task.study.not_applicable
            if (changed := (np.abs(columns[name] - task.study.columns[name]) > 0).sum())
        ]
        table = Table(
            "Values filled in, among the rows used.",
            [Column("Variable"), Column("Value"), Column("Rows", "count")],
            [(codebook.label(name), task.options.values[name], count) for name, count in counts.items()],
        )
        methods = (
            f"We set {_filling(task.request)}, and fitted {model_in_words(task.request)} to the {used.sum():,} records "
            f"then complete. {variance_in_words(task.request.plan, design_based=inference.design_based)} "
            "They treat the filled values as known."
        )
        return Result(
            int(used.sum()),
            model.summarise(inference, task.confidence),
            model.exclusions(columns, used),
            methods,
            blocks=[table],
            warnings=overruled,
        )


def _filling(request: Request[FillOptions]) -> str:
    values = request.options.values
    return "missing values of " + listed(f"{request.label(name)} to {value}" for name, value in values.items())


@hookimpl
def prespec_methods() -> list[Fill]:
    return [Fill()]
