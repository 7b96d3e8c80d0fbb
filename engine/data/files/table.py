"""The cells that a plan needs, whatever format they came in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from prespec.engine.data.files.arrays import Indices
from prespec.engine.data.files.column import ALWAYS_MISSING, Column, UnfitCell
from prespec.engine.data.files.identifiers import read_identifiers
from prespec.engine.data.files.quantities import read_quantities
from prespec.engine.data.files.texts import quoted
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.spec_schema.problems import Location, Problem, Refusal

T = TypeVar("T")


@dataclass(frozen=True)
class Places:
    """Where each row stands in its file, as an editor or a spreadsheet numbers it."""

    numbers: range | Indices
    unit: str = "row"
    file: str = ""

    def __getitem__(self, row: int) -> str:
        return f"{self.unit} {self.numbers[int(row)]}{f' of {self.file}' if self.file else ''}"

    def take(self, rows: Indices) -> Self:
        numbers = self.numbers
        numbers = np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        return replace(self, numbers=numbers[rows])


@dataclass(frozen=True, eq=False)
class Table:
    """Columns in file order, under the plan's spelling where the plan names them."""

    columns: Mapping[str, Column]
    places: Places
    notes: tuple[str, ...] = ()
    """What a reader of the report should know about how the rows were found."""
    joined_places: Mapping[str, Places] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.places.numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def place(self, row: int, column: str = "") -> str:
        """Such as "line 23". A column that was joined on gives the place in its own file."""
        return self.joined_places.get(column, self.places)[row]

    def refusal(self, column: str, row: int, fault: str, hint: str, at: Location = ()) -> Refusal:
        cell = self.columns[column].cell(row)
        if row == 0 and not any(map(str.isdigit, cell)):
            hint += " If that row holds units or labels, remove it."
        return Refusal(
            Problem(f"Column '{column}' holds {quoted(cell)} in {self.place(row, column)}, {fault}.", hint, at)
        )

    def read(self, column: str, at: Location, reader: Callable[[Column], T]) -> T:
        """What `reader` makes of a column. Whatever it objects to is refused at the plan's key `at`."""
        try:
            return reader(self.columns[column])
        except UnfitCell as unfit:
            raise self.refusal(column, unfit.row, unfit.fault, unfit.hint, at) from None
        except Refusal as refusal:
            raise Refusal(*(replace(problem, at=at) for problem in refusal.problems)) from None

    def numbers(self, column: str) -> Floats:
        """A column of weights or sizes, with NaN where a cell is missing."""
        return self.read(column, (), partial(read_quantities, declared={}))[0]

    def identifiers(self, column: str) -> tuple[Codes, Sequence[str]]:
        """Each cell's rank, -1 if it is missing, and the label of each rank. As text, 010 is not 10."""
        return self.read(column, (), read_identifiers)

    def unanswered(self, column: str) -> Mask:
        """Where a column that the plan does not describe is empty, NA, or missing by the file's own codes."""
        cells = self.columns[column]
        if cells.text is None and not cells.missing_codes:
            return cells.blank()
        codes, distinct = cells.distinct()
        missing = [cell in ALWAYS_MISSING or cell in cells.missing_codes for cell in distinct]
        return np.array(missing, bool).take(codes)

    def without(self, empty: Mask) -> Self:
        """The table less its wholly empty rows."""
        if not empty.any():
            return self
        rows = np.flatnonzero(~empty)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        note = f"Wholly empty rows were ignored: {int(empty.sum()):,}."
        return replace(self, columns=columns, places=self.places.take(rows), notes=(*self.notes, note))


def blank_rows(columns: Iterable[Column], rows: int) -> Mask:
    blank = np.ones(rows, bool)
    for column in columns:
        if not blank.any():
            break
        blank &= column.blank()
    return blank
