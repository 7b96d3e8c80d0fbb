"""How much of each variable is missing: in all, by reason and by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prespec.engine.data.columns import reason_key
from prespec.engine.data.study import Study
from prespec.engine.disclosure import Guard
from prespec.engine.stats.arrays import Mask


def missing_by_variable(study: Study, name: str, gap: Mask | None, guard: Guard) -> dict[str, Any]:
    """Shares are of the rows to which the variable applies."""
    rows = np.empty(0, np.intp) if gap is None else np.flatnonzero(gap)
    weights, skipped = study.design.weights, study.not_applicable.get(name, np.zeros(0, bool))
    asked = study.rows - np.count_nonzero(skipped)
    weighted = len(rows) and weights[rows].sum() / (weights[~skipped] if len(skipped) else weights).sum()
    reasons = study.codebook.reasons[name]
    counts = np.bincount(study.columns[reason_key(name)][rows].astype(np.intp), minlength=len(reasons) + 1)
    return {
        "name": name,
        "missing": guard.count(len(rows)),
        "not_applicable": guard.count(study.rows - asked),
        "share": guard.share(len(rows), asked),
        "weighted_share": guard.share(len(rows), asked, weighted),
        "reasons": {reason: guard.count(n) for reason, n in zip(reasons, counts[1:], strict=True) if n},
    }


def missing_by_group(study: Study, by: str, gaps: Mapping[str, Mask], guard: Guard) -> dict[str, Any]:
    """Rows whose group is itself missing form a last group."""
    levels = study.codebook.variables[by].level_names
    codes = np.nan_to_num(study.columns[by], nan=len(levels)).astype(np.intp)
    sizes = np.bincount(codes, minlength=len(levels))
    variables = []
    for name, gap in gaps.items():
        if name != by:
            skipped = codes[study.not_applicable[name]] if name in study.not_applicable else codes[:0]
            missing, asked = (
                np.bincount(codes[gap], minlength=len(sizes)),
                sizes - np.bincount(skipped, None, len(sizes)),
            )
            shares = list(map(guard.share, missing, asked))
            variables.append({"name": name, "missing": list(map(guard.count, missing)), "shares": shares})
    return {
        "by": by,
        "levels": [*levels, "not known"][: len(sizes)],
        "rows": list(map(guard.count, sizes)),
        "variables": variables,
    }
