"""Whole selection-model analyses, against posteriors worked out on a grid and against the data's generators."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats
from scipy.special import expit, log_expit, logit, logsumexp, softmax
from sm_support import binary, case, continuous, fitter_of, normal
from support import column_of, entry_of, failure_of, plan_of, refusal_of, terms_of

import prespec
from prespec.engine.api.priors import NormalPrior
from prespec.plugins.sm.chains import Diagnostics, Leg, run_leg
from prespec.plugins.sm.marginal import Lead, follow
from prespec.plugins.sm.posterior import Coordinates, Scales
from prespec.plugins.sm.ridge import Ridge
from prespec.plugins.sm.transport import Curved

SEVENTY_SEEN = pd.DataFrame({"y": [1.0] * 140 + [0.0] * 560 + [np.nan] * 300})


def prevalence_plan(delta, **options):
    return plan_of({"y": "binary"}, "y ~ 1", {"method": "sm", "delta": {"y": delta}, **options}, "logistic")


def moments(values, log_mass):
    mass = np.exp(log_mass - log_mass.max())
    values = np.broadcast_to(values, mass.shape)
    mean = np.average(values, weights=mass)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=mass))


def exact_prevalence_posterior(prior, deltas):
    """The log odds, delta and their log posterior on a grid, for SEVENTY_SEEN."""
    beta, alpha, delta = np.ix_(np.linspace(-2.4, 0.2, 105), np.arange(-0.2, 12, 0.04), deltas)
    events, others = expit(beta) * expit(alpha + delta), expit(-beta) * expit(alpha)
    log_mass = 140 * np.log(events) + 560 * np.log(others) + 300 * np.log(1 - events - others)
    return beta, delta, log_mass - (beta**2 + alpha**2) / 200 + prior.logpdf(delta)


@pytest.mark.parametrize(
    ("stated", "prior"),
    [
        (normal(1, 0.5), stats.norm(1, 0.5)),
        (normal(0, 2.5), stats.norm(0, 2.5)),
        ({"uniform": {"low": -3, "high": -1}}, stats.uniform(-3, 2)),
        ({"triangular": {"low": -2, "mode": -1.5, "high": 3}}, stats.triang(0.1, -2, 5)),
    ],
)
def test_where_the_data_cannot_tell_delta_the_answer_follows_its_prior(stated, prior):
    entry = entry_of(prevalence_plan(stated), SEVENTY_SEEN)
    beta, delta, log_mass = exact_prevalence_posterior(prior, np.linspace(*prior.ppf([1e-4, 1 - 1e-4]), 61))
    found, (mean, sd) = entry["details"]["delta"]["y"], moments(delta, log_mass)
    assert (found["mean"], found["sd"]) == pytest.approx((mean, sd), abs=0.1 * sd)
    assert found["sd"] == pytest.approx(prior.std(), rel=0.1)
    mass = np.exp(log_mass - log_mass.max()).sum(axis=(1, 2))
    quantiles = np.interp([0.025, 0.5, 0.975], (mass.cumsum() - mass / 2) / mass.sum(), beta.ravel())
    [estimate], sd = entry["estimates"], moments(beta, log_mass)[1]
    assert [estimate[key] for key in ("lower", "estimate", "upper")] == pytest.approx(quantiles, abs=0.25 * sd)
    assert entry["details"]["max_rhat"] <= 1.01
    assert entry["details"]["min_ess"] >= 400


def test_delta_fixed_at_zero_gives_the_answer_under_missing_at_random():
    [estimate] = entry_of(prevalence_plan({"fixed": 0}), SEVENTY_SEEN)["estimates"]
    assert (estimate["estimate"], estimate["se"]) == pytest.approx((logit(0.2), (700 * 0.16) ** -0.5), abs=0.01)


def test_a_numeric_outcome_with_a_peak_on_each_side_of_zero():
    """Symmetric observed values leave delta's sign open, which R-hat on chains stuck in one peak would miss."""
    seen = stats.norm.ppf((np.arange(120) + 0.5) / 120)
    data = pd.DataFrame({"y": np.r_[seen, [np.nan] * 80]})
    entry = entry_of(plan_of({"y": "continuous"}, "y ~ 1", {"method": "sm", "delta": {"y": normal(0.3, 1.5)}}), data)
    axes = np.linspace(-1.3, 1.3, 53), np.linspace(-0.4, 0.7, 23), np.linspace(-0.6, 6, 45), np.linspace(-4, 4.5, 35)
    mean, log_sd, alpha, delta = np.ix_(*axes)
    nodes, weights = hermegauss(16)
    unseen = sum(w * expit(-alpha - delta * (mean + np.exp(log_sd) * z)) for z, w in zip(nodes, weights, strict=True))
    log_mass = (
        80 * np.log(unseen) + sum(log_expit(alpha + delta * y) for y in seen) + stats.norm.logpdf(delta, 0.3, 1.5)
    )
    log_mass = log_mass - 120 * log_sd - (seen @ seen + 120 * mean**2) / 2 / np.exp(2 * log_sd) - alpha**2 / 200
    found, (centre, sd) = entry["details"]["delta"]["y"], moments(delta, log_mass)
    assert (found["mean"], found["sd"]) == pytest.approx((centre, sd), abs=0.1 * sd)
    assert entry["estimates"][0]["se"] == pytest.approx(moments(mean, log_mass)[1], rel=0.08)


