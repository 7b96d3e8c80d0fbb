"""The data generator, against the regressions that it is given."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import entry_of, plan_of, terms_of

import prespec

X = {"x": {"type": "continuous"}}
LEVELS = ["low", "mid", "high"]


def drawn(variable, rows=40_000, **sections):
    return prespec.generate({"variables": X | {"y": variable}, **sections}, rows)


def near(fit, truth):
    return (np.abs(np.asarray(fit.params) - truth) < 4 * np.asarray(fit.bse)).all()


@pytest.mark.parametrize(
    ("variable", "family"),
    [
        ({"type": "continuous", "mean": "-1 + 0.5 * x", "sd": 2}, sm.families.Gaussian()),
        ({"type": "binary", "logit": "-1 + 0.5 * x"}, sm.families.Binomial()),
        ({"type": "count", "log_mean": "-1 + 0.5 * x"}, sm.families.Poisson()),
    ],
)
def test_a_regression_is_recovered(variable, family):
    data = drawn(variable)
    assert near(sm.GLM(data.y, sm.add_constant(data.x), family).fit(), [-1, 0.5])


def test_a_categorical_follows_its_multinomial_logits():
    data = drawn({"type": "categorical", "levels": LEVELS, "logits": {"mid": "1 + x", "high": "-0.5 * x"}}, 10_000)
    assert near(sm.MNLogit(data.y.cat.codes, sm.add_constant(data.x)).fit(disp=0), [[1, 0], [1, -0.5]])


def test_an_ordinal_has_proportional_odds():
    data = drawn({"type": "ordinal", "levels": LEVELS, "logit": "0.8 * x", "cuts": [-1, 0.5]})
    for level, cut in enumerate([-1, 0.5]):
        assert near(sm.Logit(data.y.cat.codes > level, sm.add_constant(data.x)).fit(disp=0), [-cut, 0.8])


@pytest.mark.parametrize(
    "keys", [{"type": "ordinal", "logit": "2 * x"}, {"type": "categorical", "logits": {"mid": "x"}}]
)
def test_levels_get_their_shares(keys):
    data = drawn(keys | {"levels": LEVELS, "shares": [7, 2, 1]})
    assert data.y.value_counts(normalize=True)[LEVELS].tolist() == pytest.approx([0.7, 0.2, 0.1], abs=0.008)


def test_shares_that_cannot_be_reached_are_refused():
    with pytest.raises(prespec.Refusal, match="No intercepts were found"):
        drawn({"type": "categorical", "levels": LEVELS, "logits": {"mid": "100000 * x"}, "shares": [7, 2, 1]}, 200)


@pytest.mark.parametrize(
    ("keys", "law"),
    [
        ({"mean": 2, "sd": 3, "range": [0, 5]}, stats.truncnorm(-2 / 3, 1, 2, 3)),
        ({"distribution": "gamma", "mean": 6, "sd": 3}, stats.gamma(4, scale=1.5)),
        ({"distribution": "uniform", "mean": 5, "sd": "2 / sqrt(3)"}, stats.uniform(3, 4)),
    ],
)
def test_continuous_distributions(keys, law):
    assert stats.kstest(drawn({"type": "continuous"} | keys).y, law.cdf).pvalue > 0.001


def test_dispersion_gives_a_negative_binomial():
    counts = drawn({"type": "count", "mean": 4, "dispersion": 0.5}).y
    assert (counts.mean(), counts.var()) == pytest.approx((4, 12), rel=0.04)


def test_groups_nest_and_share_values_and_effects():
    variables = {
        "size": {"type": "count", "mean": 3, "per": "home"},
        "y": {"type": "continuous", "sd": 2, "effects": {"home": 1}},
    }
    groups = {"side": {"levels": ["west", "east"]}, "home": 'if_else(side == "west", 4000, 2000)'}
    data = prespec.generate({"groups": groups, "group_size": "2 + size", "variables": variables})
    homes = data.groupby("home")
    assert homes.side.first().value_counts().to_dict() == {"west": 4000, "east": 2000}
    assert (homes.size() == 2 + homes["size"].max()).all()
    assert np.cov(homes.y.nth(0), homes.y.nth(1)) == pytest.approx(np.array([[5, 1], [1, 5]]), abs=0.25)


@pytest.mark.parametrize("share", [0.02, 0.6])
def test_a_mechanism_reads_true_values_and_reaches_its_share(share):
    spec = {"variables": X | {"y": {"type": "continuous"}}, "missing": {"y": {"logit": "3 * y - x", "share": share}}}
    seen, complete = prespec.generate(spec, 40_000), prespec.generate(spec, 40_000, complete=True)
    assert seen.y.isna().mean() == pytest.approx(share, abs=0.006)
    assert seen.dropna().equals(complete[seen.y.notna()])
    fit = sm.Logit(seen.y.isna(), sm.add_constant(complete[["y", "x"]])).fit(disp=0)
    assert near(fit, [fit.params.iloc[0], 3, -1])


def test_missingness_carries_to_what_follows_from_a_variable():
    variables = {
        "smokes": {"type": "binary", "probability": 0.5},
        "daily": {"type": "count", "mean": 9, "range": [1, 99], "applies_if": "smokes", "otherwise": 0},
        "double": {"type": "continuous", "derive": "2 * daily"},
        "gone": {"type": "binary", "derive": "is_missing(smokes)"},
        "later": {"type": "continuous"},
    }
    missing = {"smokes": 0.2, "daily": 0.3, "later": {"probability": "is_missing(daily)"}}
    data = prespec.generate({"variables": variables, "missing": missing}, 2000)
    assert (data.daily[data.smokes == 0] == 0).all()
    assert data.daily[data.smokes.isna()].isna().all()
    assert data.double.equals(2 * data.daily)
    assert (data.gone == data.smokes.isna()).all()
    assert data.later.isna().equals(data.daily.isna())


def test_a_plan_with_the_same_variables_reads_the_data_back():
    declared = {"type": "binary", "column": "SICK", "levels": {"1": "yes", "2": "no"}, "event": "yes"}
    data = prespec.generate({"variables": {"y": declared | {"probability": 0.2}}}, 5000)
    estimate = terms_of(entry_of(plan_of({"y": declared}, "y ~ 1"), data))["Intercept"]["estimate"]
    assert estimate == pytest.approx((data.SICK == "1").mean()) == pytest.approx(0.2, abs=0.02)


def test_the_seed_fixes_the_draws_and_names_do_not():
    one, other = (prespec.generate({"variables": {name: X["x"], "m": X["x"]}}, 9, seed=4) for name in "az")
    pd.testing.assert_frame_equal(one, other.rename(columns={"z": "a"}))
    assert not one.equals(prespec.generate({"variables": {"a": X["x"], "m": X["x"]}}, 9, seed=5))


@pytest.mark.parametrize(
    ("variable", "sections", "words"),
    [
        ({"type": "binary", "mean": 1}, {}, "'mean' does not apply to a binary"),
        ({"type": "binary", "probability": "x"}, {}, "probability is outside 0 to 1"),
        ({"type": "continuous", "mean": "log(x)"}, {}, r"log\(x\) cannot be worked out"),
        ({"type": "binary", "derive": "x"}, {}, "does not fit its type"),
        ({"type": "continuous", "mean": "y"}, {}, "drawn from each other"),
        ({"type": "continuous", "mean": "z"}, {}, "'z' is not declared"),
        ({"type": "continuous", "range": [50, 60]}, {}, "no value in the range"),
        ({"type": "continuous", "effects": {"school": 1}}, {}, "not declared under 'groups'"),
        ({"type": "continuous", "mean": "x", "per": "g"}, {"groups": {"g": 3}}, "'x' varies within"),
        ({"type": "continuous"}, {"groups": {"g": "1e12"}}, "over the limit"),
        ({"type": "continuous"}, {"groups": {"g": 2.5}}, "not a count"),
        ({"type": "continuous"}, {"parameters": {"x": 1}}, "used twice"),
        ({"type": "continuous", "derive": "x"}, {"missing": {"y": 0.1}}, "'y' is derived"),
        ({"type": "continuous"}, {"missing": {"z": 0.1}}, "'z' is not declared"),
        ({"type": "ordinal", "levels": LEVELS, "cuts": [1, 0]}, {}, "ascending"),
    ],
)
def test_mistakes_are_refused(variable, sections, words):
    with pytest.raises(prespec.Refusal, match=words):
        drawn(variable, 500, **sections)
