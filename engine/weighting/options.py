"""The options that weighting methods share. No numeric library."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from prespec.engine.contract.method import Request
from prespec.spec_schema.analysis import Options, Select
from prespec.spec_schema.fields import VariableName
from prespec.spec_schema.problems import Problem, did_you_mean, listed

_TOTALS_AGREE = 1e-3


class WeightingOptions(Options):
    select: Select | None = None
    """Let the data choose further predictors of being a complete record."""
    calibrate: dict[VariableName, dict[str, Annotated[float, Field(gt=0)]]] = Field(default_factory=dict)
    """Population totals, as {variable: {level: total}}. One variable post-stratifies; several rake."""
    variance: Literal["estimated", "fixed"] = "estimated"
    """Whether standard errors allow for the adjustment having been estimated, or take the final weights as known."""


def calibration_problems(request: Request[Any]) -> Iterator[Problem]:
    calibrate: dict[str, dict[str, float]] = request.options.calibrate
    for name, totals in calibrate.items():
        levels = request.plan.variables[name].level_names
        if not levels:
            yield request.problem(f"'{name}' has no levels.", "Derive bands from it with cut(...).", "calibrate", name)
        elif unknown := [level for level in totals if level not in levels]:
            message = f"'{unknown[0]}' is not a level of '{name}'."
            yield request.problem(message, did_you_mean(unknown[0], levels), "calibrate", name, unknown[0])
        elif lacking := [level for level in levels if level not in totals]:
            yield request.problem(
                f"There is no total for {listed(lacking)}.", "Give one for each level.", "calibrate", name
            )
    sums = {name: sum(totals.values()) for name, totals in calibrate.items()}
    if sums and max(sums.values()) > (1 + _TOTALS_AGREE) * min(sums.values()):
        shown = listed(f"{total:,.10g} for '{name}'" for name, total in sums.items())
        yield request.problem(f"The totals describe different populations: {shown}.", "Make them agree.", "calibrate")


def calibration_in_words(request: Request[Any]) -> str:
    """As in "post-stratified to population totals of sex"; empty without `calibrate`."""
    names = [request.label(name) for name in request.options.calibrate]
    verb = "raked" if len(names) > 1 else "post-stratified"
    return f"{verb} to population totals of {listed(names)}" if names else ""
