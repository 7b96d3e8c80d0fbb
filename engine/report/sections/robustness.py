"""Whether a conclusion survives the sensitivity analyses.

The conclusion about an effect is whether its interval lies above the value of no effect, below it, or across it.
"""

import math
from collections.abc import Sequence

from prespec.engine.report.sections.effects import Effect
from prespec.engine.report.sections.reading import Entry, Reading, grid_of
from prespec.spec_schema.problems import listed

_NARROW = 0.025
"""A limit is close to the value of no effect if it is within this share of the interval's width."""
_SIDES = {1: "lies above", -1: "lies below", 0: "includes"}


def survival(reading: Reading, model: str, lead: str, effects: Sequence[Effect]) -> str:
    analyses = reading.analyses_of(model)
    checks = {name: entry for name, entry in analyses.items() if entry["role"] == "sensitivity" and name != lead}
    planned = reading.plan["analyses"]
    absent = [
        n for n in reading.record["left_out"] if (planned[n]["role"], planned[n].get("model")) == ("sensitivity", model)
    ]
    if not checks and not absent:
        return "The plan has no sensitivity analysis of this result."
    judged = [(e, side) for e in effects if (row := e.row(analyses[lead])) and (side := e.scale.side(row)) is not None]
    if not judged:
        return _spread(effects[0], [row for entry in checks.values() for row in _rows(effects[0], entry)])
    unknown = [*absent, *(name for name, entry in checks.items() if not _can_judge([e for e, _ in judged], entry))]
    changes = [text for effect, side in judged for text in _changes(effect, side, checks, len(judged) > 1)]
    if changes:
        verdict = _not_survived(judged, changes)
    elif passed := len(checks.keys() - set(unknown)):
        verdict = _survived(judged, passed, some_unknown=bool(unknown))
    else:
        verdict = "Whether the conclusion survives is not known."
    if unknown:
        verdict += f" It could not be checked against {listed(map(repr, unknown))}."
    if any(_is_borderline(effect, row) for effect, _ in judged if (row := effect.row(analyses[lead]))):
        verdict += " The result is borderline, so a very small change can move a limit across the value of no effect."
    return verdict


def _not_survived(judged: Sequence[tuple[Effect, int]], changes: Sequence[str]) -> str:
    (effect, side), *others = judged
    was = "The" if others else f"The interval for the {effect.scale.name} {_SIDES[side]} {effect.scale.null:g}. That"
    return f"{was} conclusion does not survive every sensitivity analysis: {'; '.join(changes)}."


def _survived(judged: Sequence[tuple[Effect, int]], passed: int, *, some_unknown: bool) -> str:
    (effect, side), *others = judged
    which = {1: "the sensitivity analysis", 2: "both sensitivity analyses"}.get(passed)
    which = (which or f"all {passed} sensitivity analyses") + " that could be judged" * some_unknown
    how = f"for the {effect.scale.name} still {_SIDES[side]} {effect.scale.null:g}"
    if others:
        how = "still includes the value of no effect, or still lies on the same side of it"
    return f"The conclusion survives {which}: {'each' if others or passed > 1 else 'its'} interval {how}."


def _is_borderline(effect: Effect, row: Entry) -> bool:
    """A ratio is judged on the log scale."""
    _, lower, upper = (value or 0.0 for value in effect.scale.values(row))
    if effect.scale.null == 1:
        lower, upper = (math.log(max(limit, 1e-300)) for limit in (lower, upper))
    return min(abs(lower), abs(upper)) < _NARROW * (upper - lower)


def _rows(effect: Effect, entry: Entry) -> list[Entry]:
    """The effect at every point of a grid, or its one estimate."""
    return [row for point in grid_of(entry) or [entry] if (row := effect.row(point))]


def _can_judge(effects: Sequence[Effect], entry: Entry) -> bool:
    return all((rows := _rows(e, entry)) and all(e.scale.side(row) is not None for row in rows) for e in effects)


def _changes(effect: Effect, side: int, checks: dict[str, Entry], named: bool) -> list[str]:
    places: dict[int, list[str]] = {}
    for name, entry in checks.items():
        sides = [effect.scale.side(row) for row in _rows(effect, entry)]
        for other in _SIDES:
            if other != side and other in sides:
                part = f" at {sides.count(other)} of its {len(sides)} grid points" if grid_of(entry) else ""
                places.setdefault(other, []).append(f"'{name}'{part}")
    subject = f"the interval for {effect.label}" if named else "the interval"
    return [f"{subject} {_SIDES[other]} {effect.scale.null:g} in {listed(names)}" for other, names in places.items()]


def _spread(effect: Effect, rows: Sequence[Entry]) -> str:
    known = sorted((row for row in rows if row["estimate"] is not None), key=lambda row: row["estimate"])
    if not known:
        return "No sensitivity analysis gave an estimate to compare with it."
    low, high = (effect.scale.parts(row)[0] for row in (known[0], known[-1]))
    span = f"was {low}" if low == high else f"ran from {low} to {high}"
    return f"In sensitivity analysis the estimate {span} {effect.scale.unit}".strip() + "."
