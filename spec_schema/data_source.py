"""The `data` section: where the table is and how it was saved."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prespec.spec_schema.base import Section, Text, as_list
from prespec.spec_schema.problems import Mistake

JOINED_FILES = 200

_MARK_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "semicolon": ";", "space": " "}


def _path(given: str) -> str:
    if any(character < " " for character in given):
        hint = "Inside double quotes a backslash changes the next letter. Remove the quotes, or write / for \\."
        raise Mistake(f"The path {given!r} holds a control character.", hint)
    return re.sub(r"(?<!^)\\+|\\", "/", given)


def _mark(given: str) -> str:
    mark = _MARK_NAMES.get(given.casefold(), given)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0+-':
        raise Mistake(f"{given!r} is not a punctuation mark.", 'Write one character in quotes, such as ";", or tab.')
    return mark


def _encoding(given: str) -> str:
    try:
        "a".encode(given).decode(given)
    except (LookupError, ValueError):
        raise Mistake(f"'{given}' is not an encoding.", "Common ones are utf-8, utf-16 and cp1252.") from None
    return given


FilePath = Annotated[Text, AfterValidator(_path)]
Mark = Annotated[Text, AfterValidator(_mark)]


class FileSettings(Section):
    """How a data file was saved."""

    sheet: Text | None = None
    """The sheet of a workbook, or the data frame of an RData file. Needed if several hold the plan's columns."""
    separator: Mark | None = None
    """The character between the fields of a text file. Comma, semicolon, tab and | are found without it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers stored as text. Needed only if the file leaves it open, as 1.234 does."""
    thousands: Mark | None = None
    """The mark between thousands in numbers stored as text."""
    encoding: Annotated[Text, AfterValidator(_encoding)] | None = None
    """The encoding of the file's text. UTF-8, UTF-16 and Windows-1252 are found without it."""

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise Mistake("'decimal' and 'thousands' are the same mark.", "Change one of them.")
        return self


class JoinedFile(FileSettings):
    """A further file, whose columns are added to the rows of the main file that have the same id."""

    path: FilePath
    """The file, relative to the plan."""
    id: Text | None = None
    """Its name for the id column, if that differs from the main file's."""
    suffix: Text | None = None
    """Added to each of its column names, so that waves with the same names stay apart: _w2 makes bmi bmi_w2."""


def _joined_files(given: object) -> object:
    return [{"path": item} if isinstance(item, str) else item for item in as_list(given)]


class DataSource(FileSettings):
    """The data file."""

    path: FilePath | None = None
    """The file, relative to the plan. Its extension gives the format. May be left out if given when running."""
    id: Text | None = None
    """The column that identifies a row. With it, results do not depend on the order of the rows."""
    join: Annotated[
        tuple[JoinedFile, ...],
        Field(max_length=JOINED_FILES),
        BeforeValidator(_joined_files, json_schema_input_type=list[JoinedFile | str] | JoinedFile | str),
    ] = ()
    """Further files to join on `id`. The main file decides who is in the study."""

    @model_validator(mode="after")
    def _join_has_id(self) -> Self:
        if self.join and not self.id:
            raise Mistake("'join' needs 'id'.", "Name the column that identifies a person in every file.")
        return self
