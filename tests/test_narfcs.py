"""NARFCS against closed forms."""

import numpy as np
import pandas as pd
import pytest
from imputation_support import XY, completed, hidden, line, narfcs, some
from scipy import stats
from scipy.special import expit, logit
from support import column_of, entry_of, failure_of, plan_of, refusal_of, terms_of

from prespec.plugins.narfcs import steps

TRIAL = {"y": "continuous", "arm": "binary"}


def trial(rows=400):
    arm, rng = np.arange(rows) % 2, np.random.default_rng(1)
    return pd.DataFrame({"arm": arm, "y": hidden(arm + rng.normal(size=rows), np.arange(rows) % 8 >= 5)})


def half_missing(values):
    return pd.DataFrame({"y": np.concatenate([values, np.full(len(values), np.nan)]), "other": 0})


def imputed_values(variable, prior, values):
    """Under a model with no predictor."""
    _, tables = completed(
        {"y": variable, "other": "continuous"},
        "other ~ 1",
        narfcs({"y": prior}, auxiliary="y", imputations=10),
        half_missing(values),
    )
    return tables.y[np.tile(np.arange(2 * len(values)) >= len(values), 10)]


def test_a_delta_moves_the_imputed_cells_and_no_other():
    data = pd.DataFrame({"id": [7, 3, 9, 1, 10, 5, 2, 8, 4, 6], "y": [1, np.nan, 4, 2, 8, np.nan, 5, 7, 3, 6]})
    (plain, before), (shifted, after) = (
        completed({"y": "continuous"}, "y ~ 1", narfcs({"y": {"fixed": delta}}), data, data={"id": "id"})
        for delta in (0, 5)
    )
    assert (after.y - before.y).to_numpy() == pytest.approx(5 * after.id.isin(["3", "5"]))
    assert terms_of(shifted)["Intercept"]["estimate"] - terms_of(plain)["Intercept"]["estimate"] == pytest.approx(1)
    assert shifted["details"]["at_zero"]["estimates"][0] == pytest.approx(plain["estimates"][0])


def test_a_binary_delta_shifts_the_log_odds():
    assert imputed_values("binary", {"fixed": np.log(3)}, np.resize([0, 1], 2000)).mean() == pytest.approx(
        0.75, abs=0.015
    )


def test_a_count_delta_multiplies_the_mean():
    values = np.random.default_rng(2).poisson(3, 2000)
    assert imputed_values("count", {"fixed": np.log(2)}, values).mean() == pytest.approx(2 * values.mean(), rel=0.02)


def test_an_ordinal_delta_shifts_every_cumulative_odds():
    imputed = imputed_values(
        {"type": "ordinal", "levels": [0, 1, 2]}, {"fixed": 1}, np.resize([0, 1, 1, 2], 2000)
    ).astype(int)
    assert [(imputed > 0).mean(), (imputed > 1).mean()] == pytest.approx(expit(logit([0.75, 0.25]) + 1), abs=0.02)


@pytest.mark.parametrize(("level", "odds"), [(0, [3, 2, 1]), (1, [1, 6, 1])])
def test_a_categorical_delta_multiplies_one_levels_odds(level, odds):
    variable, prior = {"type": "categorical", "levels": [0, 1, 2]}, {"fixed": np.log(3), "level": level}
    imputed = imputed_values(variable, prior, np.resize([0, 1, 1, 2], 2000)).astype(int)
    assert np.bincount(imputed) / len(imputed) == pytest.approx(np.divide(odds, sum(odds)), abs=0.02)


def test_deltas_follow_the_reason_for_missingness():
    data = trial().assign(y=lambda d: d.y.fillna(pd.Series(np.where(d.arm, -1000, -2000))))
    variables = TRIAL | {"y": {"type": "continuous", "missing": {-1000: "relapse", -2000: "moved"}}}
    found = [
        completed(variables, "y ~ 1", narfcs({"y": [{"fixed": delta, "where": "reason(y) == 'relapse'"}]}), data)[1].y
        for delta in (0, -3)
    ]
    assert (found[1] - found[0]).to_numpy() == pytest.approx(np.tile(-3 * (data.y == -1000), 5))


def test_the_result_says_what_the_delta_implies():
    data = half_missing(np.resize([0, 1], 2000))
    entry = entry_of(plan_of({"y": "binary"}, "y ~ 1", narfcs({"y": {"fixed": -np.log(3)}}), "logistic"), data)
    implied = entry["details"]["delta"]["y"]["implied"]
    assert implied == pytest.approx({"observed": 0.5, "imputed": 0.25, "difference": -0.25, "overall": 0.375}, abs=0.02)
    assert "odds of y are lower: multiplied by 0.333" in str(entry["report"]["blocks"])