def delta_for(prevalence):
    """In SEVENTY_SEEN, the log odds ratio of being observed that gives this prevalence."""
    return logit(0.14 / prevalence) - logit(0.56 / (1 - prevalence))


def test_a_calibrated_prior_matches_the_closed_form():
    entry = entry_of(prevalence_plan({"calibrate": {"overall": 0.25, "low": 0.17, "high": 0.3}}), SEVENTY_SEEN)
    prior = entry["details"]["delta"]["y"]["prior"]
    expected = delta_for(0.25), (delta_for(0.17) - delta_for(0.25)) / 1.96
    assert (prior["mean"], prior["sd"]) == pytest.approx(expected, abs=0.005)
    assert entry["details"]["overall_mean"]["estimate"] == pytest.approx(0.25, abs=0.01)


def test_an_unreachable_prevalence_is_refused_with_the_range():
    plan = prevalence_plan({"calibrate": {"overall": 0.3, "low": 0.2, "high": 0.6}})
    assert "can be reached is 0.14" in refusal_of(plan, SEVENTY_SEEN)


def test_a_grid_finds_the_tipping_point():
    """At delta d the missing have log odds logit(0.45) - d, so that the overall odds pass 1 as d falls."""
    data = pd.DataFrame({"y": [1.0] * 450 + [0.0] * 550 + [np.nan] * 1000})
    entry = entry_of(prevalence_plan({"grid": {"from": -0.3, "to": 0, "by": 0.3}}), data)
    low, zero = entry["details"]["grid"]
    assert low["estimates"][0]["estimate"] == pytest.approx(logit((0.45 + expit(logit(0.45) + 0.3)) / 2), abs=0.01)
    assert zero["estimates"] == entry["estimates"]
    assert entry["details"]["tipping_point"] == pytest.approx(
        2 * (logit(0.45) + 1.96 * (1000 * 0.2475) ** -0.5), abs=0.04
    )


def test_deltas_by_subgroup_shift_only_their_rows():
    data = pd.concat([SEVENTY_SEEN.assign(arm=0), SEVENTY_SEEN.assign(arm=1)])
    analysis = {"method": "sm", "response": "1", "delta": {"y": [{"where": "arm", "fixed": delta_for(0.35)}]}}
    terms = terms_of(entry_of(plan_of({"y": "binary", "arm": "binary"}, "y ~ arm", analysis, "logistic"), data))
    assert terms["Intercept"]["estimate"] == pytest.approx(logit(0.2), abs=0.015)
    assert terms["arm"]["estimate"] == pytest.approx(logit(0.35) - logit(0.2), abs=0.02)


