"""The selection model's defaults for incomplete covariates, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import column_of, entry_of, plan_of

AT_RANDOM = {"method": "sm", "delta": {"y": {"fixed": 0}}}


def test_a_covariate_that_is_lost_with_the_outcome_does_not_predict_being_observed():
    rng = np.random.default_rng(1)
    truth = pd.DataFrame({"t": rng.integers(0, 2, 2000), "x": rng.gamma(8, 8**-0.5, 2000)})
    truth["y"], lost = truth.t + truth.x + rng.normal(size=2000), rng.random(2000) < 0.3
    variables = {"t": "binary", "x": "continuous", "y": "continuous"}
    plan = plan_of(variables, "y ~ t + x", AT_RANDOM, model={"focus": "t"})
    entry = entry_of(plan, truth.assign(x=truth.x.mask(lost), y=truth.y.mask(lost)))
    assert column_of(entry, "estimate", "margins")[0] == pytest.approx(truth.x.mean(), abs=0.1)
    assert "x" not in entry["details"]["submodels"][-1]["terms"]
    assert "leaves out x" in entry["warnings"][0]


@pytest.mark.parametrize("stated", [{}, {"auxiliary": "a"}])
def test_a_derived_covariate_may_be_missing_according_to_its_complete_source(stated):
    rng = np.random.default_rng(2)
    a, noise, error = rng.normal(size=(3, 2000))
    truth = pd.DataFrame({"a": a, "b": 0.5 * a + noise, "y": 0.5 * a + noise + error})
    data = truth.assign(b=truth.b.mask(rng.logistic(size=2000) < 1.5 * a - 0.5), y=truth.y.mask(truth.index % 7 == 0))
    variables = dict.fromkeys("aby", "continuous") | {"x": {"type": "continuous", "derive": "b - a"}}
    entry = entry_of(plan_of(variables, "y ~ x", AT_RANDOM | stated), data)
    assert column_of(entry, "estimate") == pytest.approx(
        smf.ols("y ~ I(b - a)", truth).fit().params.to_list(), abs=0.07
    )


def test_a_predictor_that_is_measured_in_a_random_subsample_still_predicts_being_observed():
    rng = np.random.default_rng(3)
    truth = pd.DataFrame({"z": rng.normal(size=4000)}).assign(y=lambda d: d.z + 0.6 * rng.normal(size=4000))
    data = truth.assign(y=truth.y.mask(rng.logistic(size=4000) > truth.z), z=truth.z.mask(truth.index % 8 > 0))
    [mean] = entry_of(plan_of(dict.fromkeys("yz", "continuous"), "y ~ 1", AT_RANDOM | {"auxiliary": "z"}), data)[
        "estimates"
    ]
    assert mean["estimate"] == pytest.approx(truth.y.mean(), abs=3 * mean["se"])


def test_a_blank_behind_a_lost_gate_does_not_show_that_it_was_shut():
    rng = np.random.default_rng(4)
    truth = pd.DataFrame({"x": rng.normal(size=3000), "asked": rng.integers(0, 2, 3000)})
    truth["y"], lost = truth.asked * (5 + truth.x + rng.normal(size=3000)), rng.random(3000) < 0.2
    answered = (truth.asked == 1) & ~lost & (rng.random(3000) < 0.75)
    variables = {
        "x": "continuous",
        "asked": "binary",
        "y": {"type": "continuous", "applies_if": "asked", "otherwise": 0},
    }
    entry = entry_of(
        plan_of(variables, "y ~ x", AT_RANDOM), truth.assign(y=truth.y.where(answered), asked=truth.asked.mask(lost))
    )
    assert column_of(entry, "estimate") == pytest.approx(smf.ols("y ~ x", truth).fit().params.to_list(), abs=0.07)
    assert "asked" in entry["report"]["methods"].partition("being observed on its value")[2].partition(".")[0]
