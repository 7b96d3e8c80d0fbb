"""lca against plain EM from many starts, known classes, and its own invariances."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logsumexp
from support import column_of, entry_of, failure_of, refusal_of

import prespec
from prespec.plugins.lca.items import distinct_patterns
from prespec.plugins.lca.profiles import smoothed
from prespec.plugins.lca.search import finish, rising, search


def plan(first=2, to=3, sections=(), **options):
    analysis = {"method": "lca", "classes": {"from": first, "to": to}, "searches": 2, **options}
    return {"prespec": 1, "analyses": {"a": analysis}, **dict(sections)}


def answers(profiles, shares, rows, seed=1):
    rng = np.random.default_rng(seed)
    home = rng.choice(len(shares), rows, p=shares)
    missed = rng.random((rows, len(profiles[0]))) < np.array(profiles)[home]
    return pd.DataFrame(np.where(missed, np.nan, 1.0)).add_prefix("q").assign(seen=1), home


def three_classes(rows=600):
    """The careful miss only q3; some skip q8 to q12; a few miss most."""
    careful, skipping = np.full(20, 0.01), np.full(20, 0.05)
    careful[3], skipping[8:13] = 0.2, 0.85
    return answers([careful, skipping, np.full(20, 0.7)], [0.75, 0.22, 0.03], rows)


def plain_em(missed, classes, starts):
    """All the starts at once; the best log likelihood."""
    patterns, counts = np.unique(missed, axis=0, return_counts=True)
    weights = np.random.default_rng(0).dirichlet(np.ones(classes), (starts, len(patterns))) * counts[:, None]
    for _ in range(300):
        sizes = weights.sum(axis=1, keepdims=True)
        p = np.clip(patterns.T @ weights / sizes, 1e-10, 1 - 1e-10)
        joint = patterns @ np.log(p) + (1 - patterns) @ np.log(1 - p) + np.log(sizes / counts.sum())
        density = np.exp(joint).sum(axis=2, keepdims=True)
        weights = np.exp(joint) / density * counts[:, None]
    return (np.log(density[:, :, 0]) @ counts).max()


def test_a_solution_that_is_worse_than_one_with_fewer_classes_is_grown_again():
    missed = three_classes()[0].isna().to_numpy()
    patterns = distinct_patterns([np.flatnonzero(column) for column in missed.T], np.ones(len(missed)))[0]
    one, two = search(patterns, 1, np.random.default_rng(0))
    stuck = finish(patterns, one.mixture.take([0, 0, 0]))
    assert stuck.loglik == pytest.approx(one.loglik)
    mended = rising(patterns, [two, stuck], np.random.default_rng(0))[1]
    assert mended.loglik == pytest.approx(plain_em(1.0 * missed, 3, 5), abs=0.01)


@pytest.fixture(scope="module")
def found():
    return entry_of(plan(1, 4, exclude="seen"), three_classes()[0])["details"]


def test_recovers_known_classes_least_missing_first(found):
    assert (found["chosen"], found["found_by"]) == (3, 2)
    data, home = three_classes()
    assert found["sizes"] == pytest.approx(np.bincount(home), abs=3)
    missed = data.drop(columns="seen").isna().mean(axis=1)
    assert found["mean_missing"] == pytest.approx(missed.groupby(home).mean().to_list(), abs=0.01)
    assert found["certainty"]["entropy"] > 0.95


def test_lists_the_items_and_runs_that_stand_out(found):
    runs = [(run["in_class"], run["items"]) for run in found["standing_out"]]
    assert runs == [(1, ["q3"]), (2, ["q8", "q9", "q10", "q11", "q12"])]


def test_the_likelihood_and_the_summaries_follow_from_the_data(found):
    missed = three_classes()[0].drop(columns="seen").isna().to_numpy()
    rate = missed.mean(axis=0)
    assert found["fits"][0]["loglik"] == pytest.approx(
        600 * np.sum(rate * np.log(rate) + (1 - rate) * np.log(1 - rate))
    )
    p = np.array(found["probabilities"]).T
    joint = missed @ np.log(p) + ~missed @ np.log(1 - p) + np.log(found["shares"])
    assert found["fits"][2]["loglik"] == pytest.approx(logsumexp(joint, axis=1).sum(), abs=0.1)
    assert found["share_missing"]["items"]["third_quartile"] == pytest.approx(np.quantile(rate, 0.75))
    assert found["share_missing"]["records"]["max"] == missed.mean(axis=1).max()


def test_weakly_separated_classes_reach_the_best_of_many_random_starts():
    profiles = np.random.default_rng(2).beta(1, 3, (3, 7))
    data = answers(profiles, [0.5, 0.3, 0.2], 500)[0]
    fits = entry_of(plan(2, 4, exclude="seen", searches=4), data)["details"]["fits"]
    missed = data.drop(columns="seen").isna().to_numpy().astype(float)
    assert all(fit["loglik"] > plain_em(missed, fit["classes"], 15) - 0.5 for fit in fits)


def test_two_classes_of_three_items_have_seven_parameters():
    entry = entry_of(plan(2, 3, exclude="seen"), answers([[0.05] * 3, [0.8] * 3], [0.7, 0.3], 300)[0])
    two, three = entry["details"]["fits"]
    assert two["bic"] == pytest.approx(-2 * two["loglik"] + 7 * np.log(300))
    assert (two["parameters"], two["identified"], three["identified"]) == (7, True, False)


def test_six_classes_fitted_to_two_are_flagged():
    entry = entry_of(plan(6, 6, min_share=0), answers([[0.05] * 12, [0.6] * 12], [0.7, 0.3], 300)[0])
    assert entry["details"]["fits"][0]["duplicate_classes"]
    assert any("duplicates" in warning for warning in entry["warnings"])


def test_two_thousand_items_do_not_underflow():
    data, home = answers([np.full(2000, 0.3), np.full(2000, 0.5)], [0.6, 0.4], 60)
    details = entry_of(plan(2, 2, searches=1), data)["details"]
    assert details["sizes"] == np.bincount(home).tolist()
    assert -60 * 2001 * np.log(2) < details["fits"][0]["loglik"] < -60 * 1000


def test_neither_row_order_nor_column_order_nor_workers_change_the_fits():
    data = three_classes(200)[0]
    entry = entry_of(plan(), data)
    assert entry == prespec.run(plan(), data.sample(frac=1, random_state=1), workers=2).analyses["a"]
    assert entry["details"]["fits"] == entry_of(plan(), data[data.columns[::-1]])["details"]["fits"]


def test_min_share_restricts_the_choice_and_the_unrestricted_best_is_shown():
    details = entry_of(plan(min_share=0.1), three_classes()[0])["details"]
    assert (details["chosen"], details["unrestricted"]["classes"]) == (2, 3)
    entry = entry_of(plan(min_share=0.45), three_classes()[0])
    assert entry["details"]["chosen"] is None
    assert "none was chosen" in entry["warnings"][0]


def test_weights_act_like_copies_rescaled_to_the_rows():
    data = three_classes(300)[0]
    copies = 1 + 2 * data.q9.isna() + data.index % 2
    weighted = entry_of(plan(3, 3, {"design": {"weights": "w"}}), data.assign(w=250 * copies))["details"]
    copied = entry_of(plan(3, 3), data.loc[data.index.repeat(copies)])["details"]
    assert weighted["fits"][0]["loglik"] == pytest.approx(copied["fits"][0]["loglik"] / copies.mean())
    assert weighted["fits"][0]["bic"] == pytest.approx(-2 * weighted["fits"][0]["loglik"] + 65 * np.log(300))
    assert weighted["shares"] == pytest.approx(copied["shares"])
    assert sum(weighted["sizes"]) == 300


def test_skipped_questions_are_not_missed_and_declared_codes_are():
    data = three_classes(200)[0].assign(works=lambda data: data.index % 2)
    raw = data.assign(q0=data.q0.where(data.works == 1), q1=data.q1.fillna(-9))
    variables = {
        "works": {"type": "binary"},
        "hours": {"column": "q0", "type": "count", "applies_if": "works", "otherwise": 0},
        "q1": {"type": "count", "missing": [-9]},
    }
    cleaned = data.assign(q0=data.q0.where(data.works == 1, 0))
    fits = entry_of(plan(sections={"variables": variables}), raw)["details"]["fits"]
    assert fits == entry_of(plan(), cleaned)["details"]["fits"]


def test_prevalence_ratios_are_those_of_a_poisson_regression_with_robust_errors():
    data, home = answers([[0.01] * 30, [0.8] * 30], [0.7, 0.3], 400)
    data["age"] = np.random.default_rng(3).normal(50 + 5 * home, 10)
    entry = entry_of(plan(2, 2, {"variables": {"age": {"type": "continuous"}}}, predictors="age"), data)
    poisson = sm.GLM(1 * (home == 0), sm.add_constant(data.age), sm.families.Poisson()).fit(cov_type="HC0")
    assert column_of(entry, "estimate") == pytest.approx(poisson.params.to_list())
    assert column_of(entry, "se") == pytest.approx((poisson.bse * np.sqrt(400 / 399)).to_list(), rel=1e-6)
    assert entry["ratio"] == "prevalence ratio"


def test_the_smooth_is_a_weighted_mean_of_neighbours():
    profile = np.random.default_rng(4).random(30)
    kernel = np.exp(-((np.arange(30)[:, None] - np.arange(30)) ** 2) / (2 * 2.5**2))
    assert smoothed(profile, 2.5) == pytest.approx(kernel @ profile / kernel.sum(axis=1), abs=1e-4)


def test_the_profile_of_a_class_below_the_minimum_cell_is_withheld():
    blocks = entry_of(plan(3, 3, {"report": {"min_cell": 200}}), three_classes()[0])["report"]["blocks"]
    runs = next(block for block in blocks if "stand out" in block.get("caption", ""))
    assert [row[:2] for row in runs["rows"]] == [[1, "q3"]]


def test_more_classes_than_patterns_leave_empty_classes_that_are_not_chosen():
    data = pd.DataFrame({"a": [1, None] * 10, "b": [1, None] * 10, "c": 1})
    details = entry_of(plan(2, 5), data)["details"]
    assert details["chosen"] == 2
    assert [fit["loglik"] for fit in details["fits"]] == pytest.approx([20 * np.log(0.5)] * 4, abs=1e-4)
    assert [fit["empty_classes"] for fit in details["fits"]] == [0, 1, 2, 3]


def test_data_without_missed_items_fail():
    assert "answered every item" in failure_of(plan(), pd.DataFrame({"a": range(9), "b": 1}))


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        (plan(4, 3), "above 'to'"),
        (plan(2, 51), "at most 50"),
        (plan(2, 40), "more classes (40) than rows"),
        (plan(items=["q1"]), "from 2 to"),
        (plan(items=["q1", "q2", "q99"]), "q99"),
        (plan(exclude=["q99"]), "q99"),
        (plan(sections={"variables": {"q1": {"type": "count"}}}, exclude=["Q1"]), "is spelt 'q1'"),
        (plan(items=["q1", "q2"], exclude=["q3"]), "not among the items"),
    ],
)
def test_refusals(stated, words):
    assert words in refusal_of(stated, three_classes(30)[0])
