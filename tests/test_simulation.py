"""Simulation studies: their measures against closed forms, their samples, their files and resuming."""

import csv
import re
import runpy

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from support import EXAMPLES, ROOT, cli

import prespec
from prespec.engine.simulation import running
from prespec.engine.simulation.performance import measures
from prespec.engine.simulation.planning import check_study
from prespec.spec_schema.yaml_source import read_yaml

STUDY = {
    "prespec": 1,
    "replicates": 12,
    "rows": 100,
    "variables": {"x": {"type": "continuous"}, "y": {"type": "continuous", "mean": "1 + x"}},
    "missing": {"y": {"logit": "x", "share": 0.3}},
    "models": {"m": {"formula": "y ~ 1", "family": "linear"}},
    "truth": {"m": {"Intercept": 1}},
    "analyses": {"cc": {"method": "cc"}},
    "report": {"formats": []},
}
PRIORS = ("very informative", "informative", "vague")
SLOW_ANALYSES = dict.fromkeys(["mi", *(f"{method} {prior}" for method in ("narfcs", "sm") for prior in PRIORS)])


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def simulated(study=STUDY, **changes):
    return prespec.simulate({key: value for key, value in (study | changes).items() if value is not None}, workers=1)


def first_row(**changes):
    return simulated(**changes).performance.iloc[0]


def saved(folder, study, name="study.yaml"):
    (folder / name).write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
    return folder / name


def test_measures_worked_by_hand():
    table = np.array([[1, 1, -1, 3], [2, 1, 0.5, 3], [3, 2, 1, 5], [6, 2, 3, 9]], float)
    assert measures(table, truth=2, truth_error=0.5, null=0) == pytest.approx(
        {
            "bias": 1,
            "empirical_se": (14 / 3) ** 0.5,
            "model_se": 2.5**0.5,
            "coverage": 0.75,
            "bias_mcse": (14 / 12 + 0.25) ** 0.5,
            "empirical_se_mcse": (14 / 18) ** 0.5,
            "model_se_mcse": (3 / 40) ** 0.5,
            "coverage_mcse": (3 / 64) ** 0.5,
            "power": 0.75,
            "power_mcse": (3 / 64) ** 0.5,
        }
    )


def test_a_t_test_has_its_known_error_coverage_and_power():
    variables = {"y": {"type": "continuous", "mean": 1, "sd": 2}}
    row = first_row(variables=variables, missing=None, truth=None, rows=16, replicates=600)
    assert abs(row.truth - 1) < 4 * row.truth_mcse < 0.02
    assert abs(row.empirical_se - 0.5) < 4 * row.empirical_se_mcse
    assert abs(row.model_se - 0.5) < 4 * row.model_se_mcse
    assert abs(row.coverage - 0.95) < 0.03
    assert abs(row.power - stats.nct.sf(stats.t.ppf(0.975, 15), 15, 2)) < 4 * row.power_mcse


def test_complete_cases_have_the_bias_that_the_mechanism_implies_and_weighting_removes_it():
    analyses = {"cc": {"method": "cc"}, "ipw": {"method": "ipw", "predictors": "I(x > 0)"}}
    missing = {"y": {"probability": "if_else(x > 0, 0.75, 0.25)"}}
    cc, ipw = simulated(missing=missing, analyses=analyses, rows=400, replicates=100).performance.itertuples()
    assert abs(cc.bias + 0.5 * (2 / np.pi) ** 0.5) < 4 * cc.bias_mcse
    assert abs(ipw.bias) < 4 * ipw.bias_mcse
    assert cc.coverage < 0.1 < 0.88 < ipw.coverage


def test_standardised_results_are_assessed_against_the_marginal_truth():
    variables = {"arm": {"type": "binary"}, "y": {"type": "binary", "probability": "0.2 + 0.3 * arm"}}
    models = {"m": {"formula": "y ~ arm", "family": "logistic", "focus": "arm"}}
    table = simulated(variables=variables, models=models, missing=None, truth=None).performance.set_index("term")
    expected = {"arm": np.log(4), "mean[0]": 0.2, "difference[1]": 0.3, "ratio[1]": 2.5}
    assert table.truth[list(expected)].to_dict() == pytest.approx(expected, rel=0.03)


