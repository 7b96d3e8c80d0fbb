"""One panel: its title, key and axes, around series or a heat map."""

from collections.abc import Sequence

from prespec.engine.report.blocks import Panel, Series
from prespec.engine.report.drawing.axis import Axis
from prespec.engine.report.drawing.canvas import DOTTED, LINE, Canvas, height_of, width_of, wrapped
from prespec.engine.report.drawing.heat_map import draw_heat_map, edges
from prespec.engine.report.drawing.series import Look, draw_marks, draw_series, looks, side_by_side

_NAMES_SHOWN = 30
_KEY = 0.32


def draw_panel(panel: Panel, *, alone: bool) -> Canvas:
    large = len(panel.x_names) > (4 if alone else 12) if panel.x_names else alone
    width, plot_height = (5.6, 2.3) if large else (3.15, 1.55)
    left, right = 0.78, width - (0.95 if panel.heat_map else 0.15)
    title, x_label = wrapped(panel.title, (width - 0.2) / 1.15), wrapped(panel.x_label, right - left + 0.2)
    keys = _key_places(panel.series, width)
    top = 0.1 + height_of(title) + (0.03 + LINE * (1 + max(row for _, row in keys.values())) if keys else 0)
    names, upright = _names(panel.x_names, right - left)
    bottom = top + plot_height
    below = 0.12 + max(map(width_of if upright else height_of, names.values()), default=LINE)
    canvas = Canvas(width, bottom + below + height_of(x_label) + 0.06)
    canvas.text((0.08, 0.02), title, above=0, font_weight="bold")
    canvas.text(((left + right) / 2, bottom + below), x_label, "middle", above=0)
    canvas.text((0.02, (top + bottom) / 2), wrapped(panel.y_label, plot_height + 0.3), "middle", above=0, upright=True)
    for series, look in zip(panel.series, looks(panel.series), strict=True):
        if place := keys.pop(series.label, None):
            _draw_key(canvas, place[0], 0.12 + height_of(title) + LINE * place[1], series, look)
    x, y = _draw_plot(canvas, panel, (left, right), (bottom, top))
    x_ticks = names or x.ticks(8 if large else 5, whole=_are_whole(panel, "x"))
    x.draw_across(canvas, bottom, x_ticks, upright=upright)
    y.draw_up(canvas, left, y.ticks(whole=_are_whole(panel, "y")))
    return canvas


def _are_whole(panel: Panel, coordinate: str) -> bool:
    """Whether an axis counts things, such as sweeps or classes. From 0 to 1 it may well be a share."""
    parts = [*panel.series, *filter(None, [panel.heat_map])]
    values = [value for part in parts for value in getattr(part, coordinate) if value is not None]
    return all(value % 1 == 0 for value in values) and max(values, default=0) > 1


def _draw_plot(canvas: Canvas, panel: Panel, across: tuple[float, float], up: tuple[float, float]) -> tuple[Axis, Axis]:
    """What lies between the axes, which are returned."""
    series, breadth = side_by_side(panel)
    bars = [at + side * breadth / 2 for one in series if one.style == "bars" for at in one.x for side in (-1, 1)]
    xs = [*panel.x_marks, *bars, *(at for one in series for at in one.x)]
    ys = [*panel.y_marks, *[0] * bool(bars), *(value for one in series for value in (*one.y, *one.lower, *one.upper))]
    if heat := panel.heat_map:
        xs, ys = [*xs, *edges(heat.x)], [*ys, *edges(heat.y)]
    if panel.x_names:
        xs += [-0.5, len(panel.x_names) - 0.5]
    x = Axis(xs, *across, margin=0 if heat or panel.x_names else 0.05)
    y = Axis(ys, *up, log=panel.log_y, margin=0 if heat else 0.05)
    if bars and y.shows(0) and min(filter(y.shows, ys)) == 0:
        y.low = 0  # bars stand on the axis
    if heat:
        draw_heat_map(canvas, heat, x, y)
    for one, look in zip(series, looks(series), strict=True):
        draw_series(canvas, one, look, x, y, breadth)
    marks = [[(x(at), y.start), (x(at), y.end)] for at in panel.x_marks if x.shows(at)]
    marks += [[(x.start, y(at)), (x.end, y(at))] for at in panel.y_marks if y.shows(at)]
    canvas.lines(marks, dashes=DOTTED)
    return x, y


def _key_places(series: Sequence[Series], width: float) -> dict[str, tuple[float, int]]:
    """For each label, where its key starts and in which row."""
    places, x, row = {}, 0.1, 0
    for label in dict.fromkeys(one.label for one in series if one.label):
        needed = _KEY + width_of(wrapped(label, width - 0.5, 1)) + 0.12
        if x > 0.1 and x + needed > width:
            x, row = 0.1, row + 1
        places[label], x = (x, row), x + needed
    return places


def _draw_key(canvas: Canvas, x: float, y: float, series: Series, look: Look) -> None:
    if series.style == "bars":
        canvas.boxes([((x + 0.1, y - 0.045), (x + 0.25, y + 0.045))], look.colour)
    else:
        sample = [(x + 0.14, y)] if series.style.endswith("points") else [(x, y), (x + 0.26, y)]
        draw_marks(canvas, series, look, [sample])
    canvas.text((x + _KEY, y), wrapped(series.label, canvas.width - 0.5, 1))


def _names(names: Sequence[str], inches: float) -> tuple[dict[float, str], bool]:
    """The names to print under the axis, by position, and whether they must stand upright to fit."""
    room = inches / max(len(names), 1)
    if all(width_of(word) < room for name in names for word in name.split()):
        return {index: wrapped(name, room, 3) for index, name in enumerate(names)}, False
    step = -(-len(names) // min(_NAMES_SHOWN, int(inches / LINE)))
    return {index: wrapped(names[index], 1.5, 1) for index in range(0, len(names), step)}, True
