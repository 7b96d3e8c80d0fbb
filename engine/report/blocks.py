"""A plugin's part of the report, as data. All text is plain: no markup is ever interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Cell = str | int | float | None


@dataclass(frozen=True)
class Heading:
    text: str
    kind: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Paragraph:
    text: str
    kind: Literal["paragraph"] = "paragraph"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    kind: Literal["bullets"] = "bullets"


@dataclass(frozen=True)
class Notice:
    """A paragraph that the reader must not miss."""

    text: str
    kind: Literal["notice"] = "notice"


@dataclass(frozen=True)
class Facts:
    """Pairs of a name and its text."""

    items: Sequence[tuple[str, str]]
    kind: Literal["facts"] = "facts"


@dataclass(frozen=True)
class Code:
    """Text whose lines and indents are kept."""

    text: str
    kind: Literal["code"] = "code"


@dataclass(frozen=True)
class Column:
    """`count` is a number of people, which a minimum cell size may hide; `share` is a fraction shown as percent."""

    title: str
    format: Literal["text", "count", "integer", "number", "share", "p"] = "text"
    decimals: int | None = None
    """For numbers that must line up across columns. Otherwise each column's numbers decide."""


@dataclass(frozen=True)
class Table:
    """Cells hold raw values; the report chooses the digits."""

    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class Series:
    """`lower` and `upper` bound y: a band round a line, or whiskers on points. Summaries only, never rows of data."""

    style: Literal["line", "dashed", "points", "hollow_points", "bars"]
    x: Sequence[float]
    y: Sequence[float | None]
    label: str = ""
    lower: Sequence[float | None] = ()
    upper: Sequence[float | None] = ()


@dataclass(frozen=True)
class HeatMap:
    """`values[j][i]` belongs to x[i] and y[j]. A line is drawn where `boundary`, laid out alike, crosses zero."""

    x: Sequence[float]
    y: Sequence[float]
    values: Sequence[Sequence[float | None]]
    label: str = ""
    boundary: Sequence[Sequence[float | None]] = ()


@dataclass(frozen=True)
class Panel:
    """One pair of axes. With `x_names`, x counts 0, 1, ... through those names."""

    x_label: str
    y_label: str
    series: Sequence[Series] = ()
    title: str = ""
    heat_map: HeatMap | None = None
    x_names: Sequence[str] = ()
    x_marks: Sequence[float] = ()
    y_marks: Sequence[float] = ()
    log_y: bool = False


@dataclass(frozen=True)
class Figure:
    """`alt` says what the picture shows, for a reader who cannot see it."""

    caption: str
    alt: str
    panels: Sequence[Panel]
    kind: Literal["figure"] = "figure"


@dataclass(frozen=True)
class Interval:
    """A line of a forest plot. `text` is printed beside it."""

    label: str
    estimate: float | None
    lower: float | None
    upper: float | None
    text: str
    group: str = ""
    emphasis: bool = False


@dataclass(frozen=True)
class Forest:
    """Intervals one above another, with a heading wherever the group changes."""

    caption: str
    alt: str
    intervals: Sequence[Interval]
    axis: str
    null: float | None = None
    log: bool = False
    kind: Literal["forest"] = "forest"


@dataclass(frozen=True)
class Grid:
    """Filled and empty squares: `filled[j][i]` belongs to rows[j] and columns[i]."""

    caption: str
    alt: str
    columns: Sequence[str]
    rows: Sequence[str]
    filled: Sequence[Sequence[bool]]
    kind: Literal["grid"] = "grid"


@dataclass(frozen=True)
class Vertex:
    label: str
    style: Literal["plain", "dashed", "shaded"] = "plain"


@dataclass(frozen=True)
class Diagram:
    """A directed acyclic graph. An arrow is a pair of positions in `vertices`."""

    caption: str
    alt: str
    vertices: Sequence[Vertex]
    arrows: Sequence[tuple[int, int]]
    kind: Literal["diagram"] = "diagram"


Drawing = Figure | Forest | Grid | Diagram
Block = Heading | Paragraph | Bullets | Notice | Facts | Code | Table | Drawing
