"""Read one file in the format that its extension names."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from prespec.engine.data.files.header import Request
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.text_file import COMPRESSIONS
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Location, Problem, Refusal, did_you_mean, listed


class _Format(NamedTuple):
    kind: str
    module: str
    """The module of this package whose `read_<module>` reads it; imported on first use."""
    extensions: tuple[str, ...]
    settings: tuple[str, ...] = ()
    """The keys that apply to it besides `decimal` and `thousands`."""


_TEXT = _Format(
    "delimited text", "delimited", (".csv", ".tsv", ".txt", ".tab", ".dat", ".psv"), ("separator", "encoding")
)
_FORMATS = (
    _TEXT,
    _Format("a workbook", "workbook", (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"), ("sheet",)),
    _Format("an SPSS file", "statistical", (".sav", ".zsav"), ("encoding",)),
    _Format("a Stata file", "statistical", (".dta",), ("encoding",)),
    _Format("a SAS file", "statistical", (".sas7bdat", ".xpt"), ("encoding",)),
    _Format("an R file", "r_data", (".rds", ".rdata", ".rda"), ("sheet", "encoding")),
    _Format("a Parquet file", "parquet", (".parquet", ".pq")),
)


def read_file(path: Path, settings: FileSettings, request: Request, at: Location) -> Table:
    with _refusing_unreadable(path, at):
        format = _format_of(path)
        for key in ("sheet", "separator", "encoding"):
            if getattr(settings, key) and key not in format.settings:
                message = f"'{key}' does not apply to {path.name}, which is {format.kind}."
                raise Refusal(Problem(message, "Remove it.", (key,)))
        module = import_module(f"{__package__}.{format.module}")
        read: Callable[[Path, FileSettings, Request], Table] = getattr(module, f"read_{format.module}")
        return with_rows(read(path, settings, request), path.name, ("path",))


def with_rows(table: Table, name: str, at: Location) -> Table:
    if not table.rows:
        raise Refusal(Problem(f"{name} has no rows of data.", at=at))
    return table


def _format_of(path: Path) -> _Format:
    if not path.is_file():
        neighbours = [entry.name for entry in path.parent.iterdir() if entry.is_file()] if path.parent.is_dir() else []
        hint = did_you_mean(path.name, neighbours, "A path starts from the folder that holds the plan.")
        raise Refusal(Problem(f"There is no file {path}.", hint, ("path",)))
    compressed = path.suffix.lower() in COMPRESSIONS
    extension = (path.with_suffix("") if compressed else path).suffix.lower()
    for format in (_TEXT,) if compressed else _FORMATS:
        if extension in format.extensions:
            return format
    known = ", ".join(extension for format in _FORMATS for extension in format.extensions)
    hint = f"Use one of {known}. Only delimited text may be compressed, as {listed(COMPRESSIONS, 'or')}."
    raise Refusal(Problem(f"The extension of {path.name} names no format that can be read.", hint, ("path",)))


@contextmanager
def _refusing_unreadable(path: Path, at: Location) -> Iterator[None]:
    """Turn whatever stops a reader into a refusal under `at`. A reader's own refusal names only its key."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(*(replace(problem, at=(*at, *problem.at[-1:])) for problem in refusal.problems)) from None
    except UnicodeError as error:
        hint = "Write the file's encoding under data, such as encoding: cp1252, or save it as UTF-8."
        message = f"The text of {path.name} is not all in one known encoding ({error})."
        raise Refusal(Problem(message, hint, (*at, "encoding"))) from None
    except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
        hint = "Check that it is complete, not locked by another program, and of the kind that its extension says."
        raise Refusal(Problem(f"{path.name} cannot be read: {str(error)[:200]}", hint, (*at, "path"))) from None
