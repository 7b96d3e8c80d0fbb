"""Double programming: it agrees with sound analyses, and finds faults in the coding, the rows and the weights."""

import numpy as np
import pandas as pd
import pytest
from support import plan_of

import prespec
from prespec.engine.audit.refit import refits
from prespec.engine.data.recipe import Recipe
from prespec.engine.stats.weighting import Weights
from prespec.plugins.ipw import adjustment as ipw
from prespec.plugins.nrcw import adjustment as nrcw

VARIABLES = {
    "site": {"type": "categorical", "levels": ["a", "b:]", "c", "unused"], "reference": "c"},
    "band": {"type": "ordinal", "levels": ["low", "high"], "derive": "cut(x, [0.5])"},
    **dict.fromkeys(["female", "event", "keen"], "binary"),
    **dict.fromkeys(["x", "z", "y", "year"], "continuous"),
}
TOTALS = {"female": {"0": 400, "1": 600}, "band": {"low": 700, "high": 300}}
ANALYSES = {
    "cc": {"method": "cc"},
    "ipw": {"method": "ipw", "predictors": "site * female + ns(x, 3) + year + I(year ** 2)"},
    "capped": {"method": "ipw", "predictors": "x + female", "stabilize": "female", "trim": 0.9, "use_weights": True},
    "all respond": {"method": "ipw", "predictors": "keen + x"},
    "dropped": {"method": "ipw", "predictors": "z + x", "incomplete_predictors": "drop"},
    "raked": {"method": "ipw", "predictors": "x", "calibrate": TOTALS},
    "cells": {"method": "nrcw", "cells": ["female", "band"], "calibrate": {"female": TOTALS["female"]}},
    "merged": {"method": "nrcw", "cells": ["female", "site"], "min_respondents": 70},
    "chosen": {"method": "ipw", "select": {"method": "backward", "candidates": "x + female"}},
}


def sample(rows=600):
    rng = np.random.default_rng(3)
    x, z, keen = rng.normal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.1
    seen = keen | (rng.random(rows) < 1 / (1 + np.exp(-1 - x)))
    columns = {
        "site": rng.choice(["a", "b:]", "c"], rows),
        "female": rng.integers(0, 2, rows),
        "keen": keen,
        "x": x,
        "z": np.where(~keen & (rng.random(rows) < 0.1), np.nan, z),
        "year": rng.integers(1990, 2020, rows),
        "y": np.where(seen, x + z, np.nan),
        "event": np.where(seen, rng.random(rows) < 0.4, np.nan),
        "w": rng.uniform(1, 5, rows),
    }
    return pd.DataFrame(columns)


def refits_of(folder, formula, analyses=ANALYSES, **options):
    plan = plan_of(VARIABLES, formula, design={"weights": "w"}, report={"formats": []}, **options)
    plan["variables"]["site"] = (
        VARIABLES["site"] | {"levels": ["a", "b:]", "c"]} if "site" in formula else VARIABLES["site"]
    )
    assert not prespec.run(plan | {"analyses": analyses}, sample(), out=folder).failures
    found = prespec.verify(folder, sample())
    assert found.verdict == "identical"
    return {refit.analysis: refit for refit in found.refits}


@pytest.mark.parametrize(
    ("formula", "family", "model"),
    [
        ("y ~ site * female + x:site", "linear", {}),
        ("event ~ female + ns(z, 2)", "logistic", {"domain": "year > 1993"}),
        ("event ~ female + log(x + 2)", "poisson", {"domain": "z > -1 and x > -1.5", "offset": "log(year)"}),
    ],
)
def test_it_agrees_with_every_kind_of_weighting(tmp_path, formula, family, model):
    found = refits_of(tmp_path, formula, family=family, model=model)
    assert {name: refit.gap for name, refit in found.items() if not refit.agrees} == {}
    assert found.keys() == ANALYSES.keys()
    assert [name for name, refit in found.items() if not refit.weights_rebuilt] == ["merged", "chosen"]


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
@pytest.mark.parametrize("value", [0.0, 50.0, 1e300])
def test_it_finds_an_estimate_that_is_far_from_its_own(family, value):
    plan = plan_of({"event": "binary", "x": "continuous"}, "event ~ x", {"method": "cc"}, family=family)
    results = prespec.run(plan, sample())
    (entry,) = results.analyses.values()
    entry["estimates"][1]["estimate"] = value
    assert [refit.agrees for refit in refits(results._run, {"analyses": results.analyses})] == [False]


def test_it_finds_columns_under_the_wrong_names(tmp_path, monkeypatch):
    matrix = Recipe.matrix

    def swapped(recipe, *arguments):
        x = matrix(recipe, *arguments)
        return np.asfortranarray(x[:, [0, 2, 1]]) if x.shape[1] == 3 else x

    monkeypatch.setattr(Recipe, "matrix", swapped)
    assert not refits_of(tmp_path, "y ~ site", {"cc": ANALYSES["cc"]})["cc"].agrees


@pytest.mark.parametrize(
    ("module", "function", "name"), [(ipw, "inverse_probability", "raked"), (nrcw, "cell_weighting", "cells")]
)
def test_it_finds_wrong_weights(tmp_path, monkeypatch, module, function, name):
    adjust = getattr(module, function)

    def skewed(*arguments):
        weights = adjust(*arguments)
        return Weights(weights.values**1.01, weights.pull)

    monkeypatch.setattr(module, function, skewed)
    assert not refits_of(tmp_path, "y ~ female", {name: ANALYSES[name]})[name].agrees