def test_failed_replicates_are_counted_and_reported(tmp_path):
    variables = {"y": {"type": "binary", "probability": 0.05}}
    study = STUDY | {
        "variables": variables,
        "missing": {},
        "rows": 20,
        "replicates": 100,
        "report": {"formats": "markdown"},
    }
    study["models"] = {"m": {"formula": "y ~ 1", "family": "logistic"}}
    result = cli("simulate", saved(tmp_path, study), "--out", tmp_path / "out", "--workers", 1)
    failures = pd.read_csv(tmp_path / "out/performance.csv").failures[0]
    assert result.exit_code == 0
    assert abs(failures - 100 * 0.95**20) < 15
    assert f"failed in {failures} replicates" in result.stderr
    assert pd.read_csv(tmp_path / "out/replicates.csv").failure.notna().sum() == failures
    assert "Failed replicates" in (tmp_path / "out/report.md").read_text(encoding="utf-8")
    assert list((tmp_path / "out/figures").glob("*.svg"))


def test_an_analysis_that_always_fails_has_no_measures_and_fails_the_command(tmp_path):
    study = STUDY | {"models": {"m": {"formula": "y ~ x + I(2 * x)", "family": "linear"}}}
    assert cli("simulate", saved(tmp_path, study), "--out", tmp_path / "out", "--workers", 1).exit_code == 3
    with (tmp_path / "out/performance.csv").open(encoding="utf-8", newline="") as file:
        header, row = csv.reader(file)
    assert header[:8] == ["scenario", "analysis", "term", "truth", "bias", "empirical_se", "model_se", "coverage"]
    assert (row[4], row[header.index("failures")]) == ("", "12")


def test_an_interrupted_study_resumes_with_identical_results(tmp_path, monkeypatch):
    study = STUDY | {"analyses": {"cc": {"method": "cc"}, "mi": {"method": "mi", "auxiliary": "x", "imputations": 2}}}
    prespec.simulate(study, out=tmp_path / "whole", workers=1)
    run_replicate = running.run_replicate

    def interrupted(trials, unit):
        if unit[1] == 7:
            raise KeyboardInterrupt
        return run_replicate(trials, unit)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running, "run_replicate", interrupted)
        prespec.simulate(study, out=tmp_path / "parts", workers=1)
    journal = tmp_path / "parts/progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-9])
    assert prespec.simulate(study, out=tmp_path / "parts", workers=1).reused == 13
    for name in ("performance.csv", "replicates.csv"):
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        ({"replicates": 20, "title": "More"}, 12),
        ({"analyses": STUDY["analyses"] | {"again": {"method": "cc"}}}, 12),
        ({"seed": 2}, 0),
        ({"rows": 101}, 0),
        ({"missing": {"y": 0.3}}, 0),
        ({"design": {}}, 0),
        ({"models": {"m": {"formula": "y ~ x", "family": "linear"}}}, 0),
        ({"report": {"formats": [], "confidence": 0.9}}, 0),
    ],
)
def test_only_replicates_that_still_hold_are_reused(tmp_path, change, reused):
    prespec.simulate(STUDY, out=tmp_path, workers=1)
    again = prespec.simulate(STUDY | change, out=tmp_path, workers=1)
    assert again.reused == reused
    assert again.performance.equals(simulated(**change).performance)


def test_a_scenario_gives_what_it_would_give_alone():
    grid = {
        "size": {"small": {}, "large": {"rows": 150}},
        "mechanism": {"mar": {}, "mcar": {"missing": {"y": {"logit": None}}}},
    }
    table = simulated(scenarios=grid).performance.set_index("scenario")
    assert list(table.index) == ["small/mar", "small/mcar", "large/mar", "large/mcar"]
    assert table.loc["large/mcar"].equals(first_row(rows=150, missing={"y": 0.3}).drop("scenario"))


