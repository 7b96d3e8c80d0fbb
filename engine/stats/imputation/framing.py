"""Set up one regression on the table: find its aliased columns, and whether its data can change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.frame import Frame, LeftOut
from prespec.engine.stats.imputation.problem import Problem, Target
from prespec.engine.stats.imputation.quadratic import aliased_columns
from prespec.engine.stats.imputation.regression import NO_CLUSTERS, NO_VALUES
from prespec.engine.stats.imputation.table import Table


def target_frame(problem: Problem, table: Table, target: Target, blocks: Sequence[int], donors: Mask) -> Frame:
    frame = regression_frame(problem, table, table.line_of[target.name], blocks, donors, target.recipients)
    static = frame.static and not (donors & target.recipients).any()
    return replace(frame, static=static, levels=target.levels, bounds=target.bounds, whole_numbers=target.whole_numbers)


def regression_frame(
    problem: Problem, table: Table, response: int, blocks: Sequence[int], donors: Mask, recipients: Mask
) -> Frame:
    read = frozenset().union(*(table.blocks[block].depends_on for block in blocks))
    static = not any((target.recipients & donors).any() for target in problem.targets if target.name in read)
    clustered = problem.clusters is not None and np.bincount(problem.clusters[donors]).max() > 1
    rows = np.flatnonzero(donors), np.flatnonzero(recipients)
    frame = Frame(
        table, response, table.lines_of(blocks), *rows, static, clusters=problem.clusters if clustered else None
    )
    among_donors = _cross_products(frame, frame.donors)
    if aliased := aliased_columns(among_donors):
        everywhere = aliased_columns(among_donors + _cross_products(frame, frame.recipients))
        block_of = {line: block for block in blocks for line in table.block_lines[block]}
        frame.left_out = [
            LeftOut(block_of[frame.lines[j]], frame.column_names[j], j not in everywhere) for j in aliased
        ]
        frame.lines = np.delete(frame.lines, aliased)
    return frame


def _cross_products(frame: Frame, rows: Codes) -> Floats:
    width = len(frame.lines)
    products: Floats = frame.kernels.moments(
        frame.table.matrix, frame.lines, frame.response, rows, np.zeros(width), False, NO_CLUSTERS, NO_VALUES
    )[0]
    return products[:width, :width]
