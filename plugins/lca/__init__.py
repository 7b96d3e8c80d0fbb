"""Latent classes of item missingness (Barnett et al. 2017)."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import (
    DataRule,
    Method,
    Needs,
    Problem,
    Request,
    Result,
    VariableType,
    hookimpl,
    terms_in_words,
)
from prespec.plugins.lca.options import ALL, LcaOptions, columns_left_out, columns_named

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class LatentClasses(Method[LcaOptions]):
    name = "lca"
    title = "Latent classes of missed items"
    options = LcaOptions
    needs_model = False

    def check(self, request: Request[LcaOptions]) -> Iterator[Problem]:
        plan, options = request.plan, request.options
        declared = {variable.column or name for name, variable in plan.variables.items()}
        spellings = {_loosely(column): column for column in sorted(declared)}
        for key, names in (("items", options.items), ("exclude", options.exclude)):
            for name, column in zip(names, columns_named(plan, names), strict=True):
                if column not in declared and (other := spellings.get(_loosely(column))):
                    message = f"'{name}' is spelt '{other}' under 'variables'."
                    yield request.problem(message, "Spell them alike, or declare both if they are two columns.", key)
                if (variable := plan.variables.get(name)) and (variable.derive or variable.supplied_by):
                    yield request.problem(f"'{name}' is not a column of the file.", "List the questions asked.", key)
        if options.items == ALL:
            return
        listed = Counter(columns_named(plan, options.items))
        for column in (column for column, count in listed.items() if count > 1):
            yield request.problem(f"The column '{column}' is listed twice.", "Remove one of its names.", "items")
        for column in columns_named(plan, options.exclude):
            if column not in listed:
                yield request.problem(f"'{column}' is not among the items.", "Remove it.", "exclude")

    def check_data(self, task: "Task[LcaOptions]") -> Iterator[Problem]:
        from prespec.plugins.lca.items import item_problems

        return item_problems(task)

    def needs(self, request: Request[LcaOptions]) -> Needs:
        options, everything = request.options, request.options.items == ALL
        return Needs(tuple(columns_named(request.plan, options.exclude if everything else options.items)), everything)

    def supplies(self, request: Request[LcaOptions]) -> dict[str, VariableType]:
        return {"class": "categorical", "least_missing": "binary", "share_missed": "continuous"}

    def reads_missingness(self, request: Request[LcaOptions], column: str) -> bool:
        plan, options = request.plan, request.options
        listed = options.items == ALL or column in columns_named(plan, options.items)
        return listed and column not in columns_left_out(plan, options)

    def rules(self, request: Request[LcaOptions]) -> Iterator[DataRule]:
        options = request.options
        yield DataRule(
            "classes",
            1,
            f"The number of classes is that with the smallest BIC among solutions in which every class holds at least "
            f"{100 * options.min_share:g}% of records.",
        )

    def intent(self, request: Request[LcaOptions]) -> str:
        options = request.options
        words = f"We will group the records by the items missed, with mixtures of {options.classes} latent classes."
        if options.predictors is not None:
            terms = terms_in_words(request.plan, options.predictors)
            words += f" We will estimate prevalence ratios of being in the least-missing class for {terms}."
        return words

    def run(self, task: "Task[LcaOptions]") -> Result:
        from prespec.plugins.lca.analysis import analyse

        return analyse(task)


def _loosely(column: str) -> str:
    """A file's headers are matched whatever their case and spacing."""
    return "".join(column.casefold().split())


@hookimpl
def prespec_methods() -> list[LatentClasses]:
    return [LatentClasses()]
