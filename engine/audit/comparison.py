"""Compare two results records, number by number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prespec.spec_schema.problems import Location

RELATIVE, ABSOLUTE = 1e-6, 1e-9
"""What rounding may do to a number."""
MONTE_CARLO_ERRORS = 4
"""How many standard errors of their difference two estimates from other random draws may lie apart."""

_FINDINGS = ("status", "rows_used", "estimates", "margins", "tests")


@dataclass(frozen=True)
class Difference:
    at: Location
    was: Any
    now: Any

    def __str__(self) -> str:
        return f"{' > '.join(map(str, self.at))} was {_brief(self.was)}, and is now {_brief(self.now)}."


def _brief(value: Any) -> str:
    text = f"{value:.9g}" if isinstance(value, float) else "absent" if value is None else str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def beyond_rounding(was: Any, now: Any, at: Location = ()) -> Iterator[Difference]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            yield from beyond_rounding(was.get(key), now.get(key), (*at, key))
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for index, (old, new) in enumerate(zip(was, now, strict=True)):
            yield from beyond_rounding(old, new, (*at, new.get("term", index) if isinstance(new, dict) else index))
    elif was != now and not (_are_numbers(was, now) and math.isclose(was, now, rel_tol=RELATIVE, abs_tol=ABSOLUTE)):
        yield Difference(at, was, now)


def _are_numbers(*values: Any) -> bool:
    return all(type(value) in (int, float) for value in values)


def finding_differences(was: dict[str, Any], now: dict[str, Any]) -> Iterator[Difference]:
    """What other software must still agree on: the findings, but not their wording or the fields that it has added."""
    for name in {**was["analyses"], **now["analyses"]}:
        old, new, at = was["analyses"].get(name), now["analyses"].get(name), ("analyses", name)
        if old is None or new is None:
            yield Difference(at, old and old["status"], new and new["status"])
            continue
        if not old.get("post_hoc"):  # other software may have marked it where there was no need
            yield from beyond_rounding(old.get("post_hoc"), new["post_hoc"], (*at, "post_hoc"))
        errors = new["details"].get("monte_carlo_error")
        yield from _beyond_chance(old, new, errors, at) if errors else _in_fixed_findings(old, new, at)


def _in_fixed_findings(old: dict[str, Any], new: dict[str, Any], at: Location) -> Iterator[Difference]:
    for key in _FINDINGS:
        yield from beyond_rounding(old.get(key), _shaped_like(old.get(key), new[key]), (*at, key))
    details = beyond_rounding(old["details"], new["details"], (*at, "details"))
    yield from (difference for difference in details if _are_numbers(difference.was, difference.now))


def _shaped_like(old: Any, new: Any) -> Any:
    """A list of rows without the fields that the old rows lack."""
    if not (isinstance(old, list) and old and isinstance(new, list)):
        return new
    return [{key: row.get(key) for key in old[0]} for row in new]


def _beyond_chance(
    old: dict[str, Any], new: dict[str, Any], errors: dict[str, Any], at: Location
) -> Iterator[Difference]:
    """Each estimate is judged by its Monte Carlo error; a standard error, whose own is smaller, by the same."""
    yield from beyond_rounding(old.get("status"), new["status"], (*at, "status"))
    rows = [{row["term"]: row for row in side["estimates"]} for side in (old, new)]
    for term in {**rows[0], **rows[1]}:
        allowed = MONTE_CARLO_ERRORS * math.sqrt(2) * (errors.get(term) or 0)
        for key in ("estimate", "se"):
            was, now = (side.get(term, {}).get(key) for side in rows)
            if not (_are_numbers(was, now) and abs(was - now) <= allowed):
                yield from beyond_rounding(was, now, (*at, "estimates", term, key))
