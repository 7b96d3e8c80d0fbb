"""Read the data that a checked plan needs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.data.files import Table, frame_table, read_table
from prespec.engine.data.study import wanted_columns
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "list[Path] | pd.DataFrame"
"""The main file followed by those joined to it, or one table that stands for them all."""


def find_data(checked: CheckedPlan, given: "Path | pd.DataFrame | None") -> Data:
    """The plan's own files, with what is given in place of the main one."""
    source = checked.plan.data
    if given is not None and not isinstance(given, Path):
        return given
    if given is not None and not given.is_file():
        raise Refusal(Problem(f"There is no file {given}.", "A path given with --data starts from the current folder."))
    if given is None and source.path is None:
        hint = "Add 'path' under 'data', or use --data."
        raise checked.source.refusal(Problem("The plan names no data file.", hint, ("data",)))
    return [given or checked.folder / str(source.path), *(checked.folder / joined.path for joined in source.join)]


def load_table(checked: CheckedPlan, data: Data, analyses: Iterable[str]) -> Table:
    needs = [checked.method(name).needs(checked.requests[name]) for name in analyses]
    wanted = tuple(dict.fromkeys([*wanted_columns(checked.plan), *(name for need in needs for name in need.columns)]))
    everything = any(need.everything for need in needs)
    source = checked.plan.data
    if not isinstance(data, list):
        return frame_table(data, source, wanted, everything=everything)
    joins = [joined.model_copy(update={"path": str(path)}) for joined, path in zip(source.join, data[1:], strict=True)]
    located = source.model_copy(update={"path": str(data[0]), "join": tuple(joins)})
    return read_table(located, Path(), wanted, everything=everything)
