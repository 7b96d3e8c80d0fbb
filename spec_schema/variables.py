"""The `variables` section: one entry of the codebook."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prespec.spec_schema import limits
from prespec.spec_schema.base import IDENTIFIER, Section, Text, Texts, as_list, distinct
from prespec.spec_schema.fields import Condition, Derivation
from prespec.spec_schema.problems import Mistake, did_you_mean
from prespec.spec_schema.syntax import KEYWORDS

VariableType = Literal["continuous", "count", "binary", "categorical", "ordinal", "date"]


def _as_map(given: Any) -> Any:
    """A list of codes names each code after itself."""
    if not isinstance(given, dict):
        codes = tuple(as_list(given))
        return dict(zip(codes, distinct(codes), strict=True)) if all(isinstance(c, str) for c in codes) else given
    for code, name in given.items():
        if name == "":
            raise Mistake(f"The code '{code}' has no name.", "Write code: name, with a space after the colon.")
    return given


def _variable_key(name: str) -> str:
    if not re.fullmatch(IDENTIFIER, name) or name in (*KEYWORDS, "Intercept"):
        hint = "Use letters, digits and underscores, starting with a letter, and give the file's name under 'column'."
        raise Mistake(f"'{name}' cannot be the name of a variable.", hint)
    return name


def _range(given: Any) -> Any:
    if isinstance(given, str):
        raise Mistake(f"'{given}' is not a range.", "Write [low, high], such as [1, 10].")
    return given


Codes = Annotated[dict[str, str], BeforeValidator(_as_map, json_schema_input_type=dict[str, str] | list[str] | str)]
VariableKey = Annotated[str, AfterValidator(_variable_key)]


class Variable(Section):
    """A variable, read from a column, derived from others or supplied by an analysis."""

    type: VariableType
    """The kind of value. A date counts days, so that follow-up time is one date minus another."""
    column: Text | None = None
    """The file's name for it, if that differs from its name in the plan."""
    label: Text | None = None
    """Words for the report."""
    unit: Text | None = None
    """The unit, for the report."""
    levels: Annotated[Codes, Field(max_length=limits.LEVELS)] = Field(default_factory=dict)
    """A list, or a map from stored code to level name. Any other value in the file is refused."""
    reference: Text | None = None
    """The level that others are compared with; the first by default."""
    event: Text | None = None
    """The level of a binary variable that counts as 1."""
    missing: Codes = Field(default_factory=dict)
    """Codes that mean missing: a list, or a map from code to reason."""
    range: Annotated[tuple[float, float], BeforeValidator(_range)] | None = None
    """[low, high]. A value outside it is refused, and imputations stay inside it."""
    date_format: Text | None = None
    """How a date is written in the file, such as %d/%m/%Y."""
    derive: Derivation | None = None
    """An expression that gives the value; it is worked out again after every imputation."""
    applies_if: Condition | None = None
    """Skip logic: where this condition is false the value is `otherwise`, and is not missing."""
    not_applicable: Texts = ()
    """Codes that mean the question did not apply."""
    otherwise: Text | None = None
    """The value where the question does not apply."""
    supplied_by: Text | None = None
    """The analysis that supplies the values; `column` then names which of its outputs."""

    @property
    def is_factor(self) -> bool:
        """Whether a model codes it with indicator columns."""
        return self.type in ("categorical", "ordinal")

    @property
    def one_unit(self) -> str:
        """The unit as it reads after "per": a plain English plural, such as years, loses its s."""
        return re.sub(r"^([a-z]{3,})(?<![siu])(?<![hi]e)s$", r"\1", self.unit or "unit")

    @cached_property
    def ordered_levels(self) -> dict[str, str]:
        """The stored code and name of each value 0, 1, ... A binary's event is second; a shared name gains its code."""
        uses = Counter(self.levels.values())
        named = [(code, f"{name} ({code})" if uses[name] > 1 else name) for code, name in self.levels.items()]
        if self.type == "binary":
            named = sorted(named, key=lambda level: level[1] == self.event) or [("0", "0"), ("1", "1")]
        return dict(named)

    @cached_property
    def level_names(self) -> tuple[str, ...]:
        return tuple(self.ordered_levels.values())

    @property
    def reference_index(self) -> int:
        return int(self.value_of(self.reference)) if self.reference else 0

    def value_of(self, text: str) -> float:
        """The value in a column that a level name or a number in the plan stands for."""
        if self.type == "binary" and not self.levels:
            text = {"false": "0", "true": "1"}.get(text.casefold(), text)
        if self.level_names:
            if text not in self.level_names:
                raise Mistake(f"'{text}' is not one of the levels.", self._level_hint(text))
            return float(self.level_names.index(text))
        if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
            raise Mistake(f"'{text}' is not a number.")
        if self.type == "count" and (float(text) < 0 or float(text) % 1):
            raise Mistake(f"'{text}' is not a count.", "A count is a whole number, 0 or more.")
        return float(text)

    def _level_hint(self, text: str) -> str:
        if text in self.levels:
            return f"A level goes by its name, not its stored code: write '{self.levels[text]}'."
        return did_you_mean(text, self.level_names)

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        computed = self.derive is not None or self.supplied_by is not None
        applies = {
            "levels": (self.is_factor or self.type == "binary", "binary, categorical and ordinal variables"),
            "reference": (self.is_factor or self.type == "binary", "variables with levels"),
            "event": (self.type == "binary", "binary variables"),
            "range": (self.type in ("continuous", "count"), "continuous and count variables"),
            "date_format": (self.type == "date" and not computed, "dates that are read from the file"),
            "column": (self.derive is None, "variables that are not derived"),
            "supplied_by": (self.derive is None, "variables that are not derived"),
            "missing": (not computed, "variables that are read from the file"),
            "not_applicable": (not computed, "variables that are read from the file"),
            "otherwise": (bool(self.applies_if or self.not_applicable), "'applies_if' or 'not_applicable'"),
        }
        for key, (fits, owners) in applies.items():
            if getattr(self, key) and not fits:
                raise Mistake(f"'{key}' goes only with {owners}.", "Remove it, or change the variable.")
        return self

    @model_validator(mode="after")
    def _values_agree(self) -> Self:
        if self.is_factor and len(self.levels) < 2 and not self.supplied_by:
            raise Mistake(f"A {self.type} variable needs two or more 'levels'.", "Write levels: [first, second].")
        if self.type == "binary" and self.levels and len(self.level_names) != 2:
            raise Mistake("A binary variable has exactly two levels.", "Use type: categorical for more.")
        if self.type == "binary" and self.levels and self.event is None:
            raise Mistake("A binary variable with levels needs 'event'.", "Name the level that counts as 1.")
        if (self.applies_if or self.not_applicable) and self.otherwise is None:
            raise Mistake("Skip logic needs 'otherwise'.", "Give the value where the question does not apply.")
        if self.range and self.range[0] > self.range[1]:
            raise Mistake("The range runs backwards.", "Write [low, high].")
        if self.event and not self.levels and self.value_of(self.event) != 1:
            raise Mistake("Without 'levels' the event is 1 (true).", "Add levels: [0, 1] to count the zeros.")
        for text in filter(None, (self.event, self.reference, self.otherwise)):
            self.value_of(text)
        if self.type == "binary" and self.reference and self.value_of(self.reference) == 1:
            raise Mistake("The reference of a binary variable is the level that is not its event.", "Change 'event'.")
        distinct((*self.levels, *self.missing, *self.not_applicable))
        return self
