"""Forest plots of what a summary is about, over all the analyses of a model."""

from collections.abc import Iterator
from itertools import groupby

from prespec.engine.report.blocks import Forest, Interval
from prespec.engine.report.sections.effects import Effect, outcome_of, standardised_name, summary_effects
from prespec.engine.report.sections.reading import Entry, Reading, grid_of
from prespec.engine.report.sentences import capitalised

_LINES = 32
_MOST_WITH_METHODS = 8
"""More analyses than this go by their names alone, so that each takes one line."""


def forests(reading: Reading, name: str) -> Iterator[Forest]:
    """One for each scale. Effects that would not fit a page are left to the tables."""
    model, lines = reading.models[name], len(reading.analyses_of(name)) + 2
    for (part, scale), alike in groupby(summary_effects(reading, name), lambda effect: (effect.part, effect.scale)):
        effects = list(alike)
        shown = effects[: max(1, _LINES // lines)]
        intervals = [interval for effect in shown for interval in _intervals(reading, name, effect)]
        quantity = standardised_name(scale.title) if part == "margins" and "focus" in model else scale.title
        caption = (
            f"{capitalised(outcome_of(model))}: the {quantity} in each analysis, with its {reading.level} interval."
        )
        caption += f" The first {len(shown)} of {len(effects)} terms are shown." * (shown != effects)
        groups = groupby(intervals, lambda interval: interval.group)
        alt = " ".join(
            f"{capitalised(g)}. " + " ".join(f"{one.label}: {one.text}." for one in some) for g, some in groups
        )
        yield Forest(caption, f"Forest plot. {alt}", intervals, quantity, scale.null, log=scale.null == 1)


def _intervals(reading: Reading, model: str, effect: Effect) -> Iterator[Interval]:
    """An analysis over a grid has a line for each end of it. Complete records have one, if no analysis is just that."""
    entries, complete = reading.analyses_of(model), reading.models[model]["complete_records"]
    for name, entry in entries.items():
        title = name if len(entries) > _MOST_WITH_METHODS else reading.title(name)
        label = title + f", {entry['role']}" * (entry["role"] in ("primary", "sensitivity"))
        label += ", post hoc" * bool(entry.get("post_hoc"))
        grid = [point for point in grid_of(entry) if effect.row(point)]
        if not grid or name == reading.lead_of(model):
            yield _interval(effect, label, entry, emphasis=name == reading.lead_of(model))
        for point in grid[:: max(1, len(grid) - 1)]:
            deltas = point["delta"] if isinstance(point["delta"], list) else [point["delta"]]
            at = " and ".join(f"{delta:g}".replace("-", "−") for delta in deltas)
            yield _interval(effect, f"{label}, delta {at}", point)
    if complete["status"] == "ok" and all(entry["estimates"] != complete["estimates"] for entry in entries.values()):
        yield _interval(effect, "Complete records, for comparison", complete)


def _interval(effect: Effect, label: str, entry: Entry, *, emphasis: bool = False) -> Interval:
    if row := effect.row(entry):
        return Interval(label, *effect.scale.values(row), effect.scale.text(row), effect.label, emphasis)
    return Interval(label, None, None, None, "failed" if entry["status"] == "failed" else "not estimated", effect.label)
