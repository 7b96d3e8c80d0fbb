"""A plan and generated data for `fiml`."""

import numpy as np
import pandas as pd
from support import plan_of

NUMBERS = dict.fromkeys(["y", "x", "z", "a"], "continuous")
GROUP = {"g": {"type": "categorical", "levels": ["red", "blue", "green"]}}
DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}


def fiml(formula="y ~ x + z", variables=(), model=None, design=None, **options):
    analysis = {"method": "fiml", "screen": "off", **options}
    return plan_of(NUMBERS | dict(variables), formula, analysis, model=model, **({"design": design} if design else {}))


def sample(rows=200, seed=1, missing=("y", "x", "a")):
    rng = np.random.default_rng(seed)
    z, g = rng.normal(3, 2, rows), rng.choice(GROUP["g"]["levels"], rows, p=[0.5, 0.3, 0.2])
    x = 0.4 * z + rng.normal(size=rows)
    y = 1 + 0.5 * x - 0.3 * z + 0.4 * z * (g == "blue") * ("interaction" in missing) + rng.normal(size=rows)
    psu = rng.integers(12, size=rows)
    data = pd.DataFrame({"y": y, "x": x, "z": z, "a": y + rng.normal(size=rows), "g": g, "psu": psu})
    for name in (name for name in missing if name in data):
        data.loc[rng.random(rows) < 1 / (1 + np.exp(2.5 - 0.4 * z)), name] = np.nan
    return data.assign(stratum=psu % 3, w=rng.uniform(1, 5, rows), id=np.arange(rows))
