"""Read the data that a checked plan needs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.engine.data.files import Table, frame_table, read_table
from prespec.engine.data.study import wanted_columns
from prespec.engine.planning import CheckedPlan
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd


def load_table(checked: CheckedPlan, data: "Path | pd.DataFrame | None", analyses: Iterable[str]) -> Table:
    """The plan's own file, or the file or DataFrame given in its place."""
    needs = [checked.method(name).needs(checked.requests[name]) for name in analyses]
    wanted = tuple(dict.fromkeys([*wanted_columns(checked.plan), *(name for need in needs for name in need.columns)]))
    everything = any(need.everything for need in needs)
    source = checked.plan.data
    if isinstance(data, Path):
        source = source.model_copy(update={"path": str(data.absolute())})
    elif data is not None:
        return frame_table(data, source, wanted, everything=everything)
    if source.path is None:
        raise Refusal(Problem("The plan names no data file.", "Add 'path' under 'data', or use --data.", ("data",)))
    return read_table(source, checked.folder, wanted, everything=everything)
