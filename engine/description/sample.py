"""The rows that one model is about, split into complete and incomplete records."""

from functools import cached_property

from prespec.engine.data.columns import Rows
from prespec.engine.data.study import Study
from prespec.engine.stats.arrays import Floats, Mask


class Sample:
    """`eligible` marks the study's rows that are, or may be, in the domain. All else holds those rows only."""

    def __init__(self, study: Study, eligible: Mask, complete: Mask) -> None:
        self.study, self.eligible = study, eligible
        self.variables = study.codebook.variables
        self.columns = Rows(study.columns, eligible)
        self.complete: Mask = complete[eligible]

    @cached_property
    def weights(self) -> Floats:
        return self.study.design.weights[self.eligible]
