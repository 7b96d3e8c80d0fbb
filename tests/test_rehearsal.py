"""Blind and synthetic runs."""

import zipfile

import numpy as np
import pytest
import yaml
from audit_support import PLAN, contents, edited, trial
from support import EXAMPLES, cli, write_plan

import prespec
from prespec.engine.audit.synthetic import synthetic_frame
from prespec.inputs import checked_plan

DOSED = edited(
    {
        "variables/dose": {"type": "continuous", "applies_if": 'arm == "active"', "otherwise": 0},
        "variables/treated": {"type": "binary", "derive": 'arm == "active"'},
    }
)


def test_a_blind_run_hides_a_large_effect_and_keeps_the_rest():
    plan = edited({"models/mean": {"formula": "score ~ age", "family": "linear"}})
    plan["analyses"]["mean"] = {"method": "cc", "model": "mean"}
    true, blind = (prespec.run(plan, trial(600), blind=blind).analyses for blind in ((), "arm"))
    assert true["complete"]["estimates"][1]["estimate"] == pytest.approx(8, abs=1)
    assert blind["complete"]["estimates"][1]["estimate"] == pytest.approx(0, abs=1.5)
    assert blind["mean"] == true["mean"]


def test_a_blind_run_is_the_same_whoever_is_in_which_group():
    data = trial()
    others = data.assign(arm=np.random.default_rng(1).permutation(data.arm)).sample(frac=1, random_state=2)
    assert prespec.run(PLAN, data, blind="arm").record == prespec.run(PLAN, others, blind="arm").record


def test_what_is_derived_or_gated_follows_the_blinded_variable():
    data = trial(600).assign(dose=lambda data: np.where(data.arm == "active", data.age, np.nan))
    plan = edited({"models/score/formula": "score ~ treated", "models/score/focus": None}, DOSED)
    blind = prespec.run(plan, data, blind=["arm", "dose"]).analyses["complete"]
    assert blind["estimates"][1]["estimate"] == pytest.approx(0, abs=1.5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--blind", "arms"], "Did you mean 'arm'?"),
        (["--blind", "treated"], "Blind arm, which it comes from."),
        (["--blind", "arm"], "Blind dose too."),
        (["--blind", "arm", "--synthetic"], "reads no data"),
        (["--data", "data.csv", "--synthetic"], "reads no data"),
        (["--rows", "50"], "only with --synthetic"),
        (["--synthetic", "--rows", "0"], "from 20 to 5,000,000 rows"),
    ],
)
def test_a_rehearsal_that_cannot_work_is_refused(tmp_path, arguments, words):
    done = cli("run", write_plan(tmp_path, DOSED), "--out", tmp_path / "out", *arguments)
    assert done.exit_code == 2 and words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "mark"), [(["--blind", "arm"], "Blind run"), (["--synthetic"], "Synthetic data")]
)
def test_every_output_is_marked(tmp_path, arguments, mark):
    plan = write_plan(tmp_path, edited({"report": None}), trial() if mark == "Blind run" else None)
    assert cli("run", plan, "--out", tmp_path / "out", *arguments).exit_code == 0
    files = contents(tmp_path / "out")
    for name in ("results.json", "estimates.csv", "report.html", "report.md"):
        assert mark.encode() in files[name]
    with zipfile.ZipFile(tmp_path / "out/report.docx") as word:
        on_each_page = b"".join(word.read(name) for name in word.namelist() if "header" in name or "footer" in name)
    assert mark.casefold().encode() in on_each_page.lower()


@pytest.mark.parametrize(
    "design",
    [
        {"weights": "w", "strata": "s", "cluster": ["school", "class", "table"], "fpc": ["n1", "n2"]},
        {"weights": "w", "strata": "site"},
        {"weights": "w", "replicates": {"type": "jk1", "columns": [f"r{n}" for n in range(20)]}},
    ],
)
def test_synthetic_data_fit_a_codebook_and_design(design):
    plan = yaml.safe_load("""
        prespec: 1
        data: {id: person}
        variables:
          site: {type: categorical, column: SITE, levels: {7: west, 3: east}}
          age: {type: continuous}
          band: {type: ordinal, derive: "cut(age, [145, 165])", levels: [young, middle, old]}
          smoker: {type: binary, levels: {1: "yes", 2: "no"}, event: "yes"}
          cigs: {type: count, applies_if: smoker, otherwise: 0, range: [0, 40], missing: {-9: refused}}
          start: {type: date, date_format: "%d/%m/%Y"}
          end: {type: date}
          years: {type: continuous, derive: (end - start) / 365}
          falls: {type: count}
          rooms: {type: count}
        models:
          m: {formula: falls ~ band + cigs + log(rooms), family: poisson, offset: log(years), domain: site == "west"}
        analyses:
          complete: {method: cc}
          weighted: {method: ipw, predictors: age + smoker}
    """)
    plan["design"] = {key: "SITE" if value == "site" else value for key, value in design.items()}
    results = prespec.run(plan, synthetic=True)
    assert results.failures == {} and results.estimates.se.gt(0).all()
    assert 300 < results.analyses["complete"]["rows_used"] < 430
    assert synthetic_frame(checked_plan(plan), 1000).falls.isna().mean() == pytest.approx(0.15, abs=0.04)


@pytest.mark.parametrize("plan", ["nhanes", "questionnaire"])
def test_the_examples_run_on_synthetic_data(plan):
    assert prespec.run(EXAMPLES / plan / "plan.yaml", synthetic=400, quick=True, workers=1).failures == {}