def test_indicators_predict_and_a_constant_one_is_reported():
    rng, lost = np.random.default_rng(3), some(600, 0.3)
    data = pd.DataFrame(
        {"x": hidden(rng.normal(size=600), lost), "y": hidden(3 * lost + rng.normal(size=600), some(600, 0.4, 1))}
    )
    for indicators, expected in ((True, 3), (False, 0.9)):
        _, tables = completed(XY, "y ~ x", narfcs({"y": {"fixed": 0}}, indicators=indicators), data)
        assert tables.y[np.tile(lost & data.y.isna(), 5)].mean() == pytest.approx(expected, abs=0.35)
    entry = entry_of(plan_of(XY, "y ~ x", narfcs({"y": {"fixed": 0}})), data.assign(y=hidden(data.y, lost)))
    assert entry["details"]["variables"]["y"]["left_out"] == ["missingness of x"]


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_a_shifted_covariate_departs_from_its_compatible_imputation(kind):
    rng, lost = np.random.default_rng(4), some(1500, 0.4)
    x, z = rng.normal(size=1500) if kind == "continuous" else rng.integers(0, 2, 1500), rng.normal(size=1500)
    data = pd.DataFrame({"x": hidden(x, lost), "z": z, "y": 0.3 * x * z + rng.normal(size=1500)})
    _, tables = completed(XY | {"x": kind, "z": "continuous"}, "y ~ x * z", narfcs({"x": {"fixed": 1}}), data)
    assert tables.x[np.tile(lost, 5)].mean() == pytest.approx(1 if kind == "continuous" else expit(1), abs=0.06)


@pytest.mark.parametrize("ratio", [0.5, 2])
def test_a_shifted_count_in_an_interaction_has_its_mean_multiplied_and_keeps_its_link_to_the_outcome(ratio):
    rng, lost = np.random.default_rng(4), some(1500, 0.4)
    x, z = rng.negative_binomial(4, 0.5, 1500), rng.normal(size=1500)
    data = pd.DataFrame({"x": hidden(x, lost), "z": z, "y": 0.3 * x * z + rng.normal(size=1500)})
    analysis = narfcs({"x": {"fixed": np.log(ratio)}}, imputations=3, iterations=3)
    _, tables = completed(XY | {"x": "count", "z": "continuous"}, "y ~ x * z", analysis, data)
    imputed, mean = tables[np.tile(lost, 3)], ratio * x.mean()
    assert (imputed.x % 1 == 0).all()
    assert imputed.x.mean() == pytest.approx(mean, rel=0.06)
    assert np.corrcoef(imputed.x, imputed.y * imputed.z)[0, 1] > 0.2


def test_a_questions_indicator_does_not_open_its_gate():
    rng, lost = np.random.default_rng(5), some(2000, 0.3)
    smoker = rng.random(2000) < 0.25
    cigarettes = hidden(smoker * rng.poisson(12, 2000), lost | (smoker & some(2000, 0.2, 1)))
    variables = {"smoker": "binary", "y": {"type": "count", "applies_if": "smoker", "otherwise": 0}}
    plan = plan_of(variables, "y ~ 1", narfcs({"y": {"fixed": 0}}))
    entry = entry_of(plan, pd.DataFrame({"smoker": hidden(1 * smoker, lost), "y": cigarettes}))
    assert column_of(entry, "estimate") == pytest.approx([3], abs=0.35)


@pytest.mark.parametrize(("formula", "bounds", "slope"), [("log(y) ~ x", {}, 0.7), ("y ~ x", {"range": [0, 500]}, 3.1)])
def test_a_skewed_variable_is_matched_before_it_is_shifted(formula, bounds, slope):
    rng = np.random.default_rng(6)
    x = rng.normal(size=4000)
    data = pd.DataFrame({"x": x, "y": hidden(np.exp(1 + 0.7 * x + 0.7 * rng.normal(size=4000)), some(4000, 0.4))})
    variables = XY | {"y": {"type": "continuous", **bounds}}
    (entry, before), (_, after) = (
        completed(variables, formula, narfcs({"y": {"fixed": delta}}), data) for delta in (0, 2)
    )
    assert terms_of(entry)["x"]["estimate"] == pytest.approx(slope, rel=0.07)
    assert (after.y - before.y).to_numpy() == pytest.approx(np.tile(2 * data.y.isna(), 5))
    assert any("by matching instead" in warning for warning in entry["warnings"])


