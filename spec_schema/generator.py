"""Declarative data: variables drawn in sequence from regressions, in nested groups, and then made missing."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prespec.spec_schema import limits
from prespec.spec_schema.base import Integer, Section, Text, Texts
from prespec.spec_schema.fields import Expr, Expression, VariableNames
from prespec.spec_schema.problems import Mistake, listed
from prespec.spec_schema.variables import Variable, VariableKey

GENERATED_CELLS = 500_000_000
"""The limit on rows times variables."""

Share = Annotated[float, Field(gt=0, lt=1)]

_KEYS_OF_TYPE = {
    "continuous": ("distribution", "mean", "sd", "effects"),
    "date": ("mean", "sd", "effects"),
    "count": ("mean", "log_mean", "dispersion", "effects"),
    "binary": ("probability", "logit", "share", "effects"),
    "ordinal": ("logit", "cuts", "shares", "effects"),
    "categorical": ("logits", "shares", "effects"),
}
_RIVALS = (("mean", "log_mean"), ("cuts", "shares"))


class Chance(Section):
    """A logistic regression for an event."""

    probability: Expression | None = None
    """The probability itself. A condition, such as bmi > 30, gives the event exactly where it holds."""
    logit: Expression | None = None
    """The log odds, such as -1 + 0.5 * age. For an ordinal variable, the log odds of a higher level."""
    share: Share | None = None
    """The expected share of events. The intercept that gives it is solved for, and added to `logit`."""
    effects: dict[Text, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """For each group named, the SD of a normal effect that its rows share. It is added to the linear predictor."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.probability and (self.logit or self.share or self.effects):
            raise Mistake("'probability' cannot go with 'logit', 'share' or 'effects'.", "Write the model as 'logit'.")
        return self

    @property
    def expressions(self) -> list[Expr]:
        given = [getattr(self, key) for key in type(self).model_fields]
        return [value for value in given if isinstance(value, Expr)]


class DrawnVariable(Chance, Variable):
    """A variable as a plan declares it, with the regression that it is drawn from."""

    per: Text | None = None
    """The group whose rows share one value. By default every row has its own."""
    distribution: Literal["normal", "gamma", "uniform"] = "normal"
    """Of a continuous variable, given its `mean` and `sd`. A gamma with equal mean and SD is exponential."""
    mean: Expression | None = None
    """The mean, such as 2 + 0.5 * age; 0 by default, and 1 for a count. A date counts days from 1970."""
    sd: Expression | None = None
    """The residual standard deviation; 1 by default. With 0 the variable equals `mean`."""
    log_mean: Expression | None = None
    """The log of a count's mean."""
    dispersion: Annotated[float, Field(ge=0)] = 0
    """A count's variance is mean + dispersion * mean ** 2: Poisson at 0, and negative binomial above."""
    logits: dict[Text, Expression] = Field(default_factory=dict)
    """For levels of a categorical variable, the multinomial log odds. Levels left out have 0."""
    cuts: tuple[float, ...] = ()
    """Ascending thresholds of an ordinal variable: P(above level k) = expit(logit - cut k)."""
    shares: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """The expected share of each level, in proportion. The intercepts or cuts that give them are solved for."""

    @property
    def expressions(self) -> list[Expr]:
        return [*super().expressions, *self.logits.values()]

    @property
    def stated(self) -> list[str]:
        """The keys of the regression that differ from their defaults."""
        keys = [key for key in DrawnVariable.model_fields if key not in Variable.model_fields and key != "per"]
        return [key for key in keys if getattr(self, key) not in (None, 0, (), {}, "normal")]

    @model_validator(mode="after")
    def _regression_fits_type(self) -> Self:
        stated, allowed = self.stated, _KEYS_OF_TYPE[self.type]
        if stated and (self.derive or self.supplied_by):
            raise Mistake(f"'{stated[0]}' cannot go with 'derive' or 'supplied_by'.", "Remove one of them.")
        if wrong := [key for key in stated if key not in allowed]:
            raise Mistake(f"'{wrong[0]}' does not apply to a {self.type} variable.", f"Use {listed(allowed, 'or')}.")
        for one, other in _RIVALS:
            if one in stated and other in stated:
                raise Mistake(f"'{one}' and '{other}' cannot both be given.", "Remove one of them.")
        if self.type == "count" and self.mean and self.effects:
            raise Mistake("A count's 'effects' are on the log scale.", "Write the model as 'log_mean'.")
        return self

    @model_validator(mode="after")
    def _levels_are_covered(self) -> Self:
        count = len(self.levels)
        if self.shares and len(self.shares) != count:
            raise Mistake(f"There are {count} levels and {len(self.shares)} shares.", "Give one for each level.")
        if self.cuts and (len(self.cuts) != count - 1 or list(self.cuts) != sorted(set(self.cuts))):
            raise Mistake(f"{count} levels need {count - 1} 'cuts', in ascending order.")
        for level in self.logits:
            self.value_of(level)
        return self


