"""Lines, points and bars, and how they are told apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from prespec.engine.report.blocks import Panel, Series
from prespec.engine.report.drawing.axis import Axis
from prespec.engine.report.drawing.canvas import COLOURS, GREY, MARKERS, Canvas, Point

_DASHES = ("none", "7.8 2", "1.3 1.3", "5.2 1.3 1.3 1.3")
_DODGE = 0.14


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: str


def looks(series: Sequence[Series]) -> list[Look]:
    """Series with one label look alike. Labels differ in dashes and markers as well as colour, for grey print."""
    if all(one.style == "line" and not one.label for one in series):  # such as chains
        return [Look(COLOURS[index % len(COLOURS)], "circle", "none") for index in range(len(series))]
    labels = sorted(dict.fromkeys(one.label for one in series), key=lambda label: not label)
    lines = list(dict.fromkeys(one.label for one in series if one.style == "line"))
    return [
        Look(
            COLOURS[labels.index(one.label) % len(COLOURS)] if one.label or len(labels) == 1 else GREY,
            list(MARKERS)[labels.index(one.label) % len(MARKERS)],
            _DASHES[lines.index(one.label) % len(_DASHES)] if one.style == "line" else "3.9 2.6",
        )
        for one in series
    ]


def side_by_side(panel: Panel) -> tuple[list[Series], float]:
    """The series, with bars and the points of named places moved apart; and the breadth of a bar."""
    moved = list(panel.series)
    bars = [index for index, one in enumerate(moved) if one.style == "bars"]
    points = [index for index, one in enumerate(moved) if panel.x_names and one.style.endswith("points")]
    places = sorted({x for index in bars for x in moved[index].x})
    breadth = 0.8 * min((after - before for before, after in pairwise(places)), default=1) / max(len(bars), 1)
    for group, room in (bars, breadth), (points, _DODGE):
        for rank, index in enumerate(group):
            shift = room * (rank - (len(group) - 1) / 2)
            moved[index] = replace(moved[index], x=[x + shift for x in moved[index].x])
    return moved, breadth


def draw_series(canvas: Canvas, series: Series, look: Look, x: Axis, y: Axis, breadth: float) -> None:
    if series.style == "bars":
        floor, half = y(0) if y.shows(0) else y.start, (x(breadth) - x(0)) / 2
        tops = (top for run in _runs(x, y, series.x, series.y) for top in run)
        canvas.boxes((((at - half, floor), (at + half, top)) for at, top in tops), look.colour)
    if len(series.lower):
        _draw_limits(canvas, series, look.colour, x, y)
    if series.style != "bars":
        draw_marks(canvas, series, look, list(_runs(x, y, series.x, series.y)))


def draw_marks(canvas: Canvas, series: Series, look: Look, runs: Sequence[Sequence[Point]]) -> None:
    """Lines along the runs of points, or markers on them."""
    if series.style.endswith("points"):
        points, size = [point for run in runs for point in run], 4.5 if len(series.x) < 60 else 2.5
        canvas.markers(points, look.marker, look.colour, size, hollow=series.style == "hollow_points")
    else:
        canvas.lines(runs, look.colour, 1.3, look.dashes)


def _draw_limits(canvas: Canvas, series: Series, colour: str, x: Axis, y: Axis) -> None:
    """A band round a line, and otherwise whiskers."""
    runs = list(_runs(x, y, series.x, series.lower, series.upper))
    if series.style in ("line", "dashed"):
        bands = ([*((at, low) for at, low, _ in run), *((at, high) for at, _, high in run[::-1])] for run in runs)
        canvas.areas(bands, colour, fill_opacity="0.16")
    else:
        whiskers = ([(at, low), (at, high)] for run in runs for at, low, high in run)
        canvas.lines(whiskers, GREY if series.style == "bars" else colour, 1)


def _runs(x: Axis, y: Axis, across: Sequence[float], *heights: Sequence[float | None]) -> Iterator[list[Any]]:
    """Each stretch without a gap, as places on the canvas."""
    rows = zip(across, *heights, strict=True)
    for shown, run in groupby(rows, lambda row: x.shows(row[0]) and all(map(y.shows, row[1:]))):
        if shown:
            yield [(x(at), *map(y, values)) for at, *values in run]
