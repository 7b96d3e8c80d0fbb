"""One scenario of a simulation study: a generator, a way of sampling from it, and a plan's analyses."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from prespec.spec_schema import limits
from prespec.spec_schema.base import Integer, Section, Text
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.fields import Expression, VariableName
from prespec.spec_schema.generator import Generator
from prespec.spec_schema.problems import Mistake

SAMPLING_WEIGHT = "sampling_weight"
PLAN_KEYS = ("prespec", "title", "seed", "design", "models", "analyses", "report")
"""The keys that mean in a study what they mean in a plan, and are checked as a plan's."""


def count_column(stage: int) -> str:
    """The sample's column that holds how many units each one was drawn from, for `design.fpc`."""
    return f"units_at_stage_{stage + 1}"


class SamplingStage(Section):
    """A simple random sample within each stratum of each unit that the stage before selected."""

    units: Text | None = None
    """The group that is sampled; rows by default."""
    strata: VariableName | None = None
    """A variable that is the same throughout a unit. Each of its values is sampled apart."""
    size: Expression | None = None
    """How many units are drawn, or all if there are fewer. It may differ between strata."""
    probability: Expression | None = None
    """In place of `size`: the share drawn. The number is rounded, half to even."""
    nominal: bool = False
    """Weight by 1 / `probability`, and allow a draw of none. By default the weight is units there over units drawn."""
    pooled: bool = False
    """Sample each stratum as a whole, across all the units that the stage before selected."""
    replace: bool = False
    """Draw with replacement. A unit that is drawn twice counts as two."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if bool(self.size) == bool(self.probability):
            raise Mistake("A stage needs either 'size' or 'probability'.")
        if self.nominal and self.size:
            raise Mistake("'nominal' goes only with 'probability'.", "Remove it.")
        return self


class Simulation(Generator):
    """A simulation study."""

    replicates: Annotated[Integer, Field(ge=2, le=limits.DRAWS)] = 1000
    """The number of data sets that are drawn and analysed."""
    data: DataSource | None = None
    """Your own complete data, as the population. Variables without a regression are read from it."""
    sampling: tuple[SamplingStage, ...] = ()
    """Stages by which each replicate is sampled from one fixed population. Without them it is generated afresh."""
    truth: dict[Text, Annotated[dict[Text, float], Field(min_length=1)]] = Field(default_factory=dict)
    """For a model, the true value of each term to be assessed. By default, all terms' fit to the population."""

    @property
    def reads_data(self) -> bool:
        return self.data is not None

    @property
    def sampled_design(self) -> dict[str, Any] | None:
        """The usual analysis of such a sample: its weights, and the first stage as if drawn with replacement."""
        if not self.sampling:
            return None
        first = self.sampling[0]
        parts = {"strata": first.strata, "cluster": first.units}
        if not any(parts.values()) and len(self.sampling) == 1:
            return None
        return {"weights": SAMPLING_WEIGHT} | {key: name for key, name in parts.items() if name}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.data and (self.rows or self.group_size):
            raise Mistake("'data' cannot go with 'rows' or 'group_size'.", "Set the sample's size under 'sampling'.")
        if self.data and not self.sampling:
            hint = "To resample rows, write sampling: [{probability: 1, replace: true}]."
            raise Mistake("A study of your own data needs 'sampling'.", hint)
        if not (self.data or self.rows or self.group_size):
            raise Mistake("The study has no population.", "Add 'rows', 'groups' with 'group_size', or 'data'.")
        return self
