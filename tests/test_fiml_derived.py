"""`fiml` with derived variables and skip logic."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from fiml_support import DESIGN, GROUP, fiml, sample
from support import column_of, entry_of, failure_of, refusal_of, terms_of

import prespec
from prespec.engine.audit.resolution import rules_of
from prespec.inputs import checked_plan

CHANGE = {"change": {"type": "continuous", "derive": "y - x"}}


@pytest.mark.parametrize("design", [None, DESIGN])
def test_a_change_score_with_its_sources_is_the_follow_up_less_the_baseline(design):
    data = sample()
    change = entry_of(fiml("change ~ x + z", CHANGE, design=design, auxiliary="y"), data)
    follow_up = entry_of(fiml(design=design), data)
    assert column_of(change, "estimate") == pytest.approx(np.subtract(column_of(follow_up, "estimate"), [0, 1, 0]))
    assert column_of(change, "se") == pytest.approx(column_of(follow_up, "se"))
    assert not change["warnings"]


def test_observed_sources_that_a_derived_outcome_loses_are_reported():
    data = sample()
    (warning,) = entry_of(fiml("change ~ x + z", CHANGE), data)["warnings"]
    assert f"does not use y in {(data.y.notna() & data.x.isna()).sum()} rows without change." in warning


@pytest.mark.parametrize("design", [None, DESIGN])
def test_by_default_a_change_score_and_a_total_are_worked_out_from_their_sources(design):
    data, total = sample(), {"total": {"type": "continuous", "derive": "x + 2 * a"}}
    change = entry_of(fiml("change ~ z", CHANGE, design=design, screen="add"), data)
    parts = [entry_of(fiml(f"{one} ~ z", design=design, auxiliary=other), data) for one, other in ("yx", "xy")]
    assert column_of(change, "estimate") == pytest.approx(np.subtract(*(column_of(one, "estimate") for one in parts)))
    assert "y and x joined the auxiliaries" in change["report"]["methods"] and not change["warnings"]
    data = data.assign(a=data.a.where(data.x.notna()), sum=lambda d: d.x + 2 * d.a)
    plans = (
        fiml("y ~ total + z", total, {"focus": "z"}, design, screen="add"),
        fiml("y ~ sum + z", {"sum": "continuous"}, {"focus": "z"}, design, auxiliary="x"),
    )
    derived, stored = (entry_of(plan, data) for plan in plans)
    assert column_of(derived, "se", "margins") == pytest.approx(column_of(stored, "se", "margins"))


def test_a_total_stands_on_items_that_are_missing_apart():
    data = sample(6000, missing=())
    plan = fiml("z ~ total", {"total": {"type": "continuous", "derive": "x + a"}}, screen="add")
    expected = smf.ols("z ~ I(x + a)", data).fit().params.to_list()
    odd = data.id % 2 == 1
    entry = entry_of(plan, data.assign(x=data.x.mask(odd & (data.a > 1)), a=data.a.mask(~odd & (data.x > 1))))
    assert column_of(entry, "estimate") == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("derive", ["y - x", "y / (x + 60)"])
def test_a_derived_outcome_that_is_lost_according_to_its_baseline_is_unbiased(derive):
    data = sample(6000, missing=())
    plan = fiml("change ~ 1", {"change": {"type": "continuous", "derive": derive}}, screen="add")
    lost = np.random.default_rng(2).logistic(size=6000) < 2 * (data.x - 1.2)
    [found] = entry_of(plan, data.assign(y=data.y.mask(lost)))["estimates"]
    assert found["estimate"] == pytest.approx(data.eval(derive).mean(), abs=1.5 * found["se"])


@pytest.mark.parametrize("lost", ["answer", "gate"])
def test_a_question_behind_a_gate_is_unbiased(lost):
    data = sample(6000, missing=()).assign(smoker=lambda d: 1 * (d.id % 5 < 2), cigarettes=lambda d: 15 + 3 * d.x)
    truth, gaps = (data.smoker * data.cigarettes).mean(), data.id % 3 == 0
    data["cigarettes"] = data.cigarettes.where(data.smoker == 1)
    data.loc[gaps, "cigarettes" if lost == "answer" else "smoker"] = np.nan
    gated = {"smoker": "binary", "cigarettes": {"type": "continuous", "applies_if": "smoker == 1", "otherwise": 0}}
    entry = entry_of(fiml("cigarettes ~ 1", gated, screen="add", auxiliary="z"), data)
    assert terms_of(entry)["Intercept"]["estimate"] == pytest.approx(truth, abs=0.1)
    assert any("gate is unknown" in warning for warning in entry["warnings"]) == (lost == "gate")


def test_a_covariate_that_is_often_unanswered_behind_its_gate_is_refused_unless_the_gate_is_the_domain():
    data = sample().assign(asked=lambda d: d.id % 2, x=lambda d: d.x.where(d.id % 2 == 1))
    gated = {"asked": "binary", "x": {"type": "continuous", "applies_if": "asked", "otherwise": 0}}
    assert "of those it may apply to" in refusal_of(fiml(variables=gated), data)
    within, alone = entry_of(fiml(variables=gated, model={"domain": "asked"}), data), entry_of(fiml(), data[1::2])
    assert column_of(within, "estimate") == pytest.approx(column_of(alone, "estimate"))


def test_a_covariate_that_is_often_lost_with_its_gate_is_refused():
    data = sample(missing=()).assign(
        asked=lambda d: (d.id % 2).mask(d.id % 5 == 0), x=lambda d: d.x.where(d.asked == 1)
    )
    gated = {"asked": "binary", "x": {"type": "continuous", "applies_if": "asked", "otherwise": 0}}
    assert "missing for 33% of those it may apply to" in refusal_of(fiml(variables=gated), data)


def test_a_ratio_of_incomplete_sources_is_said_to_be_approximate():
    entry = entry_of(
        fiml("ratio ~ z", {"ratio": {"type": "continuous", "derive": "y / (x + 30)"}}, screen="add"), sample()
    )
    assert any("takes ratio to be linear" in warning for warning in entry["warnings"])


def test_the_screen_sees_past_a_change_score_to_its_sources():
    data = sample(2000, missing=("y", "x", "interaction"))
    entry = entry_of(fiml("change ~ x + z", CHANGE | GROUP, auxiliary="y + g", screen="add"), data)
    assert {"z", "g"} in [set(found["reads"]) for found in entry["details"]["screen"]["found"]]


@pytest.mark.parametrize("auxiliary", [{}, {"auxiliary": "a"}])
def test_an_outcome_that_its_terms_fit_exactly_fails(auxiliary):
    assert "y is collinear with" in failure_of(fiml(**auxiliary), sample().assign(y=lambda data: data.x - data.z))


@pytest.mark.parametrize(("formula", "established"), [("change ~ z", False), ("change ~ z + x", True)])
def test_the_graph_credits_a_source_only_if_the_model_holds_it(formula, established):
    stated = fiml(formula, CHANGE) | {"assumptions": {"dag": ["z -> y", "x -> y", "x -> missing(y)"]}}
    assert prespec.validate(stated, with_data=False)["a"].established == established


@pytest.mark.parametrize(("formula", "ruled"), [("change ~ z", True), ("y ~ x + z", False)])
def test_the_rule_on_sources_is_locked_only_where_it_can_apply(formula, ruled):
    rules = rules_of(checked_plan(fiml(formula, CHANGE, screen="add")), "a")
    assert ("sources" in [rule["name"] for rule in rules]) == ruled


@pytest.mark.parametrize(("also_lost", "refused"), [(None, False), ("asked", True), ("x", True)])
def test_an_outcome_behind_a_gate_is_unbiased_or_refused(also_lost, refused):
    rng, data = np.random.default_rng(5), sample(6000, missing=())
    data["asked"] = 1.0 * (rng.logistic(size=6000) < data.x)
    data["y"] = data.asked * (10 + 3 * data.x + rng.normal(size=6000))
    expected = smf.ols("y ~ x", data).fit().params.to_list()
    data["y"] = data.y.where((data.asked == 1) & (rng.logistic(size=6000) > data.x - 2))
    gated = {"asked": "binary", "y": {"type": "continuous", "applies_if": "asked", "otherwise": 0}}
    plan = fiml("y ~ x", gated, screen="add")
    if refused:
        data.loc[data.id % 30 == 0, [also_lost, "y"]] = np.nan
        assert "The outcome's question 'y' is fixed" in refusal_of(plan, data)
    else:
        assert column_of(entry_of(plan, data), "estimate") == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("selective", [True, False])
def test_an_outcome_far_from_linear_in_its_incomplete_sources_fails_unless_it_is_lost_at_random(selective):
    data = sample(3000, missing=())
    expected, odd = smf.ols("I(x * y) ~ 1", data).fit().params.to_list(), data.id % 2 == 1
    data["y"] = data.y.mask(odd & (data.x > data.x.median() if selective else data.id % 4 == 1))
    data["x"] = data.x.mask(data.id % 10 == 0)
    plan = fiml("product ~ 1", {"product": {"type": "continuous", "derive": "x * y"}}, screen="add")
    if selective:
        assert "a linear function of its sources leaves" in failure_of(plan, data)
    else:
        entry = entry_of(plan, data)
        assert column_of(entry, "estimate") == pytest.approx(expected, abs=column_of(entry, "se")[0])
