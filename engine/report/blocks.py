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
class Column:
    """`count` is a number of people, which a minimum cell size may hide; `share` is a fraction shown as percent."""

    title: str
    format: Literal["text", "count", "integer", "number", "share", "p"] = "text"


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


Block = Heading | Paragraph | Bullets | Table | Figure
