"""Read and write the JSON files of the audit trail. Each carries the version of its format."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from prespec.spec_schema.problems import Problem, Refusal

T = TypeVar("T")


class NewerFormat(Refusal):
    """The file may be sound, but only a later prespec can tell."""


def json_bytes(content: Any) -> bytes:
    return (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode("utf-8")


def read_versioned(path: Path, shape: type[T], newest: int, remedy: str) -> T:
    """The file's content as `shape`, or a refusal if it is damaged or from a later prespec."""
    try:
        content = json.loads(path.read_bytes())
        version = TypeAdapter(int).validate_python(content["format"])
        if version > newest:
            message = f"The file is in format {version}, and this prespec reads formats up to {newest}."
            raise NewerFormat(Problem(message, "Upgrade prespec to read it.", file=path.name))
        return TypeAdapter(shape).validate_python(content)
    except (ValueError, LookupError, TypeError, RecursionError, FileNotFoundError):
        raise Refusal(
            Problem("The file is missing, damaged or not one of prespec's.", remedy, file=path.name)
        ) from None
