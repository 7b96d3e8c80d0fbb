"""The defaults of imputation on data that are far from normal, each set against the fit before values were hidden."""

import numpy as np
import pandas as pd
import pytest
from imputation_support import XY, XYZ, completed, hidden, line, mi, narfcs, predictors_of, some
from support import column_of, entry_of, plan_of

ROWS = 4000


def gaps_in_errors(variables, formula, analysis, truth, data, family="linear", **sections):
    """How many standard errors each estimate is from that of the full data; and the entry."""
    found = entry_of(plan_of(variables, formula, analysis, family, **sections), data)
    full = entry_of(plan_of(variables, formula, "cc", family, **sections), truth)
    return abs(np.subtract(column_of(found, "estimate"), column_of(full, "estimate"))) / column_of(found, "se"), found


def lost_by(values, rng, slope=0.8):
    return rng.logistic(size=len(values)) < slope * (values - values.mean()) / values.std() - 0.5


ERRORS = {
    "skewed": lambda d, rng: 2 * rng.exponential(size=ROWS),
    "spreading with z": lambda d, rng: np.exp(0.5 * d.z) * (rng.exponential(size=ROWS) - 1),
    "spreading with x": lambda d, rng: np.exp(0.4 * d.x) * rng.normal(size=ROWS),
}


@pytest.mark.parametrize("errors", ERRORS)
def test_compatible_imputation_follows_the_shape_and_spread_of_the_residuals(errors):
    rng = np.random.default_rng(11)
    truth = line(ROWS).assign(y=lambda d: d.x + d.z + 0.5 * d.x * d.z + ERRORS[errors](d, rng))
    data = truth.assign(x=hidden(truth.x, lost_by(truth.y, rng)))
    assert gaps_in_errors(XYZ, "y ~ x * z", mi(imputations=8), truth, data)[0].max() < 2


def test_compatible_imputation_allows_for_overdispersed_counts():
    rng = np.random.default_rng(2)
    truth = line(2 * ROWS).assign(y=lambda d: rng.poisson(np.exp(1 + 0.4 * d.x) * rng.exponential(size=2 * ROWS)))
    data = truth.assign(x=hidden(truth.x, lost_by(truth.y, rng, 1.2)))
    assert gaps_in_errors(XY | {"y": "count"}, "y ~ x", mi(), truth, data, "poisson")[0].max() < 2


@pytest.mark.parametrize("selective", [True, False])
def test_a_covariate_lost_in_the_outcomes_long_tail_is_imputed_compatibly(selective):
    rng = np.random.default_rng(3)
    truth = line(ROWS).assign(y=lambda d: d.x + d.z + rng.lognormal(size=ROWS))
    data = truth.assign(x=hidden(truth.x, lost_by(truth.y, rng, 1.0 * selective)))
    gaps, entry = gaps_in_errors(XYZ, "y ~ x + z", mi(screen="add"), truth, data)
    assert gaps.max() < 2
    assert ("compatibly" in entry["report"]["methods"]) == selective


@pytest.mark.parametrize("analysis", [mi(screen="add"), narfcs({"x": {"fixed": 0}}, screen="add")])
def test_an_ordinal_keeps_the_uneven_effects_of_its_levels(analysis):
    rng = np.random.default_rng(4)
    truth = pd.DataFrame({"x": rng.integers(0, 4, 3 * ROWS)})
    truth["y"] = np.array([0.5, 0, 0.2, 0.6])[truth.x] + rng.normal(size=3 * ROWS)
    variables = XY | {"x": {"type": "ordinal", "levels": [0, 1, 2, 3]}}
    data = truth.assign(x=hidden(truth.x, some(3 * ROWS, 0.3)))
    gaps, entry = gaps_in_errors(variables, "y ~ x", analysis, truth, data)
    assert gaps.max() < 2
    assert "multinomial regression" in entry["report"]["methods"]


def test_the_screen_finds_an_effect_that_varies_with_the_weight():
    rng = np.random.default_rng(5)
    truth = line(ROWS).assign(w=rng.choice([1.0, 2.0, 5.0], ROWS), y=lambda d: d.y + 0.3 * d.x * d.w)
    data = truth.assign(y=hidden(truth.y, some(ROWS, 0.4)))
    gaps, entry = gaps_in_errors(XY, "y ~ x", mi(screen="add"), truth, data, design={"weights": "w"})
    assert gaps.max() < 2
    assert "x × the weight" in predictors_of(entry, "y")


def test_a_shifted_amount_follows_the_log_link_of_its_model():
    rng = np.random.default_rng(6)
    truth = line(ROWS).assign(y=lambda d: rng.gamma(50, np.exp(0.2 * d.x)))
    data = truth.assign(y=hidden(truth.y, lost_by(truth.x, rng, 1.5)))
    assert gaps_in_errors(XY, "y ~ x", narfcs({"y": {"fixed": 0}}), truth, data, "poisson")[0].max() < 2


@pytest.mark.parametrize(("limits", "crosses"), [({}, False), ({"range": [-99, 99]}, True)])
def test_a_tail_is_continued_across_zero_only_within_a_declared_range(limits, crosses):
    data = line(ROWS).assign(y=lambda d: hidden(6 + 2 * d.x + d.y, d.x < -0.5))
    assert data.y.min() > 0
    _, tables = completed(XY | {"y": {"type": "continuous"} | limits}, "y ~ x", mi(), data)
    assert tables.y.min() < data.y.min() / 2
    assert (tables.y.min() <= 0) == crosses


def test_a_rating_scale_is_not_continued():
    data = line(ROWS, 0.6).assign(y=lambda d: hidden((3 + d.y).round().clip(1, 5), d.x > 0.5))
    assert completed(XY, "y ~ x", mi(), data)[1].y.max() == 5


def test_a_poisson_model_of_an_amount_does_not_depend_on_its_units():
    rng = np.random.default_rng(7)
    data = line(1500).assign(y=lambda d: np.exp(0.3 * d.x) * rng.gamma(2, 0.5, 1500))
    data["x"] = hidden(data.x, some(1500, 0.35))
    plan = plan_of(XY, "y ~ x", mi(), "poisson")
    slopes = [column_of(entry_of(plan, data.assign(y=unit * data.y)), "estimate")[1] for unit in (1, 1e-4)]
    assert slopes[1] == pytest.approx(slopes[0], abs=0.01)


def test_many_strata_do_not_distort_the_effects_of_a_categorical():
    """The strata are idle, so the answer must be that without them."""
    rng = np.random.default_rng(8)
    data = pd.DataFrame({"x": rng.choice(5, 3000, p=[0.3, 0.2, 0.2, 0.15, 0.15]), "stratum": np.arange(3000) % 100})
    data = data.assign(y=0.5 * data.x + rng.normal(size=3000), x=hidden(data.x, some(3000, 0.4)))
    variables = XY | {"x": {"type": "categorical", "levels": [0, 1, 2, 3, 4]}}
    plain = entry_of(plan_of(variables, "y ~ x", mi(imputations=40)), data)
    stratified = entry_of(plan_of(variables, "y ~ x", mi(imputations=40), design={"strata": "stratum"}), data)
    assert column_of(stratified, "estimate") == pytest.approx(column_of(plain, "estimate"), abs=0.05)
