"""fiml against a likelihood written out row by row, closed forms, and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from fiml_support import DESIGN, GROUP, fiml, sample
from scipy import optimize
from statsmodels.tools.numdiff import approx_fprime, approx_hess
from support import cli, column_of, entry_of, failure_of, plan_of, refusal_of, terms_of, write_plan

import prespec


def row_logliks(theta, values):
    mean, root = theta[:4], np.zeros((4, 4))
    root[np.tril_indices(4)] = theta[4:]
    logliks, seen = np.empty(len(values)), ~np.isnan(values)
    for pattern in np.unique(seen, axis=0):
        rows, covariance = (seen == pattern).all(axis=1), root[pattern] @ root[pattern].T
        gaps = values[rows][:, pattern] - mean[pattern]
        logliks[rows] = -(np.linalg.slogdet(covariance)[1] + (gaps @ np.linalg.inv(covariance) * gaps).sum(axis=1)) / 2
    return logliks


def implied(theta):
    """The regression of the third variable on the first two, then the third one's mean."""
    root = np.zeros((4, 4))
    root[np.tril_indices(4)] = theta[4:]
    covariance = root @ root.T
    slopes = np.linalg.solve(covariance[:2, :2], covariance[:2, 2])
    return np.array([theta[2] - slopes @ theta[:2], *slopes, theta[2]])


@pytest.mark.parametrize("design", [None, DESIGN])
def test_agrees_with_the_likelihood_maximised_numerically(design):
    data = sample(120)
    values, weights = data[["x", "z", "y", "a"]].to_numpy(), data.w.to_numpy() if design else np.ones(len(data))
    start = np.r_[
        np.nanmean(values, axis=0),
        np.linalg.cholesky(np.cov(data[["x", "z", "y", "a"]].dropna().T))[np.tril_indices(4)],
    ]

    def loss(theta):
        return -weights @ row_logliks(theta, values)

    theta = optimize.minimize(loss, start, method="BFGS", options={"gtol": 1e-4}).x
    jacobian, bread = approx_fprime(theta, implied, centered=True), np.linalg.inv(approx_hess(theta, loss))
    covariance = jacobian @ bread @ jacobian.T
    if design:
        scores = approx_fprime(theta, row_logliks, args=(values,), centered=True) * weights[:, None]
        totals = pd.DataFrame(scores @ bread @ jacobian.T).groupby([data.stratum, data.psu]).sum()
        covariance = sum(len(part) * np.cov(part.T) for _, part in totals.groupby(level=0))
    entry = entry_of(fiml(auxiliary="a", design=design, model={"focus": "x"}), data)
    found = [*entry["estimates"], entry["margins"][0]]
    assert [row["estimate"] for row in found] == pytest.approx(implied(theta), abs=2e-5)
    assert [row["se"] for row in found] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


def test_rows_that_lack_a_covariate_are_kept():
    data = sample(100, missing=())
    data.loc[:19, "x"] = np.nan
    entry = entry_of(fiml("y ~ x"), data)
    reverse = smf.ols("x ~ y", data).fit()
    covariance = reverse.params.y * data.y.var(ddof=0)
    assert entry["rows_used"] == 100
    assert terms_of(entry)["x"]["estimate"] == pytest.approx(
        covariance / (reverse.ssr / 80 + reverse.params.y * covariance)
    )


def test_complete_data_give_least_squares_with_the_likelihood_divisor():
    data = sample(missing=())
    entry, ols = entry_of(fiml(model={"offset": "2 * a"}), data), smf.ols("I(y - 2 * a) ~ x + z", data).fit()
    assert column_of(entry, "estimate") == pytest.approx(ols.params.to_list())
    assert column_of(entry, "se") == pytest.approx((ols.bse * np.sqrt(197 / 200)).to_list())


@pytest.mark.parametrize("focus", ["g", "z"])
def test_standardised_means_of_complete_data_are_those_of_complete_records(focus):
    data, model = sample(missing=("interaction",)), {"focus": focus, "domain": "x > 0"}
    plan = fiml("y ~ x + g * z + z**2", GROUP, model, DESIGN)
    plan["analyses"]["cc"] = {"method": "cc"}
    results = prespec.run(plan, data, workers=1).analyses
    for key in ("estimate", "se", "df"):
        assert column_of(results["a"], key, "margins") == pytest.approx(column_of(results["cc"], key, "margins"))


def test_an_incomplete_focus_has_standardised_means_unless_it_is_transformed():
    data = sample().assign(g=lambda data: data.g.where(data.id % 5 > 0))
    entry = entry_of(fiml("y ~ g + z", GROUP, {"focus": "g"}), data)
    differences = [row for row in entry["margins"] if row["kind"] == "difference"]
    for margin, term in zip(differences, entry["estimates"][1:3], strict=True):
        assert (margin["estimate"], margin["se"]) == pytest.approx((term["estimate"], term["se"]))
    entry = entry_of(fiml("y ~ exp(x) + z", model={"focus": "x"}), data)
    assert entry["margins"] == []
    assert "No standardised means" in entry["warnings"][0]


def test_replicate_weights_refit_the_likelihood():
    data = sample()
    names = [f"r{psu}" for psu in range(12)]
    data[names] = np.array([data.w * (data.psu != psu) * 12 / 11 for psu in range(12)]).T
    entry = entry_of(
        fiml(auxiliary="a", design={"weights": "w", "replicates": {"type": "jk1", "columns": names}}), data
    )
    refits = [column_of(entry_of(fiml(auxiliary="a", design={"weights": name}), data), "estimate") for name in names]
    squares = ((np.array(refits) - column_of(entry, "estimate")) ** 2).sum(axis=0)
    assert column_of(entry, "se") == pytest.approx(np.sqrt(11 / 12 * squares), rel=1e-6)