def test_a_binary_outcome_gives_a_risk_ratio_under_the_poisson_family():
    data = pd.concat([SEVENTY_SEEN.assign(arm=0), SEVENTY_SEEN.assign(arm=1)])
    analysis = {"method": "sm", "draws": 300, "delta": {"y": [{"where": "arm", "fixed": delta_for(0.35)}]}}
    terms = terms_of(entry_of(plan_of({"y": "binary", "arm": "binary"}, "y ~ arm", analysis, "poisson"), data))
    assert terms["arm"]["estimate"] == pytest.approx(np.log(0.35 / 0.2), abs=0.02)
    assert terms["Intercept"]["se"] == pytest.approx(np.sqrt(0.8 / 140), rel=0.1)


def draft(plan, data):
    return prespec.run(plan, data, workers=1, quick=True).analyses["a"]


def test_overdispersed_counts_get_the_sandwich():
    variables = {"x": continuous(), "y": {"type": "count", "log_mean": "1.5 + 0.3 * x", "dispersion": 1}}
    plan, data = case(variables, {"y": 0.2}, "y ~ x", "poisson", {"fixed": 0}, 1500)
    complete = entry_of(plan | {"analyses": {"a": {"method": "cc"}}}, data)
    assert column_of(draft(plan, data), "se") == pytest.approx(column_of(complete, "se"), rel=0.15)


def test_overdispersed_counts_fail_where_delta_would_be_understated():
    variables = {"y": {"type": "count", "log_mean": 1.2, "dispersion": 0.5}}
    assert "as much as Poisson" in failure_of(*case(variables, {"y": 0.3}, "y ~ 1", "poisson", {"fixed": -0.3}))


def test_the_offset_predicts_being_observed_by_default():
    variables = {"t": continuous(3, 1.5, distribution="gamma"), "y": {"type": "count", "log_mean": "log(t) + 0.5"}}
    entry = draft(
        *case(variables, {"y": "1 - 2 * log(t)"}, "y ~ 1", "poisson", normal(0, 0.1), 1500, {"offset": "log(t)"})
    )
    assert entry["details"]["submodels"][-1]["terms"] == ["Intercept", "log(t)"]
    assert entry["estimates"][0]["lower"] < 0.5 < entry["estimates"][0]["upper"]


@pytest.mark.parametrize(("prior", "rows"), [(normal(0, 0.25), 1_500), (normal(-0.8, 0.15), 10_000)])
def test_a_skewed_outcome_cannot_quietly_overrule_the_prior(prior, rows):
    """In the second case the higher peak lies past a deep valley."""
    plan, data = case({"y": continuous(2, 1, distribution="gamma")}, {"y": 0.35}, "y ~ 1", "linear", prior, rows)
    assert "against its prior" in draft(plan, data)["message"]


def skewed_in_two_groups():
    """The groups say that delta is 0, and the skew that it is about 8, with a deep valley near 1."""
    rng = np.random.default_rng(1)
    x = rng.random(1500) < 0.5
    y = 1.15 * x + rng.exponential(size=1500)
    return pd.DataFrame({"x": 1 * x, "y": np.where(rng.random(1500) < 0.35, np.nan, y)})


def test_a_distant_higher_peak_is_not_missed():
    analysis = {"method": "sm", "response": "1", "delta": {"y": normal(0, 1.5)}}
    plan = plan_of({"x": "binary", "y": "continuous"}, "y ~ x", analysis)
    assert "against its prior" in failure_of(plan, skewed_in_two_groups())


def test_a_second_random_delta_with_a_distant_peak_fails_the_analysis():
    data = pd.concat([skewed_in_two_groups().assign(arm=1), skewed_in_two_groups()[:60].assign(arm=0)])
    priors = [{"where": "not arm", **normal(0, 0.01)}, {"where": "arm", **normal(0, 2)}]
    analysis = {"method": "sm", "response": "1", "delta": {"y": priors}}
    plan = plan_of({"x": "binary", "arm": "binary", "y": "continuous"}, "y ~ x", analysis)
    assert "delta number 2 has a second peak" in failure_of(plan, data)


def heavy_tailed(seen, unseen):
    """Symmetric, so that delta's likelihood has equal peaks on the two sides of a deep valley at 0."""
    return pd.DataFrame({"y": np.r_[stats.t.ppf((np.arange(seen) + 0.5) / seen, 3), [np.nan] * unseen]})


