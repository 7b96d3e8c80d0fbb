"""A heat map, with its boundary line and its colour bar."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from prespec.engine.report.blocks import HeatMap
from prespec.engine.report.drawing.axis import Axis
from prespec.engine.report.drawing.canvas import Canvas, wrapped

_RAMP = ((0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56))
"""Five even stops of cividis, which looks much the same with any common colour blindness."""
_SHADES = 100


def edges(centres: Sequence[float]) -> list[float]:
    """A cell reaches halfway to its neighbours."""
    if len(centres) == 1:
        return [centres[0] - 0.5, centres[0] + 0.5]
    middles = [(before + after) / 2 for before, after in pairwise(centres)]
    return [2 * centres[0] - middles[0], *middles, 2 * centres[-1] - middles[-1]]


def draw_heat_map(canvas: Canvas, heat: HeatMap, x: Axis, y: Axis) -> None:
    values = [value for row in heat.values for value in row]
    shade, cells = Axis(values, 0, _SHADES, margin=0), defaultdict(list)
    columns = list(pairwise(map(x, edges(heat.x))))
    for (y0, y1), row in zip(pairwise(map(y, edges(heat.y))), heat.values, strict=True):
        for (x0, x1), value in zip(columns, row, strict=True):
            if shade.shows(value):
                cells[min(int(shade(value)), _SHADES - 1)].append(((x0, y0), (x1, y1)))
    bar, left, rise = Axis(values, y.start, y.end, margin=0), x.end + 0.08, (y.end - y.start) / _SHADES
    for level in range(_SHADES):
        key = (left, y.start + level * rise), (left + 0.1, y.start + (level + 1) * rise)
        canvas.boxes([key, *cells[level]], _colour(level / _SHADES))
    bar.draw_up(canvas, left + 0.1, bar.ticks(), on_right=True)
    label = wrapped(heat.label, y.start - y.end + 0.3)
    canvas.text((canvas.width - 0.02, (y.start + y.end) / 2), label, "middle", above=1, upright=True)
    if len(heat.boundary) > 1 and len(heat.x) > 1:
        _draw_boundary(canvas, heat, x, y)


def _colour(share: float) -> str:
    stop, beyond = divmod(share * (len(_RAMP) - 1), 1)
    channels = zip(_RAMP[int(stop)], _RAMP[int(stop) + 1], strict=True)
    return "#" + bytes(round(low + beyond * (high - low)) for low, high in channels).hex()


def _draw_boundary(canvas: Canvas, heat: HeatMap, x: Axis, y: Axis) -> None:
    import numpy as np
    from contourpy import contour_generator

    lines = contour_generator(heat.x, heat.y, np.array(heat.boundary, dtype=float)).lines(0)
    placed = [[(x(across), y(up)) for across, up in np.asarray(line).tolist()] for line in lines]
    canvas.lines(placed, "white", 3)
    canvas.lines(placed, "black", 1)
