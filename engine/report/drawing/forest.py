"""A forest plot: labels, intervals and their numbers, side by side."""

import math

from prespec.engine.report.blocks import Forest, Interval
from prespec.engine.report.drawing.canvas import (
    COLOURS,
    GREY,
    INK,
    PAGE_WIDTH,
    Canvas,
    height_of,
    scale,
    width_of,
    wrapped,
)

_LABEL_WIDTH = 2.7
_GAP = 0.075


def draw_forest(forest: Forest) -> Canvas:
    labels = [wrapped(interval.label, _LABEL_WIDTH, 3) for interval in forest.intervals]
    headings, middles, y, group = [], [], 0.05, ""
    for interval, label in zip(forest.intervals, labels, strict=True):
        if interval.group != group:
            group, heading = interval.group, wrapped(interval.group, PAGE_WIDTH / 1.2)
            headings.append((y + _GAP, heading))
            y += height_of(heading) + 1.5 * _GAP
        middles.append(y + (height_of(label) + _GAP) / 2)
        y += height_of(label) + _GAP
    left = 0.3 + max(map(width_of, labels))
    right = PAGE_WIDTH - 0.2 - min(2.4, max(width_of(interval.text) for interval in forest.intervals))
    axis = wrapped(forest.axis, right - left + 1.5)
    canvas, bottom = Canvas(PAGE_WIDTH, y + 0.42 + height_of(axis)), y + _GAP
    axes = canvas.axes(left, 0, right, bottom)
    axes.set(xscale="log" if forest.log else "linear", xlim=_limits(forest), ylim=(bottom, 0), facecolor="none")
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    scale(axes.xaxis, *axes.get_xlim(), log=forest.log)
    if forest.null is not None:
        axes.axvline(forest.null, color=GREY, linewidth=0.7, linestyle=":")
    canvas.text((left + right) / 2, bottom + 0.28, axis, ha="center", va="top")
    for top, heading in headings:
        canvas.text(0.03, top, heading, weight="bold", va="top", bbox={"fc": "white", "ec": "none", "pad": 1})
    for interval, label, middle in zip(forest.intervals, labels, middles, strict=True):
        colour = COLOURS[0] if interval.emphasis else INK
        canvas.text(0.12, middle, label, color=colour, va="center")
        canvas.text(PAGE_WIDTH - 0.04, middle, interval.text, ha="right", color=colour)
        if values := _values(interval, forest.log):
            axes.plot([min(values), max(values)], [middle] * 2, color=colour, linewidth=1.2)
        if interval.estimate in values:
            axes.plot(values[0], middle, "D" if interval.emphasis else "s", color=colour, markersize=4.5)
    return canvas


def _values(interval: Interval, log: bool) -> list[float]:
    given = (interval.estimate, interval.lower, interval.upper)
    return [value for value in given if value is not None and abs(value) < 1e100 and (value > 1e-100 or not log)]


def _limits(forest: Forest) -> tuple[float, float]:
    values = [value for interval in forest.intervals for value in _values(interval, forest.log)]
    values += [] if forest.null is None else [forest.null]
    scaled = [math.log(value) if forest.log else value for value in values] or [0.0]
    margin = 0.07 * (max(scaled) - min(scaled)) or 0.1 * abs(scaled[0]) or 1
    low, high = min(scaled) - margin, max(scaled) + margin
    return (math.exp(low), math.exp(high)) if forest.log else (low, high)
