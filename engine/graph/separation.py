"""d-separation, with the path that shows where it fails."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence

from prespec.spec_schema.graph import Graph

_State = tuple[str, bool]
"""A node, and whether the path came to it along an arrow."""


def open_path(graph: Graph, starts: Sequence[str], ends: Collection[str], given: Collection[str]) -> list[str] | None:
    """A shortest path from a start to an end that `given` leaves open; None if they are d-separated.

    A path passes a collider only if that or a descendant is given, and any other node only if it is not given. The
    search is breadth-first over nodes and directions of arrival, as in Shachter's (1998) Bayes-ball.
    """
    children: dict[str, list[str]] = {node: [] for node in graph.parents}
    for cause, effect in graph.arrows:
        children[cause].append(effect)
    blocking, opened = set(given), graph.ancestors(given)
    before: dict[_State, _State | None] = {(start, False): None for start in starts if start not in blocking}
    pending = deque(before)
    while pending:
        node, along = state = pending.popleft()
        if node in ends and node not in blocking:
            return list(_walk_back(state, before))[::-1]
        steps = [] if node in blocking else [(child, True) for child in children[node]]
        if node in opened if along else node not in blocking:
            steps += [(parent, False) for parent in graph.parents[node]]
        for step in steps:
            if step not in before:
                before[step] = state
                pending.append(step)
    return None


def _walk_back(state: _State | None, before: dict[_State, _State | None]) -> Iterator[str]:
    while state:
        yield state[0]
        state = before[state]


def colliders(graph: Graph, path: Sequence[str]) -> list[str]:
    """The nodes at which two of the path's arrows meet head to head."""
    triples = zip(path, path[1:], path[2:], strict=False)
    return [node for left, node, right in triples if {left, right} <= set(graph.parents[node])]
