"""Find the installed plugins. One that is broken, or clashes with another, stops only the plans that use it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

import pluggy

from prespec.engine.contract import hooks
from prespec.engine.contract.family import Family
from prespec.engine.contract.method import Method
from prespec.engine.stats.imputation.imputer import Imputer
from prespec.spec_schema.problems import Mistake, did_you_mean

T = TypeVar("T")


class Shelf(Mapping[str, T]):
    """The things of one kind that plugins have registered, by name."""

    def __init__(self, kind: str, troubles: list[str]) -> None:
        self.kind = kind
        self.origins: dict[str, str] = {}
        self._items: dict[str, T] = {}
        self._clashes: dict[str, str] = {}
        self._troubles = troubles

    def __getitem__(self, name: str) -> T:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._items))

    def __len__(self) -> int:
        return len(self._items)

    def add(self, name: str, item: T, origin: str) -> None:
        if name in self.origins:
            self._clashes[name] = f"The {self.kind} '{name}' comes from both {self.origins[name]} and {origin}."
            self._troubles.append(self._clashes[name])
            self._items.pop(name, None)
        else:
            self._items[name], self.origins[name] = item, origin

    def find(self, name: str) -> T:
        """The item, or a `Mistake` that says why there is none."""
        if name in self._clashes:
            raise Mistake(self._clashes[name], "Uninstall one of them.")
        if name not in self._items:
            raise Mistake(f"There is no {self.kind} '{name}'.", " ".join([did_you_mean(name, self), *self._troubles]))
        return self._items[name]


@dataclass
class Registry:
    troubles: list[str] = field(default_factory=list)
    """A sentence for each plugin that failed to load or clashes with another."""

    def __post_init__(self) -> None:
        self.methods: Shelf[Method[Any]] = Shelf("method", self.troubles)
        self.families: Shelf[Family] = Shelf("family", self.troubles)
        self.imputers: Shelf[Imputer] = Shelf("imputer", self.troubles)

    def load(self, points: Iterable[EntryPoint]) -> None:
        for point in sorted(points, key=lambda point: (point.name, point.value)):
            origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.module
            try:
                self.register(point.load(), origin)
            except Exception as error:
                self.troubles.append(f"The plugin '{point.name}' of {origin} could not be loaded: {error!r}.")

    def register(self, plugin: object, origin: str) -> None:
        manager = pluggy.PluginManager(hooks.GROUP)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        shelves: dict[str, Shelf[Any]] = {
            "prespec_methods": self.methods,
            "prespec_families": self.families,
            "prespec_imputers": self.imputers,
        }
        for hook, shelf in shelves.items():
            for items in getattr(manager.hook, hook)():
                for item in items:
                    shelf.add(item.name, item, origin)


@cache
def installed() -> Registry:
    registry = Registry()
    registry.load(entry_points(group=hooks.GROUP))
    return registry
