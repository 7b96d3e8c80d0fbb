"""Skip logic and derivations that make some values likelier to be complete."""

import numpy as np
import pandas as pd
import pytest
from support import entry_of, failure_of, plan_of, terms_of

VARIABLES = {
    "old": "binary",
    "asked": "binary",
    "y": {"type": "continuous", "applies_if": "asked", "otherwise": 0},
    "a": "binary",
    "b": "binary",
    "either": {"type": "binary", "derive": "a or b"},
}
CALIBRATED = {"calibrate": {"old": {0: 500, 1: 500}}}


def sample(rows=6000):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(1.0 * (rng.random((rows, 4)) < [0.5, 0.4, 0.2, 0.2]), columns=["old", "asked", "a", "b"])
    answered = (data.asked == 1) & (rng.random(rows) > 0.15 + 0.45 * data.old)
    data["y"] = (10 + 4 * data.old + rng.normal(size=rows)).where(answered)
    return data.assign(a=data.a.mask(rng.random(rows) < 0.2))


@pytest.mark.parametrize(("method", "key"), [("ipw", "predictors"), ("nrcw", "cells")])
def test_weighting_the_whole_sample_needs_the_gate_among_its_predictors(method, key):
    def plan(*names, **more):
        analysis = {"method": method, key: " + ".join(names) if method == "ipw" else list(names), **more}
        return plan_of(VARIABLES, "y ~ 1", analysis, model={"domain": "asked"})

    assert "Add a variable for being asked" in failure_of(plan("old", **CALIBRATED), sample())
    for sound in plan("old"), plan("old", "asked", **CALIBRATED):
        assert terms_of(entry_of(sound, sample()))["Intercept"]["estimate"] == pytest.approx(12, abs=0.15)
    unknown = sample().assign(asked=lambda d: d.asked.mask(d.index == d.y.isna().idxmax()))
    assert failure_of(plan("old"), unknown).endswith("undo that. Use method: mi.")


def test_weighting_an_outcome_that_one_source_can_settle_needs_that_source():
    plans = [plan_of(VARIABLES, "either ~ 1", {"method": "ipw", "predictors": terms}) for terms in ("old", "b")]
    assert "known only if it is 1" in failure_of(plans[0], sample())
    assert terms_of(entry_of(plans[1], sample()))["Intercept"]["estimate"] == pytest.approx(0.36, abs=0.02)


@pytest.mark.parametrize(
    ("formula", "model", "warned"),
    [
        ("y ~ old", None, True),
        ("either ~ old", None, True),
        ("y ~ old", {"domain": "asked"}, False),
        ("old ~ y", None, False),
    ],
)
def test_complete_records_warn_if_they_favour_some_outcomes(formula, model, warned):
    warnings = entry_of(plan_of(VARIABLES, formula, model=model), sample())["warnings"]
    assert any("hold too many" in warning for warning in warnings) == warned


def test_a_skip_that_only_a_code_declares_counts_too():
    variables = VARIABLES | {"y": {"type": "continuous", "not_applicable": -1, "otherwise": 0}}
    data = sample().assign(y=lambda d: d.y.mask(d.asked == 0, -1))
    assert "do not undo" in failure_of(plan_of(variables, "y ~ 1", {"method": "ipw", "predictors": "old"}), data)


def test_those_who_drop_out_whatever_their_gate_can_be_weighted_for():
    data = sample().assign(a=lambda d: d.b.mask((d.asked == 1) & d.y.isna() | (d.asked == 0) & (d.index % 3 == 0)))
    assert entry_of(plan_of(VARIABLES, "a ~ y", {"method": "ipw", "predictors": "old"}), data)["rows_used"] > 3000
