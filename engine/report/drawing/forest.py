"""A forest plot: labels, intervals and their numbers, side by side."""

from prespec.engine.report.blocks import Forest, Interval
from prespec.engine.report.drawing.axis import Axis
from prespec.engine.report.drawing.canvas import COLOURS, DOTTED, INK, PAGE_WIDTH, Canvas, height_of, width_of, wrapped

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
    values = (value for one in forest.intervals for value in (one.estimate, one.lower, one.upper))
    axis, bottom = Axis([forest.null, *values], left, right, log=forest.log, margin=0.07), y + _GAP
    title = wrapped(forest.axis, right - left + 1.5)
    canvas = Canvas(PAGE_WIDTH, y + 0.42 + height_of(title))
    axis.draw_across(canvas, bottom, axis.ticks())
    canvas.text(((left + right) / 2, bottom + 0.26), title, "middle", above=0)
    if axis.shows(forest.null):
        canvas.lines([[(axis(forest.null), 0), (axis(forest.null), bottom)]], dashes=DOTTED)
    for top, heading in headings:
        canvas.boxes([((0, top), (1.15 * width_of(heading), top + height_of(heading)))], "white")
        canvas.text((0.03, top), heading, above=0, font_weight="bold")
    for interval, label, middle in zip(forest.intervals, labels, middles, strict=True):
        _draw_interval(canvas, axis, interval, label, middle)
    return canvas


def _draw_interval(canvas: Canvas, axis: Axis, interval: Interval, label: str, y: float) -> None:
    colour = COLOURS[0] if interval.emphasis else INK
    canvas.text((0.12, y), label, fill=colour)
    canvas.text((PAGE_WIDTH - 0.04, y), interval.text, "end", fill=colour)
    if places := [axis(value) for value in (interval.estimate, interval.lower, interval.upper) if axis.shows(value)]:
        canvas.lines([[(min(places), y), (max(places), y)]], colour, 1.2)
    if axis.shows(interval.estimate):
        canvas.markers([(axis(interval.estimate), y)], "diamond" if interval.emphasis else "square", colour)
