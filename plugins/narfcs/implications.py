"""What conditional deltas imply for the marginal distribution, which is easier to judge."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prespec.engine.api import Column, Table
from prespec.engine.api.priors import decimals_along
from prespec.engine.api.sampler import Imputation, Run, Summariser
from prespec.plugins.narfcs.deltas import Delta
from prespec.plugins.narfcs.steps import Steps
from prespec.plugins.narfcs.wording import delta_name


class Implications:
    def __init__(self, imputation: Imputation, deltas: Sequence[Delta]) -> None:
        summariser, request = Summariser(imputation), imputation.task.request
        self.deltas, self.confidence = deltas, imputation.task.confidence
        self.names = [delta_name(request, delta.variable, delta.prior) for delta in deltas]
        self.observed = [summariser.observed_mean(delta.shift, imputation.job.columns) for delta in deltas]
        kinds = {request.plan.variables[delta.variable].type for delta in deltas}
        notes = {
            "The marginal difference is the mean of the imputed values minus that of the observed.": True,
            "It compares the rows that delta's condition picks out, whereas an overall mean covers all rows "
            "analysed.": any(delta.prior.where for delta in deltas),
            "Means are weighted.": np.ptp(imputation.job.analysis.weights) > 0,
            "Means are within the domain.": request.spec.domain,
            "The mean of a binary variable or of a level is its prevalence.": kinds & {"binary", "categorical"},
            "An ordinal's levels count 1, 2, and so on.": "ordinal" in kinds,
        }
        self._note = " ".join(note for note, applies in notes.items() if applies)

    def _of(self, position: int, run: Run, steps: Steps | None) -> dict[str, float]:
        overall, imputed = run.implied[position].tolist()
        observed = self.observed[position]
        implied = {"observed": observed, "imputed": imputed, "difference": imputed - observed, "overall": overall}
        if steps:
            shares = [(1 - self.confidence) / 2, (1 + self.confidence) / 2]
            implied["overall_lower"], implied["overall_upper"] = np.quantile(steps.implied[:, position, 0], shares)
        return implied

    def table(self, run: Run, steps: Steps | None, at_zero: Run) -> Table:
        titles = ["Delta", "Mean where observed", "Mean where imputed", "Marginal difference", "Overall mean"]
        titles += ["Overall, lower", "Overall, upper"] * bool(steps) + ["Overall mean at delta 0"]
        rows: list[list[str | float]] = [
            [name, delta.centre, *map(float, self._of(j, run, steps).values()), float(at_zero.implied[j, 0])]
            for j, (name, delta) in enumerate(zip(self.names, self.deltas, strict=True))
        ]
        caption = (
            f"What the deltas imply, each at its prior's centre, with {100 * self.confidence:g}% limits over the prior."
            if steps
            else "What the deltas imply."
        )
        return Table(caption, [Column("Variable"), *(Column(title, "number") for title in titles)], rows, self._note)

    def along_grid(self, runs: Sequence[Run]) -> Iterator[Table]:
        """For a single grid."""
        grids = [(position, delta.prior.grid) for position, delta in enumerate(self.deltas) if delta.prior.grid]
        for position, grid in grids if len(grids) == 1 else ():
            implied = [self._of(position, run, None) for run in runs]
            differences, means = np.array([(each["difference"], each["overall"]) for each in implied]).T
            columns = [
                Column("Delta", "number"),
                Column("Marginal difference", "number", decimals_along(differences)),
                Column("Overall mean", "number", decimals_along(means)),
            ]
            rows = np.column_stack([grid.values, differences, means]).tolist()
            yield Table(f"What each delta on the grid implies for {self.names[position]}.", columns, rows, self._note)

    def details(self, run: Run, steps: Steps | None) -> dict[str, Any]:
        """By variable: its prior, or under `priors` a list of them. A grid has no mean or SD."""
        by_variable: dict[str, list[dict[str, Any]]] = {}
        for position, delta in enumerate(self.deltas):
            prior, sd = delta.prior, delta.distribution.sd if delta.distribution else 0.0
            entry = {"mean": None, "sd": None} if prior.grid else {"mean": delta.centre, "sd": sd}
            by_variable.setdefault(delta.variable, []).append(
                {
                    **entry,
                    "where": prior.where and str(prior.where),
                    "level": prior.level,
                    "implied": self._of(position, run, steps),
                }
            )
        return {
            name: each[0] if len(each) == 1 else {"mean": None, "sd": None, "priors": each}
            for name, each in by_variable.items()
        }
