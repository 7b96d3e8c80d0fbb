"""The missingness graph, as a plan writes it: lines such as `age + sex -> bmi -> missing(bmi)`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product

from prespec.spec_schema.base import IDENTIFIER
from prespec.spec_schema.problems import Mistake

NODES = 1_000
ARROWS = 20_000

_NODE = re.compile(rf"missing\s*\(\s*({IDENTIFIER})\s*\)|({IDENTIFIER})")
_ARROW = re.compile(r"(->|<-|→|←)")


def missing_node(variable: str) -> str:
    return f"missing({variable})"


def subject_of(node: str) -> str | None:
    """The variable whose missingness a node stands for."""
    return node[len("missing(") : -1] if node.startswith("missing(") else None


@dataclass(frozen=True)
class Graph:
    parents: Mapping[str, tuple[str, ...]]
    """Of every node, in the order in which the plan names them."""

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Graph":
        parents: dict[str, dict[str, None]] = {}
        arrows = 0
        for line in lines:
            parts = _ARROW.split(line)
            groups = [[_node(text, line) for text in part.split("+")] for part in parts[::2]]
            for node in (node for group in groups for node in group):
                parents.setdefault(node, {})
            for arrow, (left, right) in zip(parts[1::2], pairwise(groups), strict=True):
                arrows += len(left) * len(right)
                if arrows > ARROWS:
                    raise Mistake(f"The graph is over the limit of {ARROWS:,} arrows.")
                for cause, effect in product(left, right) if arrow in ("->", "→") else product(right, left):
                    parents[effect][cause] = None
        if len(parents) > NODES:
            raise Mistake(f"The graph is over the limit of {NODES:,} nodes.")
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            hint = "Remove an arrow, or give each time point a node of its own."
            raise Mistake(f"The graph has a circle: {' -> '.join(error.args[1])}.", hint) from None
        return cls({node: tuple(causes) for node, causes in parents.items()})

    @property
    def arrows(self) -> list[tuple[str, str]]:
        return [(cause, effect) for effect, causes in self.parents.items() for cause in causes]

    def ancestors(self, nodes: Iterable[str]) -> set[str]:
        """The nodes themselves and all their causes."""
        found = set(nodes)
        pending = list(found)
        while pending:
            fresh = set(self.parents[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found


def _node(text: str, line: str) -> str:
    if found := _NODE.fullmatch(text.strip()):
        return missing_node(found[1]) if found[1] else found[2]
    if re.search("<-+>|↔", line):
        hint = "Name the common cause under 'unmeasured', and write u -> a + b."
        raise Mistake("The graph has no two-headed arrows.", hint)
    fault = f"'{text.strip()}' is not a node." if text.strip() else "An arrow or a + lacks a node."
    raise Mistake(fault, "Write cause -> effect, as in age + sex -> missing(bmi).")