def test_a_second_random_delta_centred_between_two_peaks_fails_the_analysis():
    data = pd.concat([heavy_tailed(300, 600).assign(arm=1), heavy_tailed(20, 5).assign(arm=0)])
    priors = [{"where": "not arm", **normal(0, 0.01)}, {"where": "arm", **normal(0.1, 2)}]
    plan = plan_of({"arm": "binary", "y": "continuous"}, "y ~ arm", {"method": "sm", "delta": {"y": priors}})
    assert "delta number 2 has a second peak" in failure_of(plan, data)


def test_chains_cross_a_deep_valley_without_diverging():
    plan = plan_of({"y": "continuous"}, "y ~ 1", {"method": "sm", "delta": {"y": normal(0, 4)}})
    details = entry_of(plan, heavy_tailed(300, 600))["details"]
    assert details["divergences"] == 0
    assert details["delta"]["y"]["sd"] > 1
    assert details["delta"]["y"]["mean"] == pytest.approx(0, abs=0.15)


def test_an_auxiliary_with_one_level_changes_nothing():
    analysis = {"method": "sm", "auxiliary": "adult", "delta": {"y": {"fixed": 0}}}
    plan = plan_of({"y": "binary", "adult": "binary"}, "y ~ 1", analysis, "logistic")
    [estimate] = entry_of(plan, SEVENTY_SEEN.assign(adult=1))["estimates"]
    assert (estimate["estimate"], estimate["se"]) == pytest.approx((logit(0.2), (700 * 0.16) ** -0.5), abs=0.01)


def test_each_of_two_distant_peaks_gets_its_share_of_the_draws():
    """Delta's likelihood is a mixture of N(0, 0.1) and N(-5, 0.3), and the one other parameter is N(delta ** 2, 1)."""
    peaks, prior = stats.norm([0, -5], [0.1, 0.3]), NormalPrior(0, 4)

    def posterior(point):
        logs, distance = peaks.logpdf(point[1]), point[0] - point[1] ** 2
        slope = softmax(logs) @ ((peaks.mean() - point[1]) / peaks.var()) + 2 * point[1] * distance
        return logsumexp(logs) - distance**2 / 2, np.array([-distance, slope])

    coordinates = Coordinates(Scales(np.zeros(2), np.eye(2), np.array([False])), {})
    ridge = Ridge(lambda _: posterior, coordinates, np.zeros(2), scale=1, rows=1000)
    marginal = follow(ridge, np.zeros(1), Lead(1, 0, prior, reach=8))
    transport = Curved(marginal.trimmed(), marginal.knots[0])
    deltas = np.array([transport(np.array([0, z]))[0][1] for z in stats.norm.ppf((np.arange(1000) + 0.5) / 1000)])
    evidence = stats.norm.pdf(peaks.mean(), 0, np.hypot(4, peaks.std()))
    assert np.mean(deltas < -2.5) == pytest.approx(evidence[1] / evidence.sum(), abs=0.002)
    assert deltas[deltas < -2.5].std() == pytest.approx(0.3, rel=0.02)


def test_a_domain_gives_the_terms_of_the_complete_records():
    """The reference level is outside the domain, and rows of unknown domain move the spline's knots."""
    variables = {"g": {"type": "categorical", "levels": ["c", "a", "b"]}, "x": continuous(), "y": continuous("x", 0.2)}
    model = {"domain": 'g != "c"'}
    plan, data = case(variables, {"g": "3 * x - 3", "y": 0.2}, "y ~ g + ns(x, 2)", "linear", {"fixed": 0}, model=model)
    ours, complete = draft(plan, data), entry_of(plan | {"analyses": {"a": {"method": "cc"}}}, data)
    assert column_of(ours, "term") == column_of(complete, "term")
    assert column_of(ours, "estimate") == pytest.approx(column_of(complete, "estimate"), abs=0.02)
    assert ours["rows_used"] == data.g.isin(["a", "b"]).sum()
    assert any("not known to be in the domain" in warning for warning in ours["warnings"])


