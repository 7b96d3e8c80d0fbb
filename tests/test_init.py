"""The plan that `prespec init` drafts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import EXAMPLES, cli

import prespec
from prespec.engine.checking.plans import load_plan
from prespec.spec_schema import limits


def draft(data, folder, *options):
    """The drafted plan, which must fit its data, and its text with the comments on one line."""
    path = folder / "plans" / "plan.yaml"
    assert cli("init", data, "--out", path, *options).exit_code == 0
    prespec.validate(path)
    return load_plan(path).plan, " ".join(path.read_text(encoding="utf-8").replace("#", " ").split())


def draft_of(columns, folder):
    pd.DataFrame(columns).to_csv(folder / "data.csv", index=False)
    return draft(folder / "data.csv", folder)


def test_a_sas_catalogue_names_the_levels_and_the_special_missing_values(tmp_path):
    data, catalog = tmp_path / "data.xpt", Path(__file__).parent / "fixtures" / "formats" / "formats.sas7bcat"
    frame = pd.DataFrame({"score": [2, 1, 2, None], "other": [1.5, 2, 1, 2]})
    pyreadstat.write_xport(frame, data, variable_format={"score": "SCORE8."}, file_format_version=5)
    data.write_bytes(data.read_bytes().replace(b"." + bytes(7) + b"A ", b"A" + bytes(7) + b"A "))
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    assert "formats.sas7bcat cannot be read" in cli("init", data, "--out", tmp_path / "bare.yaml").output
    plan, _ = draft(data, tmp_path, "--catalog", catalog)
    score = plan.variables["score"]
    assert (score.levels, score.missing) == ({"1": "low", "2": "high"}, {".A": "refused"})
    assert plan.variables["other"].type == "continuous"


def test_from_an_spss_file_to_a_report_by_editing_only_the_model(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"ID": range(60), "wt": rng.uniform(1, 3, 60), "stratum": [1, 2] * 30, "psu": [1, 2, 3] * 20})
    frame["sex"], frame["health"] = rng.integers(1, 3, 60), rng.choice([1, 2, 3, 8, 9], 60)
    frame["income"] = np.where(np.arange(60) < 5, -7, rng.normal(30, 5, 60))
    pyreadstat.write_sav(
        frame,
        tmp_path / "survey.sav",
        column_labels={"health": "How's your health: overall?"},
        variable_value_labels={
            "sex": {1: "Male", 2: "Female"},
            "health": {1: "Poor", 2: "Fair, or so", 3: "Good", 4: "Superb", 8: "Don't know", 9: "Refused"},
            "income": {-7: "Refused"},
        },
        missing_ranges={"health": [9]},
        variable_measure={"health": "ordinal"},
    )
    plan, _ = draft(tmp_path / "survey.sav", tmp_path)
    assert (plan.data.path, plan.data.id, plan.design.columns) == ("../survey.sav", "ID", ("wt", "stratum", "psu"))
    health, income = plan.variables["health"], plan.variables["income"]
    assert (health.type, health.label) == ("ordinal", "How's your health: overall?")
    assert (health.level_names, health.missing) == (("Poor", "Fair, or so", "Good"), {"8": "Don't know"})
    assert (income.type, income.missing) == ("continuous", {"-7": "Refused"})

    path = tmp_path / "plans" / "plan.yaml"
    model = "models: {m: {formula: income ~ sex, family: linear}}\nanalyses: {a: {method: cc}}\n"
    path.write_text(path.read_text(encoding="utf-8").split("models:")[0] + model, encoding="utf-8")
    assert cli("run", path, "--out", tmp_path / "out", "--workers", 1).exit_code == 0
    results = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    male, female = (np.average(g.income, weights=g.wt) for _, g in frame[5:].groupby("sex"))
    assert results["analyses"]["a"]["estimates"][1]["estimate"] == pytest.approx(female - male)
    assert "Female" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_types_and_names(tmp_path):
    columns = {
        "BMI (kg/m²)": np.linspace(18, 40, 70),
        "2nd visit": pd.date_range("2020-01-01", periods=70),
        "in": ["yes", "no", "Yes", "n/a", "yes"] * 14,
        "visits": [*range(35), *range(35)],
        "flag": [True, False] * 35,
        "odd: #1": ["a: b", "[c]", "it's", "“q”", "- x", "*y", "z\tz"] * 10,
        "remarks": [f"remark {n}" for n in range(70)],
        "lab": ["<5", *range(69)],
        "when": ["01/02/2020", "03/04/2020"] * 35,
        "same": 1,
        "none": None,
    }
    plan, text = draft_of(columns, tmp_path)
    types = {variable.column or name: variable.type for name, variable in plan.variables.items()}
    assert list(types.values()) == ["continuous", "date", "binary", "count", "binary", "categorical"]
    assert list(types) == list(columns)[:6]
    assert (plan.variables["v_in"].event, plan.variables["v_in"].missing) == ("yes", {"n/a": "n/a"})
    assert all(words in text for words in ("free text", "'<5' in line 2", "date_format", "only the value '1'"))


def test_codes_that_look_missing_are_flagged_and_a_run_reports_them(tmp_path):
    plan, text = draft_of({"age": [*range(20, 60), -99, 7777], "scale": [1, 2, 3, 4, 5, 9] * 7}, tmp_path)
    assert not plan.variables["age"].missing
    assert "missing: [-99, 7777]" in text
    assert "9 (in 7 of the rows) may be a code for a missing value" in text
    assert "age holds 7777" in json.dumps(prespec.run(tmp_path / "plans" / "plan.yaml", workers=1).record)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"weight": [61, 72, 80, 55]}, "Likely design columns are weights: weight"),
        ({"WTINT2YR": 1, "WTMEC2YR": 2}, "WTINT2YR or WTMEC2YR"),
        ({"wt": 1, "stratum": [1, 1, 1, 2], "psu": [1, 2, 3, 4]}, "single sampling unit"),
        ({"pweight": 1, "repwt1": 1, "repwt2": 2}, "columns: [repwt1, repwt2]"),
    ],
)
def test_a_doubtful_design_is_only_suggested(tmp_path, columns, words):
    plan, text = draft_of({"y": [1.5, 2, 3, 4], **columns}, tmp_path)
    assert plan.design is None
    assert words in text


def test_nhanes(tmp_path):
    plan, _ = draft(EXAMPLES / "nhanes" / "nhanes.csv", tmp_path)
    assert plan.design.columns == ("WTMEC2YR", "SDMVSTRA", "SDMVPSU")
    assert plan.variables["agecat"].level_names == ("(0,19]", "(19,39]", "(39,59]", "(59,Inf]")


def test_r_factors_keep_their_order(tmp_path):
    plan, _ = draft(Path(__file__).parent / "fixtures" / "formats" / "people.RData", tmp_path, "--sheet", "people")
    assert list(plan.variables["town"].levels) == ["Zürich", "Aarau"]
    assert plan.variables["score"].label == "Score"


def test_a_title_above_the_header_and_a_stated_decimal_mark(tmp_path):
    (tmp_path / "data.csv").write_text("Export;;\n\nx;y;z\n1,234;1;a\n2,345;0;b\n", encoding="utf-8")
    plan, _ = draft(tmp_path / "data.csv", tmp_path, "--decimal", ",")
    assert (list(plan.variables), plan.data.decimal) == (["x", "y", "z"], ",")


def test_a_very_wide_file_gives_a_plan_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PLAN_BYTES", 20_000)
    plan, text = draft_of({f"x{n}": [0.5, 1.5] for n in range(500)}, tmp_path)
    assert f"columns from x{len(plan.variables)} on are left out" in text


def test_an_existing_plan_is_not_overwritten(tmp_path):
    (tmp_path / "plan.yaml").write_text("mine", encoding="utf-8")
    assert cli("init", EXAMPLES / "nhanes" / "nhanes.csv", "--out", tmp_path / "plan.yaml").exit_code == 2
    assert (tmp_path / "plan.yaml").read_text(encoding="utf-8") == "mine"
