"""The rules behind `select`, in words for a locked plan. No numeric library."""

from collections.abc import Iterator

from prespec.engine.contract.method import DataRule
from prespec.spec_schema.analysis import Select

_RULES = {
    "backward": DataRule(
        "backward selection",
        1,
        "Starting from the candidates and their two-way interactions, the term with the largest Wald p-value above "
        "alpha is removed, interactions before their parts; a listed one only if the likelihood-ratio test agrees.",
    ),
    "tree": DataRule(
        "tree selection",
        1,
        "A tree up to four levels deep, with at least 30 rows a leaf, takes the split with the smallest p-value while "
        "that is at most alpha after Bonferroni's correction; the variables and cut points that it uses are chosen.",
    ),
}


def selection_rules(select: Select | None) -> Iterator[DataRule]:
    if select:
        yield _RULES[select.method]
