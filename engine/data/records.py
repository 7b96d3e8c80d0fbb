"""The rows of a table that a study uses, in the order that it uses them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from prespec.engine.data.files import Table
from prespec.engine.stats.arrays import Codes, Floats, Mask, dense_codes
from prespec.spec_schema.problems import Location, Problem, Refusal

T = TypeVar("T", bound=np.generic)


@dataclass(frozen=True)
class Labels:
    """The text of each code, looked up only when asked for, since there may be millions."""

    texts: Sequence[str]
    positions: Codes

    def __getitem__(self, code: int) -> str:
        return self.texts[int(self.positions[code])]

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[str]:
        return (self[code] for code in range(len(self)))


@dataclass(frozen=True)
class Records:
    """Access to undeclared columns, row for row with the study's typed ones."""

    table: Table
    order: Codes | None = None
    """The table's row for each of the study's; None if they are the same."""

    @property
    def count(self) -> int:
        return self.table.rows if self.order is None else len(self.order)

    def arrange(self, values: NDArray[T]) -> NDArray[T]:
        return values if self.order is None else values[self.order]

    def keep(self, rows: Codes) -> "Records":
        return Records(self.table, rows if self.order is None else self.order[rows])

    def numbers(self, column: str) -> Floats:
        return self.arrange(self.table.numbers(column))

    def unanswered(self, column: str) -> Mask:
        return self.arrange(self.table.unanswered(column))

    def identifiers(self, column: str, at: Location) -> tuple[Codes, Labels]:
        """Codes 0, 1, ... and the text of each. An empty cell is refused, at the plan's key `at`."""
        codes, labels = self.table.identifiers(column)
        codes = self.arrange(codes)
        self.refuse(codes < 0, f"'{column}' is empty", "Every row needs a value there.", at)
        present, codes = dense_codes(codes)
        return codes, Labels(labels, present)

    def place(self, rows: Mask) -> str:
        """Where the first of these rows is in the file."""
        return self.table.place(int(self.arrange(np.arange(self.table.rows))[rows].min()))

    def refuse(self, rows: Mask, fault: str, hint: str, at: Location) -> None:
        """Refuse the data if any row has the fault."""
        if count := np.count_nonzero(rows):
            others = f" and in {count - 1:,} more" if count > 1 else ""
            raise Refusal(Problem(f"{fault} on {self.place(rows)} of the data{others}.", hint, at))
