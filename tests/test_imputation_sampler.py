"""The sampler's regressions, kernels and pooling, against statsmodels and closed forms."""

import pickle
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from prespec.engine.stats.imputation import kernels, newton, ordinal
from prespec.engine.stats.imputation.compiled import passes
from prespec.engine.stats.imputation.compiled.direct_fit import DirectFit
from prespec.engine.stats.imputation.counts import NegativeBinomial
from prespec.engine.stats.imputation.normal import Normal
from prespec.engine.stats.imputation.pooling import Pooled
from prespec.engine.stats.imputation.problem import Problem, Target
from prespec.engine.stats.imputation.sampler import Sampler
from prespec.engine.stats.imputation.table import EVERY, Block, Plain, Table
from prespec.plugins.imputers import prespec_imputers

IMPUTERS = {imputer.name: imputer for imputer in prespec_imputers()}
COMPILED = ("normal", "logistic", "multinomial")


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


def fitted(y, x, imputer, clusters=None, use_compiled=False):
    """The posterior of y's model, the donors' values and their predictors; the last row is to be imputed."""
    columns = {"y": np.append(y[:-1], np.nan), "a": x[0], "b": x[1]}
    [visit] = sampler_of(columns, {"y": imputer}, clusters, use_compiled).visits
    visit.fitter.conditional(np.random.default_rng(0), None)
    return visit.fitter.posterior, visit.frame.y, visit.frame.x(visit.frame.donors).T


def draws_of(model, count=1500):
    rng = np.random.default_rng(1)
    return [model.draw(rng) for _ in range(count)]


@pytest.mark.parametrize(
    ("imputer", "use_compiled"),
    [(name, False) for name in (*COMPILED, "poisson", "ordinal")] + [(name, True) for name in COMPILED],
)
def test_parameters_are_drawn_around_the_maximum_likelihood_fit(imputer, use_compiled):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(2, 1500))
    latent = x[0] - 0.5 * x[1] + rng.logistic(size=1500)
    values = {"normal": latent, "logistic": latent > 1, "poisson": rng.poisson(np.exp(x[0] / 2))}
    model, y, design = fitted(
        values.get(imputer, np.digitize(latent, [0, 1, 2])).astype(float), x, imputer, None, use_compiled
    )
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


@pytest.mark.parametrize("clusters", [None, np.arange(500) % 7])
def test_an_ordinal_fit_does_not_depend_on_the_size_of_its_blocks(clusters, monkeypatch):
    x = np.random.default_rng(2).normal(size=(3, 500))
    y = 1.0 * np.digitize(x.sum(axis=0), [-1, 0, 2])
    whole = fitted(y, x, "ordinal", clusters)[0]
    monkeypatch.setattr(ordinal, "_ROWS_AT_ONCE", 83)
    parts = fitted(y, x, "ordinal", clusters)[0]
    assert parts.mode == pytest.approx(whole.mode)
    assert np.tril(parts.factor) == pytest.approx(np.tril(whole.factor))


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
        ours, plain = (k.moments(matrix, lines, 8, rows, coefficients, logit, *clusters) for k in (passes, kernels))
        assert np.tril(ours[0][: width + 1, : width + 1]) == pytest.approx(np.tril(plain[0]), rel=1e-9)
        assert ours[1] == pytest.approx(plain[1], rel=1e-9)
    assert passes.predict(matrix, lines, rows, coefficients) == pytest.approx(coefficients @ matrix[lines][:, rows])


@pytest.mark.parametrize("log_odds", [-50, -12, -5.3, 0.003, 6.5, 50])
def test_compiled_events_have_the_right_probability(log_odds):
    """A million donors leave the intercept all but exactly 0."""
    y = np.append(np.resize([0.0, 1.0], 1_000_000), np.full(500_000, np.nan))
    sampler = sampler_of({"y": y}, {"y": "logistic"}, use_compiled=True)
    sampler.chain(np.random.default_rng(6), 0, {"y": np.array([float(log_odds)])})
    assert stats.binomtest(int(sampler.visits[0].answers.sum()), 500_000, expit(log_odds)).pvalue > 0.0005