def test_a_mistake_is_placed_in_the_file_and_setting_that_made_it(tmp_path):
    saved(tmp_path, STUDY | {"seed": "soon"}, "base.yaml")
    text = "extends: base.yaml\nscenarios:\n  axis:\n    fine: {}\n    wrong:\n      rows: many\n"
    (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(prespec.Refusal) as caught:
        prespec.simulate(tmp_path / "study.yaml")
    places = {(problem.file, problem.excerpt) for problem in caught.value.problems}
    assert places == {("base.yaml", "seed: soon"), ("study.yaml", "rows: many")}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"replicate": 5}, "Did you mean 'replicates'"),
        ({"rows": None}, "no population"),
        ({"analyses": None}, "no analysis"),
        ({"extends": "../other.yaml"}, "same folder"),
        ({"scenarios": {"axis": {"a": "b"}}}, "holds no keys"),
        ({"scenarios": {axis: {"a": {}, "b": {}} for axis in "abcdefghij"}}, "1,024 scenarios"),
        ({"truth": {"m": {"slope": 1}}}, "no term 'slope'"),
        ({"design": {"cluster": "school"}}, "neither a variable nor a group"),
        ({"design": {"weights": "x"}}, "weight"),
        ({"models": {"m": {"formula": "y ~ ns(x, 3)", "family": "linear"}}}, "another estimand"),
        ({"analyses": {"a": {"method": "ipw", "predictors": "x"}}, "missing": {"x": 0.2, "y": 0.2}}, "analyses > a"),
        ({"sampling": [{"probability": "if_else(x > 0, 0.1, 0.2)"}]}, "varies within a stratum"),
        ({"sampling": [{"size": 5}, {"size": 2}]}, "within those of the stage before"),
    ],
)
def test_mistakes_are_refused(change, words):
    with pytest.raises(prespec.Refusal, match=words):
        simulated(**change)


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine", encoding="utf-8")
    with pytest.raises(prespec.Refusal, match="already holds"):
        prespec.simulate(STUDY, out=tmp_path)


@pytest.mark.parametrize(
    "path", [*EXAMPLES.glob("attrition/*.yaml"), *EXAMPLES.glob("bias_analysis/*.yaml")], ids=lambda p: p.name
)
def test_the_example_studies_are_valid(path):
    assert check_study(read_yaml(path), path.parent)


def test_the_attrition_example_shows_the_papers_result():
    table = prespec.simulate(EXAMPLES / "attrition/mar.yaml", replicates=30, workers=1).performance
    rows = table[table.term == "x5"].set_index("analysis")
    assert rows.bias.to_dict() == pytest.approx({"cc": 0.17, "ipw": 0, "nrcw": 0, "mi": 0, "fiml": 0}, abs=0.04)
    assert rows.coverage["cc"] < 0.5 < 0.84 < rows.coverage.drop("cc").min()
    assert not rows.failures.any()


def test_the_studies_in_the_manual_run(tmp_path, monkeypatch):
    whole, grouped, sampled, own = map(yaml.safe_load, blocks_of("docs/simulation.md", "yaml"))
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"CLINIC_ID": np.arange(40) // 4, "mark": np.arange(40) % 7}).to_csv("cohort.csv", index=False)
    assert not prespec.simulate(whole, replicates=2, workers=1).failures
    marks = {"prespec": 1, "models": {"m": {"formula": "mark ~ 1", "family": "linear"}}, "analyses": STUDY["analyses"]}
    assert not simulated(marks | grouped | sampled, replicates=2).failures
    assert not simulated(marks | own, variables={"mark": {"type": "continuous"}}, replicates=2).failures


def test_a_replicate_without_the_reference_level_fails():
    variables = {
        "g": {"type": "categorical", "levels": ["rare", "b", "c"], "shares": [2, 49, 49]},
        "y": {"type": "continuous", "mean": '100 * (g == "rare")'},
    }
    models = {"m": {"formula": "y ~ g", "family": "linear"}}
    row = first_row(variables=variables, models=models, missing=None, truth={"m": {"g[c]": -100}}, rows=30)
    assert 0 < row.failures < 11
    assert abs(row.bias) < 3


def test_the_python_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, STUDY)
    names = {"prespec": prespec}
    exec(*blocks_of("docs/simulation.md", "python"), names)
    assert (names["found"].performance.replicates[0], len(names["data"])) == (100, 1000)


@pytest.mark.parametrize(("example", "analyses"), [("attrition", {"mi": None}), ("bias_analysis", SLOW_ANALYSES)])
def test_the_command_in_an_examples_readme_runs(tmp_path, monkeypatch, example, analyses):
    assert cli("example", example, "--out", tmp_path).exit_code == 0
    monkeypatch.chdir(tmp_path)
    _, command, study, *options = blocks_of(f"examples/{example}/README.md", "console")[0].split()
    saved(tmp_path, {"extends": study, "analyses": analyses, "report": {"formats": []}}, "quick.yaml")
    assert cli(command, "quick.yaml", *options, "--replicates", 2, "--workers", 1).exit_code == 0
    assert pd.read_csv("out/performance.csv").bias.notna().all()


def test_the_reproductions_page_holds_the_figures_of_its_performance_files():
    script = runpy.run_path(str(ROOT / "benchmarks/reproductions/make_page.py"))
    assert script["page"](script["read_studies"](script["TABLES"])) == script["PAGE"].read_text(encoding="utf-8")
