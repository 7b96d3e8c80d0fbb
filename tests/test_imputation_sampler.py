"""The sampler's regressions, kernels and pooling, against statsmodels and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from prespec.engine.stats.imputation import compiled, kernels, posterior
from prespec.engine.stats.imputation.direct_fit import DirectFit
from prespec.engine.stats.imputation.normal import Normal
from prespec.engine.stats.imputation.pooling import Pooled
from prespec.engine.stats.imputation.problem import Problem, Target
from prespec.engine.stats.imputation.quadratic import Quadratic
from prespec.engine.stats.imputation.sampler import Sampler
from prespec.engine.stats.imputation.table import EVERY, Block, Plain, Table
from prespec.plugins.imputers import prespec_imputers

IMPUTERS = {imputer.name: imputer for imputer in prespec_imputers()}


def sampler_of(columns, imputers, clusters=None, use_compiled=False):
    """Each variable predicts all the others."""
    blocks = [Block(name, (name,), Plain(name), frozenset([name])) for name in columns]
    targets = [
        Target(
            name,
            name,
            IMPUTERS[imputer],
            ~np.isnan(columns[name]),
            np.isnan(columns[name]),
            tuple(j for j, other in enumerate(columns) if other != name),
            0 if imputer in ("normal", "poisson") else int(np.nanmax(columns[name])) + 1,
        )
        for name, imputer in imputers.items()
    ]
    return Sampler(Problem(columns, blocks, targets, clusters), np.random.default_rng(0), compiled=use_compiled)


def fitted(y, x, imputer, clusters=None):
    """The posterior of y's model, the donors' values and their predictors; the last row is to be imputed."""
    [visit] = sampler_of({"y": np.append(y[:-1], np.nan), "a": x[0], "b": x[1]}, {"y": imputer}, clusters).visits
    visit.fitter.conditional(np.random.default_rng(0), None)
    return visit.fitter.posterior, visit.frame.y, visit.frame.x(visit.frame.donors).T


def draws_of(model, count=1500):
    rng = np.random.default_rng(1)
    return [model.draw(rng) for _ in range(count)]


@pytest.mark.parametrize("imputer", ["normal", "logistic", "poisson", "multinomial", "ordinal"])
def test_parameters_are_drawn_around_the_maximum_likelihood_fit(imputer):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(2, 1500))
    latent = x[0] - 0.5 * x[1] + rng.logistic(size=1500)
    values = {"normal": latent, "logistic": latent > 1, "poisson": rng.poisson(np.exp(x[0] / 2))}
    model, y, design = fitted(values.get(imputer, np.digitize(latent, [0, 1, 2])).astype(float), x, imputer)
    if imputer == "ordinal":
        fit = OrderedModel(y, design[:, 1:], distr="logit").fit(method="newton", disp=False)
        expected, se = (fit.params * [1, 1, -1, 1, 1])[[2, 0, 1, 3, 4]], fit.bse[[2, 0, 1, 3, 4]]
    else:
        kind = {"normal": sm.OLS, "logistic": sm.Logit, "poisson": sm.Poisson, "multinomial": sm.MNLogit}[imputer]
        fit = kind(y, design).fit(disp=False)
        expected, se = fit.params.T.ravel(), fit.bse.T.ravel()
    drawn = np.array([draw.parameters for draw in draws_of(model)])
    assert (drawn.mean(axis=0) - expected) / se == pytest.approx(0, abs=0.2)
    assert drawn.std(axis=0) == pytest.approx(se, rel=0.07)


def test_cluster_effects_match_a_linear_mixed_model():
    rng, clusters = np.random.default_rng(3), np.sort(np.random.default_rng(4).integers(0, 80, 900))
    x = np.array([rng.normal(size=900), rng.normal(size=80)[clusters]])
    model, y, design = fitted(
        x.sum(axis=0) + rng.normal(size=80)[clusters] + 2 * rng.normal(size=900), x, "normal", clusters
    )
    fit, draws = sm.MixedLM(y, design, clusters[:-1]).fit(), draws_of(model)
    drawn = np.array([draw.parameters for draw in draws])
    assert (drawn.mean(axis=0) - fit.fe_params) / fit.bse_fe == pytest.approx(0, abs=0.12)
    assert drawn.std(axis=0) == pytest.approx(fit.bse_fe, rel=0.07)
    effects = np.array([draw.effects[:, 0] for draw in draws])
    assert effects.mean(axis=0) == pytest.approx([fit.random_effects[c].iloc[0] for c in range(80)], abs=0.12)
    assert effects.var() == pytest.approx(fit.cov_re[0, 0], rel=0.1)


@pytest.mark.parametrize("logit", [False, True])
@pytest.mark.parametrize("width", [1, 5, 6])
def test_compiled_passes_equal_numpys(logit, width):
    rng = np.random.default_rng(5)
    matrix = np.vstack([np.ones(3000), rng.normal(size=(7, 3000)), rng.random(3000) < 0.3])
    lines, coefficients = np.array([0, 5, 2, 7, 3, 1][:width]), 3 * rng.normal(size=width)
    rows = np.concatenate([np.arange(1300), np.arange(1300, 3000, 3)])
    for clusters in ((kernels.NO_CLUSTERS, kernels.NO_VALUES), (rng.integers(0, 9, 3000), rng.normal(size=9))):
        ours, plain = (k.moments(matrix, lines, 8, rows, coefficients, logit, *clusters) for k in (compiled, kernels))
        assert np.tril(ours[0][: width + 1, : width + 1]) == pytest.approx(np.tril(plain[0]), rel=1e-9)
        assert ours[1] == pytest.approx(plain[1], rel=1e-9)
    assert compiled.predict(matrix, lines, rows, coefficients) == pytest.approx(coefficients @ matrix[lines][:, rows])


@pytest.mark.parametrize("log_odds", [-50, -7.5, -5.3, 0.003, 2, 6.5, 50])
def test_compiled_events_have_the_right_probability(log_odds):
    rows, first = np.zeros(2_000_000, np.intp), np.zeros(1, np.intp)
    events = compiled.bernoulli(
        np.ones((1, 1)), first, rows, np.array([log_odds - 1.0]), np.ones(len(rows)), np.random.default_rng(6)
    )
    assert stats.binomtest(int(events.sum()), len(rows), expit(log_odds)).pvalue > 0.001


def test_kept_moments_stay_exact_and_one_step_reaches_the_mode():
    rng, rows = np.random.default_rng(7), 20_000
    z = rng.normal(size=rows)
    columns = {"z": z, "x": z + rng.normal(size=rows), "w": 1.0 * (z + rng.logistic(size=rows) > 2)}
    columns["y"] = 1.0 * (columns["x"] + columns["w"] + rng.logistic(size=rows) > 3)
    for name, share in {"x": 0.05, "w": 0.05, "y": 0.7}.items():
        columns[name][rng.random(rows) < share] = np.nan
    sampler = sampler_of(columns, {"x": "normal", "w": "logistic", "y": "logistic"}, use_compiled=True)
    assert sampler.visits[1].fitter.posterior.likelihood.sums.tracker
    for delta in (0.0, -3.0, -3.1, 1.0):
        sampler.chain(rng, 3, {"y": np.array([delta])})
        for visit in sampler.visits:
            model, frame = visit.fitter.posterior, visit.frame
            model.refit()
            kept = model.likelihood.expand(model.anchor, None)
            fresh = Quadratic.of_moments(*frame.moments(frame.donors, model.anchor, model.likelihood.logit, None), None)
            assert kept.score == pytest.approx(fresh.score, abs=1e-7)
            assert np.tril(kept.information) == pytest.approx(np.tril(fresh.information), abs=1e-7)
            fit = (sm.Logit if model.likelihood.logit else sm.OLS)(frame.y, frame.x(frame.donors).T).fit(disp=False)
            assert (model.mode - fit.params) / fit.bse == pytest.approx(0, abs=1.5 * posterior.MODE_ERROR)


@pytest.mark.parametrize("logit", [False, True])
def test_the_direct_fit_equals_statsmodels(logit):
    rng = np.random.default_rng(8)
    columns = {"age": rng.normal(50, 10, 800), "male": 1.0 * (rng.random(800) < 0.4)}
    columns["y"] = 1.0 * (columns["age"] / 10 + columns["male"] + rng.logistic(size=800) > 6)
    blocks = [Block(name, (name,), Plain(name), raw=name == "y") for name in columns]
    found = DirectFit(Table(columns, {}, blocks, False), 2, [0, 1], logit, np.zeros(3))()
    fit = (sm.Logit if logit else sm.OLS)(columns["y"], np.c_[np.ones(800), columns["age"], columns["male"]]).fit(
        disp=False
    )
    assert (found.values - fit.params) / fit.bse == pytest.approx(0, abs=1e-3)
    assert found.se == pytest.approx(fit.bse, rel=5e-3)
    columns["y"] = columns["male"]
    assert DirectFit(Table(columns, {}, blocks, False), 2, [0, 1], True, np.zeros(3))() is None


@pytest.mark.parametrize("mean", [0.5, -60, 60])
def test_truncated_draws_follow_the_truncated_normal(mean):
    drawn = Normal(np.full(5000, float(mean)), 2.0, (0, 3), False).draw(np.random.default_rng(9), EVERY)
    assert stats.kstest(drawn, stats.truncnorm(-mean / 2, (3 - mean) / 2, mean, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("estimates", "complete_df", "total", "df"),
    [
        (range(13, 18), np.inf, 8, 28.444),
        (range(13, 18), 15, 8, 6.445),
        ([15] * 5, 15, 5, 13.333),
        ([15] * 5, np.inf, 5, np.inf),
    ],
)
def test_barnard_rubin_degrees_of_freedom(estimates, complete_df, total, df):
    pooled = Pooled(np.array(estimates, float)[:, None], np.array([[5.0]]), complete_df, True)
    assert (pooled.values[0], pooled.total[0, 0], pooled.df[0]) == pytest.approx((15, total, df), abs=1e-3)


def test_the_fraction_of_missing_information():
    pooled = Pooled(np.arange(13.0, 18)[:, None], np.array([[5.0]]), np.inf, False)
    assert pooled.missing_information == pytest.approx((0.6 + 2 / (28.444 + 3)) / 1.6, abs=1e-5)


@pytest.mark.parametrize("complete_df", [np.inf, 12])
def test_the_pooled_joint_test_has_its_size(complete_df):
    rng, rejected = np.random.default_rng(10), 0
    for _ in range(2000):
        within = np.eye(3) if np.isinf(complete_df) else np.cov(rng.normal(size=(3, 13)))
        estimates = rng.normal(size=3) * np.sqrt(1.3) + rng.normal(size=(10, 3)) * np.sqrt(0.3)
        rejected += Pooled(estimates, within, complete_df, np.isfinite(complete_df)).joint_test("g", [0, 1, 2]).p < 0.05
    assert (0.035 if np.isinf(complete_df) else 0.01) < rejected / 2000 < 0.065
