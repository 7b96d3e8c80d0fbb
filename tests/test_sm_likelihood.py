"""The selection model's likelihood against brute-force integration, and its gradients against finite differences."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sm_support import binary, case, continuous, fitter_of, normal

from prespec.engine.stats.priors import NormalPrior, TriangularPrior, UniformPrior
from prespec.plugins.sm.accuracy import Resolution
from prespec.plugins.sm.condensing import DEGREES, recombine

ALL_ROWS = len(DEGREES) - 1
GROUP = {"type": "categorical", "levels": ["c", "a", "b"], "shares": [2, 1, 1]}


def mixed():
    variables = {
        "g": GROUP,
        "x": continuous('1 + (g == "a")'),
        "y": continuous('x + 0.5 * x * (g == "b")'),
        "a": binary("y - 1"),
    }
    missing = {"g": 0.15, "x": 0.3, "a": 0.2, "y": "-1.5 + 0.5 * y"}
    return case(
        variables, missing, "y ~ x * g", "linear", normal(-0.5, 0.3), 90, auxiliary="a", order="g", response="a"
    )


def mixed_density(b, g, x, y, a, seen):
    ga, gb = g == 1, g == 2
    mean = b[6] + b[7] * x + b[8] * ga + b[9] * gb + x * (b[10] * ga + b[11] * gb)
    return (
        softmax([0, b[0], b[1]])[g.astype(int)]
        * stats.norm.pdf(x, b[2] + b[3] * ga + b[4] * gb, np.exp(b[5]))
        * stats.norm.pdf(y, mean, np.exp(b[12]))
        * bernoulli(a, b[13] + b[14] * x + b[15] * ga + b[16] * gb + b[17] * y)
        * bernoulli(seen, b[18] + b[19] * a + b[20] * y)
    )


def counts():
    variables = {"t": continuous(3, 1.5, distribution="gamma"), "y": {"type": "count", "log_mean": "log(t) - 0.3"}}
    return case(
        variables,
        {"t": 0.3, "y": "-1 + 0.2 * y"},
        "y ~ 1",
        "poisson",
        normal(-0.2, 0.1),
        90,
        {"offset": "log(t)"},
        response="1",
    )


def counts_density(b, log_t, y, seen):
    assert b[3] == 1
    return (
        stats.norm.pdf(log_t, b[0], np.exp(b[1]))
        * stats.poisson.pmf(y, np.exp(b[2] + log_t))
        * bernoulli(seen, b[4] + b[5] * y)
    )


def steep():
    return case({"y": continuous()}, {"y": "12 * y - 6"}, "y ~ 1", "linear", normal(-12, 1), 90)


def steep_density(b, y, seen):
    return stats.norm.pdf(y, b[0], np.exp(b[1])) * bernoulli(seen, b[2] + b[3] * y)


def curved():
    variables = {"x": continuous(), "square": {"type": "continuous", "derive": "x ** 2"}, "y": continuous("square")}
    return case(variables, {"x": 0.3, "y": 0.3}, "y ~ x + square", "linear", normal(0.3, 0.2), 90, response="1")


def curved_density(b, x, y, seen):
    outcome = stats.norm.pdf(y, b[2] + b[3] * x + b[4] * x**2, np.exp(b[5]))
    return stats.norm.pdf(x, b[0], np.exp(b[1])) * outcome * bernoulli(seen, b[6] + b[7] * y)


def multiplied():
    variables = {"x": continuous(), "z": continuous(), "y": continuous("1.5 * x * z")}
    missing = {"both": {"variables": ["x", "z"], "share": 0.2}, "y": "if_else(is_missing(x), -30, -1)"}
    return case(variables, missing, "y ~ x:z", "linear", normal(0, 0.2), 90, response="1")


def multiplied_density(b, x, z, y, seen):
    covariates = stats.norm.pdf(x, b[0], np.exp(b[1])) * stats.norm.pdf(z, b[2] + b[3] * x, np.exp(b[4]))
    return covariates * stats.norm.pdf(y, b[5] + b[6] * x * z, np.exp(b[7])) * bernoulli(seen, b[8] + b[9] * y)


def gated():
    variables = {"s": binary(), "c": continuous(4, applies_if="s", otherwise=0), "y": binary("0.3 * c - 0.5")}
    missing = {"both": {"variables": ["s", "c"], "share": 0.2}, "c": 0.2, "y": 0.3}
    return case(variables, missing, "y ~ c", "logistic", normal(1, 0.5), 90, response="1")


def bernoulli(value, log_odds):
    return expit((2 * value - 1) * log_odds)


def at_a_point(fitter, level=6):
    """The likelihood, and coefficients a little away from those that its nodes were placed for."""
    delta = fitter.task.options.delta["y"][0].normal.mean
    knot = fitter.ridge(Resolution(2, ALL_ROWS)).at(np.array([delta]))
    posterior = fitter.posterior_at(
        Resolution(level, ALL_ROWS), fitter.ridge(Resolution(2, ALL_ROWS)).coordinates, knot.point
    )
    nudge = 0.3 * knot.factor @ np.random.default_rng(0).standard_normal(knot.factor.shape[1])
    return posterior.likelihood, posterior.coordinates.coefficients(knot.point + nudge)


def brute_force(density, coefficients, columns, supports):
    """Sum the density over an even grid for each missing value. The outcome is named y."""
    total = 0
    for row in zip(*columns.values(), strict=True):
        axes = [
            supports[name] if np.isnan(value) else np.array([value]) for name, value in zip(columns, row, strict=True)
        ]
        volume = np.prod([axis[1] - axis[0] for axis in axes if len(axis) > 1])
        seen = not np.isnan(row[list(columns).index("y")])
        total += np.log(density(coefficients, *np.ix_(*axes), seen).sum() * volume)
    return total


LINE = np.arange(-9, 14, 0.1)


@pytest.mark.parametrize(
    ("make", "density", "supports"),
    [
        (mixed, mixed_density, {"g": np.arange(3), "x": LINE, "y": LINE, "a": np.arange(2)}),
        (counts, counts_density, {"t": LINE / 2, "y": np.arange(150)}),
        (steep, steep_density, {"y": np.arange(-8, 8, 0.01)}),
        (multiplied, multiplied_density, {"x": LINE, "z": LINE, "y": LINE * 2}),
        (curved, curved_density, {"x": np.arange(-6, 6, 0.02), "y": np.arange(-8, 45, 0.25)}),
    ],
)
def test_the_likelihood_matches_brute_force_integration(make, density, supports):
    fitter = fitter_of(*make())
    likelihood, coefficients = at_a_point(fitter)
    columns = {name: fitter.joint.columns[name] for name in supports}
    if "t" in columns:
        columns["t"] = np.log(columns["t"])
    uncentred = coefficients.copy()
    intercept = fitter.joint.coefficients_of[-1].start
    uncentred[intercept] -= coefficients[-1] * np.nanmean(columns["y"])
    assert likelihood(coefficients)[0] == pytest.approx(brute_force(density, uncentred, columns, supports), abs=2e-3)


def test_a_gated_variable_is_modelled_only_where_it_applies():
    fitter = fitter_of(*gated())
    likelihood, b = at_a_point(fitter)
    assert [model.step.variable for model in fitter.joint.submodels] == ["s", "c", "y", "y"]
    total = 0
    for s, c, y in zip(*(fitter.joint.columns[name] for name in "scy"), strict=True):

        def rest(c, y=y):
            values = [0, 1] if np.isnan(y) else [y]
            return sum(bernoulli(v, b[-4] + b[-3] * c) * bernoulli(len(values) == 1, b[-2] + b[-1] * v) for v in values)

        amounts = LINE if np.isnan(c) else np.array([c])
        users = stats.norm.pdf(amounts, b[1], np.exp(b[2])) @ rest(amounts) * (0.1 if np.isnan(c) else 1)
        total += np.log((s != 0) * expit(b[0]) * users + (s != 1) * expit(-b[0]) * rest(0))
    assert likelihood(b)[0] == pytest.approx(total, abs=1e-4)


def test_many_missing_continuous_values_match_the_multivariate_normal():
    """At delta 0, with nothing else predicting response, the sub-models multiply to one normal distribution."""
    names = "abcdey"
    variables = {name: continuous(f"0.7 * {names[index - 1]}" if index else 0) for index, name in enumerate(names)}
    missing = {"block": {"variables": list("abcde"), "share": 0.15}, "c": 0.1, "y": 0.2}
    plan, data = case(
        variables, missing, "y ~ a + b + c + d + e", "linear", normal(0, 1), 300, response="1", order=list("abcde")
    )
    likelihood, b = at_a_point(fitter_of(plan, data), level=3)
    *regressions, response = np.split(b, np.cumsum(np.arange(2, 8)))
    slopes = np.array([np.pad(regression[1:-1], (0, 6 - index)) for index, regression in enumerate(regressions)])
    solved = np.linalg.inv(np.eye(6) - slopes)
    mean, root = solved @ [r[0] for r in regressions], solved * np.exp([r[-1] for r in regressions])
    total = np.log(bernoulli(data.y.notna(), response[0])).sum()
    for row in data[list(names)].to_numpy(float):
        if (seen := ~np.isnan(row)).any():
            total += stats.multivariate_normal.logpdf(row[seen], mean[seen], root[seen] @ root[seen].T)
    assert likelihood(b)[0] == pytest.approx(total, abs=0.1)


def differences(function, point, step=1e-5):
    return np.array([function(point + step * e)[0] - function(point - step * e)[0] for e in np.eye(len(point))]) / (
        2 * step
    )


@pytest.mark.parametrize("make", [mixed, counts, curved, gated])
def test_the_gradient_and_the_scores_match_finite_differences(make):
    likelihood, coefficients = at_a_point(fitter_of(*make()), level=1)
    expected = differences(likelihood, coefficients)
    assert likelihood(coefficients)[1] == pytest.approx(expected, abs=1e-5)
    assert likelihood.scores(coefficients).sum(axis=0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "deltas", [[0.3, -1.0], [NormalPrior(0, 0.5), 0.2], [UniformPrior(-1, 0), TriangularPrior(-1, 0, 2)]]
)
def test_the_gradient_that_the_sampler_sees_matches_finite_differences(deltas):
    priors = [{"where": "arm", "fixed": 0}, {"where": "not arm", "fixed": 0}]
    variables = {"arm": binary(), "x": continuous(), "y": continuous("x")}
    density = fitter_of(*case(variables, {"x": 0.1, "y": 0.3}, "y ~ x", "linear", priors, 150)).density(deltas)
    position = np.random.default_rng(1).standard_normal(density.transport.dimensions)
    assert density(position)[1] == pytest.approx(differences(density, position, 1e-6), abs=1e-4)


def test_recombination_keeps_totals_on_few_rows_with_positive_weights():
    rng = np.random.default_rng(2)
    basis, weights = np.vander(rng.standard_normal(5_000), 7).T, rng.gamma(2, size=5_000)
    found = recombine(basis, weights)
    assert found.min() == 0
    assert np.count_nonzero(found) <= 7
    assert basis @ found == pytest.approx(basis @ weights, rel=1e-7)


def test_condensed_rows_give_the_gradient_of_all_rows():
    variables = {"s": binary(), "x": continuous(), "z": continuous("x"), "y": binary("x - 0.5 * z + s")}
    fitter = fitter_of(*case(variables, {"y": "y - 1"}, "y ~ x + z + s", "logistic", normal(-1, 1), 8_000))
    ridge = fitter.ridge(Resolution(0, 2))
    knot = ridge.at(np.array([-1.0]))
    few, every = (fitter.posterior_at(Resolution(0, grain), ridge.coordinates, knot.point) for grain in (2, ALL_ROWS))
    assert few.likelihood.rows < 600
    assert np.abs((few(knot.point)[1] - every(knot.point)[1]) @ knot.factor).max() < 0.01
