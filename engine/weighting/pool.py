"""The rows that an adjustment is worked out on, and which of them are complete."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from prespec.engine.contract.task import Task
from prespec.engine.data.columns import domain_or_everyone, observed
from prespec.engine.data.study import Study
from prespec.engine.selection.terms import Selection, select_terms
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.analysis import Select
from prespec.spec_schema.problems import AnalysisFailure, Problem
from prespec.spec_schema.terms import TermList

_UNASKED = 0.2
"""Below this share of the domain's response rate, the rows outside it were probably never asked."""


@dataclass(frozen=True)
class Pool:
    """The `responded` rows are reweighted to stand for the `eligible` ones, which include them."""

    eligible: Mask
    responded: Mask

    @classmethod
    def of(cls, task: Task[Any]) -> "Pool":
        """The domain; or the whole sample, if the domain is unknown for some or the weights will be calibrated."""
        columns = task.study.columns
        domain = task.model.domain(columns)
        eligible = domain_or_everyone(domain) | bool(task.options.calibrate)
        responded = eligible & task.model.answered(columns)
        if not responded[domain == 1].any():
            raise AnalysisFailure("No row of the domain is complete.")
        outside = eligible & (domain == 0)
        if outside.any() and responded[outside].mean() < _UNASKED * responded[domain == 1].mean():
            raise AnalysisFailure(
                "The whole sample has to be weighted, but few rows outside the domain are complete. If the "
                "model's questions were not asked there, declare that with 'applies_if'."
            )
        return cls(eligible, responded)

    def having(self, task: Task[Any], names: Iterable[str]) -> "Pool":
        """Without the rows that lack any of these variables."""
        kept = observed(task.study.columns, names)
        return Pool(self.eligible & kept, self.responded & kept)

    def select(self, study: Study, select: Select, fixed: TermList) -> Selection:
        """Choose predictors of responding."""
        responded = self.responded.astype(np.float64)
        return select_terms(study, select, fixed, responded, "logit", self.eligible, "being a complete record")


def gap_problems(task: Task[Any], rows: Mask, names: Iterable[str], hint: str, *keys: str) -> Iterator[Problem]:
    """A problem for each variable that is missing in any of the rows."""
    for name in dict.fromkeys(names):
        gaps = rows & np.isnan(task.study.columns[name])
        if gaps.any():
            place = task.study.records.place(gaps)
            yield task.request.problem(f"'{name}' is missing in {gaps.sum():,} rows, first on {place}.", hint, *keys)
