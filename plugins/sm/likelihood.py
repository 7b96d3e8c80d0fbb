"""Completions of rows, laid out for the kernel."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prespec.engine.api.numeric import Floats
from prespec.plugins.sm.kernel import Chunks, Program, evaluate

_CHUNK_CELLS = 512
_FEWEST_CHUNK_ROWS = 4
_NO_DENSITIES, _NO_SCORES = np.empty(0), np.empty((0, 0))


@dataclass(frozen=True)
class Block:
    """Rows that have the same number of completions."""

    cells: Floats
    """By column of the program, completion and row."""
    weights: Floats


class Likelihood:
    """The weighted log likelihood of the blocks' rows, as a function of the sub-models' coefficients."""

    def __init__(self, program: Program, blocks: Iterable[Block]) -> None:
        shapes, starts, varying, values, weights = [], [], [], [], []
        self.rows = self.cells = stored = 0
        for block in blocks:
            _, cells, rows = block.cells.shape
            varies = (block.cells != block.cells[:, :1]).any(axis=(1, 2))
            by_row, by_cell = block.cells[~varies, 0], block.cells[varies]
            places = np.where(varies, len(by_row) + (varies.cumsum() - 1) * cells, (~varies).cumsum() - 1)
            step = max(_CHUNK_CELLS // cells, _FEWEST_CHUNK_ROWS)
            for first in range(0, rows, step):
                count = min(step, rows - first)
                shapes.append([count, cells, self.rows + first, self.cells + first, rows])
                starts.append(stored + places * count)
                varying.append(varies)
                values += [by_row[:, first : first + step].ravel(), by_cell[:, :, first : first + step].ravel()]
                stored += count * (len(by_row) + len(by_cell) * cells)
            weights.append(block.weights)
            self.rows += rows
            self.cells += rows * cells
        self._program = program
        self._chunks = Chunks(
            np.array(shapes, dtype=np.int64),
            np.array(starts, dtype=np.int64),
            np.array(varying),
            np.concatenate(values),
            np.concatenate(weights),
        )

    def __call__(self, coefficients: Floats) -> tuple[float, Floats]:
        """The value and the gradient."""
        gradient = np.zeros(len(coefficients))
        return evaluate(self._program, self._chunks, coefficients, gradient, _NO_DENSITIES, _NO_SCORES), gradient

    def densities(self, coefficients: Floats) -> Floats:
        """The log of each cell's weighted joint density: block by block, each laid out by completion and row."""
        densities = np.empty(self.cells)
        evaluate(self._program, self._chunks, coefficients, np.empty(0), densities, _NO_SCORES)
        return densities

    def scores(self, coefficients: Floats) -> Floats:
        """Each row's part of the gradient."""
        scores = np.zeros((self.rows, len(coefficients)))
        evaluate(self._program, self._chunks, coefficients, np.zeros(len(coefficients)), _NO_DENSITIES, scores)
        return scores
