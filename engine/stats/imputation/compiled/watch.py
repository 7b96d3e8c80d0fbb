"""Which of a regression's cells have changed since it last looked."""

from typing import NamedTuple

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.compiled.passes import LONG_BLOCK, find_differing, gather, inner
from prespec.engine.stats.imputation.frame import Frame


class Watch(NamedTuple):
    """The cells that can change, line after line."""

    lines: Codes
    columns: Codes
    """Each line's place among the predictors; -1 for the response."""
    edges: Codes
    """Where each line's cells begin, and where the last end."""
    rows: Codes
    seen: Floats
    """The cells' values at the last look."""
    stale: Codes
    stale_edges: Codes
    """The rows that the last look found changed, each once: an ascending run for each line."""
    is_stale: Mask
    now: Floats
    changed: Codes
    """Scratch, like `is_stale`."""

    @classmethod
    def of(cls, frame: Frame) -> "Watch":
        places = {frame.response: -1} | {line: place for place, line in enumerate(frame.lines.tolist())}
        cells = {line: rows for line, rows in frame.changing_cells.items() if line in places}
        rows = np.concatenate([frame.donors[:0], *cells.values()])
        return cls(
            np.array([*cells], np.intp),
            np.array([places[line] for line in cells], np.intp),
            np.cumsum([0, *map(len, cells.values())], dtype=np.intp),
            rows,
            np.zeros(len(rows)),
            np.zeros(len(frame.changing_donors), np.intp),
            np.zeros(len(cells) + 1, np.intp),
            np.zeros(frame.table.matrix.shape[1], bool),
            np.zeros(LONG_BLOCK),
            np.zeros(LONG_BLOCK, np.intp),
        )


@inner
def look(watch: Watch, matrix: Floats, residuals: Floats, score: Floats) -> None:
    """List the stale rows, and correct the score for the new values, as if the residuals had stayed."""
    count, stale, is_stale, now = 0, watch.stale, watch.is_stale, watch.now
    for index in range(len(watch.lines)):
        line, column, end = matrix[watch.lines[index]], watch.columns[index], watch.edges[index + 1]
        for start in range(watch.edges[index], end, LONG_BLOCK):
            rows, seen = watch.rows[start : min(start + LONG_BLOCK, end)], watch.seen[start:]
            gather(line, rows, now)
            changed = watch.changed[: find_differing(now, seen, len(rows), watch.changed)]
            for each in range(len(score) if column >= 0 else 0):
                total, kept = 0.0, residuals[each]
                for k in changed:
                    total += kept[np.uint64(rows[k])] * (now[k] - seen[k])
                score[each, column] += total
            for k in changed:
                seen[k], row = now[k], np.uint64(rows[k])
                if not is_stale[row]:
                    stale[count], is_stale[row], count = row, True, count + 1
        watch.stale_edges[index + 1] = count
    for row in stale[:count]:
        is_stale[np.uint64(row)] = False
