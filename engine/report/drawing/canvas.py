"""An SVG picture, measured in inches from its top left corner; and the house style. Strokes are sized in points."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from html import escape

from prespec.engine.report.escaping import printable
from prespec.engine.report.sentences import capitalised

Point = tuple[float, float]

PAGE_WIDTH = 6.5
LINE = 0.145
"""The height of a line of text, in inches."""
CHARACTER = 0.066
"""The usual width of a character, in inches."""

INK, GREY, PALE = "#1c2330", "#6b7380", "#e6e9ee"
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""
DOTTED = "0.7 1.2"
MARKERS = {
    "circle": "m-{r} 0a{r} {r} 0 0 0 {d} 0a{r} {r} 0 0 0-{d} 0z",
    "square": "m-{r}-{r}h{d}v{d}h-{d}z",
    "up": "m0-{r}l{r} {d}h-{d}z",
    "diamond": "m0-{k}l{k} {k}-{k} {k}-{k}-{k}z",
    "down": "m0 {r}l{r}-{d}h-{d}z",
    "left": "m-{r} 0l{d} {r}v-{d}z",
    "right": "m{r} 0l-{d} {r}v-{d}z",
}
"""Outlines around a point, by radius, diameter and half a diagonal."""

_POINTS = 72
_BASELINE = 0.77
"""How far down a line of text its letters stand."""
_WIDE = re.compile("[\u2e80-\ud7a3\uff01-\uff60]")


def wrapped(text: str, inches: float, lines: int = 2) -> str:
    """Text with wide characters gets as many fewer to a line as they are wider."""
    plain = capitalised(" ".join(printable(text).split()))
    width = max(4, int(inches / (width_of(plain) / len(plain) if _WIDE.search(plain) else CHARACTER)))
    found = textwrap.wrap(plain, width)
    if len(found) > lines:
        found[lines - 1 :] = [" ".join(found[lines - 1 :])[: width - 1].rstrip() + "…"]
    return "\n".join(found)


def width_of(text: str) -> float:
    return CHARACTER * max(len(line) + 0.8 * len(_WIDE.findall(line)) for line in text.split("\n"))


def height_of(text: str) -> float:
    return LINE * len(text.splitlines())


def steps(points: Iterable[Point]) -> str:
    """The points as they are written in an SVG path."""
    return " ".join(f"{_POINTS * x:.5g} {_POINTS * y:.5g}" for x, y in points)


class Canvas:
    """A `look` holds SVG attributes, with _ for -. What is drawn later lies on top."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._elements: list[str] = []
        self.boxes([((0, 0), (width, height))], "white")

    def add(self, tag: str, text: str = "", **look: str | float) -> None:
        shown = {name: round(value, 2) if isinstance(value, float) else value for name, value in look.items()}
        attributes = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in shown.items())
        self._elements.append(f"<{tag}{attributes}>{escape(printable(text))}</{tag}>")

    def text(
        self, at: Point, text: str, anchor: str = "start", *, above: float = 0.5, upright: bool = False, **look: str
    ) -> None:
        """`anchor` is the start, middle or end of each line; the share `above` of the lines comes before the point."""
        x, y = _POINTS * at[0], _POINTS * at[1]
        if upright:
            look["transform"] = f"rotate(-90 {steps([at])})"
        for index, line in enumerate(lines := text.splitlines()):
            drop = _POINTS * LINE * (index + _BASELINE - above * len(lines))
            self.add("text", line, x=x, y=y + drop, text_anchor=anchor, **look)

    def stamp(self, mark: str) -> None:
        """A mark such as "Draft" stays on a picture that is copied out of its document."""
        self.text((0.02, self.height), mark, above=1, fill=COLOURS[1], font_size="6")

    def lines(
        self, lines: Iterable[Sequence[Point]], colour: str = GREY, width: float = 0.7, dashes: str = "none"
    ) -> None:
        path = "".join(f"M{steps(line)}" for line in lines)
        self.add("path", d=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes)

    def areas(self, outlines: Iterable[Sequence[Point]], colour: str, **look: str) -> None:
        self.add("path", d="".join(f"M{steps(outline)}z" for outline in outlines), fill=colour, **look)

    def boxes(self, corners: Iterable[tuple[Point, Point]], colour: str) -> None:
        """Each is given by two opposite corners. Sharp edges leave no seam between boxes that touch."""
        outlines = ([(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for (x0, y0), (x1, y1) in corners)
        self.areas(outlines, colour, shape_rendering="crispEdges")

    def frame(self, centre: Point, width: float, height: float, colour: str, dashes: str) -> None:
        """A box with a border and round corners."""
        place = {"x": centre[0] - width / 2, "y": centre[1] - height / 2, "width": width, "height": height, "rx": 0.06}
        sizes = {name: _POINTS * inches for name, inches in place.items()}
        self.add("rect", "", fill=colour, stroke=INK, stroke_width=0.8, stroke_dasharray=dashes, **sizes)

    def markers(
        self, points: Iterable[Point], shape: str, colour: str, size: float = 4.5, *, hollow: bool = False
    ) -> None:
        outline = MARKERS[shape].format(r=size / 2, d=size, k=round(0.7 * size, 2))
        path = "".join(f"M{steps([point])}{outline}" for point in points)
        self.add("path", d=path, fill="white" if hollow else colour, stroke=colour)

    def svg(self) -> bytes:
        width, height = steps([(self.width, self.height)]).split()
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif" font-size="8.5" '
            f'fill="{INK}" stroke-linejoin="round">'
        )
        return "\n".join([opening, *self._elements, "</svg>\n"]).encode()
