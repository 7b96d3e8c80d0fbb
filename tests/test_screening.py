"""The screen finds what is there, and seldom what is not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import entry_of, plan_of, terms_of

from prespec.engine.api.numeric import Target, screen
from prespec.engine.stats.screening import targets
from prespec.inputs import checked_plan, workbench
from prespec.spec_schema.terms import TermList

LEVELS = ["mid", "low", "top"]
PREDICTORS = {"u": "continuous", "v": "continuous", "b": "binary", "g": {"type": "categorical", "levels": LEVELS}}


def predictors(rows, rng):
    u, g = rng.normal(size=rows), rng.choice(LEVELS, rows, p=[0.6, 0.35, 0.05])
    v, b = rng.lognormal(0.3 * u, 0.6), (rng.random(rows) < 0.2).astype(int)
    return pd.DataFrame({"u": u, "v": v, "b": b, "g": g, "psu": np.arange(rows) // 25})


def study_of(data, kind="continuous", **sections):
    checked = checked_plan(plan_of({"y": kind} | PREDICTORS, "u ~ v", **sections))
    return workbench(checked, data, ["a"]).study


def screened(study, link="identity", terms="u + v + b + g", rows=None, mode="add"):
    target = Target("y", link, study.recipe(TermList.parse(terms)).matrix(study.columns).T, list(PREDICTORS))
    return screen(study, [target], mode, np.ones(study.rows, dtype=bool) if rows is None else rows)


def labels(screening):
    return [found["term"] for found in screening.details["found"]]


@pytest.mark.parametrize(
    ("extra", "first"),
    [
        ("0.3 * u * v", "u × v"),
        ("0.3 * u**2", "u squared"),
        ("1.5 * (u > 0.25)", "linear spline of u"),
        ("0.8 * u * (g == 'low')", "u × g"),
    ],
)
def test_finds_the_term_that_is_there(extra, first):
    rng = np.random.default_rng(1)
    data = predictors(1500, rng)
    data["y"] = data.eval(f"u - v + {extra}") + rng.normal(size=1500)
    assert labels(screened(study_of(data))) == [first]


def test_the_statistic_is_the_smaller_of_two_score_tests():
    rng = np.random.default_rng(2)
    data = predictors(800, rng)
    data["y"] = data.u + 0.8 * data.u * data.b + rng.normal(size=800)
    null = smf.ols("y ~ u + v + b + g", data).fit()
    rest = smf.ols("I(u * b) ~ u + v + b + g", data).fit().resid
    variance = max(null.scale * rest @ rest, np.sum((rest * null.resid) ** 2))
    [found] = screened(study_of(data)).details["found"]
    assert found["statistic"] == pytest.approx((rest @ null.resid) ** 2 / variance)


def test_a_term_that_the_model_has_is_not_found_again():
    rng = np.random.default_rng(3)
    data = predictors(1000, rng)
    data["y"] = data.u * data.v + rng.normal(size=1000)
    assert labels(screened(study_of(data), terms="u * v + b + g")) == []


@pytest.mark.parametrize("case", ["normal", "unequal variances", "skewed", "rare event", "clustered", "count"])
def test_a_correct_model_seldom_gains_a_term(case):
    rng, size, repeats = np.random.default_rng(4), 500, 50
    data = predictors(size * repeats, rng)
    noise, kind, link, sections = rng.normal(size=len(data)), "continuous", "identity", {}
    if case == "clustered":
        data["u"], sections = rng.normal(size=len(data))[data.psu], {"design": {"cluster": "psu"}}
        noise += rng.normal(size=len(data))[data.psu]
    noise = {"unequal variances": noise * (0.2 + data.v), "skewed": np.exp(noise)}.get(case, noise)
    data["y"] = data.u - data.v + noise
    if case == "rare event":
        data["y"], kind, link = (rng.logistic(size=len(data)) < data.u - 3.5).astype(int), "binary", "logit"
    if case == "count":
        data["y"], kind, link = rng.poisson(np.exp(0.5 * data.u) * rng.gamma(2, 0.5, len(data))), "count", "log"
    study, batch = study_of(data, kind, **sections), np.arange(len(data)) // size
    assert sum(bool(labels(screened(study, link, rows=batch == index))) for index in range(repeats)) <= 2


@pytest.mark.parametrize("kind", ["ordinal", "categorical"])
def test_variables_with_levels_are_screened_on_the_logit_scale(kind):
    rng = np.random.default_rng(5)
    data = predictors(3000, rng)
    for strength, expected in ((0, []), (1.5, ["u × b"])):
        score = (data.u + strength * data.u * data.b).to_numpy()
        if kind == "ordinal":
            level = np.digitize(score + rng.logistic(size=3000), [-1, 1])
        else:
            level = (score[:, None] * [0, 1, -1] + rng.gumbel(size=(3000, 3))).argmax(axis=1)
        study = study_of(data.assign(y=np.array(LEVELS)[level]), {"type": kind, "levels": LEVELS})
        assert labels(screened(study, "logit")) == expected


def test_perfect_prediction_finds_nothing():
    data = predictors(600, np.random.default_rng(6))
    screening = screened(study_of(data.assign(y=(data.u > 0).astype(int)), "binary"), "logit")
    assert (labels(screening), screening.warnings) == ([], [])


def test_a_predictor_that_is_mostly_missing_is_left_out_and_reported():
    rng = np.random.default_rng(7)
    data = predictors(1000, rng)
    data["y"], data["v"] = data.u * data.b + rng.normal(size=1000), data.v.where(data.index % 10 == 0)
    screening = screened(study_of(data))
    assert (labels(screening), screening.details["not_screened"]) == (["u × b"], {"y": ("v",)})


def test_a_thinned_sample_does_not_depend_on_row_order(monkeypatch):
    monkeypatch.setattr(targets, "MOST_ROWS", 700)
    rng = np.random.default_rng(8)
    data = predictors(2000, rng)
    data["y"] = (rng.logistic(size=2000) < data.u**2 - 1).astype(int)
    first, second = (screened(study_of(rows, "binary"), "logit").targets[0] for rows in (data, data[::-1]))
    assert first.rows == 700
    assert first.found[0].statistic == pytest.approx(second.found[0].statistic)


def attrition(rows=6000):
    """The effect of x is larger among the old, and the young drop out."""
    rng = np.random.default_rng(9)
    age, x = rng.uniform(20, 70, rows), rng.normal(size=rows)
    y = x * (1 + 2 * (age >= 45)) + rng.normal(size=rows)
    return pd.DataFrame({"age": age, "x": x, "y": np.where(rng.logistic(size=rows) < 0.1 * (age - 40), y, np.nan)})


@pytest.mark.parametrize("mode", ["add", "report", "off"])
def test_fiml_adds_what_is_found_as_auxiliaries(mode):
    variables = dict.fromkeys(["y", "x", "age"], "continuous")
    entry = entry_of(plan_of(variables, "y ~ x", {"method": "fiml", "auxiliary": "age", "screen": mode}), attrition())
    assert (abs(terms_of(entry)["x"]["estimate"] - 2) < 0.1) == (mode == "add")
    assert ("x × age" in entry["report"]["methods"]) == (mode != "off")
    assert any("not added" in warning for warning in entry["warnings"]) == (mode == "report")


def test_fiml_reports_a_term_in_an_incomplete_variable_and_does_not_add_it():
    data = attrition().assign(age=lambda data: data.age.where(data.index % 7 > 0))
    entry = entry_of(plan_of(dict.fromkeys(data, "continuous"), "y ~ x", {"method": "fiml", "auxiliary": "age"}), data)
    assert not any("age" in name for name in entry["details"]["auxiliary"][1:])
    assert "x × age" in entry["warnings"][-1]
