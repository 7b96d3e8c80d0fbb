"""Which data a run read: their hashes, and the way back to them, recorded without naming any folder."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from prespec.engine.audit.publishing import file_hash
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd

FRAME = "(data frame)"


@dataclass(frozen=True)
class DataEntry:
    """One file, as the audit record holds it."""

    file: str
    sha256: str
    route: list[str] | None = None
    """The steps to its folder: `..`, or the hash of a folder's name, which may be a person's."""

    def locate(self, start: Path) -> Path | None:
        """The file, by its route from `start` or else in `start` itself."""
        place: Path | None = start.resolve()
        for step in self.route or ():
            place = place and (place.parent if step == ".." else self._child(place, step))
        found = (folder / Path(self.file).name for folder in (place, start) if folder)
        return next((path for path in found if path.is_file()), None)

    def _child(self, folder: Path, step: str) -> Path | None:
        names = next(os.walk(folder), ("", [], []))[1]
        return next((folder / name for name in names if _veiled(name, self.sha256) == step), None)


@dataclass(frozen=True)
class DataFile:
    """A file that a run reads. It is hashed only if the run is saved."""

    path: Path
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path.parent.resolve() / path.name, _stamp(path))

    @cached_property
    def sha256(self) -> str:
        digest = file_hash(self.path)
        if _stamp(self.path) != self.stamp:
            raise Refusal(Problem(f"{self.path.name} has changed since it was read.", "Run the plan again."))
        return digest

    def entry(self, start: Path) -> DataEntry:
        start, route = start.resolve(), None
        if start.anchor == self.path.anchor:
            steps = Path(os.path.relpath(self.path.parent, start)).parts
            route = [step if step == ".." else _veiled(step, self.sha256) for step in steps]
        return DataEntry(self.path.name, self.sha256, route)


def frame_entry(frame: "pd.DataFrame") -> DataEntry:
    from pandas.util import hash_pandas_object

    digest = hashlib.sha256(repr([str(name) for name in frame.columns]).encode("utf-8"))
    plain = frame.apply(lambda column: column.astype(str) if column.dtype == object else column)
    digest.update(hash_pandas_object(plain, index=any(frame.index.names)).to_numpy().tobytes())
    return DataEntry(FRAME, digest.hexdigest())


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat() if path.is_file() else None
    return (status.st_size, status.st_mtime_ns) if status else (0, 0)


def _veiled(name: str, salt: str) -> str:
    return hashlib.sha256(os.fsencode(salt + name)).hexdigest()[:12]
