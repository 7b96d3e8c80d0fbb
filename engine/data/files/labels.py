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
    value_labels = {_text(code): label.strip() for code, label in labels.items() if label.strip()}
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
            reasons[code] = value_labels.get(code, unlabelled)
    return replace(column, value_labels=value_labels, missing_codes=reasons)


def _text(code: Any) -> str:
    return code.strip() if isinstance(code, str) else spelled(code)
