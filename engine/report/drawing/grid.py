"""A grid of filled and empty squares, as for patterns of missing values."""

from prespec.engine.report.blocks import Grid
from prespec.engine.report.drawing.canvas import COLOURS, LINE, PAGE_WIDTH, PALE, Canvas, height_of, width_of, wrapped

_ROW = 0.21


def draw_grid(grid: Grid) -> Canvas:
    """Where columns are too narrow for every name, every so many are named."""
    rows = [wrapped(row, 2.6, 1) for row in grid.rows]
    left = 0.18 + max(map(width_of, rows))
    breadth = min(0.95, (PAGE_WIDTH - left - 0.1) / len(grid.columns))
    step = 1 + int(0.9 * LINE / breadth)
    upright = any(width_of(word) > breadth - 0.06 for name in grid.columns for word in name.split())
    names = [wrapped(name, 1.9, 1) if upright else wrapped(name, breadth - 0.06, 4) for name in grid.columns]
    top = (0.2 if upright else 0.1) + max(map(width_of if upright else height_of, names))
    canvas = Canvas(left + breadth * len(names) + 0.1, top + _ROW * len(rows) + 0.12)
    for index in range(0, len(names), step):
        at = left + breadth * (index + 0.5), top - 0.04
        canvas.text(at, names[index], "start" if upright else "middle", above=0.5 if upright else 1, upright=upright)
    gap = 0.02 * (step == 1)
    for row, (label, filled) in enumerate(zip(rows, grid.filled, strict=True)):
        y0, y1 = top + _ROW * row, top + _ROW * (row + 1) - 0.02
        canvas.text((left - 0.08, (y0 + y1) / 2), label, "end")
        for state, colour in enumerate([PALE, COLOURS[0]]):
            edges = (left + breadth * index for index, cell in enumerate(filled) if cell == state)
            canvas.boxes((((x, y0), (x + breadth - gap, y1)) for x in edges), colour)
    return canvas