def test_units_and_origins_do_not_make_the_priors_informative():
    variables = {"s": binary(), "x": continuous(), "y": continuous("x + 0.5 * x * s")}
    plan, data = case(variables, {"y": "0.5 * y - 1"}, "y ~ x * s", "linear", normal(-0.5, 0.1))
    first = terms_of(draft(plan, data))["x:s"]
    plan["analyses"]["a"]["delta"]["y"] = normal(-0.5e-6, 0.1e-6)
    second = terms_of(draft(plan, data.assign(x=2000 + data.x / 100, y=5e7 + 1e6 * data.y)))["x:s"]
    assert second["estimate"] / 1e8 == pytest.approx(first["estimate"], abs=0.3 * first["se"])
    assert second["se"] / 1e8 == pytest.approx(first["se"], rel=0.2)


@pytest.fixture(scope="module")
def cohort():
    variables = {
        "x": continuous(),
        "s": binary("x"),
        "y": binary("-1 + x + 0.5 * s"),
        "a": binary("-1 + 2 * y"),
    }
    missing = {"x": 0.05, "s": 0.1, "y": "0.5 - 2 * y - a"}
    plan, data = case(variables, missing, "y ~ s + x", "logistic", normal(2, 0.2), 2500, {"focus": "s"}, auxiliary="a")
    plan["data"] = {"id": "id"}
    return plan, data.assign(id=range(len(data)))


def test_the_model_removes_the_bias_of_complete_records_and_is_reported(cohort, tmp_path):
    results = prespec.run(*cohort, workers=1, quick=True)
    entry = results.analyses["a"]
    for estimate, truth in zip(entry["estimates"], (-1, 0.5, 1), strict=True):
        assert abs(estimate["estimate"] - truth) < 3 * estimate["se"]
    assert entry_of(cohort[0] | {"analyses": {"a": {"method": "cc"}}}, cohort[1])["estimates"][0]["lower"] > -0.6
    assert [model["variable"] for model in entry["details"]["submodels"]] == ["x", "s", "y", "a", "y"]
    assert entry["rows_used"] == 2500
    shown = json.dumps(entry["report"]["blocks"])
    assert all(words in shown for words in ("sub-models", "prior against its posterior", "Traces", "prevalence"))


def test_results_do_not_depend_on_the_order_of_rows_or_columns(cohort):
    plan, data = cohort[0], cohort[1][:500]
    assert draft(plan, data) == draft(plan, data.iloc[::-1, ::-1])


def test_a_chain_is_the_same_after_a_journey_to_a_worker(cohort):
    fitter = fitter_of(cohort[0], cohort[1][:500])
    shared = fitter.density([NormalPrior(2, 0.2)]), fitter.task.streams
    leg = Leg((0,), np.ones(shared[0].transport.dimensions), 10, 0.8, 3)
    assert np.array_equal(run_leg(shared, leg)[0], run_leg(pickle.loads(pickle.dumps(shared)), leg)[0])


def test_chains_that_have_not_converged_at_the_cap_fail_the_analysis():
    message = failure_of(prevalence_plan(normal(0, 1), draws=10, max_draws=20), SEVENTY_SEEN)
    assert "did not converge in 20 draws" in message
    assert "max_draws" in message


def test_sampling_goes_on_until_the_chains_have_converged():
    details = entry_of(prevalence_plan(normal(0, 1), draws=40), SEVENTY_SEEN)["details"]
    assert details["draws"] >= 160
    assert details["min_ess"] >= 400


@pytest.mark.parametrize(
    "spoil",
    [
        lambda draws: draws + np.linspace(0, 2, 1000)[:, None],
        np.zeros_like,
        lambda draws: draws * np.array([0, 1, 1, 1])[:, None, None],
        lambda draws: draws + np.nan,
    ],
    ids=["all climb alike", "constant", "one stuck", "undefined"],
)
def test_bad_chains_never_pass(spoil):
    draws = np.random.default_rng(0).standard_normal((4, 1000, 1))
    assert Diagnostics.of(draws).converged
    assert not Diagnostics.of(spoil(draws)).converged


