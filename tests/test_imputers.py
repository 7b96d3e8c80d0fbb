"""What each imputer draws."""

import numpy as np
import pandas as pd
import pytest
from imputation_support import XY, XYZ, completed, gappy, hidden, line, mi, predictors_of, some
from support import column_of, entry_of, failure_of, plan_of, terms_of

from prespec.engine.api.imputation import Imputer
from prespec.engine.contract.registry import installed


def test_an_ordinal_keeps_its_declared_order_under_any_labels():
    data, found = line(), []
    codes = np.digitize(data.y, [-0.7, 0.7])
    for levels in (["low", "medium", "high"], ["a", "b", "c"]):
        variables = {"x": "continuous", "g": {"type": "ordinal", "levels": levels}}
        entry, tables = completed(
            variables, "x ~ g", mi(), data.assign(g=hidden(np.array(levels)[codes], some(400, 0.5)))
        )
        found.append(tables.g.cat.codes.to_numpy())
        assert entry["details"]["variables"]["g"]["imputer"] == "ordinal"
    assert (found[0] == found[1]).all()
    assert np.corrcoef(found[0], np.tile(data.x, 5))[0, 1] > 0.55


def test_imputers_go_by_exact_name():
    data = gappy().rename(columns={"x": "q10", "y": "q1"})
    analysis = mi(imputers={"q10": "normal", "q1": "pmm"})
    entry, tables = completed({"q1": "continuous", "q10": "continuous"}, "q1 ~ q10", analysis, data)
    assert "q10" in predictors_of(entry, "q1")
    assert tables.q1.isin(data.q1).all() and not tables.q10.isin(data.q10).all()


def test_a_nearly_perfect_predictor_is_kept():
    data = line(noise=0.1)
    entry = entry_of(plan_of(XY, "y ~ x", mi(imputers={"y": "normal"})), data.assign(y=hidden(data.y, data.x > 0.3)))
    assert predictors_of(entry, "y") == ["x"]
    assert terms_of(entry)["x"]["estimate"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("noise", [1e-3, 0])
def test_twin_variables_leave_no_hole(noise):
    data = line(noise=noise)
    data = data.assign(y=hidden(data.y, np.arange(400) < 80), x=hidden(data.x, np.arange(400) >= 320))
    entry, tables = completed(XYZ, "z ~ y", mi(auxiliary="x", imputers={"x": "normal", "y": "normal"}), data)
    assert entry["rows_used"] == 400
    assert (tables.x - tables.y).abs().max() < 0.1


@pytest.mark.parametrize("imputer", ["normal", "poisson", "pmm", "cart"])
def test_counts_are_whole_and_in_range(imputer):
    data = line()
    data["y"] = hidden(np.random.default_rng(4).poisson(np.exp(1 + data.x)).clip(1, 8), some(400, 0.5))
    variables = {"x": "continuous", "y": {"type": "count", "range": [1, 8]}}
    _, tables = completed(variables, "y ~ x", mi(imputers={"y": imputer}), data)
    assert set(tables.y) == set(range(1, 9))


def test_tied_recipients_draw_from_the_whole_tied_group():
    y = np.concatenate([np.arange(500.0), np.full(500, np.nan)])
    _, tables = completed({"y": "continuous"}, "y ~ 1", mi(), pd.DataFrame({"y": y}))
    for _, table in tables.groupby(".imp"):
        assert table.y[500:].nunique() > 200
        assert table.y[500:].std() == pytest.approx(144, rel=0.12)


def test_named_matching_follows_the_line_beyond_the_last_donors_with_observed_values():
    data = line(1500, noise=2)
    beyond = (data.x > 0.8).to_numpy()
    analysis = mi(imputations=60, imputers={"y": "pmm"})
    entry, tables = completed(XY, "y ~ x", analysis, data.assign(y=hidden(data.y, beyond)))
    assert any("were pulled back" in warning for warning in entry["warnings"])
    fitted = np.polyval(np.polyfit(data.x[~beyond], data.y[~beyond], 1), data.x[beyond])
    imputed = tables.y.to_numpy().reshape(60, -1)[:, beyond]
    assert np.isin(imputed, data.y[~beyond]).all()
    assert np.polyfit(fitted, imputed.mean(axis=0), 1)[0] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("outcome", "stored"), [("y", lambda y: y), ("y", np.round), ("log(y)", lambda y: np.exp(y / 3))]
)
def test_the_default_continues_a_tail_that_many_missing_values_lie_beyond(outcome, stored):
    truth = line(6000).assign(y=lambda d: stored(d.y + 2 * d.x))
    data = truth.assign(y=hidden(truth.y, truth.x > 0.5))
    entry, tables = completed(XY, f"{outcome} ~ x", mi(imputations=40), data)
    found, expected = (terms_of(one)["x"] for one in (entry, entry_of(plan_of(XY, f"{outcome} ~ x", "cc"), truth)))
    assert found["estimate"] == pytest.approx(expected["estimate"], rel=0.03)
    assert tables.y.max() > data.y.max() and tables.y.min() == data.y.min()
    assert (tables.y % 1 == 0).all() == (stored is np.round)
    assert "beyond the observed" in entry["details"]["variables"]["y"]["remarks"][-1]


