"""Load the columns that a plan needs from its data files, or from a DataFrame."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.engine.data.files.formats import read_file, with_rows
from prespec.engine.data.files.header import Request, missing_columns
from prespec.engine.data.files.joining import join
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.texts import folded
from prespec.spec_schema.data_source import DataSource, JoinedFile
from prespec.spec_schema.problems import Location, Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd


def read_table(source: DataSource, folder: Path, wanted: Sequence[str], *, everything: bool = False) -> Table:
    """The wanted columns, or all of them, of the main file and those joined to it. Paths start from `folder`."""
    if source.path is None:
        raise Refusal(Problem("No data file is named.", "Write its 'path' under data, or give --data.", ("data",)))
    path, ids = folder / source.path, (source.id,) if source.id else ()
    if not source.join:
        return read_file(path, source, Request(path.name, (*ids, *wanted), everything=everything), ("data",))
    table = read_file(path, source, Request(path.name, ids, tuple(wanted), everything), ("data",))
    for index, joined in enumerate(source.join):
        table = _join_file(table, source, joined, folder, wanted, everything, ("data", "join", index))
    if absent := [name for name in wanted if name not in table.columns]:
        names = read_table(source, folder, [], everything=True).names
        raise Refusal(*missing_columns(absent, "The joined table", names))
    return table


def frame_table(frame: "pd.DataFrame", source: DataSource, wanted: Sequence[str], *, everything: bool = False) -> Table:
    """The same of a frame, which stands for the whole table, joins included."""
    from prespec.engine.data.files.frames import read_frame

    request = Request("The data frame", (*filter(None, [source.id]), *wanted), everything=everything)
    return with_rows(read_frame(frame, source, request), request.file, ())


def _join_file(
    table: Table,
    source: DataSource,
    joined: JoinedFile,
    folder: Path,
    wanted: Sequence[str],
    everything: bool,
    at: Location,
) -> Table:
    assert source.id is not None
    path, own_id, suffix = folder / joined.path, joined.id or source.id, joined.suffix or ""
    ours = [name for name in wanted if name != source.id and name.casefold().endswith(suffix.casefold())]
    plan_names = {name[: len(name) - len(suffix)]: name for name in ours}
    other = read_file(path, joined, Request(path.name, (own_id,), tuple(plan_names), everything), at)
    added = {name: column for name, column in other.columns.items() if folded(name) != folded(own_id)}
    columns = {plan_names.get(name, name + suffix): column for name, column in added.items()}
    other = replace(other, columns={own_id: other.columns[own_id], **columns})
    return join(table, source.id, other, own_id, path.name, at)