def test_a_steep_delta_gives_the_censored_normal():
    """At 20 SDs being observed is a threshold, so half of a standard normal gives mean 0 with variance 1.517 / n."""
    seen = stats.norm.ppf((np.arange(100) + 0.5) / 200)
    analysis = {"method": "sm", "delta": {"y": {"fixed": -20}}}
    entry = draft(plan_of({"y": "continuous"}, "y ~ 1", analysis), pd.DataFrame({"y": np.r_[seen, [np.nan] * 100]}))
    assert entry["estimates"][0]["estimate"] == pytest.approx(0, abs=0.03)
    assert entry["estimates"][0]["se"] == pytest.approx(np.sqrt(1.517 / 200), rel=0.15)


def test_a_grid_names_the_point_that_fails(monkeypatch):
    monkeypatch.setattr("prespec.plugins.sm.fitting.MOST_CELLS", 500)
    grid = {"grid": {"from": 0, "to": 50, "by": 50}}
    plan, data = case({"y": continuous()}, {"y": 0.3}, "y ~ 1", "linear", grid, 60)
    assert draft(plan, data)["message"].startswith("At the grid's delta of 50: Integrating")


VARIABLES = {"y": "binary", "x": "continuous", "a": "binary", "big": {"type": "binary", "derive": "x > 1"}}
FIXED = {"y": {"fixed": 1}}


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {}, "delta"),
        ("y ~ x", {"delta": {"x": {"fixed": 1}}}, "delta is for the outcome"),
        ("big ~ a", {"delta": {"big": {"fixed": 1}}}, "derived"),
        ("x > 1 ~ a", {"delta": {"x": {"fixed": 1}}}, "variable or its logarithm"),
        ("y ~ x", {"delta": FIXED, "response": "x + y"}, "its coefficient is delta"),
        ("y ~ x", {"delta": FIXED, "auxiliary": "x"}, "already holds x"),
        ("y ~ x", {"delta": FIXED, "order": "a"}, "do not include a"),
        ("y ~ x", {"delta": FIXED, "chains": 1}, "at least 2"),
        ("y ~ x", {"delta": FIXED, "max_draws": 100}, "below 'draws'"),
        ("y ~ x", {"delta": {"y": {"fixed": 1, "where": "a and is_missing(y)"}}}, "cannot depend on 'y'"),
    ],
)
def test_plans_that_cannot_apply_are_refused(formula, options, words):
    assert words in refusal_of(plan_of(VARIABLES, formula, {"method": "sm", **options}, "logistic"))


@pytest.mark.parametrize(
    ("wheres", "words"),
    [
        (["x < 2"], "would do nothing"),
        (["x > 2"], "never observed"),
        (["x > 0", "x > 1"], "overlap"),
        (["a"], "unknown for 1 rows"),
    ],
)
def test_subgroups_that_the_data_cannot_support_are_refused(wheres, words):
    data = pd.DataFrame({"y": [0, 1, 0, None], "x": [0, 1, 2, 3], "a": [1, None, 0, 1]})
    delta = {"y": [{"fixed": 1, "where": where} for where in wheres]}
    assert words in refusal_of(plan_of(VARIABLES, "y ~ x", {"method": "sm", "delta": delta}, "logistic"), data)


def test_a_row_with_too_many_combinations_is_refused():
    names = [f"q{number}" for number in range(14)]
    data = pd.DataFrame(dict.fromkeys(["y", *names], (0, 1, None)))
    analysis = {"method": "sm", "delta": FIXED, "auxiliary": names}
    assert "32,768 combinations" in refusal_of(
        plan_of(dict.fromkeys(data, "binary"), "y ~ 1", analysis, "logistic"), data
    )


def test_separation_in_the_analysis_model_fails_it():
    data = pd.DataFrame({"y": [0, 0, 0, 1, 0, None] * 5, "a": [0, 0, 1, 1, 1, 0] * 5, "x": 0})
    plan = plan_of(VARIABLES, "y ~ a", {"method": "sm", "delta": FIXED}, "logistic")
    assert "separat" in failure_of(plan, data).lower()
