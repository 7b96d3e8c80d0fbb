"""A study file as layers: the file it extends, itself, and one setting from each axis of its `scenarios`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.yaml_source import YamlSource, read_yaml

MOST_SCENARIOS = 1_000
MOST_EXTENSIONS = 10
ONLY_SCENARIO = "base"

_REMOVED = ("null", "~")


@dataclass(frozen=True)
class Layers:
    """A scenario's keys, and the places that they came from: a file, and the keys that lead to the layer in it."""

    content: dict[str, Any]
    origins: Sequence[tuple[YamlSource, Location]]

    def refusal(self, *problems: Problem) -> Refusal:
        """Each problem at the last layer that says most about its place."""
        placed: list[Problem] = []
        for problem in problems:
            source, prefix = max(reversed(self.origins), key=partial(_reach, problem.at))
            at = (*prefix, *problem.at) if problem.at else ()
            placed += source.refusal(problem if problem.file else replace(problem, at=at)).problems
        return Refusal(*dict.fromkeys(placed))


def scenarios_of(source: YamlSource, folder: Path) -> dict[str, Layers]:
    """Every combination of settings, named after them. The last axis changes fastest."""
    files = _chain(source, folder)
    content = reduce(_merged, [file.content for file in files], dict[str, Any]())
    whole = Layers(content, [(file, ()) for file in files])
    axes = content.pop("scenarios", {})
    content.pop("extends", None)
    if problems := list(_grid_problems(axes)):
        raise whole.refusal(*problems)
    patches = {axis: {name: _patches(files, axis, name) for name in settings} for axis, settings in axes.items()}
    scenarios = {}
    for names in product(*axes.values()):
        chosen = list(zip(axes, names, strict=True))
        origins = [(file, ("scenarios", *setting)) for setting in chosen for file in files]
        merged = reduce(_merged, [patch for axis, name in chosen for patch in patches[axis][name]], content)
        scenarios["/".join(names) or ONLY_SCENARIO] = Layers(merged, [*whole.origins, *origins])
    return scenarios


def _chain(source: YamlSource, folder: Path) -> list[YamlSource]:
    """The files, the one that extends no other first."""
    files = [source]
    while True:
        if files[0].problems:
            raise files[0].refusal(*files[0].problems)
        if (name := files[0].content.get("extends")) is None:
            return files
        if not isinstance(name, str) or not name.isprintable() or set(name) & set("/\\:"):
            raise files[0].refusal(Problem("'extends' names one file in the same folder.", at=("extends",)))
        if len(files) > MOST_EXTENSIONS:
            message = f"The files extend each other in a circle, or more than {MOST_EXTENSIONS} deep."
            raise source.refusal(Problem(message, at=("extends",)))
        files.insert(0, read_yaml(folder / name))


def _merged(base: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Maps are merged key by key, `null` removes a key, and anything else replaces what was there."""
    merged = dict(base)
    for key, value in patch.items():
        if isinstance(value, dict):
            merged[key] = _merged(below if isinstance(below := base.get(key), dict) else {}, value)
        elif value in _REMOVED:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _patches(files: Sequence[YamlSource], axis: str, name: str) -> list[dict[str, Any]]:
    """A setting as each file wrote it, since merging has used up its nulls."""
    found: list[dict[str, Any]] = []
    for file in files:
        part: Any = file.content
        for key in ("scenarios", axis, name):
            part = part.get(key) if isinstance(part, dict) else part
        if isinstance(part, dict):
            found.append(part)
        elif part is not None:  # this file removed the setting, or its axis
            found.clear()
    return found


def _grid_problems(axes: Any) -> Iterator[Problem]:
    hint = "Write an axis, its settings below it, and in each the keys that it changes, or {} for none."
    if not isinstance(axes, dict) or not all(isinstance(settings, dict) and settings for settings in axes.values()):
        yield Problem("'scenarios' holds axes, each with named settings.", hint, ("scenarios",))
        return
    if (count := prod(map(len, axes.values()))) > MOST_SCENARIOS:
        yield Problem(f"There are {count:,} scenarios, over the limit of {MOST_SCENARIOS:,}.", at=("scenarios",))
    for axis, settings in axes.items():
        for name, patch in settings.items():
            at = ("scenarios", axis, name)
            if not isinstance(patch, dict):
                yield Problem(f"The setting '{name}' holds no keys.", hint, at)
            elif fixed := sorted(patch.keys() & {"scenarios", "extends", "title"}):
                yield Problem(f"A setting cannot change '{fixed[0]}'.", at=(*at, fixed[0]))
            if not name or "/" in name:
                yield Problem("A setting needs a name without a slash.", at=at)


def _reach(at: Location, origin: tuple[YamlSource, Location]) -> tuple[int, bool]:
    """How many of the keys the layer holds. A setting that holds none comes after the file itself."""
    source, prefix = origin
    depth = max((end for end in range(1, len(at) + 1) if (*prefix, *at[:end]) in source.lines), default=0)
    return depth, bool(depth or not prefix)
