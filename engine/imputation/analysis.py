"""The analysis of one completed data set, with or without weighting for attrition (Seaman et al. 2012)."""

from dataclasses import dataclass

from prespec.engine.data.columns import Columns
from prespec.engine.model import Model
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.design import Design
from prespec.engine.stats.inference import Inference
from prespec.engine.stats.weighting import Weights, inverse_probability
from prespec.engine.weighting.response import ResponseModel


@dataclass(frozen=True)
class Analysis:
    model: Model
    design: Design
    response: ResponseModel | None

    @property
    def weights(self) -> Floats:
        """The final weight of each row of the study."""
        sampling = self.design.weights
        return inverse_probability(sampling, self.response.under(sampling)).values if self.response else sampling

    def rows(self, columns: Columns) -> Mask:
        """Those that are analysed in this completed data set."""
        in_domain = self.model.in_domain(columns)
        return in_domain & self.response.pool.responded if self.response else in_domain

    def __call__(self, columns: Columns, start: Floats | None, *, margins: bool = True) -> Inference:
        """The variance allows for the attrition weights having been estimated."""
        if (response := self.response) is None:
            return self.model.estimate(columns, self.design, start, margins=margins)
        frame = self.model.frame(columns, margins=margins, within=response.pool.responded)

        def adjusted(weights: Floats) -> Weights:
            return inverse_probability(weights, response.under(weights))

        domain = self.model.in_domain(columns)
        return frame.estimate_adjusted(self.design, domain, response.pool.eligible, adjusted, start=start)
