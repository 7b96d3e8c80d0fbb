"""Item missingness as a predictor of missing the next wave (Barnett et al. 2017)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.engine.api import DataRule, Method, Needs, Problem, Request, Result, hookimpl, listed
from prespec.plugins.next_wave.options import POWERS, NextWaveOptions, written

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Task


class NextWave(Method[NextWaveOptions]):
    name = "next_wave"
    title = "Missed items and the next wave"
    options = NextWaveOptions
    needs_model = False
    uses_seed = False

    def check(self, request: Request[NextWaveOptions]) -> Iterator[Problem]:
        for key, wanted in (("missed", "binary"), ("item_missing", "continuous")):
            name = getattr(request.options, key)
            if (kind := request.plan.variables[name].type) != wanted:
                yield request.problem(f"'{key}' needs a {wanted} variable, and '{name}' is {kind}.", "", key)

    def check_data(self, task: "Task[NextWaveOptions]") -> Iterator[Problem]:
        from prespec.plugins.next_wave.waves import check_waves

        return check_waves(task)

    def needs(self, request: Request[NextWaveOptions]) -> Needs:
        return Needs((request.options.person,))

    def rules(self, request: Request[NextWaveOptions]) -> Iterator[DataRule]:
        powers = listed(map(written, POWERS))
        yield DataRule("power", 1, f"The power is the one of {powers} (0 meaning log) with the smallest deviance.")
        if request.options.shift is None:
            yield DataRule("shift", 1, "The shift added before the power is the smallest gap between observed shares.")

    def intent(self, request: Request[NextWaveOptions]) -> str:
        missed, share = request.label(request.options.missed), request.label(request.options.item_missing)
        return (
            f"We will fit a logistic regression of {missed} on a fractional polynomial of {share}, "
            "with a random intercept for each person."
        )

    def run(self, task: "Task[NextWaveOptions]") -> Result:
        from prespec.plugins.next_wave.analysis import analyse

        return analyse(task)


@hookimpl
def prespec_methods() -> list[NextWave]:
    return [NextWave()]
