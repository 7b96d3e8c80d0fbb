"""Attach a file's value labels and its own missing codes to a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.texts import spelled

_CODES_TOLD_APART = 50


def labelled(column: Column, labels: Mapping[Any, str], missing: Sequence[tuple[Any, Any]]) -> Column:
    """`missing` holds closed ranges; a single code is a range from itself to itself. Its label is its reason."""
    named = value_labels(labels)
    reasons = {}
    for low, high in missing:
        if isinstance(low, str):
            codes = [low.strip()]
        elif column.stored is None:
            codes = []
        else:
            codes = [
                spelled(code) for code in np.unique(column.stored[(column.stored >= low) & (column.stored <= high)])
            ]
        for code in codes:
            unlabelled = code if len(codes) <= _CODES_TOLD_APART else f"{spelled(low)} to {spelled(high)}"
            reasons[code] = named.get(code, unlabelled)
    return replace(column, value_labels=named, missing_codes=reasons)


def value_labels(labels: Mapping[Any, str]) -> dict[str, str]:
    """Each label under its code as a cell would spell it."""
    cells = (code.strip() if isinstance(code, str) else spelled(code) for code in labels)
    return {cell: label.strip() for cell, label in zip(cells, labels.values(), strict=True) if label.strip()}
