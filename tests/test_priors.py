"""Priors for delta: their schema, their distributions against scipy, calibration and tipping points."""

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy import stats
from scipy.special import expit, logit

from prespec.engine.api.priors import calibrate, prior_in_words, stated_distribution
from prespec.engine.stats.tipping import tipping_points
from prespec.spec_schema.priors import Calibrate, Deltas, Grid, Prior, delta_problems
from prespec.spec_schema.problems import Refusal
from prespec.spec_schema.variables import Variable


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        ({"normal": {"mean": -2, "sd": 3}}, stats.norm(-2, 3)),
        ({"uniform": {"low": -1, "high": 4}}, stats.uniform(-1, 5)),
        ({"triangular": {"low": -1, "mode": 0, "high": 4}}, stats.triang(0.2, -1, 5)),
        ({"triangular": {"low": -1, "mode": -1, "high": 4}}, stats.triang(0, -1, 5)),
        ({"triangular": {"low": -1, "mode": 4, "high": 4}}, stats.triang(1, -1, 5)),
    ],
)
def test_distributions_match_scipy(given, reference):
    distribution = stated_distribution(Prior.model_validate(given))
    shares, values = np.linspace(0.001, 0.999, 21), np.linspace(-2, 5, 15)
    assert (distribution.mean, distribution.sd) == pytest.approx((reference.mean(), reference.std()))
    assert distribution.quantile(shares) == pytest.approx(reference.ppf(shares))
    assert np.exp(distribution.log_density(values)) == pytest.approx(reference.pdf(values))
    assert stats.kstest(distribution.draw(np.random.default_rng(1), 2000), reference.cdf).pvalue > 0.01


def test_a_grid_lands_on_round_values_and_includes_both_ends():
    assert Grid.model_validate({"from": -0.3, "to": 0.1, "by": 0.1}).values == (-0.3, -0.2, -0.1, 0, 0.1)
    assert Grid.model_validate({"from": 0, "to": 5, "by": 2}).values == (0, 2, 4, 5)


GRID = {"grid": {"from": 0, "to": 40, "by": 1}}


@pytest.mark.parametrize(
    ("deltas", "words"),
    [
        ({"y": "2"}, "kind of prior"),
        ({"y": {"where": "a > 1"}}, "exactly one"),
        ({"y": {"fixed": 0, "normal": {"mean": 0, "sd": 1}}}, "exactly one"),
        ({"y": {"uniform": {"low": 1, "high": 1}}}, "below"),
        ({"y": {"normal": {"mean": 1, "sd": 1e-20}}}, "too narrow"),
        ({"y": {"triangular": {"low": 0, "mode": 3, "high": 1}}}, "between"),
        ({"y": {"grid": {"from": 1, "to": 0, "by": 1}}}, "ascends"),
        ({"y": {"grid": {"from": 0, "to": 1, "by": 1e-300}}}, "limit"),
        ({"y": {"calibrate": {"overall": 0.5, "low": 0.1, "high": 0.2}}}, "between"),
        ({"y": [{"fixed": 1}, {"fixed": 2, "where": "a > 1"}]}, "overlap"),
        ({"y": GRID, "x": GRID}, "together"),
        ({"y": GRID, "x": GRID, "z": GRID}, "At most 2"),
    ],
)
def test_impossible_priors_are_refused(deltas, words):
    with pytest.raises(ValidationError, match=words):
        TypeAdapter(Deltas).validate_python(deltas)


@pytest.mark.parametrize(
    ("variable", "prior", "words"),
    [
        ({"type": "continuous", "derive": "a + 1"}, {"fixed": 1}, "derived"),
        ({"type": "categorical", "levels": ["b", "a"]}, {"fixed": 1}, "must name a level"),
        ({"type": "categorical", "levels": ["b", "a"]}, {"fixed": 1, "level": "c"}, "not one of the levels"),
        ({"type": "binary"}, {"fixed": 1, "level": "1"}, "only with a categorical"),
        ({"type": "binary"}, {"calibrate": {"overall": 3.2, "low": 2.2, "high": 4.2}}, "between 0 and 1"),
    ],
)
def test_a_prior_must_fit_its_variable(variable, prior, words):
    [problem] = delta_problems({"y": (Prior.model_validate(prior),)}, {"y": Variable.model_validate(variable)})
    assert words in problem.message


@pytest.mark.parametrize("sign", [1, -1])
def test_calibration_matches_the_closed_form(sign):
    """Six in ten are observed, with prevalence 0.2; the rest have their log odds shifted by delta."""
    target = Calibrate(overall=0.3, low=0.15, high=0.35)
    found = calibrate(target, lambda delta: 0.12 + 0.4 * expit(logit(0.2) + sign * delta), name="y", at=())
    centre, low = logit((np.array([0.3, 0.15]) - 0.12) / 0.4) - logit(0.2)
    assert (found.mean, found.sd) == pytest.approx((sign * centre, (centre - low) / 1.959964), abs=1e-3)
    assert "calibrated to an overall mean of 0.3 (0.15 to 0.35)" in prior_in_words(Prior(calibrate=target), found)


def test_an_unreachable_target_is_refused_with_the_range():
    with pytest.raises(Refusal, match=r"mean of 0\.6.*0\.12 to 0\.52"):
        calibrate(Calibrate(overall=0.3, low=0.2, high=0.6), lambda delta: 0.12 + 0.4 * expit(delta), name="y", at=())


def test_tipping_points_are_interpolated_nearest_first():
    deltas = np.array([-8.0, -4, 0, 4])
    points = tipping_points(deltas, lower=1 + deltas, upper=6 + deltas)
    assert [(point.delta, point.limit) for point in points] == [(-1, "lower"), (-6, "upper")]
    assert tipping_points(deltas, lower=9 + deltas, upper=12 + deltas) == []
