"""Seeded simulations: 95% intervals must cover about 95% of the time, neither less nor more."""

import pytest
from scipy import stats

import prespec

REPLICATES = 200
FALSE_ALARM = 0.001
"""The chance that a right method breaks one bound."""
SMALL_SAMPLE_BIAS = 0.1
"""In standard errors. Right imputations have a bias of order 1 / n: their parameter draws add noise to a covariate."""

X = {"type": "continuous"}
MAR = {"share": 0.45, "logit": "0.7 * x"}
ON_Y = {"share": 0.4, "logit": "0.5 * y"}
SCHOOLS = {"groups": {"school": 30}, "design": {"cluster": "school"}, "rows": 450}
SLOPE = {"variables": {"x": X, "y": {"type": "continuous", "mean": "1 + x", "sd": 2}}, "missing": {"y": MAR}}
LEVELS = {"type": "categorical", "levels": ["c", "a", "b"], "shares": [5, 3, 2]}
GRADES = {"type": "ordinal", "levels": ["low", "medium", "high"], "logit": "x", "cuts": [-1, 1]}
PRODUCT = {
    "variables": {
        "z": X,
        "x": {"type": "continuous", "mean": "0.5 * z"},
        "y": {"type": "continuous", "mean": "x + 0.7 * x * z"},
    },
    "missing": {"x": {"share": 0.35, "logit": "0.3 * y"}},
}


def case(study, formula, truth, family="linear", **options):
    analysis = {"method": "mi", "imputations": 5, "screen": "off", **options}
    models = {"m": {"formula": formula, "family": family}}
    return {"prespec": 1, "rows": 250, **study, "models": models, "truth": {"m": truth}, "analyses": {"a": analysis}}


def covariate(variable, mean):
    return {"variables": {"x": variable, "y": {"type": "continuous", "mean": mean}}, "missing": {"x": ON_Y}}


def outcome(missing=MAR, **variable):
    return {"variables": {"x": X, "y": variable}, "missing": {"y": missing}}


CASES = {
    "normal": case(SLOPE, "y ~ x", {"Intercept": 1, "x": 1}, imputers={"y": "normal"}),
    "pmm": case(SLOPE, "y ~ x", {"Intercept": 1, "x": 1}),
    "pmm with every donor tied": case(outcome(0.6, type="continuous", mean=1), "y ~ 1", {"Intercept": 1}),
    "pmm with two tied groups": case(
        {"variables": {"x": {"type": "binary"}, "y": {"type": "continuous", "mean": "x"}}, "missing": {"y": 0.6}},
        "y ~ x",
        {"Intercept": 0, "x": 1},
    ),
    "logistic": case(outcome(type="binary", logit="x - 0.5"), "y ~ x", {"Intercept": -0.5, "x": 1}, "logistic"),
    "multinomial": case(covariate(LEVELS, '(x == "a") - (x == "b")'), "y ~ x", {"x[a]": 1, "x[b]": -1}),
    "ordinal": case(
        {
            "variables": {"x": X, "y": GRADES, "high": {"type": "binary", "derive": 'y == "high"'}},
            "missing": {"y": MAR},
        },
        "high ~ x",
        {"Intercept": -1, "x": 1},
        "logistic",
    ),
    "poisson": case(
        outcome(type="count", log_mean="1 + 0.4 * x"),
        "y ~ x",
        {"Intercept": 1, "x": 0.4},
        "poisson",
        imputers={"y": "poisson"},
    ),
    "cart": case(SLOPE | {"missing": {"y": 0.4}}, "y ~ x", {"Intercept": 1, "x": 1}, imputers={"y": "cart"}),
    "normal in clusters": case(
        SCHOOLS | outcome(type="continuous", mean="x", sd=2, effects={"school": 1}),
        "y ~ x",
        {"Intercept": 0, "x": 1},
        imputers={"y": "normal"},
    ),
    "pmm in clusters": case(
        SCHOOLS | outcome(type="continuous", mean="x", sd=2, effects={"school": 1}), "y ~ x", {"Intercept": 0, "x": 1}
    ),
    "logistic in clusters": case(
        SCHOOLS | outcome(0.5, type="binary", logit="0 * x", effects={"school": 1.15}),
        "y ~ 1",
        {"Intercept": 0},
        "logistic",
    ),
    "compatible with an interaction": case(PRODUCT, "y ~ x * z", {"x": 1, "x:z": 0.7}, iterations=5),
    "weighting for attrition": case(
        {
            "variables": {
                "z": X,
                "came": {"type": "binary", "logit": "-0.7 * z", "share": 0.7},
                "x": {"type": "continuous", "mean": "0.5 * z"},
                "y": {"type": "continuous", "mean": "x + z"},
            },
            "missing": {"gone": {"variables": ["x", "y"], "probability": "not came"}, "x": ON_Y},
            "rows": 2400,
        },
        "y ~ x",
        {"Intercept": 0, "x": 1.4},
        attrition={"responded": "came", "predictors": "z"},
        imputers={"x": "normal"},
    ),
}


def performance_of(study):
    simulated = prespec.simulate(study, replicates=REPLICATES, workers=1)
    assert not simulated.failures
    table = simulated.performance
    return table[table["term"].isin(study["truth"]["m"])]


@pytest.mark.parametrize("name", CASES)
def test_intervals_cover_and_standard_errors_match_the_spread(name):
    """The covering intervals are binomial, the estimates' variance is chi-squared, and their mean is t."""
    table, level, df = performance_of(CASES[name]), 1 - FALSE_ALARM, REPLICATES - 1
    assert len(table) == len(CASES[name]["truth"]["m"])
    assert (REPLICATES * table["coverage"]).round().between(*stats.binom.interval(level, REPLICATES, 0.95)).all(), table
    assert (df * (table["empirical_se"] / table["model_se"]) ** 2).between(*stats.chi2.interval(level, df)).all(), table
    chance = stats.t.interval(level, df)[1] / REPLICATES**0.5
    assert (table["bias"].abs() / table["empirical_se"] < chance + SMALL_SAMPLE_BIAS).all(), table


def test_ignoring_clusters_gives_intervals_that_are_too_narrow():
    study = CASES["normal in clusters"]
    study = study | {"analyses": {"a": study["analyses"]["a"] | {"cluster_effects": False}}}
    intercept = performance_of(study).iloc[0]
    assert intercept["model_se"] < 0.88 * intercept["empirical_se"]