def test_intervals_cover_under_missing_at_random():
    data = sample(150 * 120, seed=3)
    covered = []
    for start in range(0, len(data), 150):
        rows = entry_of(fiml(auxiliary="a"), data[start : start + 150])["estimates"]
        covered += [row["lower"] < truth < row["upper"] for row, truth in zip(rows, (1, 0.5, -0.3), strict=True)]
    assert 0.91 < np.mean(covered) < 0.98


def test_units_and_row_order_change_nothing():
    data = sample(3000)
    entry = entry_of(fiml(auxiliary="a", design=DESIGN), data)
    other = data.sample(frac=1, random_state=1).assign(
        x=lambda d: 1e6 + 1e3 * d.x, a=lambda d: 1e-7 * d.a, w=lambda d: 1e4 * d.w
    )
    slope = terms_of(entry_of(fiml(auxiliary="a", design=DESIGN), other))["x"]
    assert (1e3 * slope["estimate"], 1e3 * slope["se"]) == pytest.approx(
        [terms_of(entry)["x"][k] for k in ("estimate", "se")]
    )


def test_a_pair_never_observed_together_is_refused():
    data = sample(missing=())
    data.loc[:99, "x"], data.loc[100:, "z"] = np.nan, np.nan
    assert "'x' and 'z' are never observed together" in refusal_of(fiml(), data)


def test_non_convergence_is_a_failure(tmp_path):
    plan = write_plan(tmp_path, fiml(max_iterations=1), sample())
    done = cli("run", plan, "--out", tmp_path / "out")
    assert done.exit_code == 3
    assert "did not converge" in (tmp_path / "out" / "report.md").read_text(encoding="utf-8")


def test_a_non_linear_family_is_refused():
    assert "linear models only" in refusal_of(plan_of({"y": "binary"}, "y ~ 1", "fiml", "logistic"))


@pytest.mark.parametrize("terms", ["x * z", "x + x**2", "ns(x, 3)", "x + z + product", "z + product", "x + high"])
def test_interactions_and_curves_in_incomplete_covariates_are_refused(terms):
    derived = {"product": {"type": "continuous", "derive": "x * z"}, "high": {"type": "binary", "derive": "x > 1"}}
    assert "in an incomplete variable" in refusal_of(fiml(f"y ~ {terms}", derived), sample())


def test_a_linear_combination_of_incomplete_covariates_is_not_a_curve():
    data = sample(missing=("x",)).assign(a=lambda data: data.a.where(data.x.notna()))
    plain = terms_of(entry_of(fiml("y ~ x + a"), data))
    mixed = terms_of(entry_of(fiml("y ~ x + gap", {"gap": {"type": "continuous", "derive": "a - x"}}), data))
    assert mixed["gap"]["estimate"] == pytest.approx(plain["a"]["estimate"])


def test_a_level_in_which_the_outcome_is_never_observed_fails_by_name():
    data = sample().assign(y=lambda data: data.y.where(data.g != "green"))
    assert "g[green] never occurs" in failure_of(fiml(variables=GROUP, auxiliary="g"), data)


def test_collinear_terms_fail_by_name():
    assert "a is collinear with z" in failure_of(fiml("y ~ x + z + a"), sample().assign(a=lambda data: 1 - 2 * data.z))


def test_a_redundant_auxiliary_is_left_out_and_reported():
    data = sample().assign(a=lambda data: data.y + data.z)
    entry = entry_of(fiml(auxiliary="a"), data)
    assert column_of(entry, "estimate") == pytest.approx(column_of(entry_of(fiml(), data), "estimate"))
    assert "The auxiliary a was left out" in entry["warnings"][0]


def test_an_auxiliary_product_that_respondents_lack_is_left_out_and_reported():
    data = sample(missing=()).assign(b=lambda data: data.id % 2)
    data.loc[(data.g == "green") & (data.b == 1), "y"] = np.nan
    entry = entry_of(fiml(variables=GROUP | {"b": "binary"}, auxiliary="g * b"), data)
    assert "where y is observed" in entry["warnings"][0]


def test_a_likelihood_without_a_maximum_fails():
    data = sample(missing=()).assign(a=lambda data: data.y + data.x)
    for start, name in enumerate("yxa"):
        data.loc[start::5, name] = np.nan
    assert "no maximum" in failure_of(fiml(auxiliary="a"), data)


def test_an_undefined_value_does_not_pass_for_a_missing_one():
    assert "log(x) cannot be worked out" in failure_of(fiml("y ~ log(x)"), sample())


def test_empty_rows_and_unknown_domains_are_counted_out():
    data = sample()
    entry = entry_of(fiml("y ~ x", model={"domain": "a > 0"}), data)
    assert entry["rows_used"] == ((data.a > 0) & (data.x.notna() | data.y.notna())).sum()
    assert entry["rows_used"] + sum(column_of(entry, "rows", "exclusions")) == len(data)
    assert "domain is unknown" in entry["warnings"][0]


@pytest.mark.parametrize("method", ["backward", "tree"])
def test_select_finds_the_useful_auxiliary(method):
    data = sample(600, missing=("y",))
    entry = entry_of(fiml(variables=GROUP, select={"method": method, "candidates": "a + g", "alpha": 0.001}), data)
    cuts = entry["details"]["select"]["cuts"].get("a", [])
    assert bool(cuts) == (method == "tree")
    stated = entry_of(fiml(auxiliary=" + ".join(["a", *(f"(a >= {cut})" for cut in cuts)])), data)
    assert entry["details"]["auxiliary"] == stated["details"]["auxiliary"]
    assert entry["estimates"] == stated["estimates"]
