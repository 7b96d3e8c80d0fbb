"""The solver and the analysis model, against statsmodels and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import column_of, entry_of, failure_of, plan_of, terms_of
from survey_sample import SAMPLE, VARIABLES

from prespec.engine.stats import glm

FAMILIES = {"identity": sm.families.Gaussian(), "logit": sm.families.Binomial(), "log": sm.families.Poisson()}


def regression(link, rows, seed=3):
    rng = np.random.default_rng(seed)
    x = np.asfortranarray(np.column_stack([np.ones(rows), rng.normal(size=(rows, 3))]))
    offset = rng.normal(size=rows) / 3
    mean = FAMILIES[link].fitted(x @ [0.3, 0.8, -0.5, 0] + offset)
    y = {"identity": rng.normal, "logit": lambda p: rng.binomial(1, p), "log": rng.poisson}[link](mean)
    return x, y.astype(float), rng.lognormal(size=rows), offset


@pytest.mark.parametrize("rows", [60, 90_000])
@pytest.mark.parametrize("link", FAMILIES)
def test_solver_matches_statsmodels(link, rows):
    x, y, weights, offset = regression(link, rows)
    theirs = sm.GLM(y, x, FAMILIES[link], offset=offset, var_weights=weights).fit(tol=1e-13, scale=1.0)
    ours = glm.fit_glm(x, y, link, weights, offset)
    assert ours.coefficients == pytest.approx(theirs.params, abs=1e-9)
    assert ours.bread == pytest.approx(theirs.cov_params(), rel=1e-4)


@pytest.mark.parametrize("link", FAMILIES)
def test_units_and_origins_do_not_change_the_fit(link):
    x, y, weights, offset = regression(link, 400)
    year = 2010 + x[:, 1]
    raw = np.column_stack([x[:, 0], year, year**2, x[:, 2] * 1e-9, x[:, 3] * 1e9])
    tidy = np.column_stack([x, x[:, 1] ** 2])
    assert glm.fit_glm(raw, y, link, weights, offset).mean == pytest.approx(
        glm.fit_glm(tidy, y, link, weights, offset).mean, abs=1e-6
    )


def test_a_bad_start_still_converges():
    x, y, weights, _ = regression("logit", 300)
    from_afar = glm.fit_glm(x, y, "logit", weights, start=np.array([6.0, -9, 7, 4]))
    assert from_afar.coefficients == pytest.approx(glm.fit_glm(x, y, "logit", weights).coefficients)


@pytest.mark.parametrize(
    ("cells", "variable"),
    [
        ((1, 0), {}),
        ((True, False), {}),
        (("ill", "well"), {"levels": ["ill", "well"], "event": "ill"}),
        ((1, 2), {"levels": {1: "yes", 2: "no"}, "event": "yes"}),
    ],
)
def test_the_event_is_modelled_in_every_coding(cells, variable):
    frame = pd.DataFrame({"x": [1] * 4 + [0] * 4, "y": [cells[index] for index in (0, 0, 0, 1, 0, 1, 1, 1)]})
    entry = entry_of(plan_of({"x": "binary", "y": {"type": "binary", **variable}}, "y ~ x", family="logistic"), frame)
    assert terms_of(entry)["x"]["estimate"] == pytest.approx(np.log(9))
    assert f"(event: {variable['event']})" in entry["report"]["methods"] if variable else entry["ratio"] == "odds ratio"


def test_without_a_design_errors_are_model_based():
    entry = entry_of(plan_of(VARIABLES, "score ~ age + smoker"), SAMPLE)
    theirs = sm.OLS.from_formula("score ~ age + smoker", SAMPLE).fit()
    assert column_of(entry, "se") == pytest.approx(theirs.bse.to_numpy())
    assert column_of(entry, "lower") == pytest.approx(theirs.conf_int()[0].to_numpy())


def test_a_factor_without_its_margin_is_coded_in_full():
    entry = entry_of(plan_of(VARIABLES, "score ~ age:group"), SAMPLE)
    theirs = sm.OLS.from_formula("score ~ age:group", SAMPLE).fit().params
    assert {term: row["estimate"] for term, row in terms_of(entry).items()} == pytest.approx(theirs.to_dict())


def test_collinear_terms_are_named():
    variables = VARIABLES | {"never": {"type": "binary", "derive": "not smoker"}}
    assert "never is collinear with smoker" in failure_of(plan_of(variables, "score ~ smoker + age + never"), SAMPLE)


def test_a_level_seen_only_in_incomplete_rows_is_named():
    frame = SAMPLE.assign(score=SAMPLE.score.where(SAMPLE.group != "active"))
    assert "group[active] never occurs" in failure_of(plan_of(VARIABLES, "score ~ group"), frame)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("level", ["placebo", "active"])
def test_separation_is_named(family, level):
    frame = SAMPLE.assign(ill=SAMPLE.ill.where(SAMPLE.group != level, 0))
    message = failure_of(plan_of(VARIABLES, "ill ~ age + group", family=family), frame)
    assert "group[active]" in message
    assert "separation" in message
    assert "age" not in message


def test_separation_by_a_number_is_found():
    frame = SAMPLE.assign(ill=(SAMPLE.age > 50.05).astype(int))
    assert "by age (separation)" in failure_of(plan_of(VARIABLES, "ill ~ age", family="logistic"), frame)


def test_a_rare_but_finite_effect_is_not_separation():
    frame = pd.DataFrame({"x": [1] * 3 + [0] * 200_000, "y": [1, 1, 0] + [1] + [0] * 199_999})
    entry = entry_of(plan_of({"x": "binary", "y": "binary"}, "y ~ x", family="logistic"), frame)
    assert terms_of(entry)["x"]["estimate"] == pytest.approx(np.log(2 * 199_999))


def test_an_undefined_term_fails_instead_of_losing_rows():
    assert "log(age - 30) cannot be worked out" in failure_of(plan_of(VARIABLES, "score ~ log(age - 30)"), SAMPLE)
    within = plan_of(VARIABLES, "score ~ log(age - 30)", model={"domain": "age > 30"})
    assert entry_of(within, SAMPLE)["rows_used"] == len(SAMPLE.query("age > 30").dropna())


def test_a_far_outlier_is_not_separation():
    frame = pd.DataFrame({"x": [*range(1, 9), 1e6], "y": [0, 0, 1, 0, 1, 0, 1, 1, 1]})
    entry = entry_of(plan_of({"x": "continuous", "y": "binary"}, "y ~ x", family="logistic"), frame)
    assert column_of(entry, "estimate") == pytest.approx([-2.67338, 0.594084], rel=1e-5)


def test_two_slopes_by_group_share_their_overall_slope():
    variables = VARIABLES | {"smoker": {"type": "categorical", "levels": [0, 1]}}
    entry = entry_of(plan_of(variables, "score ~ group:age + smoker:age"), SAMPLE)
    assert column_of(entry, "term")[-2:] == ["group[active]:age", "smoker[1]:age"]


@pytest.mark.parametrize("method", ["cc", "fiml", "mi"])
def test_a_level_outside_the_domain_has_no_term(method):
    frame = SAMPLE.assign(group=SAMPLE.group.where(SAMPLE.index % 40 > 0)) if method == "mi" else SAMPLE
    model = {"domain": 'group != "placebo"', "focus": "group"}
    entry = entry_of(plan_of(VARIABLES, "years ~ group", method, model=model), frame)
    means = SAMPLE.groupby("group").years.mean()
    expected = {"Intercept": means.booster, "group[active]": means.active - means.booster}
    assert {term: row["estimate"] for term, row in terms_of(entry).items()} == pytest.approx(expected, abs=0.04)
    assert column_of(entry, "level", "margins") == ["booster", "active", "active"]
    assert any("The reference is 'booster' instead" in warning for warning in entry["warnings"])
