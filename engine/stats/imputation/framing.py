"""Set up one regression on the table: find its aliased columns, and where its data can change."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from prespec.engine.stats.aliasing import aliased_columns
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.frame import Frame, LeftOut
from prespec.engine.stats.imputation.problem import Problem, Target
from prespec.engine.stats.imputation.table import Table


def target_frame(problem: Problem, table: Table, target: Target, blocks: Sequence[int], donors: Mask) -> Frame:
    frame = regression_frame(problem, table, table.line_of[target.name], blocks, donors, target.recipients)
    side = None if problem.side is None else table.block_lines[problem.side].start
    return replace(
        frame,
        levels=target.levels,
        bounds=target.bounds,
        whole_numbers=target.whole_numbers,
        log_linear=target.log_linear,
        open_ended=target.open_ended,
        side=None if side is None or target.name in table.follows[side] else side,
    )


def regression_frame(
    problem: Problem, table: Table, response: int, blocks: Sequence[int], donors: Mask, recipients: Mask
) -> Frame:
    lines, rows = table.lines_of(blocks), np.flatnonzero(donors)
    block_of = {line: block for block in blocks for line in table.block_lines[block]}
    cells = _changing_cells(problem, table, [response, *lines.tolist()], donors)
    changes = np.zeros_like(donors)
    for some in cells.values():
        changes[some] = True
    clustered = problem.clusters is not None and np.bincount(problem.clusters[rows]).max() > 1
    frame = Frame(
        table,
        response,
        lines,
        rows,
        np.flatnonzero(recipients),
        steady_donors=np.flatnonzero(donors & ~changes),
        changing_donors=np.flatnonzero(changes),
        changing_cells=cells,
        clusters=problem.clusters if clustered else None,
    )
    among_donors = _cross_products(frame, frame.donors)
    if aliased := aliased_columns(among_donors):
        everywhere = aliased_columns(among_donors + _cross_products(frame, frame.recipients))
        frame.left_out = [LeftOut(block_of[lines[j]], table.names[lines[j]], j not in everywhere) for j in aliased]
        frame.lines = np.delete(lines, aliased)
    return frame


def _changing_cells(problem: Problem, table: Table, lines: list[int], donors: Mask) -> dict[int, Codes]:
    @cache
    def rows_of(names: frozenset[str]) -> Codes:
        imputed = [target.recipients for target in problem.targets if target.name in names]
        return np.flatnonzero(np.any(imputed, axis=0) & donors)

    return {line: rows for line in lines if len(rows := rows_of(table.follows[line]))}


def _cross_products(frame: Frame, rows: Codes) -> Floats:
    width = len(frame.lines)
    return frame.moments(rows, np.zeros(width), False, None)[0][:width, :width]
