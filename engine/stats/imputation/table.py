"""The sampler's working data: every variable that changes and every predictor column, in one matrix."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import accumulate, pairwise
from types import ModuleType

import numpy as np

from prespec.engine.data.columns import UNDEFINED, Columns, Overlay, Rows, row_count
from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation import kernels
from prespec.engine.stats.imputation.newton import LAST
from prespec.spec_schema.problems import AnalysisFailure

Selection = Codes | slice

INTERCEPT = 0
EVERY = slice(None)


@dataclass(frozen=True)
class Block:
    """Columns that are computed together, row by row, from variables."""

    label: str
    names: tuple[str, ...]
    compute: Callable[[Columns], Floats]
    """Gives a matrix with one row a data row and one column a name."""
    depends_on: frozenset[str] = frozenset()
    """The variables that it follows, directly or through others."""
    raw: bool = False
    """Whether it is a response, which is kept as it is."""


@dataclass(frozen=True)
class Plain:
    """Computes the block that is one variable as it stands."""

    name: str

    def __call__(self, columns: Columns) -> Floats:
        return columns[self.name][:, None]


class Table(Mapping[str, Floats]):
    """One line for the intercept, one for each changing variable, and one for each column of each block.

    Predictors are centred, and scaled by their standard deviation unless they hold only 0 and 1.
    """

    def __init__(self, fixed: Columns, changing: dict[str, Floats], blocks: Sequence[Block], compiled: bool) -> None:
        self.fixed, self.blocks, self.compiled = fixed, tuple(blocks), compiled
        self.line_of = {name: line for line, name in enumerate(changing, start=1)}
        ends = list(accumulate([1 + len(changing), *(len(block.names) for block in blocks)]))
        self.block_lines = [range(start, end) for start, end in pairwise(ends)]
        self.names = ["Intercept", *changing, *(name for block in blocks for name in block.names)]
        self.follows = [frozenset[str](), *(frozenset([name]) for name in changing)]
        self.follows += [block.depends_on for block in blocks for _ in block.names]
        self.matrix = np.ones((ends[-1], row_count(fixed)))
        self.centre, self.scale, self.extent = np.zeros(ends[-1]), np.ones(ends[-1]), np.ones(ends[-1])
        """`extent` is how far out a line's influential values lie: the root of its fourth moment over its second."""
        self.stage = LAST
        """Of the chain under way."""
        for name, values in changing.items():
            self.matrix[self.line_of[name]] = values
        for block, lines in zip(blocks, self.block_lines, strict=True):
            self.matrix[lines.start : lines.stop] = computed = block.compute(self).T
            if not np.isfinite(computed).all():
                raise AnalysisFailure(f"{block.label} cannot be worked out for every row: {UNDEFINED}.")
            for line in () if block.raw else lines:
                self._standardise(line)

    def _standardise(self, line: int) -> None:
        values = self.matrix[line]
        if values.min() == values.max():
            self.centre[line], values[:] = values[0], 0.0
            return
        self.centre[line] = values.mean()
        self.scale[line] = 1.0 if np.all((values == 0) | (values == 1)) else values.std()
        values[:] = self.standardised(line, values)
        squares = values**2
        self.extent[line] = np.sqrt(squares @ squares / squares.sum())

    def standardised(self, line: int, values: Floats) -> Floats:
        result: Floats = (values - self.centre[line]) / self.scale[line]
        return result

    def __getitem__(self, name: str) -> Floats:
        values: Floats = self.matrix[self.line_of[name]] if name in self.line_of else self.fixed[name]
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self.fixed)

    def __len__(self) -> int:
        return len(self.fixed)

    @property
    def kernels(self) -> ModuleType:
        return _compiled_kernels() if self.compiled else kernels

    def lines_of(self, blocks: Sequence[int]) -> Codes:
        """The intercept's line, then those of the blocks."""
        return np.array([INTERCEPT, *(line for block in blocks for line in self.block_lines[block])], dtype=np.intp)

    def write(self, rows: Codes, values: dict[str, Floats], blocks: Sequence[int]) -> None:
        """Store new values of some variables in these rows, and work the blocks out again there."""
        for name, new in values.items():
            self.matrix[self.line_of[name]][rows] = new
        view = Overlay(Rows(self, rows), values)
        for index in blocks:
            computed = self.blocks[index].compute(view)
            for column, line in enumerate(self.block_lines[index]):
                self.matrix[line][rows] = self.standardised(line, computed[:, column])


def as_slice(rows: Codes) -> Selection:
    """Ascending rows as a slice if they have no gap, which numpy reads without copying."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else rows


@cache
def _compiled_kernels() -> ModuleType:
    return import_module(f"{__package__}.compiled.passes")