@pytest.mark.parametrize(
    ("stored", "limits", "most"),
    [(lambda y: y.clip(upper=1), {}, 1), (lambda y: np.tanh(y / 1.5), {}, 1), (lambda y: y, {"range": [-99, 5]}, 5)],
)
def test_a_continued_tail_keeps_to_a_ceiling_a_crowded_end_and_a_range(stored, limits, most):
    data = line(4000).assign(y=lambda d: hidden(stored(d.y + 2 * d.x), d.x > 0.5))
    _, tables = completed(XY | {"y": {"type": "continuous"} | limits}, "y ~ x", mi(), data)
    assert most - 0.1 < tables.y.max() <= most


def test_a_logged_outcome_is_matched_on_its_log():
    data = line(2000).assign(y=lambda d: hidden(np.exp(2 * d.y + d.z), some(2000, 0.4)))
    entry, tables = completed(XYZ, "log(y) ~ x + z", mi(imputations=20), data)
    expected = entry_of(plan_of(XYZ, "log(y) ~ x + z", "cc"), data)
    assert tables.y.isin(data.y).all()
    assert column_of(entry, "estimate") == pytest.approx(column_of(expected, "estimate"), abs=0.06)


def test_matching_keeps_a_spike_at_zero():
    data = line(300).assign(y=lambda d: d.y.clip(0))
    lost = some(300, 0.5)
    _, tables = completed(XY, "y ~ x", mi(imputations=40), data.assign(y=hidden(data.y, lost)))
    assert (tables.y[np.tile(lost, 40)] == 0).mean() == pytest.approx((data.y[~lost] == 0).mean(), abs=0.05)


def test_a_compatible_match_may_pass_the_observed_tail_but_not_a_floor():
    data = line(600).assign(x=lambda d: (d.x + 1).clip(0))
    data["y"] = data.x * (3 + data.z) + 0.3 * data.y
    lost = data.x.rank() > 595
    _, tables = completed(XYZ, "y ~ x * z", mi(), data.assign(x=hidden(data.x, lost | some(600, 0.3))))
    assert tables.x.min() == 0
    assert tables.x.max() > data.x[~lost].max()


def test_imputed_values_have_the_residual_spread():
    data = line(2000, noise=10).assign(y=lambda d: hidden(d.y, np.arange(2000) % 2 == 0))
    _, tables = completed(XY, "y ~ x", mi(imputers={"y": "normal"}), data)
    assert tables.y[::2].std() == pytest.approx(10, rel=0.05)


def test_an_overdispersed_count_keeps_its_spread():
    y = np.random.default_rng(5).negative_binomial(2, 0.2, 3000)
    data = pd.DataFrame({"y": hidden(y, np.arange(3000) % 2 == 0), "x": 1})
    _, tables = completed({"y": "count"}, "y ~ 1", mi(imputers={"y": "poisson"}), data)
    assert tables.y[::2].var() == pytest.approx(40, rel=0.15)


