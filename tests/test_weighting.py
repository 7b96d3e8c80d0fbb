"""IPW and cell weighting, against a second implementation whose variance comes from numerical derivatives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import column_of, entry_of, failure_of, plan_of, refusal_of
from survey_sample import FROM_R, SAMPLE, VARIABLES, survey_plan

import prespec
from prespec.engine.stats import glm

RESPONDED = SAMPLE.score.notna().to_numpy()
AGE, SMOKER, WEIGHT, ILL = (SAMPLE[name].fillna(0).to_numpy(float) for name in ("age", "smoker", "weight", "ill"))
PSUS = SAMPLE.groupby(["stratum", "psu"]).ngroup().to_numpy()
STRATA = SAMPLE.groupby(PSUS).stratum.first()
TOTALS = {"group": {"placebo": 3200, "booster": 3100, "active": 2700}, "smoker": {"0": 5500, "1": 3500}}


def logistic(y, columns, weights):
    x = np.column_stack([np.ones(len(y)), *columns])
    beta = sm.GLM(y, x, sm.families.Binomial(), var_weights=weights + 1e-30).fit(tol=1e-14).params
    return beta, 1 / (1 + np.exp(-x @ beta))


MARGINS = [
    (SAMPLE[name].astype(str) == level, total) for name, totals in TOTALS.items() for level, total in totals.items()
]


def raked(weights):
    for rows, total in [(rows.to_numpy(), total) for rows, total in MARGINS] * 30:
        weights = np.where(rows, weights * total / weights[rows].sum(), weights)
    return weights


def by_hand(options, counts):
    """Coefficients of ill ~ smoker + age, then the standardised risk difference; `counts` resample the rows."""
    weights = WEIGHT * counts
    if options["method"] == "nrcw":
        totals = pd.DataFrame({"all": weights, "kept": weights * RESPONDED}).groupby([SAMPLE.group, SMOKER])
        plain = weights * RESPONDED * (totals["all"].transform("sum") / totals["kept"].transform("sum")).to_numpy()
    else:
        fitting = weights if options.get("use_weights") else counts
        plain = weights * RESPONDED / logistic(RESPONDED * 1.0, [AGE, SMOKER], fitting)[1]
    final = plain * logistic(RESPONDED * 1.0, [AGE], fitting)[1] if "stabilize" in options else plain
    if "calibrate" in options:
        plain, final = raked(plain), raked(final)
    beta, _ = logistic(ILL, [SMOKER, AGE], final)
    risks = [
        np.average(1 / (1 + np.exp(-beta[0] - beta[1] * level - beta[2] * AGE)), weights=plain) for level in (0, 1)
    ]
    return np.append(beta, risks[1] - risks[0])


def ours(options, frame=SAMPLE, **design):
    entry = entry_of(survey_plan("ill ~ smoker + age", options, "logistic", focus="smoker", **design), frame)
    rows = [*entry["estimates"], *(row for row in entry["margins"] if row["kind"] == "difference")]
    return [row["estimate"] for row in rows], [row["se"] for row in rows]


IPW = {"method": "ipw", "predictors": "age + smoker"}
NRCW = {"method": "nrcw", "cells": ["group", "smoker"]}
CASES = [IPW, IPW | {"use_weights": True, "stabilize": "age"}, NRCW, NRCW | {"calibrate": TOTALS}]


@pytest.mark.parametrize("options", CASES)
def test_linearised_errors_are_the_derivatives_of_the_whole_procedure(options):
    centre = by_hand(options, np.ones(len(SAMPLE)))
    pulls = pd.DataFrame([(by_hand(options, 1 + 1e-6 * (psu == PSUS)) - centre) / 1e-6 for psu in STRATA.index])
    variance = sum(len(stratum) * stratum.var() for _, stratum in pulls.groupby(STRATA))
    estimates, errors = ours(options)
    assert estimates == pytest.approx(centre, rel=1e-7)
    assert errors == pytest.approx(np.sqrt(variance).to_numpy(), rel=1e-4)


@pytest.mark.parametrize("options", CASES)
def test_the_adjustment_is_redone_in_each_replicate(options):
    counts = np.random.default_rng(5).poisson(1, (4, len(STRATA)))[:, PSUS] * 1.0
    frame = SAMPLE.assign(**{f"r{index}": WEIGHT * row for index, row in enumerate(counts)})
    design = {"weights": "weight", "replicates": {"type": "bootstrap", "columns": ["r0", "r1", "r2", "r3"]}}
    deviations = np.array([by_hand(options, row) for row in counts]) - by_hand(options, np.ones(len(SAMPLE)))
    assert ours(options, frame, design=design)[1] == pytest.approx(np.sqrt((deviations**2).sum(axis=0) / 3), rel=1e-6)


def test_raking_matches_r():
    entry = entry_of(survey_plan("score ~ 1", {"method": "ipw", "predictors": "1", "calibrate": TOTALS}), SAMPLE)
    assert entry["estimates"][0]["estimate"] == pytest.approx(FROM_R["raked"]["estimate"])


def test_calibration_comes_before_the_domain():
    options = {"method": "ipw", "predictors": "1", "calibrate": TOTALS}
    entry = entry_of(survey_plan("score ~ 1", options, domain="age > 50"), SAMPLE)
    expected = np.average(SAMPLE.score.fillna(0), weights=raked(WEIGHT * RESPONDED) * (AGE > 50))
    assert entry["estimates"][0]["estimate"] == pytest.approx(expected)


def test_trimming_caps_the_adjustment():
    factor = 1 / logistic(RESPONDED * 1.0, [AGE, SMOKER], np.ones(len(AGE)))[1][RESPONDED]
    weights = WEIGHT[RESPONDED] * np.minimum(factor, np.quantile(factor, 0.8))
    entry = entry_of(survey_plan("score ~ 1", IPW | {"trim": 0.8}), SAMPLE)
    assert entry["estimates"][0]["estimate"] == pytest.approx(np.average(SAMPLE.score[RESPONDED], weights=weights))


def test_adjusting_leaves_the_base_weights_for_the_next_analysis():
    frame = pd.DataFrame({"y": [1, 3, np.nan, np.nan, 8, 6], "g": [0, 0, 0, 0, 1, 1], "w": 10.0})
    plan = plan_of({"y": "continuous", "g": "binary"}, "y ~ 1", design={"weights": "w"})
    plan["analyses"] = {"cells": {"method": "nrcw", "cells": "g", "min_respondents": 1}, "after": {"method": "cc"}}
    results = prespec.run(plan, frame)
    assert results.analyses["cells"]["details"]["weights"]["largest"] == 20
    assert results.estimates.estimate.tolist() == pytest.approx([(20 * 4 + 10 * 14) / 60, 4.5])
    assert (frame.w == 10).all()


@pytest.mark.parametrize("rare", [2, 100])
def test_saturated_ipw_equals_cell_weighting(rare):
    rng = np.random.default_rng(rare)
    g = np.repeat([0, 1, 2], [400, 400, 30])
    seen = np.where(g == 0, np.arange(830) % rare == 0, (g == 2) | (rng.random(830) < 0.7))
    frame = pd.DataFrame({"g": g, "y": np.where(seen, rng.normal(g), np.nan), "w": rng.lognormal(size=830) * 1e5})
    variables = {"y": "continuous", "g": {"type": "categorical", "levels": [0, 1, 2]}}
    analyses = [{"method": "ipw", "predictors": "g", "use_weights": True}, NRCW | {"cells": "g", "min_respondents": 1}]
    first, second = (entry_of(plan_of(variables, "y ~ 1", a, design={"weights": "w"}), frame) for a in analyses)
    for key in ("estimate", "se"):
        assert column_of(first, key) == pytest.approx(column_of(second, key), rel=1e-6)


def test_an_unconverged_response_model_fails(monkeypatch):
    monkeypatch.setattr(glm, "MAX_ITERATIONS", 1)
    assert "did not converge" in failure_of(survey_plan("score ~ 1", IPW), SAMPLE)


def test_a_level_without_respondents_is_named():
    frame = SAMPLE.assign(score=SAMPLE.score.where(SAMPLE.group != "booster"))
    assert "group[booster]" in failure_of(survey_plan("score ~ 1", IPW | {"predictors": "age + group"}), frame)


def test_aliased_response_terms_are_dropped_and_reported():
    entry = entry_of(survey_plan("score ~ 1", IPW | {"predictors": "age + smoker + I(2 * age)"}), SAMPLE)
    assert entry["details"]["dropped"] == ["I(2 * age)"]
    assert "left out 2 * age" in entry["warnings"][0]
    assert entry["estimates"][0] == pytest.approx(entry_of(survey_plan("score ~ 1", IPW), SAMPLE)["estimates"][0])


def test_incomplete_predictors_are_refused_or_counted():
    frame = SAMPLE.assign(smoker=SAMPLE.smoker.where(SAMPLE.index >= 20))
    assert "'smoker' is missing in 20 rows" in refusal_of(survey_plan("score ~ 1", IPW), frame)
    entry = entry_of(survey_plan("score ~ 1", IPW | {"incomplete_predictors": "drop"}), frame)
    assert entry["exclusions"][-1] == {"reason": "Missing a predictor of response", "rows": RESPONDED[:20].sum()}
    assert entry["rows_used"] + sum(step["rows"] for step in entry["exclusions"]) == len(frame)


def test_with_nothing_missing_the_weights_stay():
    weighted, plain = (entry_of(survey_plan("years ~ age", method), SAMPLE) for method in (IPW, "cc"))
    assert column_of(weighted, "se") == pytest.approx(column_of(plain, "se"))


def test_sparse_cells_merge_along_the_last_variable_to_a_neighbour():
    seen = RESPONDED & ~((SMOKER == 1) & (AGE >= 60) & (SAMPLE.index % 9 > 0))
    frame = SAMPLE.assign(score=SAMPLE.score.where(seen))
    entry = entry_of(survey_plan("score ~ 1", {"method": "nrcw", "cells": ["smoker", "band"]}), frame)
    assert entry["details"]["merged"] == [["1, middle", "1, old"]]
    cell = SMOKER * 10 + (AGE >= 40) + ((AGE >= 60) & (SMOKER == 0))
    factor = pd.Series(WEIGHT).groupby(cell).transform("sum") / pd.Series(WEIGHT * seen).groupby(cell).transform("sum")
    expected = np.average(frame.score.fillna(0), weights=WEIGHT * seen * factor)
    assert entry["estimates"][0]["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("analysis", "words"),
    [
        (IPW | {"stabilize": "years"}, "not a covariate of the analysis model"),
        (IPW | {"stabilize": "age", "calibrate": TOTALS}, "would bias the result"),
        ({"method": "ipw"}, "'predictors' is required"),
        (NRCW | {"cells": "age"}, "cannot form cells"),
        (NRCW | {"calibrate": {"group": {"placebo": 1, "active": 2}}}, "no total for booster"),
        (NRCW | {"calibrate": TOTALS | {"smoker": {"0": 1, "1": 2}}}, "different populations"),
    ],
)
def test_options_that_cannot_apply_are_refused(analysis, words):
    assert words in refusal_of(plan_of(VARIABLES, "score ~ age", analysis))


def test_switching_a_feature_off_is_never_refused():
    off = IPW | {"stabilize": False, "trim": None, "select": "off", "calibrate": "none"}
    assert ours(off) == ours(IPW)


def test_an_outcome_asked_only_in_a_partly_unknown_domain_fails():
    frame = SAMPLE.assign(
        score=SAMPLE.score.where((SMOKER == 1) | (SAMPLE.index < 9)), smoker=SAMPLE.smoker.where(SAMPLE.index > 0)
    )
    assert "applies_if" in failure_of(survey_plan("score ~ 1", IPW | {"predictors": "age"}, domain="smoker"), frame)
