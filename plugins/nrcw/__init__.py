"""Non-response cell weighting."""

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
    listed,
    model_in_words,
    selection_rules,
    terms_in_words,
)
from prespec.plugins.nrcw.options import NrcwOptions

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class CellWeighting(Method[NrcwOptions]):
    name = "nrcw"
    title = "Non-response cell weighting"
    options = NrcwOptions
    uses_seed = False

    def check(self, request: Request[NrcwOptions]) -> Iterator[Problem]:
        options = request.options
        if not options.cells and options.select is None:
            yield request.problem("'cells' is required.", "List the variables that form the cells.")
        candidates = (
            options.select.candidates.variables if options.select and options.select.method == "backward" else ()
        )
        for key, names in {"cells": options.cells, "select": candidates}.items():
            for name in names:
                if request.plan.variables[name].type not in ("binary", "categorical", "ordinal"):
                    hint = "Derive bands with cut(...), or let select: {method: tree} find cut points."
                    yield request.problem(f"'{name}' has no levels, so it cannot form cells.", hint, key)
        yield from calibration_problems(request)

    def check_data(self, task: "Task[NrcwOptions]") -> Iterator[Problem]:
        from prespec.plugins.nrcw.adjustment import data_problems

        return data_problems(task)

    def validity(self, request: Request[NrcwOptions]) -> Validity:
        return Validity("weighting", request.options.cells, not request.options.calibrate)

    def rules(self, request: Request[NrcwOptions]) -> Iterator[DataRule]:
        yield DataRule(
            "cell merging",
            1,
            "The cell with the fewest complete records, while it has too few, joins the cell that differs from it only "
            "in the last-named variable if there is one, and so on back; ties go to the closest response rate.",
        )
        yield from selection_rules(request.options.select)

    def intent(self, request: Request[NrcwOptions]) -> str:
        options = request.options
        cells = [request.label(name) for name in options.cells]
        if options.select:
            cells.append(f"variables chosen from {terms_in_words(request.plan, options.select.candidates)}")
        calibration = calibration_in_words(request)
        return (
            f"We will scale the complete records' weights up to the total of their cell of {listed(cells)}, merging "
            f"cells with fewer than {options.min_respondents} complete records. "
            + (f"The weights will be {calibration}. " if calibration else "")
            + f"We will then fit {model_in_words(request)}."
        )

    def run(self, task: "Task[NrcwOptions]") -> Result:
        from prespec.engine.api.numeric import weighted_result
        from prespec.plugins.nrcw.adjustment import adjustment

        return weighted_result(task, adjustment(task))


@hookimpl
def prespec_methods() -> list[CellWeighting]:
    return [CellWeighting()]
