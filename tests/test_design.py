"""Design-based estimates and variances, against R's survey package and values worked by hand."""

import numpy as np
import pandas as pd
import pytest
from support import column_of, entry_of, plan_of, refusal_of
from survey_sample import CLUSTERS, FROM_R, SAMPLE, survey_plan

DESIGNS = {
    "weights": {"weights": "weight"},
    "strata": {"weights": "weight", "strata": "stratum"},
    "clusters": CLUSTERS,
    "one_fpc": CLUSTERS | {"fpc": "psus_in_stratum"},
    "two_stages": CLUSTERS | {"cluster": ["psu", "person"], "fpc": ["psus_in_stratum", "people_in_psu"]},
    **{rule: CLUSTERS | {"strata": "lonely", "lonely_psu": rule} for rule in ("adjust", "average", "certainty")},
}
MODELS = {
    "spline": ("score ~ ns(age, [25, 40, 60, 75]) + smoker", "linear", {}),
    "crossed": ("ill ~ group + smoker + log(age) + group:smoker", "logistic", {}),
    "rate": ("visits ~ group + age + age ** 2", "poisson", {"offset": "log(years)"}),
}


def mean_of(design, **columns):
    plan = plan_of({"y": "continuous"}, "y ~ 1", design=design)
    return entry_of(plan, pd.DataFrame(columns))["estimates"][0]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("design", DESIGNS)
def test_estimates_and_errors_match_r(design, model):
    formula, family, extra = MODELS[model]
    entry = entry_of(survey_plan(formula, "cc", family, DESIGNS[design], **extra), SAMPLE)
    assert column_of(entry, "estimate") == pytest.approx(FROM_R[design][model]["estimate"], rel=1e-7)
    assert column_of(entry, "se") == pytest.approx(FROM_R[design][model]["se"], rel=1e-5)


def test_joint_test_is_the_adjusted_wald_f():
    [test] = entry_of(survey_plan(MODELS["rate"][0], family="poisson", offset="log(years)"), SAMPLE)["tests"]
    assert (test["term"], test["df_numerator"], test["df_denominator"]) == ("group", 2, 21)
    assert test["statistic"] == pytest.approx(FROM_R["wald"] / 2 * 21 / 22, rel=1e-5)


def test_an_incomplete_row_keeps_its_psu_in_the_design():
    row = mean_of({"cluster": "psu"}, psu=[1, 2, 3], y=[1, 3, np.nan])
    assert (row["estimate"], row["se"], row["df"]) == pytest.approx((2, 0.8660254, 2))


LONELY = {"s": ["A", "A", "B"], "psu": [1, 2, 3], "y": [1, 3, 8]}


def test_a_lonely_psu_is_refused_by_name():
    plan = plan_of({"y": "continuous"}, "y ~ 1", design={"strata": "s", "cluster": "psu"})
    message = refusal_of(plan, pd.DataFrame(LONELY))
    assert "Stratum B" in message
    assert "certainty, adjust or average" in message


@pytest.mark.parametrize(("rule", "se"), [("certainty", 2 / 3), ("average", 0.942809), ("adjust", 1.490712)])
def test_a_lonely_psu_rule_keeps_the_estimate(rule, se):
    design = {"strata": "s", "cluster": "psu", "lonely_psu": rule}
    row = mean_of(design, **LONELY)
    assert (row["estimate"], row["se"]) == pytest.approx((4, se))
    assert mean_of(design | {"weights": "w"}, **LONELY, w=[1, 2, 5])["estimate"] == pytest.approx(47 / 8)


def test_psu_labels_are_nested_in_strata():
    row = mean_of({"strata": "s", "cluster": "psu"}, s=[1, 1, 2, 2], psu=[1, 2, 1, 2], y=[1, 3, 5, 9])
    assert (row["estimate"], row["se"], row["df"]) == pytest.approx((4.5, 1.118034, 2))


