"""What differs between two frozen plans, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prespec.engine.audit.resolution import Frozen, canonical, slashed
from prespec.spec_schema.problems import Location

_ENTRIES = {"variables": "variable", "models": "model", "analyses": "analysis"}
_SECTIONS = {"data": "the data settings", "design": "the design", "assumptions": "the assumptions"}


@dataclass(frozen=True)
class Change:
    at: Location
    text: str
    by_software: bool = False
    """The author changed nothing: this version of the software has another rule."""


def changes_between(old: Frozen, new: Frozen) -> list[Change]:
    """A key that the software has gained since `old`, and that the author has not stated, is no change."""
    gained = new.defaults.keys() - old.defaults.keys()
    changes = [
        Change(at, _in_words(at, was, now))
        for at, was, now in _differences(canonical(old.plan), canonical(new.plan), ())
        if not (was is None and slashed(at) in gained)
    ]
    return changes + list(_rule_changes(old, new, plan_changed=bool(changes)))


def _differences(was: Any, now: Any, at: Location) -> Iterator[tuple[Location, Any, Any]]:
    always_there = len(at) == 1 and at[0] != "design"
    if always_there and isinstance(was or now, dict):
        was, now = was or {}, now or {}
    if len(at) == 3 and at[::2] == ("variables", "missing"):
        if was != now:
            yield at, _codes(was), _codes(now)
    elif isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            yield from _differences(was.get(key), now.get(key), (*at, key))
    elif at[-1] != "levels" and _are_sections(was) and _are_sections(now) and len(was) == len(now):
        for index, pair in enumerate(zip(was, now, strict=True)):
            yield from _differences(*pair, (*at, index))
    elif was != now:
        yield at, was, now


def _codes(missing: dict[str, str] | None) -> Any:
    """Codes without reasons, as the list that the plan holds."""
    return list(missing) if missing and all(code == reason for code, reason in missing.items()) else missing


def _are_sections(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _rule_changes(old: Frozen, new: Frozen, *, plan_changed: bool) -> Iterator[Change]:
    """Rules come and go with the plan's own changes, so only a new version of one is then a further change."""
    for analysis in (name for name in new.rules if name in old.rules):
        was, now = ({rule["name"]: rule["version"] for rule in side.rules[analysis]} for side in (old, new))
        for name in {**was, **now}:
            if was.get(name) != now.get(name) and not (plan_changed and (name in was) != (name in now)):
                versions = [f"version {side[name]}" if name in side else "none" for side in (was, now)]
                text = (
                    f"In the analysis '{analysis}', the software's rule '{name}' changed from {' to '.join(versions)}."
                )
                yield Change(("analyses", analysis, "rules", name), text, by_software=True)


def _in_words(at: Location, was: Any, now: Any) -> str:
    section, keys = str(at[0]), at[1:]
    if section in _ENTRIES:
        place, keys = f"the {_ENTRIES[section]} '{at[1]}'", at[2:]
        if not keys:
            entry = was or now
            kind = entry.get("method") or entry.get("formula") or entry.get("type")
            return f"{place[0].upper()}{place[1:]} ({kind}) was {'added' if was is None else 'removed'}."
    else:
        place = _SECTIONS.get(section, f"the {section} settings")
    named = " > ".join(str(key + 1 if isinstance(key, int) else key) for key in keys if key != 0)
    subject = f"In {place}, '{named}'" if keys else f"The plan's {section}"
    if was is None:
        return f"{subject} was added: {_quoted(now)}."
    if now is None:
        return f"{subject} was removed; it was {_quoted(was)}."
    return f"{subject} changed from {_quoted(was)} to {_quoted(now)}."


def _quoted(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) and (" " in value or not value[-1:].isalnum()) else _spelled(value)


def _spelled(value: Any) -> str:
    """A value much as a plan spells it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
