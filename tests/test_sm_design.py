"""The selection model under a survey design."""

import numpy as np
import pytest
from sm_support import binary, continuous, normal
from support import column_of, entry_of, plan_of

import prespec

DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}


def sample(seed, delta):
    """Clusters differ, and high outcomes are sampled less often. The population's coefficients are 1 and 0.5."""
    variables = {
        "x": continuous(0, 0.8, effects={"psu": 0.6}),
        "y": continuous("1 + 0.5 * x", 0.9, effects={"psu": 0.4}),
        "w": continuous("if_else(y > 1, 4, 1.25)", 0),
        "sampled": {"type": "binary", "probability": "1 / w"},
    }
    missing = {"y": {"logit": f"-0.8 + {-delta} * (y - 1)"}}
    population = {"groups": {"stratum": 4, "psu": 10}, "variables": variables, "missing": missing}
    return prespec.generate(population, 3_000, seed).query("sampled == 1")


def plan(delta, design=DESIGN, model=None, **options):
    analysis = {"method": "sm", "delta": {"y": delta}, **options} if delta else "cc"
    return plan_of({"x": "continuous", "y": "continuous"}, "y ~ x", analysis, model=model, design=design)


def with_jackknife(data):
    units = data.groupby(["stratum", "psu"], observed=True).ngroup()
    replicates = {f"r{unit}": data.w * (units != unit) * 40 / 39 for unit in range(40)}
    return data.assign(**replicates), {"weights": "w", "replicates": {"type": "jk1", "columns": list(replicates)}}


@pytest.mark.parametrize("replicated", [False, True])
def test_at_delta_zero_the_spread_is_that_of_the_design_based_fit(replicated):
    data, design = with_jackknife(sample(1, 0)) if replicated else (sample(1, 0), DESIGN)
    model = {"domain": "x > -1"}
    ours, linearised = (entry_of(plan(delta, design, model), data) for delta in ({"fixed": 0}, None))
    assert column_of(ours, "df") == column_of(linearised, "df")
    for key in ("lower", "estimate", "upper"):
        assert column_of(ours, key) == pytest.approx(
            column_of(linearised, key), abs=0.3 * linearised["estimates"][0]["se"]
        )
    assert column_of(ours, "se") == pytest.approx(column_of(linearised, "se"), rel=0.1)


def test_a_fixed_delta_has_an_ordinary_standard_error_and_the_limits_of_t():
    """On 4 degrees of freedom, the SD of t would be 1.41 times too large."""
    data, design = sample(1, 0), {"weights": "w", "cluster": "group"}
    data = data.assign(group=data.groupby(["stratum", "psu"], observed=True).ngroup() % 5)
    ours, linearised = (entry_of(plan(delta, design), data) for delta in ({"fixed": 0}, None))
    assert column_of(ours, "se") == pytest.approx(column_of(linearised, "se"), rel=0.06)
    for found in ours["estimates"]:
        assert (found["upper"] - found["lower"]) / found["se"] == pytest.approx(2 * 2.776, rel=0.06)


def test_the_spread_from_the_prior_is_added_and_not_inflated():
    """With a normal outcome, the intercept moves by about -delta * variance * the share missing."""
    data = sample(2, 0)
    fixed, random = (entry_of(plan(delta), data) for delta in ({"fixed": 0}, normal(0, 0.2)))
    assert random["details"]["delta"]["y"]["sd"] == pytest.approx(0.2, rel=0.08)
    from_delta = 0.2 * 0.97 * np.average(data.y.isna(), weights=data.w)
    assert random["estimates"][0]["se"] == pytest.approx(np.hypot(fixed["estimates"][0]["se"], from_delta), rel=0.08)


def test_intervals_cover_under_informative_cluster_sampling():
    """Short drafts keep this quick. The standardised errors also show an interval that is too wide."""
    errors = []
    for seed in range(24):
        delta = -0.6 + 0.3 * np.random.default_rng(seed).standard_normal()
        results = prespec.run(plan(normal(-0.6, 0.3), chains=2), sample(seed, delta), workers=1, quick=True)
        errors.append((results.estimates.estimate - [1, 0.5]) / results.estimates.se)
    assert np.mean(np.abs(errors) < 2) >= 0.85
    assert np.sqrt(np.mean(np.square(errors), axis=0)) == pytest.approx([1, 1], abs=0.35)


@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_a_binary_outcome_keeps_its_clusters_in_another_family(family):
    """Missing completely at random, with a saturated model, the answer is that of the complete records."""
    variables = {"x": {"type": "binary", "share": 0.5, "per": "psu"}, "y": binary("0.5 * x", effects={"psu": 1})}
    data = prespec.generate({"groups": {"psu": 60}, "variables": variables, "missing": {"y": 0.4}}, 2_400, 1)
    found, expected = (
        entry_of(plan_of({"x": "binary", "y": "binary"}, "y ~ x", analysis, family, design={"cluster": "psu"}), data)
        for analysis in ({"method": "sm", "delta": {"y": {"fixed": 0}}}, "cc")
    )
    assert column_of(found, "se") == pytest.approx(column_of(expected, "se"), rel=0.08)
    assert column_of(found, "estimate") == pytest.approx(column_of(expected, "estimate"), abs=0.015)
