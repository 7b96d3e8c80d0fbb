import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from support import EXAMPLES, cli, plan_of, write_plan
from threadpoolctl import threadpool_info, threadpool_limits

import prespec

VARIABLES = {
    "y": {"type": "continuous", "missing": {"-9": "refused"}},
    "x": "continuous",
    "arm": {"type": "categorical", "levels": ["usual", "new", "both"]},
    "helpful": "continuous",
    "idle": "continuous",
    "noise": "continuous",
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.normal(size=(3000, 5)), columns=["y", "x", "helpful", "idle", "noise"])
    data["arm"], data["weight"] = rng.choice(["usual", "new", "both"], 3000, p=[0.5, 0.3, 0.2]), rng.uniform(1, 5, 3000)
    data["y"] += data.x + data.helpful
    data.loc[rng.random(3000) < 1 / (1 + np.exp(1 - data.x - data.idle)), "y"] = np.nan
    data.loc[rng.random(3000) < 0.2, "helpful"] = np.nan
    return data


def described(frame, variables=VARIABLES, formula="y ~ x + arm", **sections):
    return prespec.describe(plan_of(variables, formula, **sections), frame).record["description"]


def test_missing_values_are_counted_by_reason_weight_and_group(frame):
    coded = frame.assign(y=frame.y.mask(frame.y.isna() & (frame.index < 500), -9))
    found, gap = described(coded, design={"weights": "weight"}, model={"focus": "arm"}), frame.y.isna()
    assert found["variables"][0] == {
        "name": "y",
        "missing": gap.sum(),
        "not_applicable": 0,
        "share": approx(gap.mean()),
        "weighted_share": approx(np.average(gap, weights=frame.weight)),
        "reasons": {"refused": gap[:500].sum(), "empty": gap[500:].sum()},
    }
    by_arm = gap.groupby(frame.arm).agg(["sum", "mean"]).loc[["usual", "new", "both"]]
    assert found["groups"][0]["variables"][0] == {
        "name": "y",
        "missing": list(by_arm["sum"]),
        "shares": approx(list(by_arm["mean"])),
    }


def test_a_question_that_did_not_apply_is_not_missing():
    variables = {"smoker": "binary", "daily": {"type": "count", "applies_if": "smoker", "otherwise": "0"}}
    data = pd.DataFrame({"smoker": [0, 0, 0, 1, 1, 1, 1], "daily": [None, None, None, 5, 9, 2, None]})
    daily = described(data, variables, "daily ~ 1")["variables"][1]
    assert (daily["missing"], daily["not_applicable"], daily["share"]) == (1, 3, 0.25)


@pytest.mark.parametrize("count", [3, 70])
def test_patterns_agree_with_pandas(count):
    rng = np.random.default_rng(count)
    gaps = (rng.random((12, count)) < 0.4)[rng.integers(0, 12, 500)]
    data = pd.DataFrame(np.where(gaps, np.nan, 1.0)).add_prefix("q").assign(y=1.0)
    patterns = described(data, dict.fromkeys(data, "continuous"), "y ~ 1")["patterns"]
    expected = data.isna().apply(lambda row: tuple(row.index[row]), axis=1).value_counts().to_dict()
    assert {tuple(one["missing"]): one["rows"] for one in patterns["listed"]} == expected


def test_monotone_patterns_and_pairs_never_seen_together():
    def patterns(**columns):
        return described(pd.DataFrame(columns | {"y": 1.0}), dict.fromkeys(["y", *columns], "continuous"), "y ~ 1")[
            "patterns"
        ]

    dropout = patterns(late=[1, None, None, 1], early=[1, 1, None, 1])
    assert dropout["monotone"] and not dropout["never_together"]
    split = patterns(a=[1, 2, None, None], b=[None, None, 1, 2], c=[1, None, 1, 1])
    assert not split["monotone"] and split["never_together"] == [["a", "b"]]


