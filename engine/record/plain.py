"""Results in JSON's own types."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from prespec.engine.contract.result import finite_or_none


def plain(value: Any) -> Any:
    """Dataclasses become dicts, numpy's values Python's, and a number that is not finite None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return finite_or_none(value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return plain(value.tolist()) if hasattr(value, "tolist") else value
