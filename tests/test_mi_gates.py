"""Multiple imputation of what decides who counts: skip-logic gates and domains."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from imputation_support import XY, XYZ, completed, hidden, line, mi, predictors_of, some
from support import column_of, entry_of, plan_of, terms_of


def smokers(rows=600):
    rng = np.random.default_rng(3)
    smoker = rng.random(rows) < 0.4
    cigarettes = np.where(smoker, rng.integers(5, 30, rows), -99)
    y = 0.1 * cigarettes.clip(0) + rng.normal(size=rows)
    return pd.DataFrame({"smoker": smoker.astype(float), "cigarettes": cigarettes, "y": y})


GATED = {"type": "count", "applies_if": "smoker", "not_applicable": -99, "otherwise": 0, "missing": {-7: "refused"}}
SMOKING = {"smoker": "binary", "cigarettes": GATED, "y": "continuous"}


def test_a_refusal_is_imputed_and_not_applicable_is_neither_target_nor_donor():
    data = smokers()
    refused = some(600, 0.3) & (data.smoker == 1)
    data.loc[refused, "cigarettes"] = -7
    entry, tables = completed(SMOKING, "y ~ cigarettes", mi(), data)
    assert entry["details"]["variables"]["cigarettes"]["missing"] == refused.sum()
    assert tables.cigarettes[np.tile(data.smoker == 1, 5)].between(5, 29).all()
    assert (tables.cigarettes[np.tile(data.smoker == 0, 5)] == 0).all()


@pytest.mark.parametrize("formula", ["y ~ smoker + cigarettes", "y ~ dose"])
def test_skip_logic_holds_when_the_gate_is_imputed(formula):
    truth, lost, half = smokers(), some(600, 0.3), some(600, 0.7, 1)
    data = truth.assign(smoker=hidden(truth.smoker, lost), cigarettes=hidden(truth.cigarettes, lost & half))
    dose = {"type": "continuous", "derive": "log(cigarettes)", "applies_if": "smoker", "otherwise": 0}
    _, tables = completed(SMOKING | {"dose": dose}, formula, mi(), data)
    assert ((tables.smoker == 1) == (tables.cigarettes > 0)).all()
    told = np.tile(lost & ~half, 5)
    assert (tables.smoker[told].to_numpy() == np.tile(truth.smoker, 5)[told]).all()
    assert tables.smoker[np.tile(lost & half, 5)].mean() == pytest.approx(truth.smoker[lost & half].mean(), abs=0.08)


@pytest.mark.parametrize(
    ("behind_shut_gate", "kept", "imputer"),
    [(np.nan, 1, "logistic"), (np.nan, 0.5, "logistic"), (0, 0.7, "logistic"), (np.nan, 1, "pmm")],
)
def test_a_lost_gate_is_unbiased_whatever_share_of_its_answers_was_kept(behind_shut_gate, kept, imputer):
    truth, lost = smokers(5000), some(5000, 0.4)
    answers = truth.cigarettes.where(truth.smoker == 1, behind_shut_gate)
    data = truth.assign(smoker=hidden(truth.smoker, lost), cigarettes=hidden(answers, lost & ~some(5000, kept, 1)))
    entry, tables = completed(SMOKING, "y ~ cigarettes", mi(imputers={"smoker": imputer}, iterations=3), data)
    assert tables.smoker.mean() == pytest.approx(truth.smoker.mean(), abs=0.012)
    assert tables.cigarettes.mean() == pytest.approx(truth.cigarettes.clip(0).mean(), abs=0.25)
    assert "missing at random" in entry["details"]["variables"]["smoker"]["remarks"][-1]


@pytest.mark.parametrize(("filler", "skipping"), [(np.nan, 0), (np.nan, 0.25), (-99, 0), (0, 0), (0, 0.25)])
def test_a_page_lost_whole_says_nothing_of_its_gate(filler, skipping):
    truth, rng = line(8000), np.random.default_rng(14)
    truth["smoker"] = 1.0 * (rng.logistic(size=8000) < 0.5 * truth.x)
    truth["cigarettes"] = hidden(rng.integers(5, 30, 8000), truth.smoker == 0)
    gone = rng.logistic(size=8000) < 1.5 * truth.x - 1
    data = truth.assign(smoker=hidden(truth.smoker, gone | some(8000, skipping)), y=hidden(truth.y, gone))
    data["cigarettes"] = truth.cigarettes.mask(gone, filler)
    entry = entry_of(plan_of(SMOKING | XY, "smoker ~ x", mi(auxiliary="y", iterations=2), "logistic"), data)
    expected = smf.logit("smoker ~ x", truth).fit(disp=False).params
    assert column_of(entry, "estimate") == pytest.approx(expected.to_list(), abs=0.07)
    assert any("blank them" in warning for warning in entry["warnings"]) == (not np.isnan(filler))


def test_a_lost_gate_is_unbiased_when_one_question_is_for_women_only():
    truth, lost = smokers(5000).assign(woman=np.arange(5000) % 2), some(5000, 0.4)
    data = truth.assign(smoker=hidden(truth.smoker, lost), cigarettes=hidden(truth.cigarettes, truth.smoker == 0))
    data["in_pregnancy"] = data.cigarettes.where(data.woman == 1)
    variables = SMOKING | {"woman": "binary", "in_pregnancy": GATED | {"applies_if": "smoker and woman"}}
    [found] = entry_of(plan_of(variables, "smoker ~ 1", mi(auxiliary="y")), data)["estimates"]
    assert found["estimate"] == pytest.approx(truth.smoker.mean(), abs=0.012)


def test_a_gate_in_an_interaction_is_unbiased_when_it_is_lost_with_its_question():
    truth, rng, lost = line(8000), np.random.default_rng(15), some(8000, 0.4)
    truth["smoker"] = 1.0 * (truth.z > 0)
    truth["cigarettes"] = truth.smoker * np.ceil(np.exp(2 + 0.4 * truth.x + 0.4 * rng.normal(size=8000)))
    truth["y"] += truth.smoker * (0.5 * truth.x - 2) + 0.3 * truth.cigarettes
    data = truth.assign(smoker=hidden(truth.smoker, lost), cigarettes=hidden(truth.cigarettes, lost))
    formula = "y ~ smoker * x + cigarettes"
    found, expected = (
        terms_of(entry_of(plan_of(SMOKING | XY, formula, mi()), data)),
        smf.ols(formula, truth).fit().params,
    )
    for term, value in expected.items():
        assert found[term]["estimate"] == pytest.approx(value, abs=2 * found[term]["se"])


def test_a_term_need_not_be_defined_outside_an_imputed_domain():
    truth, lost = smokers(), some(600, 0.2)
    data = truth.assign(smoker=hidden(truth.smoker, lost), cigarettes=hidden(truth.cigarettes, lost))
    found = terms_of(
        entry_of(plan_of(SMOKING, "y ~ log(cigarettes)", mi(screen="add"), model={"domain": "smoker"}), data)
    )
    expected = smf.ols("y ~ np.log(cigarettes)", truth[truth.smoker == 1]).fit().params.iloc[1]
    assert found["log(cigarettes)"]["estimate"] == pytest.approx(expected, abs=0.15)


def test_imputation_stays_inside_a_known_domain_and_imputes_an_unknown_one():
    data = line(800).assign(y=lambda d: hidden(d.y + 50 * (d.z > 0), some(800, 0.3)))
    plan = plan_of(XYZ, "y ~ x", mi(imputers={"y": "normal"}), model={"domain": "z <= 0"})
    inside = entry_of(plan, data)
    assert inside["rows_used"] == (data.z <= 0).sum()
    assert terms_of(inside)["Intercept"]["estimate"] == pytest.approx(0, abs=0.15)
    unknown = entry_of(plan, line(800).assign(z=lambda d: hidden(d.z, some(800, 0.3))))
    assert unknown["rows_used"] == pytest.approx(400, abs=40)
    assert terms_of(unknown)["x"]["estimate"] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(("domain", "lost"), [("inside", "inside"), ("inside", "inside x y"), ("z > 0", "z y")])
def test_rows_outside_an_imputed_domain_do_not_lend_it_their_slope(domain, lost):
    truth = line(4000).assign(inside=lambda d: 1.0 * (d.z > 0), y=lambda d: d.y - d.x * (d.z <= 0))
    data = truth.assign(**{name: hidden(truth[name], some(4000, 0.3, seed)) for seed, name in enumerate(lost.split())})
    entry = entry_of(plan_of(XYZ | {"inside": "binary"}, "y ~ x", mi(iterations=4), model={"domain": domain}), data)
    expected = smf.ols("y ~ x", truth[truth.z > 0]).fit().params
    assert column_of(entry, "estimate") == pytest.approx(expected.to_list(), abs=0.06)
    assert "y" not in lost or "outside the domain × x" in predictors_of(entry, "y")


@pytest.mark.parametrize("imputers", [{}, {"y": "normal"}])
@pytest.mark.parametrize(("inside", "outside"), [(1, 4), (4, 1)])
@pytest.mark.parametrize(("domain", "lost"), [("inside", "inside"), ("z > 0", "z")])
def test_each_side_of_an_imputed_domain_keeps_its_own_spread(domain, lost, inside, outside, imputers):
    truth = line(3000).assign(inside=lambda d: 1.0 * (d.z > 0))
    truth["y"] = truth.x + (truth.y - truth.x) * np.where(truth.inside, inside, outside)
    data = truth.assign(y=hidden(truth.y, some(3000, 0.4)), **{lost: hidden(truth[lost], some(3000, 0.3, 1))})
    analysis = mi(iterations=6, imputers=imputers)
    _, tables = completed(XYZ | {"inside": "binary"}, "y ~ x", analysis, data, model={"domain": domain})
    spreads = (tables.y - tables.x).groupby(tables[lost].to_numpy(float) > 0).std()
    assert spreads.to_list() == pytest.approx([outside, inside], rel=0.1)