def test_standardised_differences_follow_the_formula_within_the_domain(frame):
    inside = frame[frame.noise > 0]
    rows = described(frame, model={"domain": "noise > 0"})["models"]["m"]["comparison"]
    found = {(row["name"], row["level"]): row["difference"] for row in rows}
    one, other = inside[inside.y.notna()], inside[inside.y.isna()]
    p, q = (one.arm == "new").mean(), (other.arm == "new").mean()
    for name in ("x", "helpful"):
        assert found[name, None] == approx(
            (one[name].mean() - other[name].mean()) / np.sqrt((one[name].var() + other[name].var()) / 2)
        )
    assert found["arm", "new"] == approx((p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2))
    assert ("y", None) not in found


def test_predictors_of_completeness_agree_with_statsmodels(frame):
    terms = {term["term"]: term for term in described(frame)["models"]["m"]["predictors"]["terms"]}
    fit = smf.logit("seen ~ x + arm + idle + noise", frame.assign(seen=frame.y.notna() * 1)).fit(disp=0)
    for name in ("x", "idle", "noise"):
        assert [terms[name][key] for key in ("estimate", "lower", "upper")] == approx(
            [fit.params[name], *fit.conf_int().loc[name]]
        )
    assert "helpful" not in terms


def test_a_group_that_is_wholly_complete_gets_no_odds_ratio(frame):
    data = frame.assign(y=frame.y.mask(frame.arm == "both", 1.0))
    found = described(data)["models"]["m"]["predictors"]
    assert (found["separating"], [term["term"] for term in found["terms"]]) == (["arm"], ["x", "idle", "noise"])


def test_being_missing_is_no_predictor_of_being_missing(frame):
    found = described(frame, VARIABLES | {"gone": {"type": "binary", "derive": "is_missing(y)"}})["models"]["m"]
    assert "gone" not in str(found) and "idle" in str(found)


def test_auxiliaries_are_scored_by_partial_correlation(frame):
    found = {one["name"]: one for one in described(frame)["models"]["m"]["auxiliaries"]["candidates"]}
    both = frame.dropna()
    residuals = [smf.ols(f"{name} ~ x + arm", both).fit().resid for name in ("y", "helpful")]
    assert found["helpful"]["with_values"] == approx(np.corrcoef(*residuals)[0, 1])
    assert {name: one["verdict"] for name, one in found.items()} == {
        "helpful": "values",
        "idle": "missingness",
        "noise": "neither",
    }


def test_describe_needs_no_model_and_fits_none(frame, tmp_path, monkeypatch):
    monkeypatch.setattr("prespec.engine.model.Frame.fit", lambda *_: pytest.fail("An analysis model was fitted."))
    plan = plan_of(VARIABLES, "y ~ x", report={"formats": ["markdown"]}, assumptions={"dag": ["x -> y -> missing(y)"]})
    assert cli("describe", write_plan(tmp_path, plan, frame), "--out", tmp_path / "out").exit_code == 0
    text = (tmp_path / "out/description.md").read_text(encoding="utf-8")
    assert "is predicted by idle" in text and "Not established" in text
    assert json.loads((tmp_path / "out/description.json").read_bytes())["analyses"] == {}
    bare = prespec.describe({"prespec": 1, "variables": plan["variables"]}, frame)
    assert list(bare.variables.missing) == list(frame[list(VARIABLES)].isna().sum())
    assert "Missing values by variable" in bare._repr_html_()


def test_the_description_says_that_it_leaves_out_what_an_analysis_supplies(tmp_path):
    prespec.describe(EXAMPLES / "questionnaire/plan.yaml", out=tmp_path)
    text = (tmp_path / "description.md").read_text(encoding="utf-8")
    assert "takes or derives 4 variables from the data, of which 1 has missing values" in text
    assert "supplies (way of answering and share of items missed) is not counted here" in text


def test_describe_computes_on_one_thread(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "prespec.engine.record.building.description_record",
        lambda *_: seen.extend(p["num_threads"] for p in threadpool_info()),
    )
    with threadpool_limits(2):
        prespec.describe(plan_of({"y": "continuous"}, "y ~ 1"), pd.DataFrame({"y": [1.0, 2.0, None]}))
    assert set(seen) == {1}


def test_a_run_describes_nothing_until_a_report_is_wanted(frame, monkeypatch):
    monkeypatch.setattr("prespec.engine.description.describe", lambda *_: pytest.fail("It was described."))
    assert len(prespec.run(plan_of(VARIABLES, "y ~ x"), frame).estimates) == 2
