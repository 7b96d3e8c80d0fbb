"""next_wave against a likelihood integrated on a fine grid, and against ordinary logistic regression."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess
from support import column_of, entry_of, failure_of, refusal_of

GRID = np.linspace(-7, 7, 71)


def plan(design=None, **options):
    analysis = {"method": "next_wave", "person": "who", "missed": "gone", "item_missing": "share", **options}
    variables = {"gone": {"type": "binary"}, "share": {"type": "continuous"}}
    return {"prespec": 1, "variables": variables, "analyses": {"a": analysis}} | ({"design": design} if design else {})


def waves(people=400, sd=1.2, seed=1):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rng.integers(1, 5, people))
    share = np.round(rng.beta(0.5, 3, len(who)) * 25) / 25
    gone = rng.logistic(size=len(who)) < -2.5 + 4 * np.sqrt(share + 0.04) + sd * rng.normal(size=people)[who]
    weight = rng.uniform(1, 6, people)[who]
    return pd.DataFrame({"who": who, "share": share, "gone": gone.astype(int), "w": weight, "psu": who % 23})


def person_logliks(theta, data, x):
    linear = (theta[0] + theta[1] * x)[:, None] + theta[2] * GRID
    rows = special.log_expit(linear * (2 * data.gone.to_numpy()[:, None] - 1))
    people = np.add.reduceat(rows, np.flatnonzero(np.diff(data.who, prepend=-1)))
    return np.log(np.exp(people - GRID**2 / 2).sum(axis=1) * (GRID[1] - GRID[0]) / np.sqrt(2 * np.pi))


@pytest.mark.parametrize("design", [None, {"weights": "w", "cluster": "psu"}])
def test_agrees_with_direct_integration(design):
    data = waves()
    entry, people = entry_of(plan(design), data), data.groupby("who").first()
    details, weights = entry["details"], (people.w / people.w.mean()).to_numpy() if design else np.ones(len(people))
    assert details["shift"] == 0.04
    shifted = data.share.to_numpy() + 0.04
    x = shifted ** details["power"] if details["power"] else np.log(shifted)

    def loss(theta, x=x):
        return -weights @ person_logliks(theta, data, x)

    full, null = optimize.minimize(loss, [-2, 3, 1]), optimize.minimize(loss, [-1, 0, 1], args=(0 * x,))
    covariance = np.linalg.inv(approx_hess(full.x, loss))
    if design:
        scores = approx_fprime(full.x, person_logliks, args=(data, x), centered=True) * weights[:, None]
        covariance = 23 * np.cov(pd.DataFrame(scores @ covariance).groupby(people.psu.to_numpy()).sum().T)
    assert [*column_of(entry, "estimate"), details["random_sd"]] == pytest.approx(full.x, abs=1e-4)
    assert column_of(entry, "se") == pytest.approx(np.sqrt(np.diag(covariance))[:2], rel=1e-4)
    assert details["chi2"] == pytest.approx(2 * (null.fun - full.fun), abs=1e-5)
    assert (details["design_effect"] == 1) == (design is None)


def test_replicate_weights_refit_the_model():
    data = waves(150)
    replicates = {f"r{group}": data.w * (data.who % 6 != group) * 6 / 5 for group in range(6)}
    design = {"weights": "w", "replicates": {"type": "jk1", "columns": list(replicates)}}
    entry = entry_of(plan(design), data.assign(**replicates))
    power, shifted = entry["details"]["power"], data.share.to_numpy() + 0.04
    x, full = shifted**power if power else np.log(shifted), column_of(entry, "estimate")

    def fit(weights):
        people = weights.groupby(data.who).first().to_numpy()
        return optimize.minimize(lambda theta: -people @ person_logliks(theta, data, x), [*full, 1]).x[:2]

    deviations = np.array([fit(weights) for weights in replicates.values()]) - fit(data.w)
    assert column_of(entry, "se") == pytest.approx(np.sqrt(5 / 6 * (deviations**2).sum(axis=0)), rel=1e-3)


def test_one_row_a_person_is_ordinary_logistic_regression():
    data = waves().assign(who=lambda data: np.arange(len(data)))
    entry = entry_of(plan(shift=0.01), data)
    fits = {}
    for power in (-2, -1, -0.5, 0, 0.5, 1, 2, 3):
        x = (data.share + 0.01) ** power if power else np.log(data.share + 0.01)
        fits[power] = smf.logit("gone ~ x", data.assign(x=x)).fit(disp=0)
    details, best = entry["details"], max(fits, key=lambda power: fits[power].llf)
    assert [fit["deviance"] for fit in details["fits"]] == pytest.approx([-2 * fit.llf for fit in fits.values()])
    assert (details["power"], details["random_sd"]) == (best, None)
    assert details["p"] == pytest.approx(stats.chi2.sf(fits[best].llr, 2), rel=1e-4, abs=0)
    band = fits[best].get_prediction(pd.DataFrame({"x": [0.01**best if best else np.log(0.01)]})).conf_int()[0]
    assert [details["curve"][0]["lower"], details["curve"][0]["upper"]] == pytest.approx(band, rel=1e-5)
    assert "no random intercept" in entry["warnings"][0]


def test_finds_the_power_and_the_spread_of_a_large_sample():
    details = entry_of(plan(), waves(12_000))["details"]
    assert (details["power"], details["random_sd"]) == (0.5, pytest.approx(1.2, abs=0.1))
    assert details["curve"][0]["probability"] == pytest.approx(special.expit(-2.5 + 4 * 0.2), abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_no_spread_between_people_and_shares_close_to_zero_still_converge(seed):
    data = waves(200, sd=0, seed=seed)
    data["share"] += np.random.default_rng(seed).random(len(data)) ** 4 * 1e-3
    details = entry_of(plan(), data)["details"]
    assert details["random_sd"] < 1
    assert all(fit["deviance"] <= details["null_deviance"] + 1e-6 for fit in details["fits"])


def test_a_power_that_defeats_the_starting_regression_is_still_fitted():
    rng = np.random.default_rng(57)
    share, chance = rng.beta(0.5, 6, 900), rng.random(900)
    gone = chance < special.expit(-0.03 / (share + 0.004))
    data = pd.DataFrame({"who": np.arange(900) // 3, "share": share, "gone": gone.astype(int)})
    details = entry_of(plan(), data)["details"]
    assert details["chi2"] > 100
    assert all(fit["deviance"] <= details["null_deviance"] + 1e-6 for fit in details["fits"])


def test_row_order_changes_nothing_and_incomplete_rows_are_counted_out():
    data = waves().assign(share=lambda data: data.share.where(data.index % 50 > 0))
    entry = entry_of(plan(), data)
    assert entry == entry_of(plan(), data.sample(frac=1, random_state=1))
    assert column_of(entry, "rows", "exclusions") == [data.share.isna().sum()]


@pytest.mark.parametrize(
    ("changes", "stated", "words"),
    [
        ({"share": lambda data: 100 * data.share}, plan(), "not from 0 to 1"),
        ({}, plan(shift=0), "a share of 0 has no log"),
        ({"who": 1}, plan(), "over 200 rows"),
        ({"w": lambda data: 1 + data.index}, plan({"weights": "w", "cluster": "who"}), "weight changes"),
        ({}, plan({"weights": "w"}), "several sampling units"),
        ({}, plan(missed="share"), "needs a binary variable"),
    ],
)
def test_refusals(changes, stated, words):
    assert words in refusal_of(stated, waves().assign(**changes))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gone": 0}, "the same in every row"),
        ({"share": 0.1}, "the same in every row"),
        ({"gone": lambda data: (data.share > 0.2).astype(int)}, "separation"),
        ({"gone": lambda data: data.who % 2}, "hardly ever changes"),
    ],
)
def test_failures(changes, words):
    assert words in failure_of(plan(), waves().assign(**changes))
