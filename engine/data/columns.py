"""Typed columns. NaN is missing, a binary is 0 or 1, and a level is its index in the declared order."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.spec_schema.problems import AnalysisFailure

Columns = Mapping[str, Floats]

UNDEFINED = "a division by zero, or the log or root of too low a number"
"""Why a value can be lacking although its inputs are known."""


def reason_key(name: str) -> str:
    """The column that says why a variable was missing in the file (0 where it was not). Imputation leaves it alone."""
    return f"reason({name})"


def row_count(columns: Columns) -> int:
    return columns.count if isinstance(columns, Rows) else len(next(iter(columns.values())))


def observed(columns: Columns, names: Iterable[str]) -> Mask:
    """The rows in which none of the named variables is missing."""
    lacking = np.zeros(row_count(columns), dtype=bool)
    for name in names:
        lacking |= np.isnan(columns[name])
    return ~lacking


def require_defined(name: object, undefined: Mask) -> None:
    """Fail the analysis, since such a value must not pass for a missing one."""
    if count := np.count_nonzero(undefined):
        raise AnalysisFailure(f"{name} cannot be worked out for {count:,} rows: {UNDEFINED}.")


class Rows(Mapping[str, Floats]):
    """Some rows of the columns. A column is copied when first read, and not at all if every row is kept."""

    def __init__(self, columns: Columns, rows: Mask | Codes) -> None:
        is_mask = rows.dtype == bool
        self.count = int(np.count_nonzero(rows)) if is_mask else len(rows)
        self._rows = (slice(None) if self.count == len(rows) else np.flatnonzero(rows)) if is_mask else rows
        self._columns = columns
        self._taken: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        if name not in self._taken:
            self._taken[name] = self._columns[name][self._rows]
        return self._taken[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


class Overlay(Mapping[str, Floats]):
    """Columns with some replaced; those beneath are neither copied nor changed."""

    def __init__(self, columns: Columns, replaced: dict[str, Floats]) -> None:
        self._columns, self.replaced = columns, replaced

    def __getitem__(self, name: str) -> Floats:
        return self.replaced[name] if name in self.replaced else self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def domain_or_everyone(domain: Floats) -> Mask:
    """The rows that a missing-data method works on: the domain, unless it is unknown for some."""
    rows: Mask = (domain == 1) | np.isnan(domain).any()
    return rows
