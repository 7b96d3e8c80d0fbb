"""A small trial, and a plan for it, that the tests of locks, folders and verification share."""

import json
from copy import deepcopy

import numpy as np
import pandas as pd

PLAN = {
    "prespec": 1,
    "data": {"id": "id"},
    "variables": {
        "arm": {"type": "categorical", "levels": ["control", "active"]},
        "age": {"type": "continuous"},
        "score": {"type": "continuous"},
        "relapse": {"type": "binary"},
    },
    "models": {
        "score": {"formula": "score ~ arm", "family": "linear", "focus": "arm"},
        "relapse": {"formula": "relapse ~ arm", "family": "logistic"},
    },
    "analyses": {
        "complete": {"method": "cc", "model": "score", "role": "primary"},
        "weighted": {"method": "ipw", "model": "score", "predictors": "arm + age"},
        "relapses": {"method": "cc", "model": "relapse"},
    },
    "report": {"formats": []},
}


def trial(rows=120, seed=5):
    rng = np.random.default_rng(seed)
    active, age = rng.random(rows) < 0.45, rng.integers(20, 80, rows)
    score = (20 + 8 * active + 0.1 * age + rng.normal(0, 3, rows)).round(1)
    return pd.DataFrame(
        {
            "id": [f"P{row:03d}" for row in range(rows)],
            "arm": np.where(active, "active", "control"),
            "age": age,
            "score": np.where(rng.random(rows) < age / 200, np.nan, score),
            "relapse": (rng.random(rows) < 0.5 - 0.2 * active).astype(int),
        }
    )


def edited(changes=None, plan=PLAN):
    """The plan with new values at keys joined by slashes; None removes a key."""
    plan = deepcopy(plan)
    for keys, value in (changes or {}).items():
        *parents, last = keys.split("/")
        section = plan
        for key in parents:
            section = section.setdefault(key, {})
        if value is None:
            del section[last]
        else:
            section[last] = value
    return plan


def contents(folder):
    """Every file's bytes, less the folder's own working files."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".prespec" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def replace_text(path, old, new):
    text = path.read_bytes().decode("utf-8")
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode("utf-8"))