@pytest.mark.parametrize("scale", [1e-6, 1, 1000])
def test_weights_are_not_frequencies(scale):
    frame = pd.DataFrame({"y": [0, 1, 0, 1], "w": np.array([1, 1, 1, 3]) * scale})
    [row] = entry_of(plan_of({"y": "binary"}, "y ~ 1", family="logistic", design={"weights": "w"}), frame)["estimates"]
    assert (row["estimate"], row["se"]) == pytest.approx((np.log(2), 1.224745))


def test_a_zero_weight_contributes_nothing_and_is_counted():
    plan = survey_plan("score ~ age", {"method": "ipw", "predictors": "age"})
    padded = pd.concat([SAMPLE, SAMPLE.head(7).assign(weight=0.0, score=1e6)])
    entry = entry_of(plan, padded)
    assert entry["estimates"] == entry_of(plan, SAMPLE)["estimates"]
    assert entry["rows_used"] + sum(step["rows"] for step in entry["exclusions"]) == len(padded)


def test_a_domain_has_its_own_degrees_of_freedom():
    frame = pd.DataFrame(
        {"psu": [1, 1, 2, 2, 3, 3, 4, 4], "k": [1, 1, 2, 2, 2, 2, 3, 3], "y": [1, 4, 2, 8, 5, 7, 3, 9]}
    )

    def domain(condition):
        variables = {"y": "continuous", "k": "count"}
        return entry_of(plan_of(variables, "y ~ 1", model={"domain": condition}, design={"cluster": "psu"}), frame)

    assert domain("k == 2")["estimates"][0]["df"] == 1
    single = domain("k == 1")
    assert [single["estimates"][0][key] for key in ("estimate", "df", "se", "lower", "p")] == [2.5, 0, None, None, None]
    assert "no degrees of freedom" in single["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "extra", "scale"),
    [("jk1", {}, 3 / 4), ("brr", {}, 1 / 4), ("fay", {"rho": 0.5}, 1), ("bootstrap", {}, 1 / 3), ("sdr", {}, 1)],
)
def test_replicate_variance_is_the_scaled_sum_of_squares(kind, extra, scale):
    rng = np.random.default_rng(1)
    y, weights = rng.normal(size=12), rng.uniform(1, 3, (5, 12))
    means = weights @ y / weights.sum(axis=1)
    design = {"weights": "w0", "replicates": {"type": kind, "columns": ["w1", "w2", "w3", "w4"], **extra}}
    row = mean_of(design, y=y, **{f"w{index}": column for index, column in enumerate(weights)})
    assert (row["se"] ** 2, row["df"]) == pytest.approx((scale * ((means[1:] - means[0]) ** 2).sum(), 3))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weight": -1.0}, "'weight' is negative"),
        ({"weight": np.nan}, "'weight' is missing"),
        ({"stratum": None}, "'stratum' is empty"),
        ({"psus_in_stratum": 3}, "below the number sampled"),
        ({"psus_in_stratum": 300}, "varies within a stratum"),
    ],
)
def test_impossible_design_values_are_refused(change, words):
    frame = SAMPLE.copy()
    frame.loc[4, list(change)] = list(change.values())
    assert words in refusal_of(survey_plan("score ~ 1", design=DESIGNS["one_fpc"]), frame)


def test_without_weights_the_fpc_gives_them():
    row = mean_of({"strata": "s", "fpc": "n"}, s=[1, 1, 2, 2], n=[10, 10, 30, 30], y=[1, 3, 5, 9])
    assert row["estimate"] == pytest.approx((10 * 2 + 30 * 7) / 40)


@pytest.mark.parametrize("analysis", ["cc", "fiml", {"method": "nrcw", "cells": "everyone"}], ids=str)
def test_a_lonely_stratum_at_the_mean_still_gets_the_average(analysis):
    design = {"strata": "s", "cluster": "psu", "lonely_psu": "average"}
    plan = plan_of({"y": "continuous", "everyone": "binary"}, "y ~ 1", analysis, design=design)
    [row] = entry_of(plan, pd.DataFrame(LONELY | {"y": [1, 3, 2], "everyone": [1, 1, 1]}))["estimates"]
    assert row["se"] == pytest.approx(0.942809)
