"""Figures, drawn as SVG. Word's bitmaps are made from that."""

from dataclasses import dataclass

from prespec.engine.report.blocks import Diagram, Drawing, Forest, Grid
from prespec.engine.report.drawing.canvas import Canvas
from prespec.engine.report.drawing.chart import draw_panel
from prespec.engine.report.drawing.diagram import draw_diagram
from prespec.engine.report.drawing.forest import draw_forest
from prespec.engine.report.drawing.grid import draw_grid
from prespec.engine.report.sentences import capitalised


@dataclass(frozen=True)
class Picture:
    svg: bytes
    width: float
    """In inches."""
    height: float
    alt: str


def draw(drawing: Drawing, mark: str) -> list[Picture]:
    """Each panel of a figure is a picture of its own, so that panels flow to fit a page or a phone."""

    def picture(canvas: Canvas, title: str = "") -> Picture:
        alt = f"{capitalised(title)}. {drawing.alt}" if title else drawing.alt
        canvas.stamp(mark)
        return Picture(canvas.svg(), canvas.width, canvas.height, alt)

    if isinstance(drawing, Forest):
        return [picture(draw_forest(drawing))]
    if isinstance(drawing, Grid):
        return [picture(draw_grid(drawing))]
    if isinstance(drawing, Diagram):
        return [picture(draw_diagram(drawing))]
    return [picture(draw_panel(panel, alone=len(drawing.panels) == 1), panel.title) for panel in drawing.panels]
