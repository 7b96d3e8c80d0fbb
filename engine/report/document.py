"""A whole document, as data: what HTML, Markdown and Word are all made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from prespec.engine.report.blocks import Block, Column, HeatMap, Interval, Panel, Series, Vertex


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    sections: Sequence["Section"] = ()


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    authors: Sequence[str] = ()
    subtitle: str = ""
    marks: Sequence[str] = ()
    """A word or two, such as "Draft", shown under the title and on every printed page."""


def _panel(stored: Mapping[str, Any]) -> Panel:
    heat_map = stored["heat_map"] and HeatMap(**stored["heat_map"])
    return Panel(**{**stored, "series": [Series(**series) for series in stored["series"]], "heat_map": heat_map})


_KINDS = {block.kind: block for block in get_args(Block)}
_PARTS: dict[tuple[str, str], Callable[[Mapping[str, Any]], object]] = {
    ("table", "columns"): lambda stored: Column(**stored),
    ("figure", "panels"): _panel,
    ("forest", "intervals"): lambda stored: Interval(**stored),
    ("diagram", "vertices"): lambda stored: Vertex(**stored),
}


def stored_block(stored: Mapping[str, Any]) -> Block:
    """The block that results.json holds in this form."""
    kind = stored["kind"]
    parts = {key: [restore(part) for part in stored[key]] for (owner, key), restore in _PARTS.items() if owner == kind}
    block: Block = _KINDS[kind](**{**stored, **parts})
    return block
