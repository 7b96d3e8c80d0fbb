"""One panel of lines, points, bars or a heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Rectangle

from prespec.engine.report.blocks import HeatMap, Panel, Series
from prespec.engine.report.drawing.canvas import COLOURS, GREY, LINE, Canvas, height_of, scale, width_of, wrapped
from prespec.engine.stats.arrays import Floats

_MARKERS = "os^Dv<>"
_DASHES = ("-", (0, (6, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))
_NAMES_SHOWN = 30
_KEY = 0.32
_DODGE = 0.14


def draw_panel(panel: Panel, *, alone: bool) -> Canvas:
    width, plot_height = (5.6, 2.3) if alone or len(panel.x_names) > 12 else (3.15, 1.55)
    left, right = 0.78, width - (0.95 if panel.heat_map else 0.15)
    title, x_label = wrapped(panel.title, (width - 0.2) / 1.15), wrapped(panel.x_label, right - left + 0.2)
    looks = _looks(panel.series)
    keys = _key_places([label for label in looks if label], width)
    top = 0.1 + height_of(title) + (0.03 + LINE * (1 + max(row for _, row in keys.values())) if keys else 0)
    names, upright = _names(panel.x_names, right - left)
    bottom = top + plot_height
    below = 0.14 + max(map(width_of if upright else height_of, names.values()), default=LINE)
    canvas = Canvas(width, bottom + below + height_of(x_label) + 0.06)
    axes = canvas.axes(left, top, right, bottom)
    canvas.text(0.08, 0.03, title, va="top", weight="bold")
    canvas.text((left + right) / 2, bottom + below, x_label, va="top", ha="center")
    y_label = wrapped(panel.y_label, plot_height + 0.3)
    canvas.text(0.02, (top + bottom) / 2, y_label, rotation=90, va="center", ha="left", multialignment="center")
    for label, (x, row) in keys.items():
        first = next(series for series in panel.series if series.label == label)
        _draw_key(canvas, x, 0.12 + height_of(title) + LINE * row, first, looks[label])
    if panel.heat_map:
        _draw_heat_map(canvas, axes, panel.heat_map, (right, top, bottom))
    _draw_series(axes, panel, looks)
    _draw_scales(axes, panel, 7 if alone else 4)
    if names:
        axes.set_xticks(list(names), list(names.values()), rotation=90 * upright)
        axes.set_xlim(-0.6, len(panel.x_names) - 0.4)
    return canvas


def _looks(series: Sequence[Series]) -> dict[str, dict[str, Any]]:
    """Series with one label look alike. Labels differ in dashes and markers as well as colour, for grey print."""
    labels = sorted(dict.fromkeys(one.label for one in series), key=lambda label: not label)
    lines = list(dict.fromkeys(one.label for one in series if one.style == "line"))
    return {
        label: {
            "color": COLOURS[index % len(COLOURS)] if label or len(labels) == 1 else GREY,
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": _DASHES[lines.index(label) % len(_DASHES)] if label in lines else "-",
        }
        for index, label in enumerate(labels)
    }


def _stroke(series: Series, look: dict[str, Any]) -> dict[str, Any]:
    if series.style in ("line", "dashed"):
        dashes = look["linestyle"] if series.style == "line" else (0, (3, 2))
        return {"color": look["color"], "linestyle": dashes, "linewidth": 1.3}
    face = "white" if series.style == "hollow_points" else look["color"]
    size = 4.5 if len(series.x) < 60 else 2.5
    return {**look, "linestyle": "", "markersize": size, "markerfacecolor": face}


def _key_places(labels: Sequence[str], width: float) -> dict[str, tuple[float, int]]:
    places, x, row = {}, 0.1, 0
    for label in labels:
        needed = _KEY + width_of(wrapped(label, width - 0.5, 1)) + 0.12
        if x > 0.1 and x + needed > width:
            x, row = 0.1, row + 1
        places[label], x = (x, row), x + needed
    return places


def _draw_key(canvas: Canvas, x: float, y: float, series: Series, look: dict[str, Any]) -> None:
    if series.style == "bars":
        canvas.add(Rectangle((x + 0.1, y - 0.045), 0.15, 0.09, color=look["color"], linewidth=0))
    else:
        canvas.line([x, x + 0.14, x + 0.26], [y] * 3, **_stroke(series, look), markevery=[1])
    canvas.text(x + _KEY, y, wrapped(series.label, canvas.width - 0.5, 1))


def _names(names: Sequence[str], inches: float) -> tuple[dict[int, str], bool]:
    """The names to print under the axis, by position, and whether they must stand upright to fit."""
    room = inches / max(len(names), 1)
    if all(width_of(word) < room for name in names for word in name.split()):
        return {index: wrapped(name, room, 3) for index, name in enumerate(names)}, False
    step = -(-len(names) // _NAMES_SHOWN)
    return {index: wrapped(names[index], 1.5, 1) for index in range(0, len(names), step)}, True


def _floats(values: Any) -> Floats:
    return np.array(values, dtype=float)


def _draw_series(axes: Axes, panel: Panel, looks: dict[str, dict[str, Any]]) -> None:
    bars = [series for series in panel.series if series.style == "bars"]
    gaps = np.diff(np.unique([x for series in bars for x in series.x]))
    breadth = 0.8 * (gaps.min() if len(gaps) else 1) / max(len(bars), 1)
    place = -(len(bars) - 1) / 2
    dodged = [series for series in panel.series if panel.x_names and series.style.endswith("points")]
    chains = all(series.style == "line" and not series.label for series in panel.series)
    for index, series in enumerate(panel.series):
        look = looks[series.label] | ({"color": COLOURS[index % len(COLOURS)]} if chains else {})
        x, y, colour = _floats(series.x), _floats(series.y), look["color"]
        if series.style == "bars":
            x, place = x + place * breadth, place + 1
            half, drawn = breadth / 2, zip(x, np.nan_to_num(y), strict=True)
            boxes = [[(at - half, 0), (at - half, high), (at + half, high), (at + half, 0)] for at, high in drawn]
            collection = PolyCollection(boxes, facecolors=colour)
            collection.sticky_edges.y.append(0)
            axes.add_collection(collection)
        else:
            if series in dodged:
                x = x + _DODGE * (dodged.index(series) - (len(dodged) - 1) / 2)
            axes.plot(x, y, **_stroke(series, look))
        if len(series.lower) and series.style in ("line", "dashed"):
            axes.fill_between(x, _floats(series.lower), _floats(series.upper), color=colour, alpha=0.16, linewidth=0)
        elif len(series.lower):
            axes.vlines(x, _floats(series.lower), _floats(series.upper), GREY if bars else colour, linewidth=1)


def _draw_scales(axes: Axes, panel: Panel, most: int) -> None:
    for x in panel.x_marks:
        axes.axvline(x, color=GREY, linewidth=0.7, linestyle=":")
    for y in panel.y_marks:
        axes.axhline(y, color=GREY, linewidth=0.7, linestyle=":")
    if panel.log_y:
        axes.set_yscale("log")
    axes.autoscale_view()
    whole = not panel.heat_map and all(x is None or x % 1 == 0 for series in panel.series for x in series.x)
    scale(axes.xaxis, *axes.get_xlim(), whole=whole, most=most + 1)
    scale(axes.yaxis, *axes.get_ylim(), log=panel.log_y)


def _draw_heat_map(canvas: Canvas, axes: Axes, heat: HeatMap, beside: tuple[float, float, float]) -> None:
    right, top, bottom = beside
    values = _floats(heat.values)
    mesh = axes.pcolormesh(_floats(heat.x), _floats(heat.y), values, cmap="cividis", rasterized=values.size > 400)
    boundary = _floats(heat.boundary)
    if boundary.ndim == 2 and min(boundary.shape) > 1 and (boundary < 0).any() and (boundary > 0).any():
        axes.contour(heat.x, heat.y, boundary, [0], colors="white", linewidths=3)
        axes.contour(heat.x, heat.y, boundary, [0], colors="black", linewidths=1)
    bar = canvas.figure.colorbar(mesh, cax=canvas.axes(right + 0.08, top, right + 0.18, bottom))
    scale(bar.ax.yaxis, *bar.ax.get_ylim())
    label = wrapped(heat.label, bottom - top + 0.3)
    canvas.text(canvas.width - 0.02, (top + bottom) / 2, label, rotation=90, va="center", ha="right")
