"""A directed acyclic graph in layers, with causes above their effects."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean

from prespec.engine.report.blocks import Diagram
from prespec.engine.report.drawing.canvas import (
    INK,
    PAGE_WIDTH,
    PALE,
    Canvas,
    Point,
    height_of,
    steps,
    width_of,
    wrapped,
)

_LANE, _GAP, _RISE, _HEAD = 0.04, 0.16, 0.5, 0.085


def draw_diagram(diagram: Diagram) -> Canvas:
    count = len(diagram.vertices)
    layers, routes = _layers(count, diagram.arrows)
    _untangle(layers, routes)
    crowd = max(sum(node < count for node in layer) for layer in layers)
    labels = [wrapped(vertex.label, min(1.5, max(0.85, 5 / crowd - 0.2)), 4) for vertex in diagram.vertices]
    breadth = defaultdict(lambda: _LANE, {node: width_of(label) + 0.2 for node, label in enumerate(labels)})
    spans = [sum(breadth[node] + _GAP for node in layer) for layer in layers]
    width, tall = max(max(spans), min(PAGE_WIDTH, 1.4 * max(spans))), max(map(height_of, labels)) + 0.12
    centres: dict[int, Point] = {}
    for depth, (layer, span) in enumerate(zip(layers, spans, strict=True)):
        rooms = [breadth[node] + _GAP + (width - span) / len(layer) for node in layer]
        for node, room, edge in zip(layer, rooms, accumulate(rooms), strict=True):
            centres[node] = edge - room / 2, 0.05 + tall / 2 + depth * (tall + _RISE)
    canvas = Canvas(width, 0.18 + len(layers) * (tall + _RISE) - _RISE)
    for route in routes:
        start, end = (_port(route, side, routes, centres, (breadth[route[side]], tall)) for side in (0, -1))
        bends = [(centres[node][0], centres[node][1] + side * tall / 2) for node in route[1:-1] for side in (-1, 1)]
        _draw_arrow(canvas, [start, *bends, end])
    for node, (vertex, label) in enumerate(zip(diagram.vertices, labels, strict=True)):
        face, dashes = PALE if vertex.style == "shaded" else "white", "3 1.3" if vertex.style == "dashed" else "none"
        canvas.frame(centres[node], breadth[node], tall, face, dashes)
        canvas.text(centres[node], label, "middle")
    return canvas


def _layers(count: int, arrows: Sequence[Sequence[int]]) -> tuple[list[list[int]], list[list[int]]]:
    """The nodes of each layer, and each arrow's route, which has a node of its own in every layer that it crosses."""
    parents = {node: [tail for tail, head in arrows if head == node] for node in range(count)}
    depth: dict[int, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = 1 + max((depth[parent] for parent in parents[node]), default=-1)
    for node in range(count):
        if not parents[node]:
            depth[node] = min((depth[head] - 1 for tail, head in arrows if tail == node), default=0)
    routes = []
    for tail, head in arrows:
        bends = {len(depth) + step: level for step, level in enumerate(range(depth[tail] + 1, depth[head]))}
        depth |= bends
        routes.append([tail, *bends, head])
    return [
        [node for node in sorted(depth) if depth[node] == level] for level in range(1 + max(depth.values()))
    ], routes


def _untangle(layers: list[list[int]], routes: Sequence[Sequence[int]]) -> None:
    """Sort each layer by where its nodes' neighbours lie, sweeping down and up, and keep the fewest crossings."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in (link for route in routes for link in pairwise(route)):
        above[lower].append(upper)
        below[upper].append(lower)
    place = {node: (index + 0.5) / len(layer) for layer in layers for index, node in enumerate(layer)}
    tried = []
    for sweep, neighbours in [(layers, above), (layers[::-1], below)] * 4:
        for layer in sweep:
            pull = {node: fmean([place[other] for other in neighbours[node]] or [place[node]]) for node in layer}
            layer.sort(key=pull.__getitem__)
            place |= {node: (index + 0.5) / len(layer) for index, node in enumerate(layer)}
        ends = [[end for node in layer for end in sorted(place[lower] for lower in below[node])] for layer in layers]
        crossings = sum(a > b for row in ends for index, a in enumerate(row) for b in row[index:])
        tried.append((crossings, [list(layer) for layer in layers]))
    layers[:] = min(tried)[1]


def _port(
    route: Sequence[int], side: int, routes: Sequence[Sequence[int]], centres: dict[int, Point], box: Point
) -> Point:
    """Where an arrow leaves (side 0) or meets (side -1) its box. Arrows are spread in the order of their other ends."""
    next_to = -2 if side else 1
    others = sorted(centres[other[next_to]][0] for other in routes if other[side] == route[side])
    along = (others.index(centres[route[next_to]][0]) + 0.5) / len(others) - 0.5
    x, y = centres[route[side]]
    return x + 0.8 * box[0] * along, y + box[1] * (-0.5 if side else 0.5)


def _draw_arrow(canvas: Canvas, points: Sequence[Point]) -> None:
    x, y = points[-1]
    curve = []
    for (x0, y0), (x1, y1) in pairwise([*points[:-1], (x, y - _HEAD)]):
        curve += [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
    canvas.add("path", d=f"M{steps(points[:1])}C{steps(curve)}", fill="none", stroke=INK, stroke_width=0.8)
    canvas.areas([[(x, y), (x - 0.032, y - _HEAD), (x + 0.032, y - _HEAD)]], INK)
