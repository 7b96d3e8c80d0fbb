"""What every section of a plan has in common, and the scalar types. Scalars arrive as text."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from prespec.spec_schema.problems import Mistake, did_you_mean

IDENTIFIER = r"[^\W\d]\w*(?:\.\w+)*"


@dataclass(frozen=True)
class UnknownKey:
    """Stands in for the value of a key that its section lacks, so that the error carries a hint."""

    hint: str


class Section(BaseModel):
    """A frozen part of a plan. A field's docstring is its description in the schema and the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = _keys_of(cls)
        return {key: value if key in keys else UnknownKey(did_you_mean(key, keys)) for key, value in given.items()}


@cache
def _keys_of(section: type[Section]) -> list[str]:
    return [field.alias or name for name, field in section.model_fields.items()]


def _whole(given: Any) -> Any:
    if isinstance(given, str) and re.fullmatch(r"\d{1,9}(\.\d+)?[eE]\+?\d{1,2}", given):
        return float(given)
    return given


def as_list(given: Any) -> Any:
    """Let one item stand for a list of one."""
    return given if isinstance(given, list | tuple) else [given]


def distinct(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Refuse a list that holds an item twice."""
    seen = set()
    for item in items:
        if item in seen:
            raise Mistake(f"'{item}' is listed twice.", "Remove one of them.")
        seen.add(item)
    return items


def _entry_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name) or name.endswith((".", " ")):
        raise Mistake(f"'{name}' cannot be a name.", "Use up to 80 letters, digits, spaces, hyphens and underscores.")
    return name


Integer = Annotated[int, BeforeValidator(_whole)]
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str), AfterValidator(distinct)
]
EntryName = Annotated[str, AfterValidator(_entry_name)]
