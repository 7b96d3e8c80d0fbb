"""Figures as SVG and PNG. matplotlib is imported only when there is one to draw."""

from dataclasses import dataclass

from prespec.engine.report.blocks import Diagram, Drawing, Forest, Grid
from prespec.engine.report.escaping import capitalised


@dataclass(frozen=True)
class Picture:
    svg: bytes
    png: bytes
    """Empty unless bitmaps were asked for."""
    width: float
    """In inches."""
    height: float
    alt: str


def draw(drawing: Drawing, mark: str, *, bitmaps: bool) -> list[Picture]:
    """Each panel of a figure is a picture of its own, so that panels flow to fit a page or a phone."""
    from prespec.engine.report.drawing import canvas, chart, diagram, forest, grid

    with canvas.house_style(repr(drawing)):
        if isinstance(drawing, Forest):
            drawn = [(forest.draw_forest(drawing), drawing.alt)]
        elif isinstance(drawing, Grid):
            drawn = [(grid.draw_grid(drawing), drawing.alt)]
        elif isinstance(drawing, Diagram):
            drawn = [(diagram.draw_diagram(drawing), drawing.alt)]
        else:
            alone = len(drawing.panels) == 1
            drawn = [
                (
                    chart.draw_panel(panel, alone=alone),
                    f"{capitalised(panel.title)}. {drawing.alt}" if panel.title else drawing.alt,
                )
                for panel in drawing.panels
            ]
        for page, _ in drawn:
            page.stamp(mark)
        return [
            Picture(page.svg(), page.png() if bitmaps else b"", page.width, page.height, alt) for page, alt in drawn
        ]
