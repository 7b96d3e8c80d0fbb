"""Put pydantic's errors into words for someone who does not program."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from prespec.spec_schema.base import UnknownKey
from prespec.spec_schema.problems import Location, Mistake, Problem, did_you_mean

_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "string": "one piece of text",
    "tuple": "a list, such as [a, b],",
    "list": "a list, such as [a, b],",
    "dict": "a set of 'key: value' entries",
    "model": "a set of 'key: value' entries",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def problems_of(error: ValidationError, at: Location = ()) -> list[Problem]:
    """One problem for each error, placed under `at`."""
    problems = []
    for details in error.errors():
        location = tuple(step for step in details["loc"] if step != "[key]")
        problems.append(Problem(*_words(details), at=(*at, *location)))
    return problems


def _words(details: ErrorDetails) -> tuple[str, str]:
    kind, given, context = details["type"], details["input"], details.get("ctx", {})
    key = details["loc"][-1] if details["loc"] else ""
    if isinstance(mistake := context.get("error"), ValueError):
        return str(mistake), mistake.hint if isinstance(mistake, Mistake) else ""
    if isinstance(given, UnknownKey):
        colon = ":" in str(key)
        return f"'{key}' is not a key here.", "Put a space after the colon." if colon else given.hint
    if kind == "missing":
        return (f"'{key}' is required.", "Add it.") if isinstance(key, str) else ("The list is too short.", "")
    if given == "":
        return f"'{key}' has no value.", "Give it one, or remove the line."
    if kind == "literal_error":
        choices = [choice.strip("'") for choice in context["expected"].replace(" or ", ", ").split(", ")]
        return f"{_shown(given)} is not one of the choices.", did_you_mean(str(given), choices)
    for bound, words in _BOUNDS.items():
        if bound in context:
            return f"{_shown(given)} is out of bounds: it must be {words} {context[bound]:,}.", ""
    if kind in ("too_long", "too_short"):
        limit = f"the limit is {context['max_length']:,}" if kind == "too_long" else f"it needs {context['min_length']}"
        return f"The number of items is wrong: {limit}.", ""
    if expected := _EXPECTED.get(kind.split("_")[0]):
        comma = isinstance(given, str) and "," in given and kind.startswith("float")
        hint = "Write decimals with a full stop, and no mark between thousands." if comma else ""
        return f"Expected {expected} but found {_shown(given)}.", hint
    return f"{details['msg']}.", ""


def _shown(given: Any) -> str:
    if isinstance(given, dict | list):
        return "'key: value' entries" if isinstance(given, dict) else "a list"
    return f"'{str(given)[:80]}'"