@pytest.mark.parametrize("imputer", ["logistic", "ordinal"])
def test_a_two_level_categorical_takes_a_delta_on_either_level(imputer):
    variables = {"y": {"type": "categorical", "levels": [0, 1]}, "other": "continuous"}
    analysis = narfcs({"y": {"fixed": np.log(3), "level": 0}}, auxiliary="y", imputers={"y": imputer})
    _, tables = completed(variables, "other ~ 1", analysis, half_missing(np.resize([0, 1], 2000)))
    assert tables.y.astype(int).mean() == pytest.approx(0.375, abs=0.015)


def test_a_grid_is_a_straight_line_and_its_tipping_point_is_where_the_limit_is_zero():
    delta = {"y": [{"grid": {"from": -3, "to": 1, "by": 0.5}, "where": "arm == 1"}]}
    entry = entry_of(plan_of(TRIAL, "y ~ arm", narfcs(delta), model={"focus": "arm"}), trial())
    grid, tipping = entry["details"]["grid"], entry["details"]["tipping_point"]
    assert np.diff([terms_of(point)["arm"]["estimate"] for point in grid]) == pytest.approx(0.5 * 0.5)
    assert entry["estimates"] == grid[6]["estimates"]
    assert entry["details"]["unused_options"] == ["steps"]
    report = str(entry["report"])
    assert "Lower 95% limit" in report and "The result with every delta at 0" not in report and "Kawabata" not in report
    there = entry_of(plan_of(TRIAL, "y ~ arm", narfcs({"y": [{"fixed": tipping, "where": "arm == 1"}]})), trial())
    assert terms_of(there)["arm"]["lower"] == pytest.approx(0, abs=0.005)


def test_two_grids_make_a_heat_map():
    priors = [{"grid": {"from": -2, "to": 2, "by": 2}, "where": f"arm == {arm}"} for arm in (0, 1)]
    entry = entry_of(plan_of(TRIAL, "y ~ arm", narfcs({"y": priors})), trial())
    effect = terms_of(entry)["arm"]["estimate"]
    for point in entry["details"]["grid"]:
        control, active = point["delta"]
        assert terms_of(point)["arm"]["estimate"] == pytest.approx(effect + active / 2 - control / 4)
    assert any(panel["heat_map"] for block in entry["report"]["blocks"] for panel in block.get("panels", ()))


@pytest.mark.parametrize(
    ("prior", "distribution"),
    [
        ({"normal": {"mean": 4, "sd": 3}}, stats.norm(4, 3)),
        ({"uniform": {"low": -2, "high": 12}}, stats.uniform(-2, 14)),
        ({"triangular": {"low": 0, "mode": 2, "high": 16}}, stats.triang(1 / 8, 0, 16)),
    ],
)
def test_a_wide_prior_is_passed_through_to_the_mean(prior, distribution, monkeypatch):
    monkeypatch.setattr(steps, "DESCRIBED_STEPS", 50)
    data = half_missing(np.resize([-1.0, 1.0], 200))
    entry = entry_of(plan_of({"y": "continuous"}, "y ~ 1", narfcs({"y": prior}, steps=800, imputations=1)), data)
    [found], details = entry["estimates"], entry["details"]
    expected = {"estimate": 0.5, "lower": 0.025, "upper": 0.975}
    for key, share in expected.items():
        error = details["monte_carlo_error" + ("" if key == "estimate" else f"_of_{key}")]["Intercept"]
        assert 0.01 < error < 0.25
        assert found[key] == pytest.approx(distribution.ppf(share) / 2, abs=4 * error + 0.05)
    assert found["se"] == pytest.approx(distribution.std() / 2, abs=4 * details["monte_carlo_error_of_se"]["Intercept"])
    assert (details["delta"]["y"]["mean"], details["delta"]["y"]["sd"]) == pytest.approx(
        (distribution.mean(), distribution.std())
    )


@pytest.mark.parametrize("imputations", [1, 3])
def test_a_point_prior_leaves_the_sampling_error(imputations, monkeypatch):
    """With half of 400 missing, W is 1/400 and B is 1/400. K imputations give B/K + W + (1 + 1/K) B, or B + W for
    one."""
    monkeypatch.setattr(steps, "DESCRIBED_STEPS", 50)
    analysis = narfcs({"y": {"normal": {"mean": 0, "sd": 1e-9}}}, steps=700, imputations=imputations)
    entry = entry_of(plan_of({"y": "continuous"}, "y ~ 1", analysis), half_missing(np.resize([-1.0, 1.0], 200)))
    assert column_of(entry, "se") == pytest.approx([np.sqrt((2 if imputations == 1 else 8 / 3) / 400)], rel=0.09)