def mixed(rows, seed=7):
    """Incomplete variables of each kind that compiled code can impute, and their imputers."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    columns = {"z": z, "x": 50 + z + rng.normal(size=rows), "w": 1.0 * (z + rng.logistic(size=rows) > 2)}
    columns["g"] = 1.0 * np.digitize(columns["x"] + rng.logistic(size=rows), [49, 51.5])
    columns["y"] = 1.0 * (columns["x"] + columns["w"] + rng.logistic(size=rows) > 52)
    for name, share in {"x": 0.1, "w": 0.1, "g": 0.1, "y": 0.6}.items():
        columns[name][rng.random(rows) < share] = np.nan
    return columns, {"x": "normal", "w": "logistic", "g": "multinomial", "y": "logistic"}


@pytest.mark.parametrize("use_compiled", [False, True])
def test_each_fit_stays_at_the_mode_as_the_imputations_and_the_delta_change(use_compiled):
    sampler, rng = sampler_of(*mixed(8000), use_compiled=use_compiled), np.random.default_rng(7)
    for delta in (0.0, -3.0, -3.1, 1.0):
        sampler.chain(rng, 4, {"y": np.array([delta])})
        for visit, kind in zip(sampler.visits, (sm.OLS, sm.Logit, sm.MNLogit, sm.Logit), strict=True):
            model, frame = visit.fitter.posterior, visit.frame
            model.refit()
            y = np.array([1, 0, 2])[frame.y.astype(int)] if kind is sm.MNLogit else frame.y  # the commonest is the base
            fit = kind(y, frame.x(frame.donors).T).fit(disp=False)
            se = np.sqrt(np.linalg.inv(np.tril(model.factor) @ np.tril(model.factor).T).diagonal() * fit.scale)
            assert (model.mode - fit.params.T.ravel()) / se == pytest.approx(0, abs=1.5 * newton.MODE_ERROR)
            assert se == pytest.approx(fit.bse.T.ravel(), rel=newton.MODE_ERROR)


@pytest.mark.parametrize("is_reference", [False, True])
def test_a_compiled_fit_follows_the_changing_count_of_a_rare_level(is_reference):
    """The count often stays as it was, and then a check of the information finds no drift."""
    rng = np.random.default_rng(1)
    g = np.where(np.arange(600) < 3, 0.0 if is_reference else 2.0, (np.arange(600) % 2) + 1.0 * is_reference)
    y = g + rng.normal(size=600)
    g[300:500] = y[500:] = np.nan
    problem = sampler_of({"g": g, "y": y}, {"g": "multinomial", "y": "normal"}).problem
    dummies = Block("g", ("g1", "g2"), lambda columns: 1.0 * (columns["g"][:, None] == [1, 2]), frozenset("g"))
    sampler = Sampler(replace(problem, blocks=[dummies, problem.blocks[1]]), rng, compiled=True)
    model, frame = sampler.visits[1].fitter.posterior, sampler.visits[1].frame
    for _ in range(60):
        sampler.chain(rng, 10, {})
        fit, factor = sm.OLS(frame.y, frame.x(frame.donors).T).fit(), np.tril(model.factor)
        assert (model.mode - fit.params) / fit.bse == pytest.approx(0, abs=newton.MODE_ERROR)
        assert np.sqrt(np.linalg.inv(factor @ factor.T).diagonal() * fit.scale) == pytest.approx(fit.bse, rel=0.05)


def test_cached_code_is_not_used_after_a_change_to_a_file_that_it_calls(tmp_path, monkeypatch):
    caller, called = tmp_path / "caller.py", tmp_path / "called.py"
    caller.write_text("def answer():\n    return rule()\n", encoding="utf-8")
    monkeypatch.setattr(passes, "_SOURCES", [called])
    for value in (1, 22):
        called.write_text(f"def rule():\n    return {value}\n", encoding="utf-8")
        module = ModuleType("caller")
        monkeypatch.setitem(sys.modules, "caller", module)
        for path in (called, caller):
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        module.rule = passes.inner(module.rule)
        assert passes.compiled(module.answer)() == value


@pytest.mark.parametrize(
    "shifts",
    [
        {"y": np.array([-1.5]), "x": np.array([0.7]), "g": np.array([[0.0], [-1.0], [0.5]])},
        {"g": np.array([1.0])},  # no offset, so this visit is left to Python
    ],
)
def test_compiled_chains_sample_what_numpys_do(shifts):
    """So few rows make the models sparse."""
    rng, found = np.random.default_rng(8), []
    for use_compiled, count in ((False, 120), (True, 600)):
        sampler = sampler_of(*mixed(200), use_compiled=use_compiled)
        found.append(np.array([sampler.chain(rng, 2, shifts, trace=True)[-1].ravel() for _ in range(count)]))
    assert stats.ttest_ind(*found).pvalue.min() > 0.002
    assert found[1].std(axis=0) == pytest.approx(found[0].std(axis=0), rel=0.25)


def test_a_compiled_shift_can_differ_by_recipient_and_leaves_the_random_numbers_in_step():
    columns = {"y": np.append(np.arange(50.0), np.full(3000, np.nan))}
    sampler, shift = sampler_of(columns, {"y": "normal"}, use_compiled=True), np.arange(3000.0)
    plain, shifted = sampler.fork(), pickle.loads(pickle.dumps(sampler))
    plain.chain(np.random.default_rng(1), 0, {})
    shifted.chain(np.random.default_rng(1), 0, {"y": shift})
    assert shifted.visits[0].answers - plain.visits[0].answers == pytest.approx(shift, abs=1e-9)


@pytest.mark.parametrize(
    ("imputer", "use_compiled"),
    [("logistic", False), ("logistic", True), ("multinomial", False), ("ordinal", False), ("poisson", False)],
)
def test_a_rare_event_keeps_its_rate_among_forty_strata(imputer, use_compiled):
    """The strata lose from a tenth to over two thirds of their rows. The exact posterior gives about 1.05."""
    strata, ratios = np.arange(2400) % 40, []
    for rng in map(np.random.default_rng, range(12)):
        y, lost = 1.0 * (rng.random(2400) < 0.03), rng.random(2400) < np.linspace(0.1, 0.7, 40)[strata]
        columns = {"y": np.where(lost, np.nan, y)} | {str(s): 1.0 * (strata == s) for s in range(1, 40)}
        [visit] = sampler_of(columns, {"y": imputer}, use_compiled=use_compiled).visits
        drawn = [visit.fitter.conditional(rng, None) for _ in range(40)]
        means = [each.means if imputer == "poisson" else each.probabilities()[1] for each in drawn]
        ratios.append(np.mean(means) / y[~lost].mean())
    assert 0.98 < np.mean(ratios) < 1.07


@pytest.mark.parametrize("logit", [False, True])
def test_the_direct_fit_equals_statsmodels(logit):
    rng = np.random.default_rng(8)
    columns = {"age": rng.normal(50, 10, 800), "male": 1.0 * (rng.random(800) < 0.4)}
    columns["y"] = 1.0 * (columns["age"] / 10 + columns["male"] + rng.logistic(size=800) > 6)
    blocks = [Block(name, (name,), Plain(name), raw=name == "y") for name in columns]
    found = DirectFit(Table(columns, {}, blocks, True), 2, [0, 1], logit, np.zeros(3))()
    fit = (sm.Logit if logit else sm.OLS)(columns["y"], np.c_[np.ones(800), columns["age"], columns["male"]]).fit(
        disp=False
    )
    assert (found.values - fit.params) / fit.bse == pytest.approx(0, abs=1e-3)
    assert found.se == pytest.approx(fit.bse, rel=5e-3)
    columns["y"] = columns["male"]
    assert DirectFit(Table(columns, {}, blocks, True), 2, [0, 1], True, np.zeros(3))() is None


@pytest.mark.parametrize("mean", [0.5, -60, 60])
def test_truncated_draws_follow_the_truncated_normal(mean):
    drawn = Normal(np.full(5000, float(mean)), 2.0, (0, 3), False).draw(np.random.default_rng(9), EVERY)
    assert stats.kstest(drawn, stats.truncnorm(-mean / 2, (3 - mean) / 2, mean, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(("spread", "bounds"), [(1e-7, (0, np.inf)), (0.4, (0, np.inf)), (3.0, (2, 400))])
def test_counts_are_the_quantiles_of_the_truncated_negative_binomial(spread, bounds):
    means = np.geomspace(0.01, 2000, 500)
    drawn = NegativeBinomial(means, spread, bounds).draw(np.random.default_rng(9), EVERY)
    distribution, shares = stats.nbinom(1 / spread, 1 / (1 + spread * means)), np.random.default_rng(9).random(500)
    below, above = distribution.cdf(bounds[0] - 1), distribution.cdf(bounds[1])
    assert drawn == pytest.approx(distribution.ppf(below + shares * (above - below)))


@pytest.mark.parametrize("ratio", [0.4, 1, 2.5])
def test_a_scaled_negative_binomial_keeps_its_spread(ratio):
    rng, own = np.random.default_rng(9), NegativeBinomial(np.full(20_000, 4.0), 0.25, (0, np.inf))
    scaled = own.scaled(own.draw(rng, EVERY), own.means, np.log([ratio]), rng)
    expected = stats.nbinom(4, 1 / (1 + ratio)).cdf(np.arange(30))
    assert (scaled[:, None] <= np.arange(30)).mean(axis=0) == pytest.approx(expected, abs=0.012)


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
