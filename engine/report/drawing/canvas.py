"""A matplotlib figure measured in inches from its top left corner, and the house style.

Everything is placed by arithmetic, because matplotlib's layout engines take several times as long as the drawing.
"""

import io
import logging
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter, FixedLocator, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from prespec.engine.report.digits import decimals_for, fixed
from prespec.engine.report.escaping import capitalised, printable

PAGE_WIDTH = 6.5
LINE = 0.145
"""The height of a line of text, in inches."""
CHARACTER = 0.066
"""The usual width of a character, in inches."""

INK, GREY, PALE = "#1c2330", "#6b7380", "#e6e9ee"
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""

_BITMAP_DPI = 170
_WIDE = re.compile("[\u2e80-\ud7a3\uff01-\uff60]")
_OTHER_SCRIPTS = re.compile(f"[\u0900-\u0e7f]|{_WIDE.pattern}")
_FALLBACK_FONTS = (
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),  # Windows
    "Arial Unicode MS",  # macOS
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Noto Sans Devanagari", "Noto Sans Thai"),  # Linux
)
_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,
    "text.hinting": "none",
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "prespec",
}


@contextmanager
def house_style(text: str) -> Iterator[None]:
    """The user's own matplotlib settings play no part, and the machine's fonts only if the text needs them."""
    installed = {font.name for font in fontManager.ttflist} if _OTHER_SCRIPTS.search(text) else set()
    families = {"font.family": ["sans-serif", *(name for name in _FALLBACK_FONTS if name in installed)]}
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a fallback font may have no bold
    with style.context(_STYLE | families, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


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


def scale(axis: Axis, low: float, high: float, *, log: bool = False, whole: bool = False, most: int = 5) -> None:
    """Mark round values between the limits. A log axis that spans less than a factor of 5 is marked like any other."""
    if log and high > 5 * low:
        steps = (1.0, 2.0, 5.0) if high < 10 ** (most / 2.5) * low else (1.0,)
        ticks = LogLocator(subs=steps, numticks=most + 1).tick_values(low, high)
    else:
        ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    shown = [float(tick) for tick in ticks if low - 1e-9 * abs(low) <= tick <= high + 1e-9 * abs(high)]
    places = decimals_for(1.001 * (shown[1] - shown[0]), 1) if len(shown) > 1 else 2
    texts = [f"{tick:,g}" if log and high > 5 * low else fixed(tick, places) for tick in shown]
    axis.set_major_locator(FixedLocator(shown))
    axis.set_major_formatter(FixedFormatter(texts))
    axis.set_minor_locator(NullLocator())


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width, height))
        self.inches = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + self.figure.transFigure

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        if text:
            self.figure.text(x, y, text, **{"transform": self.inches, "va": "center_baseline", **look})

    def stamp(self, mark: str) -> None:
        """A mark such as "Draft" stays on a picture that is copied out of its document."""
        look = {"color": COLOURS[1], "size": 6, "bbox": {"fc": "white", "ec": "none", "pad": 0.5}}
        self.text(0.02, self.height - 0.01, mark, va="bottom", **look)

    def line(self, x: Any, y: Any, **look: Any) -> None:
        self.add(Line2D(x, y, **{"color": GREY, "linewidth": 0.7, **look}))

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.inches)
        self.figure.add_artist(artist)

    def axes(self, left: float, top: float, right: float, bottom: float) -> Axes:
        box = left / self.width, 1 - bottom / self.height, (right - left) / self.width, (bottom - top) / self.height
        return self.figure.add_axes(box)

    def svg(self) -> bytes:
        return self._saved(format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))

    def png(self) -> bytes:
        return self._saved(format="png", dpi=_BITMAP_DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})

    def _saved(self, **options: Any) -> bytes:
        content = io.BytesIO()
        self.figure.savefig(content, **options)
        return content.getvalue()
