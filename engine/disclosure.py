"""A minimum cell size: small numbers of people are hidden, and nothing else that is shown gives them back.

Other counts are rounded, so that subtraction cannot; proportions are no finer than the rounded counts.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.model import Model
from prespec.engine.stats.arrays import crossed

Count = int | str
"""A number of people, or the "<5" that stands in for it."""

_NUMBER = r"\d{1,3}(?:,\d{3})+|\d+"
_PEOPLE = (
    r"(?: [^\W\d][\w-]*){0,3}? "
    r"(?:rows?|records?|people|persons?|participants?|(?:non-?)?respondents?|answers?|values?|events?|donors?)\b"
)
_COUNTED = re.compile(
    r"(?<![\w.,<−-])(?<!at least )(?<!fewer than )"  # such a number is a setting
    rf"(?:(?P<percent>\d+(?:\.\d+)?)%|(?P<count>{_NUMBER}))"
    rf"(?=(?:(?:,| and| of(?: the)?) (?:{_NUMBER}))*{_PEOPLE}| times\))"
    rf"|(?<=: )(?P<tally>{_NUMBER})(?=\.(?: |$))"
)
_PERCENT_AFTER = re.compile(rf"(\d{_PEOPLE}) \(\d+(?:\.\d+)?%\)")
_FREQUENCY = re.compile(r"\b(share|proportion|percent|probability|number|count|rows|records|people)\b", re.IGNORECASE)
_PROSE = ("message", "warnings", "reason", "headline", "methods", "text", "items", "caption", "note", "alt", "title")
_OPEN_DETAILS = ("delta", "max_rhat", "min_ess", "chosen", "power", "chi2", "random_sd", "monte_carlo_error", "outcome")


@dataclass(frozen=True)
class Guard:
    """With a minimum of 0 or 1 it changes nothing."""

    minimum: int

    @property
    def active(self) -> bool:
        return self.minimum > 1

    @property
    def step(self) -> int:
        """What counts are rounded to: the minimum, raised to a multiple of 5."""
        return -(-self.minimum // 5) * 5

    def hides(self, *counts: Any) -> bool:
        return self.active and any(0 < count < self.minimum for count in counts)

    def count(self, people: Any) -> Count:
        if self.hides(people):
            return f"<{self.minimum}"
        return max(1, int(people / self.step + 0.5)) * self.step if self.active and people else int(people)

    def share(self, part: Any, whole: Any, weighted: float | None = None) -> float | None:
        """Part over whole, or its `weighted` counterpart, to the nearest step over the rounded whole."""
        if not whole or self.hides(part, whole - part):
            return None
        exact = float(part / whole if weighted is None else weighted)
        if not self.active:
            return exact
        shown = int(self.count(whole))
        return (int(self.count(part)) if weighted is None else round(exact * shown / self.step) * self.step) / shown

    def prose(self, text: str, total: int) -> str:
        """Treat each number that is followed, within three words, by a word for people, or that ends a tally."""

        def treated(found: re.Match[str]) -> str:
            if found["percent"]:
                share = self.share(round(float(found["percent"]) * total / 100), total)
                return "a withheld share" if share is None else f"about {share:.0%}"
            shown = self.count(int((found["count"] or found["tally"]).replace(",", "")))
            return f"fewer than {self.minimum}" if isinstance(shown, str) else f"about {shown:,}" if shown else "0"

        if not self.active:
            return text
        return _COUNTED.sub(treated, _PERCENT_AFTER.sub(r"\1", text)).replace(" the about ", " about ")


def small_cell(model: Model, columns: Columns, guard: Guard) -> str | None:
    """Where a model's results would amount to a table with a small cell, the words for that table.

    The complete records are counted by a binary outcome and the focus. A model with only categorical terms can give
    back the table of each term, so those are counted too.
    """
    variables, spec, rows = model.codebook.variables, model.spec, model.complete(columns)
    tables = [(), *([(spec.focus,)] if spec.focus and variables[spec.focus].level_names else [])]
    if all(variables[name].level_names for name in spec.formula.terms.variables):
        tables += [term.variables for term in spec.formula.terms]
    events = model.outcome(columns)[rows] if model.outcome_type == "binary" else np.zeros(rows.sum())
    for names in tables:
        cells = events.astype(np.intp)
        for name in names:
            cells = crossed(cells, columns[name][rows].astype(np.intp))
        if guard.hides(*np.bincount(cells)):
            outcome = ["the outcome"] * (model.outcome_type == "binary")
            return " by ".join([*outcome, *map(model.codebook.label, names)]) or "all"
    return None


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
            block = _guarded_block(value, guard, total) if "caption" in value else value
            return {name: treated(name, item) for name, item in block.items()}
        return value

    return {key: treated(key, value) for key, value in entry.items()} if guard.active else dict(entry)


def _guarded_block(block: dict[str, Any], guard: Guard, total: int) -> dict[str, Any]:
    if block.get("kind") == "table":
        formats = [column["format"] for column in block["columns"]]
        return block | {"rows": [_guarded_row(row, formats, guard, total) for row in block["rows"]]}
    if any(map(_shows_people, block.get("panels", ()))):
        return {
            "kind": "paragraph",
            "text": f"A figure is withheld, since it may show small numbers of people: {block['caption']}",
        }
    return block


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
