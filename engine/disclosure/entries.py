"""A method's results, as they may be shown under a minimum cell size."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.disclosure import Guard, StrictGuard

_FREQUENCY = re.compile(r"\b(share|proportion|percent|probability|number|count|rows|records|people)\b", re.IGNORECASE)
_PROSE = ("message", "warnings", "reason", "headline", "methods", "text", "items", "caption", "note", "alt", "title")
_OPEN_DETAILS = {
    *("delta", "max_rhat", "min_ess", "monte_carlo_error"),
    *("chosen", "power", "chi2", "random_sd", "outcome", "unused_options"),
}


def guard_of(checked: CheckedPlan, analysis: str) -> Guard:
    """The built-in methods word and format their counts so that they can be found. Another may not."""
    minimum, variables = checked.plan.report.min_cell, checked.plan.variables.values()
    if type(checked.method(analysis)).__module__.startswith("prespec.plugins."):
        return Guard(minimum)
    names = {name for variable in variables for name in (variable.label, variable.unit, *variable.level_names) if name}
    return StrictGuard(minimum, tuple(name for name in names if re.search(r"[^\d.,%\s]", name)))


def guarded_entry(entry: Mapping[str, Any], guard: Guard, total: int, *, df_counts_rows: bool) -> dict[str, Any]:
    """An analysis or a fit, in JSON's types, as it may be shown. `details` keeps only what cannot count people."""

    def treated(key: str, value: Any) -> Any:
        if key in ("rows_used", "rows") and isinstance(value, int):
            return guard.count(value)
        if key in ("df", "df_denominator") and value and df_counts_rows:
            return max(1, round(value / guard.step)) * guard.step
        if key == "details":
            kept = {name: value[name] for name in value if name in _OPEN_DETAILS}
            return kept | ({"grid": treated("", value["grid"])} if "grid" in value else {})
        if key == "labels":
            return value
        if key in _PROSE:
            return guard.prose(value, total) if isinstance(value, str) else value and [treated(key, v) for v in value]
        if isinstance(value, list):
            return [treated("", item) for item in value]
        if isinstance(value, dict):
            block = _guarded_block(value, guard, total) if {"caption", "kind"} <= value.keys() else value
            return {name: treated(name, item) for name, item in block.items()}
        return value

    return {key: treated(key, value) for key, value in entry.items()} if guard.active else dict(entry)


def _guarded_block(block: dict[str, Any], guard: Guard, total: int) -> dict[str, Any]:
    strict = isinstance(guard, StrictGuard)
    if block["kind"] == "table":
        formats = [column["format"] for column in block["columns"]]
        rows = [
            _guarded_row(row, _as_counts(row, formats) if strict else formats, guard, total) for row in block["rows"]
        ]
        return block | {"rows": rows}
    if strict or any(map(_shows_people, block.get("panels", ()))):
        return {
            "kind": "paragraph",
            "text": f"A figure is withheld, since it may show small numbers of people: {block['caption']}",
        }
    return block


def _as_counts(row: Sequence[Any], formats: Sequence[str]) -> list[str]:
    """The formats, if every whole number that is not a share or a p-value is taken for a count."""
    whole = (isinstance(cell, int | float) and cell >= 0 and cell % 1 == 0 for cell in row)
    return [
        "count" if counts and kind not in ("share", "p") else kind for counts, kind in zip(whole, formats, strict=True)
    ]


def _shows_people(panel: Mapping[str, Any]) -> bool:
    return any(series["style"] == "bars" for series in panel["series"]) or bool(_FREQUENCY.search(panel["y_label"]))


def _guarded_row(row: Sequence[Any], formats: Sequence[str], guard: Guard, total: int) -> list[Any]:
    """Beside a count, a share is withheld and other numbers keep two digits, or none if the count is hidden."""
    counts = [
        cell for cell, kind in zip(row, formats, strict=True) if kind == "count" and not isinstance(cell, str | None)
    ]

    def treated(cell: Any, kind: str) -> Any:
        if isinstance(cell, str):
            return guard.prose(cell, total)
        if cell is None or kind == "text":
            return cell
        if kind == "count":
            return guard.count(cell)
        if kind == "share":
            return None if counts else guard.share(round(cell * total), total)
        return None if guard.hides(*counts) else float(f"{cell:.2g}") if counts else cell

    return list(map(treated, row, formats))
