"""Add the columns of further files to the rows of the main one, by id."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import Arrow, Indices, to_arrow, to_numpy
from prespec.engine.data.files.identifiers import rank
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.texts import folded, quoted
from prespec.spec_schema.problems import Location, Problem, Refusal


def join(main: Table, main_id: str, other: Table, other_id: str, file: str, at: Location) -> Table:
    """Every row of `main` stays. One that `other` lacks is missing in its columns, for that reason."""
    other = replace(other, places=replace(other.places, file=file))
    taken = set(map(folded, main.names))
    added = {name: column for name, column in other.columns.items() if name != other_id}
    if shared := [name for name in added if folded(name) in taken]:
        hint = f"Give the joined file a suffix, such as suffix: _w2, and call its column {shared[0]}_w2."
        raise Refusal(Problem(f"Column '{shared[0]}' is in {file} and in an earlier file.", hint, at))
    rows = _matching_rows(main, main_id, other, other_id, at)
    absent = rows < 0
    if absent.any():
        added = {name: column.with_missing_row(f"not in {file}") for name, column in added.items()}
    columns = {name: column.take(np.where(absent, other.rows, rows)) for name, column in added.items()}
    note = (
        f"Joined {file}: {int((~absent).sum()):,} of {main.rows:,} rows found their id in it, and "
        f"{other.rows - len(np.unique(rows[~absent])):,} of its {other.rows:,} rows were left out for lack of a match."
    )
    places = {**main.joined_places, **dict.fromkeys(columns, other.places.take(rows))}
    notes = (*main.notes, *(f"{file}: {text}" for text in other.notes), note)
    return Table({**main.columns, **columns}, main.places, notes, places)


def _matching_rows(main: Table, main_id: str, other: Table, other_id: str, at: Location) -> Indices:
    """For each row of `main` the row of `other` with its id, or -1."""
    (main_codes, main_labels), (codes, labels) = rank(main.columns[main_id]), rank(other.columns[other_id])
    if (codes < 0).any():
        raise other.refusal(other_id, int(np.argmax(codes < 0)), "which is no id", "Give every row an id.", at)
    row_of = np.empty(len(labels), np.int64)
    row_of[codes] = np.arange(other.rows)
    if len(labels) < other.rows:
        row = int(np.argmax(row_of[codes] != np.arange(other.rows)))
        fault = f"and again in {other.places.unit} {other.places.numbers[row_of[codes[row]]]}"
        raise other.refusal(other_id, row, fault, "A joined file has one row for each id.", at)
    ours, theirs = main_labels.as_arrow(), labels.as_arrow()
    found = _positions(ours, theirs)
    lone_ours, lone_theirs = ours.filter(to_arrow(found < 0)), theirs.filter(to_arrow(_positions(theirs, ours) < 0))
    near = _positions(_loosely(lone_ours), _loosely(lone_theirs))
    if (near >= 0).any():
        first = int(np.argmax(near >= 0))
        spellings = quoted(lone_ours[first].as_py()), quoted(lone_theirs[int(near[first])].as_py())
        message = f"The id {spellings[0]} is not in {other.places.file}, which has {spellings[1]}."
        raise Refusal(Problem(message, "Identifiers are text: write them alike in both files.", at))
    if (found < 0).all():
        message = f"No id in {other.places.file} is in the main file."
        raise Refusal(Problem(message, "Check that 'id' names the same identifier in both.", at))
    return np.append(np.where(found < 0, -1, row_of[found]), -1)[main_codes]


def _positions(ids: Arrow, among: Arrow) -> Indices:
    found = pc.index_in(ids, among)
    return np.where(to_numpy(found.is_valid(), bool), to_numpy(found, np.int32), -1)


def _loosely(ids: Arrow) -> Arrow:
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+|\.0+$", "")
