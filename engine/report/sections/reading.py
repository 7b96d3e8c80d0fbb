"""A results record, with the look-ups that every section needs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from prespec.engine.disclosure import Guard

Entry = Mapping[str, Any]

NOT_PROVIDED = "Not provided."
ROLES = ("primary", "sensitivity", "supplementary", "descriptive")


def grid_of(entry: Entry) -> list[Entry]:
    """An analysis's results at each point of a grid of deltas, if it has one."""
    return list(entry["details"].get("grid") or ())


class Reading:
    def __init__(self, record: Entry) -> None:
        self.record = record
        self.plan: Entry = record["plan"]

    @property
    def description(self) -> Entry:
        return dict(self.record["description"])

    @cached_property
    def analyses(self) -> dict[str, Entry]:
        """By role, and within a role in the plan's order."""
        return dict(sorted(self.record["analyses"].items(), key=lambda item: ROLES.index(item[1]["role"])))

    @cached_property
    def models(self) -> dict[str, Entry]:
        """Those that an analysis used, in the order of the analyses, each with what the plan says of it."""
        fitted = {name: entry for name, entry in self.record["models"].items() if "complete_records" in entry}
        order = dict.fromkeys([*(entry["model"] for entry in self.analyses.values()), *fitted])
        return {name: {**self.plan["models"][name], **fitted[name]} for name in order if name in fitted}

    def analyses_of(self, model: str) -> dict[str, Entry]:
        return {name: entry for name, entry in self.analyses.items() if entry["model"] == model}

    def lead_of(self, model: str) -> str | None:
        """The model's primary analysis or, failing that, one of its analyses that stands in for a primary one."""
        done = {name: entry for name, entry in self.analyses_of(model).items() if entry["status"] == "ok"}
        primaries = {name for name, entry in self.analyses.items() if entry["role"] == "primary"}
        return next((name for name in done if primaries & {name, *done[name].get("stands_in_for", ())}), None)

    def label(self, variable: str, *, unit: bool = False) -> str:
        entry = self.plan["variables"].get(variable, {})
        return str(entry.get("label", variable)) + (f" ({entry['unit']})" if unit and "unit" in entry else "")

    def title(self, analysis: str) -> str:
        return f"{self.record['analyses'][analysis]['title']} ({analysis})"

    @property
    def level(self) -> str:
        return f"{100 * self.plan['report']['confidence']:g}%"

    @property
    def weighted(self) -> bool:
        return "weights" in self.plan.get("design", {})

    @property
    def guard(self) -> Guard:
        return Guard(self.plan["report"]["min_cell"])

    @property
    def marks(self) -> list[str]:
        rehearsal = self.record.get("rehearsal")
        return [*["Draft"] * self.record["draft"], *([rehearsal["mark"]] if rehearsal else [])]

    @property
    def notices(self) -> list[str]:
        """What qualifies every number in the document."""
        rehearsal, guard = self.record.get("rehearsal"), self.guard
        draft = "This is a draft, made with few random draws. Run the plan without --quick before quoting it."
        rounding = (
            f"Counts from 1 to {guard.minimum - 1} are hidden and others are rounded to a multiple of {guard.step}, so "
            "they may not add up. Percentages are as coarse as the counts, and a dash may stand for a withheld number."
        )
        return [
            *[draft] * self.record["draft"],
            *([rehearsal["text"]] if rehearsal else []),
            *[rounding] * guard.active,
        ]
