"""The keys of an `lca` analysis."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from prespec.engine.api import Integer, Mistake, Options, Plan, Section, Terms, Texts

MOST_CLASSES = 50
ALL = ("all",)

ClassCount = Annotated[Integer, Field(ge=1, le=MOST_CLASSES)]


class ClassRange(Section):
    """The numbers of classes to fit, both ends included."""

    first: ClassCount = Field(2, alias="from")
    """The fewest classes."""
    to: ClassCount = 20
    """The most classes."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.first > self.to:
            raise Mistake(f"'from' is {self.first}, which is above 'to', {self.to}.", "Put the smaller number first.")
        return self

    def __str__(self) -> str:
        return f"{self.first} to {self.to}" if self.first < self.to else str(self.to)


class LcaOptions(Options):
    """Latent classes of item missingness: group people by which questions they missed."""

    items: Annotated[Texts, Field(min_length=1)] = ALL
    """Columns in questionnaire order, or `all`: every column of the file but the id and the design's. A declared
    variable's missing codes and skip logic apply to its column."""
    exclude: Texts = ()
    """Columns to leave out of the items."""
    classes: ClassRange = Field(default_factory=lambda: ClassRange.model_validate({}))
    """The numbers of classes to fit."""
    min_share: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    """A solution can be chosen only if each class holds at least this share of the records."""
    predictors: Terms | None = None
    """Terms for the prevalence ratios of being in the least-missing class."""
    searches: Annotated[Integer, Field(ge=1, le=1_000)] = 4
    """Independent searches for the best likelihood. The report says how many of them found it."""
    bandwidth: Annotated[float, Field(gt=0, le=1_000)] | None = None
    """The standard deviation, in items, of the kernel that smooths the profiles; by default 1/50 of the items, and at
    least 1."""


def columns_named(plan: Plan, names: tuple[str, ...]) -> list[str]:
    """The file's columns. A declared variable may go by its name in the plan."""
    columns = {name: variable.column or name for name, variable in plan.variables.items()}
    return [name if name in columns.values() else columns.get(name, name) for name in names]


def columns_left_out(plan: Plan, options: LcaOptions) -> set[str]:
    """The columns that are not items."""
    bookkeeping = [*filter(None, [plan.data.id]), *(plan.design.columns if plan.design else ())]
    return {*columns_named(plan, options.exclude), *(bookkeeping if options.items == ALL else ())}