class Group(Section):
    """One layer of the population, such as strata, schools or households, nested in the layer before it."""

    count: Expression | None = None
    """How many there are in each group of the layer before. The name becomes a column that numbers them."""
    levels: Annotated[Texts, Field(max_length=limits.LEVELS)] = ()
    """In place of `count`: one group for each level. The name becomes a categorical variable."""
    column: Text | None = None
    """In a study of your own `data`: the column that identifies the group."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if sum(map(bool, (self.count, self.levels, self.column))) != 1 or len(self.levels) == 1:
            raise Mistake("A group needs one of 'count', 'column' and two or more 'levels'.")
        return self


class Mechanism(Chance):
    """The chance of being missing. It reads true values, so naming a variable that it hides makes it MNAR."""

    variables: VariableNames = ()
    """The variables that go missing together. By default, the one that the mechanism is named after."""

    @model_validator(mode="after")
    def _has_a_chance(self) -> Self:
        if not (self.probability or self.logit or self.share):
            raise Mistake("The mechanism needs 'share', 'logit' or 'probability'.", "share: 0.2 alone is MCAR.")
        return self


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {key: given} if isinstance(given, str) else given)


class Generator(Section):
    """How to make a data set."""

    parameters: dict[VariableKey, float] = Field(default_factory=dict)
    """Named numbers that the regressions may use."""
    groups: dict[VariableKey, Annotated[Group, _shorthand("count")]] = Field(default_factory=dict)
    """Nested layers, outermost first. `school: 40` is short for `school: {count: 40}`."""
    rows: Annotated[Integer, Field(gt=0)] | None = None
    """The number of rows, shared equally among the innermost groups."""
    group_size: Expression | None = None
    """In place of `rows`: the number of rows in each innermost group."""
    variables: dict[VariableKey, DrawnVariable] = Field(default_factory=dict)
    """The codebook. Each variable is drawn after those that it reads."""
    missing: dict[VariableKey, Annotated[Mechanism, _shorthand("share")]] = Field(default_factory=dict)
    """Missingness mechanisms, applied in order. `bmi: 0.2` is short for `bmi: {share: 0.2}`."""

    def hidden_by(self, mechanism: str) -> tuple[str, ...]:
        return self.missing[mechanism].variables or (mechanism,)

    def depth(self, name: str) -> int:
        """The layer at which a name has its values: 0 for a parameter, 1 for the outermost groups, rows last."""
        layer = self.variables[name].per if name in self.variables else name
        if layer in self.groups:
            return list(self.groups).index(layer) + 1
        return 0 if name in self.parameters else len(self.groups) + 1

    @property
    def reads_data(self) -> bool:
        """Whether the rows come from a file."""
        return False

    @cached_property
    def names(self) -> dict[str, Variable]:
        """All that an expression may name."""
        levels = {name: group.levels for name, group in self.groups.items()}
        return implied_variables(self.parameters, levels) | self.variables


def implied_variables(parameters: Any, group_levels: dict[str, Any]) -> dict[str, Variable]:
    """Parameters and groups as entries of a codebook."""
    entries: dict[str, dict[str, Any]] = {name: {"type": "continuous"} for name in parameters}
    for name, levels in group_levels.items():
        entries[name] = {"type": "categorical", "levels": levels} if levels else {"type": "count"}
    return {name: Variable.model_validate(entry) for name, entry in entries.items()}