def test_sampling_error_follows_t_under_a_design():
    data = pd.DataFrame(
        {"y": hidden(np.repeat([0.0, 10, 30, 70], 50), np.arange(200) == 0), "psu": np.arange(200) // 50}
    )
    analysis = narfcs({"y": {"normal": {"mean": 0, "sd": 1}}}, steps=800, imputations=1, cluster_effects=False)
    [found] = entry_of(plan_of({"y": "continuous"}, "y ~ 1", analysis, design={"cluster": "psu"}), data)["estimates"]
    assert (found["upper"] - found["lower"]) / 2 == pytest.approx(
        stats.t.ppf(0.975, 3) * stats.sem([0, 10, 30, 70]), rel=0.2
    )


def calibration(overall, low, high):
    analysis = narfcs(
        {"y": {"calibrate": {"overall": overall, "low": low, "high": high}}},
        steps=40,
        imputations=1,
        design_predictors=False,
    )
    data = half_missing(np.resize([0, 1], 600)).assign(w=np.repeat([1, 3], 600))
    return plan_of({"y": "binary"}, "y ~ 1", analysis, "logistic", design={"weights": "w"}), data


def test_calibration_meets_the_weighted_prevalence():
    prior = entry_of(*calibration(0.3, 0.25, 0.4))["details"]["delta"]["y"]
    centre, low, high = logit((np.array([0.3, 0.25, 0.4]) - 0.125) / 0.75)
    assert (prior["mean"], prior["sd"]) == pytest.approx((centre, max(centre - low, high - centre) / 1.96), abs=0.05)
    assert prior["implied"]["overall"] == pytest.approx(0.3, abs=0.01)


def test_calibration_takes_as_many_sweeps_as_the_chains_need():
    """The shift passes back and forth between y and its auxiliary, and builds up over the sweeps."""
    data = line(noise=0.9).mask(some(400, 0.5)[:, None] & [True, False, True])
    delta, imputers = {"y": {"calibrate": {"overall": 1, "low": 0.9, "high": 1.1}}}, {"x": "normal"}
    analysis = narfcs(delta, auxiliary="x", imputers=imputers, iterations=3, steps=20, imputations=1)
    details = entry_of(plan_of(XY, "y ~ 1", analysis), data)["details"]
    assert details["iterations"] > 3
    assert details["delta"]["y"]["implied"]["overall"] == pytest.approx(1, abs=0.07)


def test_an_unreachable_target_is_refused_with_the_range():
    assert "0.125 to 0.875" in refusal_of(*calibration(0.1, 0.05, 0.2))


def test_the_cautions_appear_where_they_apply():
    def said(sd, **options):
        analysis = narfcs({"y": {"normal": {"mean": 0, "sd": sd}}}, steps=20, imputations=1, **options)
        text = str(entry_of(plan_of(TRIAL, "y ~ 1", analysis), trial()))
        return "leaves the bias in place" in text, "amplify" in text

    assert said(10) == (True, False)
    assert said(0.3, auxiliary="arm") == (False, True)


def test_steps_that_cannot_be_fitted_fail_the_analysis():
    data = pd.DataFrame({"arm": np.arange(40) % 2, "y": [0, 0, 1, 0] * 8 + [np.nan] * 8})
    analysis = narfcs({"y": {"normal": {"mean": 9, "sd": 9}}}, steps=30, imputations=1)
    assert "steps failed" in failure_of(
        plan_of({"y": "binary", "arm": "binary"}, "y ~ arm", analysis, "logistic"), data
    )


FIXED, RANDOM = {"fixed": 1}, {"normal": {"mean": 0, "sd": 1}}


@pytest.mark.parametrize(
    ("delta", "options", "words"),
    [
        ({"arm": FIXED}, {}, "'arm' has no missing value"),
        ({"y": [FIXED | {"where": "x == 2"}]}, {}, "would do nothing"),
        ({"y": [FIXED | {"where": "arm >= 0"}, FIXED | {"where": "arm == 1"}]}, {}, "overlap"),
        ({"y": [FIXED | {"where": "y > 0"}]}, {}, "is unknown in"),
        ({"x": FIXED}, {}, "neither in the model"),
        ({"double": FIXED}, {}, "is derived"),
        ({"y": FIXED}, {"imputers": {"y": "pmm"}}, "Use normal"),
        ({"y": FIXED}, {"steps": 500}, "only to a random delta"),
        ({"y": FIXED}, {"imputations": 1}, "at least 2"),
        ({"y": RANDOM}, {"export": True}, "only if every delta is fixed"),
        ({"y": RANDOM}, {"steps": 1_000_000, "imputations": 2}, "the limit is"),
    ],
)
def test_deltas_and_options_that_cannot_apply_are_refused(delta, options, words):
    variables = TRIAL | {"x": "continuous", "double": {"type": "continuous", "derive": "2 * y"}}
    assert words in refusal_of(plan_of(variables, "y ~ arm", narfcs(delta, **options)), trial().assign(x=1))
