"""Run an imputation and look at what it imputed."""

import numpy as np
import pandas as pd
from support import plan_of

import prespec

XY = {"x": "continuous", "y": "continuous"}
XYZ = XY | {"z": "continuous"}


def line(rows=400, noise=1.0, seed=1):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "z": z, "y": x + noise * rng.normal(size=rows)})


def gappy(rows=400, **settings):
    data = line(rows, **settings)
    return data.assign(y=hidden(data.y, some(rows, 0.3)), x=hidden(data.x, some(rows, 0.2, 1)))


def predictors_of(entry, name):
    return entry["details"]["variables"][name]["predictors"]


def mi(**options):
    return {"method": "mi", "imputations": 5, "screen": "off", **options}


def narfcs(delta, **options):
    return mi(method="narfcs", delta=delta, **options)


def hidden(values, rows):
    return pd.Series(values).mask(rows)


def some(rows, share, seed=0):
    return np.random.default_rng([seed, 99]).random(rows) < share


def completed(variables, formula, analysis, table, family="linear", workers=1, **sections):
    """The analysis's results, and its completed data sets one under another."""
    results = prespec.run(
        plan_of(variables, formula, analysis | {"export": True}, family, **sections), table, workers=workers
    )
    assert not results.failures
    _, *tables = results._run.outcomes["a"].exports["completed"]()
    return results.analyses["a"], pd.concat(tables)
