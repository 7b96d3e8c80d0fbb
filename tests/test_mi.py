"""Multiple imputation, through plans: the ways in which software of this kind has gone wrong."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from imputation_support import XY, XYZ, completed, gappy, hidden, line, mi, narfcs, predictors_of, some
from support import ROOT, column_of, entry_of, failure_of, plan_of, refusal_of, terms_of

import prespec


@pytest.mark.parametrize("name", ["mi", "narfcs"])
def test_agrees_with_mice_under_a_survey_design(name):
    expected = json.loads((ROOT / "tests/reference/imputation.json").read_text(encoding="utf-8"))[name]
    data = pd.read_csv(ROOT / "tests/reference/imputation.csv")
    variables = {"score": "continuous", "age": "continuous", "smoker": "binary", "stress": "continuous"}
    options = {"auxiliary": "stress", "imputers": {"score": "normal"}, "imputations": 300, "cluster_effects": False}
    analysis = mi(**options) if name == "mi" else narfcs({"score": {"fixed": -2}, "smoker": {"fixed": 1}}, **options)
    design = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
    entry = entry_of(plan_of(variables, "score ~ age + smoker", analysis, design=design), data)
    error = np.sqrt(np.array(expected["between"]) * (1 / options["imputations"] + 1 / expected["imputations"][0]))
    assert column_of(entry, "estimate") / error == pytest.approx(expected["estimate"] / error, abs=4)
    assert column_of(entry, "se") == pytest.approx(expected["se"], rel=0.1)
    assert column_of(entry, "df") == pytest.approx(expected["df"], rel=0.25)


def test_results_are_those_of_the_exported_data_sets():
    entry, tables = completed(XYZ, "y ~ x + z", mi(imputations=7), gappy())
    fits = [smf.ols("y ~ x + z", table).fit() for _, table in tables.groupby(".imp")]
    estimates, variances = np.array([fit.params for fit in fits]), np.array([fit.bse**2 for fit in fits])
    between = estimates.var(axis=0, ddof=1)
    assert column_of(entry, "estimate") == pytest.approx(estimates.mean(axis=0))
    assert column_of(entry, "se") == pytest.approx(np.sqrt(variances.mean(axis=0) + between * 8 / 7))
    assert list(entry["details"]["monte_carlo_error"].values()) == pytest.approx(np.sqrt(between / 7))


def test_export_has_the_original_first_and_the_design(tmp_path):
    data = gappy(60).assign(person=[f"p{i:02}" for i in range(60)], w=np.arange(60) + 1.5)
    plan = plan_of(XY, "y ~ x", mi(export=True), data={"id": "person"}, design={"weights": "w"})
    prespec.run(plan, data, out=tmp_path / "out", workers=1)
    table = pd.read_csv(tmp_path / "out/exports/a-completed.csv")
    assert list(table) == [".imp", ".id", "person", "w", "y", "x"]
    assert table[".imp"].tolist() == np.repeat(range(6), 60).tolist()
    pd.testing.assert_frame_equal(
        table[:60][["person", "w", "y", "x"]], data[["person", "w", "y", "x"]], check_dtype=False
    )
    assert table[60:].notna().all(axis=None)


def test_a_collinear_auxiliary_is_reported():
    data = gappy().assign(twice=lambda d: 2 * d.z)
    entry = entry_of(plan_of(XYZ | {"twice": "continuous"}, "y ~ x", mi(auxiliary="z + twice")), data)
    assert entry["details"]["variables"]["y"]["left_out"] == ["twice"]
    assert not any("twice" in warning for warning in entry["warnings"])


def test_a_level_with_no_observed_outcome_fails_as_a_term_and_warns_as_an_auxiliary():
    data = line().assign(g=np.resize(["a", "b", "c"], 400))
    data["y"] = hidden(data.y, data.g == "c")
    variables = XY | {"g": {"type": "categorical", "levels": ["a", "b", "c"]}}
    assert "g: c" in failure_of(plan_of(variables, "y ~ x + g", mi()), data)
    assert any("g: c" in text for text in entry_of(plan_of(variables, "y ~ x", mi(auxiliary="g")), data)["warnings"])


def test_a_coefficient_that_no_observed_row_tells_fails_even_if_the_term_is_incomplete():
    data = line().assign(g=np.resize(["a", "b", "c"], 400))
    variables = XY | {"g": {"type": "categorical", "levels": ["a", "b", "c"]}}
    lost_level = data.assign(y=hidden(data.y, data.g == "c"), g=hidden(data.g, some(400, 0.1)))
    assert "g: c" in failure_of(plan_of(variables, "y ~ g", mi()), lost_level)
    apart = data.assign(y=hidden(data.y, data.index < 200), x=hidden(data.x, data.index >= 200))
    assert "never observed together" in failure_of(plan_of(variables, "y ~ x", mi()), apart)


@pytest.mark.parametrize("lost", ["x", "y"])
def test_defaults_recover_the_slope_of_a_count_model(lost):
    data = line(6000).assign(t=np.random.default_rng(12).uniform(0.5, 5, 6000))
    data["y"] = np.random.default_rng(13).poisson(data.t * np.exp(0.7 * data.x))
    data[lost] = hidden(data[lost], some(6000, 0.4))
    plan = plan_of({"x": "continuous", "y": "count", "t": "continuous"}, "y ~ x", mi(), "poisson", {"offset": "log(t)"})
    assert terms_of(entry_of(plan, data))["x"]["estimate"] == pytest.approx(0.7, abs=0.018)


def test_a_derived_variable_holds_and_does_not_predict_its_sources():
    rng = np.random.default_rng(2)
    height, weight = rng.normal(1.7, 0.1, 300), rng.normal(75, 10, 300)
    data = pd.DataFrame({"height": hidden(height, some(300, 0.2)), "weight": hidden(weight, some(300, 0.2, 1))})
    data["y"] = weight / height**2 + rng.normal(size=300)
    bmi = {"type": "continuous", "derive": "weight / height ** 2", "range": [14, 45]}
    variables = {"bmi": bmi, "height": "continuous", "weight": "continuous", "y": "continuous"}
    for compatible in (True, False):
        entry, tables = completed(variables, "y ~ bmi", mi(compatible=compatible), data)
        assert tables.bmi.to_numpy() == pytest.approx(tables.weight / tables.height**2)
        assert tables.bmi.between(14, 45).all()
        assert terms_of(entry)["bmi"]["estimate"] == pytest.approx(1, abs=0.08)
    assert predictors_of(entry, "height") == ["y", "weight"]


def test_the_screen_takes_a_count_outcome_on_the_log_scale():
    data = line(2000).assign(y=lambda d: hidden(np.random.default_rng(13).poisson(np.exp(1 + d.x)), some(2000, 0.4)))
    entry = entry_of(plan_of(XY | {"y": "count"}, "y ~ x", mi(screen="add"), "poisson"), data)
    assert entry["details"]["screen"]["found"] == []


def test_normal_draws_keep_a_logarithm_defined():
    data = line().assign(x=lambda d: hidden(np.exp(d.x), some(400, 0.4)))
    for compatible in (True, False):
        _, tables = completed(XY, "y ~ log(x)", mi(imputers={"x": "normal"}, compatible=compatible), data)
        assert (tables.x > 0).all()


def test_by_keeps_each_groups_own_slope():
    data = line(600).assign(arm=np.arange(600) % 2)
    data["y"] = hidden(np.where(data.arm, data.y, -data.y), some(600, 0.5))
    _, tables = completed(XY | {"arm": "binary"}, "y ~ arm", mi(auxiliary="x", by="arm"), data)
    assert smf.ols("y ~ x * arm", tables.astype(float)).fit().params["x:arm"] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("imputer", ["pmm", "normal"])
def test_an_interaction_is_recovered_by_default_and_lost_without_compatibility(imputer):
    data = line(1500).assign(y=lambda d: d.y + d.x * d.z)
    data["x"] = hidden(data.x, some(1500, 0.4))
    found = [
        terms_of(entry_of(plan_of(XYZ, "y ~ x * z", mi(imputers={"x": imputer}, compatible=compatible)), data))["x:z"]
        for compatible in (True, False)
    ]
    assert found[0]["estimate"] == pytest.approx(1, abs=0.07)
    assert found[1]["estimate"] < 0.8


def test_a_rate_model_is_compatible_with_an_incomplete_offset_and_level():
    rng = np.random.default_rng(6)
    years, z, g = rng.uniform(1, 9, 1500), rng.normal(size=1500), rng.integers(0, 3, 1500)
    y = rng.poisson(years * np.exp(0.5 * z * (g == 2)))
    data = pd.DataFrame({"y": y, "z": z, "years": hidden(years, some(1500, 0.3)), "g": hidden(g, some(1500, 0.3, 1))})
    variables = {
        "y": "count",
        "z": "continuous",
        "years": "continuous",
        "g": {"type": "categorical", "levels": [0, 1, 2]},
    }
    terms = terms_of(entry_of(plan_of(variables, "y ~ z * g", mi(), "poisson", {"offset": "log(years)"}), data))
    assert [terms[term]["estimate"] for term in ("Intercept", "z", "z:g[2]")] == pytest.approx([0, 0, 0.5], abs=0.07)


def test_a_baseline_may_be_in_both_the_change_and_an_interaction():
    data = line(1500).assign(y=lambda d: d.y + d.x + 0.8 * d.x * d.z)
    data = data.assign(x=hidden(data.x, some(1500, 0.3)), y=hidden(data.y, some(1500, 0.2, 1)))
    variables = XYZ | {"change": {"type": "continuous", "derive": "y - x"}}
    terms = terms_of(entry_of(plan_of(variables, "change ~ x * z", mi(imputers={"y": "normal"})), data))
    assert [terms["x"]["estimate"], terms["x:z"]["estimate"]] == pytest.approx([1, 0.8], abs=0.08)


def test_a_compatible_covariate_hears_the_items_of_an_incomplete_total():
    data, items = line(2000), ["a", "b", "c"]
    for number, item in enumerate(items):
        noise = np.random.default_rng(number + 20).normal(size=2000)
        data[item] = hidden((data.x + data.x * data.z + noise) / 3, some(2000, 0.2, number + 1))
    variables = XYZ | dict.fromkeys(items, "continuous") | {"total": {"type": "continuous", "derive": "a + b + c"}}
    plan = plan_of(variables, "total ~ x * z", mi(imputers=dict.fromkeys(items, "normal")))
    terms = terms_of(entry_of(plan, data.assign(x=hidden(data.x, some(2000, 0.4)))))
    assert [terms["x"]["estimate"], terms["x:z"]["estimate"]] == pytest.approx([1, 1], abs=0.05)


def test_a_compatible_covariate_hears_the_baseline_of_an_incomplete_change():
    data = line(4000).assign(before=lambda d: d.x + np.random.default_rng(20).normal(size=4000))
    data["after"] = data.y + 0.5 * data.x * data.z
    expected = smf.ols("I(after - before) ~ x * z", data).fit().params
    lost = np.random.default_rng(21).logistic(size=(2, 4000)) < 1.5 * data.before.to_numpy() - 0.5
    variables = XYZ | {"before": "continuous", "after": "continuous"}
    variables["change"] = {"type": "continuous", "derive": "after - before"}
    plan = plan_of(variables, "change ~ x * z", mi(imputers={"x": "normal", "after": "normal"}))
    entry = entry_of(plan, data.assign(x=hidden(data.x, lost[0]), after=hidden(data.after, lost[1])))
    assert column_of(entry, "estimate") == pytest.approx(expected.to_list(), abs=0.08)


def test_the_screen_removes_the_bias_of_main_effects():
    data = line(3000).assign(y=lambda d: d.y + 2 * d.x * d.z)
    data["y"] = hidden(data.y, np.random.default_rng(7).logistic(size=3000) < 2 * data.z)
    entries = {
        mode: entry_of(plan_of(XYZ, "y ~ x", mi(auxiliary="z", screen=mode)), data) for mode in ("add", "report")
    }
    assert terms_of(entries["add"])["x"]["estimate"] == pytest.approx(1, abs=0.2)
    assert "x × z" in predictors_of(entries["add"], "y")
    assert terms_of(entries["report"])["x"]["estimate"] < 0.3
    assert any("x × z" in warning for warning in entries["report"]["warnings"])


@pytest.mark.parametrize("method", ["backward", "tree"])
def test_select_keeps_the_auxiliary_that_predicts(method):
    data = line(800).assign(
        y=lambda d: hidden(d.y + 2 * d.z, d.z + d.x > 1), noise=np.random.default_rng(8).normal(size=800)
    )
    analysis = mi(select={"method": method, "candidates": "z + noise", "alpha": 0.001})
    entry = entry_of(plan_of(XYZ | {"noise": "continuous"}, "y ~ x", analysis), data)
    assert "z" in predictors_of(entry, "y") and "noise" not in predictors_of(entry, "y")
    assert entry["details"]["variables_used"] == ["z"]


def clustered():
    rng = np.random.default_rng(9)
    psu = np.repeat(np.arange(20), 20)
    data = gappy().assign(psu=psu, stratum=psu % 3, w=rng.uniform(1, 5, 400), arm=np.arange(400) % 2)
    return data.assign(y=data.y + rng.normal(size=20)[psu])


def test_every_option_changes_the_answer():
    changes = [
        {},
        {"auxiliary": "z"},
        {"imputations": 6},
        {"iterations": 3},
        {"imputers": {"y": "normal"}},
        {"by": "arm"},
        {"design_predictors": False},
        {"cluster_effects": False},
        {"attrition": {"responded": "not is_missing(y)", "predictors": "z"}},
    ]
    design = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    plans = (
        plan_of(XYZ | {"arm": "binary"}, "y ~ x", mi(**{"iterations": 2, **change}), design=design)
        for change in changes
    )
    entries = [entry_of(plan, clustered()) for plan in plans]
    assert len({terms_of(entry)["x"]["estimate"] for entry in entries}) == len(changes)
    assert predictors_of(entries[0], "y") == ["x", "the weight", "the strata"]
    assert max(column_of(entries[0], "df")) < 17


def test_workers_and_column_order_change_nothing(monkeypatch):
    monkeypatch.setattr("prespec.engine.parallel.processes.START_SECONDS", 0)
    plan, data = plan_of(XYZ, "y ~ x + z", mi(imputations=20)), gappy()
    assert prespec.run(plan, data, workers=1).analyses == prespec.run(plan, data.iloc[:, ::-1], workers=2).analyses


def test_the_default_count_is_the_percentage_of_incomplete_rows():
    analysis = {"method": "mi", "screen": "off"}
    for lost, count in ((10, 20), (141, 36)):
        data = line().assign(y=lambda d, lost=lost: hidden(d.y, np.arange(400) < lost))
        assert entry_of(plan_of(XY, "y ~ x", analysis), data)["details"]["imputations"] == count


def test_complete_data_give_the_complete_data_analysis():
    found, expected = (entry_of(plan_of(XY, "y ~ x", method), line()) for method in ("mi", "cc"))
    assert pd.DataFrame(found["estimates"]).round(9).equals(pd.DataFrame(expected["estimates"]).round(9))


def test_slow_chains_run_longer_and_climbing_chains_fail():
    def plan(iterations):
        delta, imputers = {"y": {"fixed": 1}}, {"x": "normal", "y": "normal"}
        return plan_of(
            XYZ, "y ~ z", narfcs(delta, auxiliary="x", imputers=imputers, iterations=iterations, imputations=40)
        )

    def data(noise):
        return line(noise=noise).assign(x=lambda d: hidden(d.x, d.z > 0.5), y=lambda d: hidden(d.y, d.z > 0.5))

    entry = entry_of(plan(2), data(0.8))
    assert entry["details"]["iterations"] > 2
    assert any("drifted" in warning for warning in entry["warnings"])
    assert "did not converge" in failure_of(plan(2), data(0.02))


def test_convergence_that_cannot_be_judged_is_not_a_pass():
    entry = entry_of(plan_of(XY, "y ~ x", mi(imputations=2)), gappy())
    assert entry["details"]["convergence"]["converged"] is None
    assert any("not checked" in warning for warning in entry["warnings"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"imputers": {"y": "logistic"}}, "cannot impute 'y'"),
        ({"imputers": {"y": "nromal"}}, "Did you mean 'normal'"),
        ({"imputers": {"z": "normal"}}, "neither in the model"),
        ({"imputers": {"double": "normal"}}, "is derived"),
        ({"by": "z"}, "has no levels"),
        ({"imputations": 1}, "at least 2"),
        ({"by": "high"}, "'high' is missing in"),
        ({"attrition": {"responded": "y > 0", "predictors": "z"}}, "is unknown in"),
        ({"attrition": {"responded": "z > 0", "predictors": "x"}}, "'x' is missing in"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, words):
    derived = {"double": {"type": "continuous", "derive": "2 * x"}, "high": {"type": "binary", "derive": "x > 0"}}
    assert words in refusal_of(plan_of(XYZ | derived, "y ~ x", mi(**options)), gappy())


@pytest.mark.parametrize(("kept", "words"), [(0, "has no observed value"), (3, "too few for the predictors")])
def test_too_few_observed_values_fail_by_name(kept, words):
    data = line().assign(z=lambda d: hidden(d.z, np.arange(400) >= kept))
    message = failure_of(plan_of(XYZ, "y ~ x", mi(auxiliary="z")), data)
    assert "'z'" in message and words in message
