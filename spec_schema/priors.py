"""The `delta` option: what is believed about each departure from missing at random."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prespec.spec_schema.base import Section, Text, as_list
from prespec.spec_schema.fields import Condition, VariableName
from prespec.spec_schema.problems import Mistake, Problem, listed
from prespec.spec_schema.variables import Variable

GRID_POINTS = 1_000
GRIDS = 2
LARGEST_DELTA = 1e12

_KINDS = ("fixed", "normal", "uniform", "triangular", "grid", "calibrate")
_SINGLE_VALUE = "For a single value, write {fixed: value}."

Value = Annotated[float, Field(ge=-LARGEST_DELTA, le=LARGEST_DELTA)]


def _check_spread(spread: float, centre: float) -> None:
    if spread < max(1e-9 * abs(centre), 1e-30):
        raise Mistake("The prior is too narrow to tell from a single value.", _SINGLE_VALUE)


class Normal(Section):
    """A normal prior."""

    mean: Value
    """The centre of the prior."""
    sd: Annotated[float, Field(gt=0, le=LARGEST_DELTA)]
    """Its standard deviation, not its variance."""

    @model_validator(mode="after")
    def _has_a_spread(self) -> Self:
        _check_spread(self.sd, self.mean)
        return self


class Uniform(Section):
    """Every value between two limits is equally likely."""

    low: Value
    """The lowest value."""
    high: Value
    """The highest value."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.low >= self.high:
            raise Mistake("'low' must be below 'high'.", _SINGLE_VALUE)
        _check_spread(self.high - self.low, self.low)
        return self


class Triangular(Uniform):
    """A prior that rises in a straight line to its mode and falls in another."""

    mode: Value
    """The most likely value."""

    @model_validator(mode="after")
    def _mode_inside(self) -> Self:
        if not self.low <= self.mode <= self.high:
            raise Mistake("'mode' must lie between 'low' and 'high'.")
        return self


class Grid(Section):
    """Evenly spaced values, each analysed in turn to find the tipping point."""

    start: Value = Field(alias="from")
    """The first and lowest value."""
    to: Value
    """The last value; it is included even if the last step is shorter."""
    by: Annotated[float, Field(gt=0)]
    """The step."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.start >= self.to:
            raise Mistake("A grid ascends: 'from' must be below 'to'.", _SINGLE_VALUE)
        if (self.to - self.start) / self.by > GRID_POINTS or len(self.values) > GRID_POINTS:
            raise Mistake(f"The grid is over the limit of {GRID_POINTS:,} points.", "Take a larger step.")
        return self

    @property
    def values(self) -> tuple[float, ...]:
        """Worked out in decimals, so that steps of 0.1 land on 0.3 and on 0."""
        start, end, step = (Decimal(repr(value)) for value in (self.start, self.to, self.by))
        inner = (start + step * count for count in range(int((end - start) / step) + 1))
        return (*(float(value) for value in inner if value == start or end - value > step / 1000), self.to)


class Calibrate(Section):
    """A normal prior worked out from what is known of the variable's overall mean or prevalence."""

    overall: Value
    """The best guess of the mean; a prevalence is a share, such as 0.032."""
    low: Value
    """The lowest plausible mean."""
    high: Value
    """The highest plausible mean."""

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if not (self.low <= self.overall <= self.high and self.low < self.high):
            raise Mistake("'overall' must lie between 'low' and 'high', and 'low' must be below 'high'.")
        return self


class Prior(Section):
    """One delta: exactly one kind of prior, and optionally the rows and the level that it is for."""

    fixed: Value | None = None
    """A single value."""
    normal: Normal | None = None
    """A normal prior: {mean, sd}."""
    uniform: Uniform | None = None
    """A uniform prior: {low, high}."""
    triangular: Triangular | None = None
    """A triangular prior: {low, mode, high}."""
    grid: Grid | None = None
    """A grid for a tipping-point analysis: {from, to, by}."""
    calibrate: Calibrate | None = None
    """The narrowest normal prior that is centred on a known mean and reaches its limits: {overall, low, high}."""
    where: Condition | None = None
    """The rows that this delta is for; all by default."""
    level: Text | None = None
    """For a categorical variable, the level that a positive delta makes more likely."""

    @model_validator(mode="before")
    @classmethod
    def _not_a_bare_value(cls, given: Any) -> Any:
        if isinstance(given, str | int | float):
            raise Mistake("A delta names its kind of prior.", "Write {fixed: 0.5} or {normal: {mean: 0.5, sd: 0.25}}.")
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise Mistake(f"A delta needs exactly one of {listed(_KINDS, 'or')}.")
        return self

    @property
    def is_random(self) -> bool:
        """Whether it has a distribution, and not one value at a time."""
        return self.fixed is None and self.grid is None


def _compatible(priors: tuple[Prior, ...]) -> tuple[Prior, ...]:
    for level in dict.fromkeys(prior.level for prior in priors):
        conditions = [prior.where for prior in priors if prior.level == level]
        if len(conditions) > 1 and (None in conditions or len(set(conditions)) < len(conditions)):
            raise Mistake("These priors overlap.", "Give each a 'where' condition that shares no row with another's.")
    if sum(prior.calibrate is not None for prior in priors) > 1:
        raise Mistake("One overall mean can calibrate only one prior of a variable.", "State the others directly.")
    return priors


def _few_grids(deltas: dict[str, tuple[Prior, ...]]) -> dict[str, tuple[Prior, ...]]:
    sizes = [len(prior.grid.values) for priors in deltas.values() for prior in priors if prior.grid]
    if len(sizes) > GRIDS:
        raise Mistake(f"At most {GRIDS} deltas can be grids.", "Fix the others, or use several analyses.")
    if len(sizes) == GRIDS and sizes[0] * sizes[1] > GRID_POINTS:
        raise Mistake(f"The grids together are over the limit of {GRID_POINTS:,} points.", "Take larger steps.")
    return deltas


Priors = Annotated[
    tuple[Prior, ...],
    Field(min_length=1),
    BeforeValidator(as_list, json_schema_input_type=list[Prior] | Prior),
    AfterValidator(_compatible),
]
Deltas = Annotated[dict[VariableName, Priors], Field(min_length=1), AfterValidator(_few_grids)]


def delta_problems(deltas: Mapping[str, tuple[Prior, ...]], variables: Mapping[str, Variable]) -> Iterator[Problem]:
    """Priors that do not fit their variable, placed relative to the analysis."""
    for name, priors in deltas.items():
        for prior in priors:
            try:
                _check_fit(name, variables[name], prior)
            except Mistake as mistake:
                yield Problem(str(mistake), mistake.hint, ("delta", name))


def _check_fit(name: str, variable: Variable, prior: Prior) -> None:
    if variable.derive:
        hint = f"Put it on {listed(variable.derive.variables, 'or')}, or read '{name}' from a column of the file."
        raise Mistake(f"'{name}' is derived, so it cannot take a delta.", hint)
    if variable.type == "categorical":
        if prior.level is None:
            hint = f"Add 'level', with one of {listed(variable.level_names, 'or')}."
            raise Mistake(f"'{name}' is categorical, so its delta must name a level.", hint)
        variable.value_of(prior.level)
    elif prior.level is not None:
        raise Mistake(f"'level' goes only with a categorical variable, and '{name}' is {variable.type}.", "Remove it.")
    is_share = variable.type in ("binary", "categorical")
    if is_share and prior.calibrate and not 0 < prior.calibrate.low < prior.calibrate.high < 1:
        raise Mistake(f"A prevalence of '{name}' must lie between 0 and 1.", "Write 3.2% as 0.032.")
