"""Complete against incomplete records, under the sampling weights.

A standardised difference is (m1 - m0) / sqrt((v1 + v0) / 2), with v = p (1 - p) for a proportion (Austin 2009).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from prespec.engine.description.sample import Sample
from prespec.engine.disclosure import Guard
from prespec.engine.stats.arrays import Floats

Summary = tuple[float, float] | None
"""A mean or proportion and its variance, if there is one to show."""


def compare_records(sample: Sample, names: Sequence[str], guard: Guard) -> list[dict[str, Any]]:
    """A row for each numeric variable and each level, from the values observed, if any incomplete record has one."""
    sides = [np.flatnonzero(sample.complete), np.flatnonzero(~sample.complete)]
    weights = [sample.weights[side] for side in sides]
    rows = []
    for name in names:
        variable, values = sample.variables[name], [sample.columns[name][side] for side in sides]
        if variable.type == "date" or np.isnan(values[1]).all():
            continue
        levels: Sequence[str | None] = variable.level_names or [None]
        summaries = (_summaries(*side, len(variable.level_names), guard) for side in zip(values, weights, strict=True))
        lines = [_line(name, *parts) for parts in zip(levels, *summaries, strict=True)]
        if variable.is_factor:
            lines = [line for line in lines if not line["complete"] == line["incomplete"] == {"mean": 0, "sd": None}]
        rows += lines[1:] if variable.type == "binary" else lines
    return rows


def _summaries(values: Floats, weights: Floats, levels: int, guard: Guard) -> Iterator[Summary]:
    if (gap := np.isnan(values)).any():
        values, weights = values[~gap], weights[~gap]
    if not len(values) or guard.hides(len(values)):
        yield from [None] * max(levels, 1)
    elif levels:
        codes = values.astype(np.intp)
        totals = np.bincount(codes, weights, levels)
        for count, weighted in zip(np.bincount(codes, None, levels), totals / totals.sum(), strict=True):
            share = guard.share(count, len(codes), weighted)
            yield None if share is None else (share, share * (1 - share))
    else:
        total, centred = weights.sum(), values - values[0]
        shift = weights @ centred / total
        centred -= shift
        yield values[0] + shift, weights @ centred**2 / total * len(values) / max(len(values) - 1, 1)


def _line(name: str, level: str | None, complete: Summary, incomplete: Summary) -> dict[str, Any]:
    difference = None
    if complete and incomplete and (spread := math.sqrt((complete[1] + incomplete[1]) / 2)):
        difference = (complete[0] - incomplete[0]) / spread
    sides = {"complete": complete, "incomplete": incomplete}
    shown = {
        key: side and {"mean": side[0], "sd": None if level else math.sqrt(side[1])} for key, side in sides.items()
    }
    return {"name": name, "level": level, **shown, "difference": difference}