@pytest.mark.parametrize("imputer", ["logistic", "multinomial", "ordinal"])
@pytest.mark.parametrize("others", [100, 3000])
def test_perfect_prediction_never_flips_a_group(imputer, others):
    y = np.concatenate([np.zeros(100), np.full(100, np.nan), np.resize([0, 1], others), np.full(100, np.nan)])
    data = pd.DataFrame({"y": y, "x": (np.arange(len(y)) >= 200).astype(int)})
    analysis = mi(auxiliary="x", imputations=60, imputers={"y": imputer})
    entry, tables = completed({"x": "binary", "y": "binary"}, "y ~ 1", analysis, data, "logistic")
    events = tables.y.to_numpy(float).reshape(60, -1)[:, 100:200].sum(axis=1)
    assert events.mean() < 3 and events.max() < 30
    assert "Perfect prediction" in entry["details"]["variables"]["y"]["remarks"][0]


@pytest.mark.parametrize("imputer", ["logistic", "multinomial", "ordinal", "poisson"])
@pytest.mark.parametrize("design", [{"strata": "stratum"}, {"cluster": "home"}])
def test_a_rare_event_is_not_inflated_by_many_strata_or_small_clusters(imputer, design):
    rng, home, lost = np.random.default_rng(11), np.arange(2400) // 3, some(2400, 0.4)
    y = 1 * (rng.logistic(size=2400) + 1.2 * rng.normal(size=800)[home] > 4)
    data = pd.DataFrame({"y": hidden(y, lost), "stratum": np.arange(2400) % 40, "home": home})
    variables, analysis = (
        {"y": "count" if imputer == "poisson" else "binary"},
        mi(imputations=30, imputers={"y": imputer}),
    )
    _, tables = completed(variables, "y ~ 1", analysis, data, design=design)
    assert tables.y[np.tile(lost, 30)].mean() == pytest.approx(data.y.mean(), rel=0.1)


@pytest.mark.parametrize("imputer", ["ordinal", "multinomial", "cart"])
def test_levels_keep_their_clusters_differences(imputer):
    rng, psu = np.random.default_rng(10), np.repeat(np.arange(30), 30)
    level = np.digitize(rng.normal(size=30)[psu] * 2 + rng.logistic(size=900), [-1, 1])
    data, lost = pd.DataFrame({"psu": psu, "x": rng.normal(size=900)}), some(900, 0.5)
    variables = {"x": "continuous", "g": {"type": "ordinal", "levels": [0, 1, 2]}}
    analysis = mi(imputers={"g": imputer})
    _, tables = completed(variables, "x ~ g", analysis, data.assign(g=hidden(level, lost)), design={"cluster": "psu"})
    imputed = tables[np.tile(lost, 5)].astype({"psu": int, "g": int}).groupby("psu").g.mean()
    assert np.polyfit(pd.Series(level).groupby(psu).mean(), imputed, 1)[0] == pytest.approx(0.9, abs=0.2)


def test_an_imputer_that_cannot_be_fitted_fails_and_is_not_replaced(monkeypatch):
    monkeypatch.setattr("prespec.engine.stats.imputation.newton.MOST_STEPS", 1)
    data = line().assign(g=lambda d: hidden(np.digitize(d.y, [-1, 1]), some(400, 0.3)))
    plan = plan_of({"x": "continuous", "g": {"type": "ordinal", "levels": [0, 1, 2]}}, "x ~ g", mi())
    assert "The imputation model of 'g' did not converge" in failure_of(plan, data)


class MeanOnly:
    def __init__(self, frame):
        self.frame = frame

    def conditional(self, rng, shift):
        return self

    def draw(self, rng, which):
        return np.full(len(self.frame.recipients[which]), self.frame.y.mean())

    def remarks(self):
        return ["Used the mean."]


def test_an_imputer_can_come_from_a_plugin(monkeypatch):
    monkeypatch.setitem(installed().imputers._items, "mean", Imputer("mean", "the mean", ("continuous",), MeanOnly))
    data = gappy()
    entry, tables = completed(XY, "y ~ x", mi(imputers={"x": "mean"}), data)
    assert tables.x[np.tile(data.x.isna(), 5)].to_numpy() == pytest.approx(data.x.mean())
    assert entry["details"]["variables"]["x"]["remarks"] == ["x. Used the mean."]
