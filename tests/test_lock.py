"""Fingerprints, amendments, deviations and post hoc marks."""

from datetime import UTC, datetime

import pytest
from audit_support import PLAN, edited, read_json, replace_text, trial
from support import cli, write_plan

import prespec
from prespec.engine.api import DataRule
from prespec.engine.contract.registry import installed
from prespec.inputs import standing_of
from prespec.plugins.cc import CompleteCaseOptions, CompleteCases

EVERY = ["complete", "weighted", "relapses"]


def fingerprint(plan):
    return standing_of(plan).frozen.fingerprint


def reversed_keys(tree):
    return {key: reversed_keys(tree[key]) for key in reversed(tree)} if isinstance(tree, dict) else tree


def test_comments_order_layout_and_location_leave_the_fingerprint(tmp_path):
    first = "prespec: 1\ntitle: A trial\ndata: {path: a.csv}\nvariables: {y: {type: binary}, x: {type: count}}\n"
    first += "models: {m: {formula: y~x, family: logistic}}\nanalyses: {a: {method: cc}}\n"
    second = "# a comment\nanalyses:\n  a:\n    method: cc  # another\nmodels:\n  m:\n    family: logistic\n"
    second += "    formula: 'y  ~  x'\nvariables:\n  x: {type: count}\n  y: {type: binary}\ntitle: >\n  A\n  trial\n"
    second += "data:\n  path: /elsewhere/b.sav\nprespec: 1\n"
    assert fingerprint(write_plan(tmp_path, first)) == fingerprint(write_plan(tmp_path, second))
    assert fingerprint(reversed_keys(PLAN)) == fingerprint(PLAN)


def test_stating_a_default_leaves_the_fingerprint():
    stated = {
        "seed": 1,
        "variables/arm/reference": "control",
        "variables/age/column": "age",
        "analyses/weighted/variance": "estimated",
        "report/confidence": "0.950",
    }
    assert fingerprint(edited(stated)) == fingerprint(PLAN)


def test_the_order_of_levels_is_content():
    def with_levels(levels):
        return fingerprint(edited({"variables/arm": {"type": "ordinal", "levels": levels, "reference": "low"}}))

    assert with_levels({1: "low", 2: "mid", 3: "high"}) != with_levels({1: "low", 3: "high", 2: "mid"})


def test_lock_needs_no_data_and_writes_out_the_defaults(tmp_path):
    done = cli("lock", write_plan(tmp_path, PLAN))
    (version,) = read_json(tmp_path / "plan.lock")["versions"]
    assert (done.exit_code, done.stdout.strip()) == (0, version["fingerprint"])
    assert version["frozen"]["plan"]["analyses"]["weighted"]["variance"] == "estimated"
    assert version["date"].startswith(str(datetime.now(UTC).year))
    assert "data.csv" not in (tmp_path / "plan.lock").read_text(encoding="utf-8")


def test_an_amendment_needs_a_reason_and_keeps_the_earlier_version(tmp_path):
    plan = write_plan(tmp_path, PLAN, trial())
    first, before = prespec.lock(plan), (tmp_path / "plan.lock").read_bytes()
    assert prespec.lock(plan) == first
    write_plan(tmp_path, edited({"analyses/weighted/predictors": "age"}))
    refused = cli("lock", plan)
    assert refused.exit_code == 2 and "--reason" in refused.stderr
    assert (tmp_path / "plan.lock").read_bytes() == before

    second = prespec.lock(plan, "Arm does not predict dropout.")
    record = prespec.run(plan).record
    history = record["lock"]["history"]
    assert [(one["fingerprint"], one["reason"]) for one in history] == [
        (first, None),
        (second, "Arm does not predict dropout."),
    ]
    assert history[1]["changes"] == ["""In the analysis 'weighted', 'predictors' changed from "arm + age" to age."""]
    assert record["deviations"] == []
    assert [(entry["post_hoc"], entry["amended_in"]) for entry in record["analyses"].values()] == [
        (False, None),
        (False, 2),
        (False, None),
    ]


@pytest.mark.parametrize(
    ("changes", "text", "post_hoc"),
    [
        ({"analyses/new": {"method": "cc", "model": "score"}}, "The analysis 'new' (cc) was added.", ["new"]),
        ({"analyses/weighted": None}, "The analysis 'weighted' (ipw) was removed.", []),
        ({"analyses/weighted/trim": 0.9}, "In the analysis 'weighted', 'trim' was added: 0.9.", ["weighted"]),
        ({"analyses/complete/role": None}, "'role' changed from primary to supplementary.", ["complete"]),
        ({"models/score/domain": "age > 30"}, "In the model 'score', 'domain' was added", ["complete", "weighted"]),
        ({"variables/age/missing": [99]}, "In the variable 'age', 'missing' was added", ["weighted"]),
        ({"variables/arm/reference": "active"}, "'reference' changed from control to active.", EVERY),
        ({"variables/age/label": "age in years"}, "In the variable 'age', 'label' was added", []),
        ({"seed": 2}, "The plan's seed changed from 1 to 2.", []),
        ({"design/weights": "age"}, "The plan's design was added: {weights: age", EVERY),
        ({"report/confidence": 0.9}, "'confidence' changed from 0.95 to 0.9.", EVERY),
        ({"report/authors": "A. Name"}, "In the report settings, 'authors' was added", []),
        ({"data/separator": ";"}, "In the data settings, 'separator' was added", []),
        ({"assumptions/mechanism": "mar"}, "In the assumptions, 'mechanism' was added: mar.", []),
    ],
)
def test_a_change_is_put_in_words_and_marks_what_it_reaches(tmp_path, changes, text, post_hoc):
    prespec.lock(write_plan(tmp_path, PLAN))
    (deviation,) = prespec.diff(write_plan(tmp_path, edited(changes)))
    assert text in deviation["text"]
    assert deviation["post_hoc"] == post_hoc


def test_a_new_seed_marks_the_analyses_that_rest_on_random_draws(tmp_path):
    plan = edited(
        {
            "variables/pattern": {"type": "categorical", "supplied_by": "classes", "column": "class"},
            "analyses/classes": {"method": "lca", "items": ["p", "q", "r"]},
            "analyses/weighted/predictors": "pattern",
            "analyses/imputed": {"method": "mi", "model": "score"},
        }
    )
    prespec.lock(write_plan(tmp_path, plan))
    (deviation,) = prespec.diff(write_plan(tmp_path, plan | {"seed": 2}))
    assert deviation["post_hoc"] == ["weighted", "classes", "imputed"]


def test_a_method_that_claims_not_to_use_the_seed_does_not():
    analyses = {
        "filled": {"method": "fill", "model": "score", "values": {"score": 0}},
        "cells": {"method": "nrcw", "model": "score", "select": {"method": "tree", "candidates": "age + arm"}},
        "likelihood": {"method": "fiml", "model": "score", "auxiliary": "age"},
    }
    plan = edited({"analyses": PLAN["analyses"] | analyses})
    first, second = (prespec.run(plan | {"seed": seed}, trial()) for seed in (1, 2))
    assert not first.failures and first.analyses == second.analyses


def test_missing_codes_and_marks_are_shown_as_the_plan_spells_them(tmp_path):
    prespec.lock(write_plan(tmp_path, edited({"variables/age/missing": [98, 99]})))
    deviations = prespec.diff(write_plan(tmp_path, edited({"variables/age/missing": [99], "data/decimal": ","})))
    assert sorted(deviation["text"] for deviation in deviations) == [
        """In the data settings, 'decimal' was added: ",".""",
        "In the variable 'age', 'missing' changed from [98, 99] to [99].",
    ]


def test_a_change_reaches_through_derived_variables_and_missingness(tmp_path):
    derived = {"type": "binary", "derive": "is_missing(age)"}
    plan = edited({"variables/ageless": derived, "models/relapse/formula": "relapse ~ ageless"})
    prespec.lock(write_plan(tmp_path, plan))
    (deviation,) = prespec.diff(write_plan(tmp_path, edited({"variables/age/missing": [99]}, plan)))
    assert deviation["post_hoc"] == ["weighted", "relapses"]


def test_deviations_reach_the_results_the_report_and_the_terminal(tmp_path):
    plan = edited({"report/formats": ["markdown"]})
    prespec.lock(write_plan(tmp_path, plan, trial()))
    added = {"method": "fill", "model": "score", "values": {"score": 0}, "rationale": "A referee asked for it."}
    path = write_plan(tmp_path, edited({"analyses/worst": added}, plan))
    assert cli("diff", path).stdout == "The analysis 'worst' (fill) was added.\nNow post hoc: worst.\n"
    assert "was added" in cli("run", path, "--out", tmp_path / "out").stderr
    record = read_json(tmp_path / "out/results.json")
    assert [deviation["reason"] for deviation in record["deviations"]] == ["A referee asked for it."]
    assert [name for name, entry in record["analyses"].items() if entry["post_hoc"]] == ["worst"]
    report = (tmp_path / "out/report.md").read_text(encoding="utf-8")
    assert "was added" in report and "Post hoc" in report


def test_without_a_lock_nothing_is_claimed(tmp_path):
    plan = write_plan(tmp_path, PLAN, trial())
    results = prespec.run(plan)
    assert results.deviations is None and results.analyses["complete"]["post_hoc"] is None
    assert "not locked" in cli("diff", plan).stderr


@pytest.mark.parametrize(("old", "new"), [('"arm + age"', '"age"'), ('"versions"', '"other"'), ("{", "[")])
def test_an_edited_lock_is_refused_and_kept(tmp_path, old, new):
    plan = write_plan(tmp_path, PLAN, trial())
    prespec.lock(plan)
    replace_text(tmp_path / "plan.lock", old, new)
    before = (tmp_path / "plan.lock").read_bytes()
    for done in (cli("run", plan, "--out", tmp_path / "out"), cli("lock", plan, "--reason", "none")):
        assert done.exit_code == 2 and "plan.lock" in done.stderr
    assert (tmp_path / "plan.lock").read_bytes() == before


class Before(CompleteCaseOptions):
    draws: int = 10
    cap: float | None = None


class After(CompleteCaseOptions):
    draws: int = 20
    cap: float | None = None
    novelty: bool = True


def test_an_upgrade_changes_neither_a_locked_default_nor_the_standing(tmp_path, monkeypatch):
    plan = write_plan(tmp_path, edited({"analyses/relapses/draws": 15}))
    monkeypatch.setattr(installed().methods["cc"], "options", Before)
    prespec.lock(plan)
    monkeypatch.setattr(installed().methods["cc"], "options", After)
    assert standing_of(plan).checked.requests["complete"].options.draws == 10
    assert prespec.diff(plan) == []

    write_plan(tmp_path, PLAN)
    assert [one["text"] for one in prespec.diff(plan)] == ["In the analysis 'relapses', 'draws' changed from 15 to 20."]
    prespec.lock(plan, "Back to the default.")
    assert standing_of(plan).checked.requests["complete"].options.draws == 10


def test_an_upgrade_that_switches_an_option_on_is_a_deviation(tmp_path, monkeypatch):
    class Capped(Before):
        cap: float | None = 0.99

    monkeypatch.setattr(installed().methods["cc"], "options", Before)
    prespec.lock(plan := write_plan(tmp_path, PLAN))
    monkeypatch.setattr(installed().methods["cc"], "options", Capped)
    assert [one["post_hoc"] for one in prespec.diff(plan)] == [["complete"], ["relapses"]]


def test_a_rule_is_locked_by_name_and_version(tmp_path, monkeypatch):
    def with_rule(version, text):
        monkeypatch.setattr(CompleteCases, "rules", lambda *_: [DataRule("cells", version, text)])

    with_rule(1, "Small cells are merged.")
    first = prespec.lock(plan := write_plan(tmp_path, PLAN))
    with_rule(1, "Cells that are small are merged.")
    assert fingerprint(plan) == first and prespec.diff(plan) == []
    with_rule(2, "Small cells are dropped.")
    assert fingerprint(plan) != first
    assert "rule 'cells' changed from version 1 to version 2" in prespec.diff(plan)[0]["text"]


@pytest.mark.parametrize(("term", "rules"), [("ns(age, 3)", ["spline_knots"]), ("ns(age, [20, 40, 60])", [])])
def test_knots_left_to_the_data_are_a_rule(term, rules):
    frozen = standing_of(edited({"models/score/formula": f"score ~ arm + {term}"})).frozen
    assert [rule["name"] for rule in frozen.rules["complete"]] == rules


def test_plans_with_one_fingerprint_draw_the_same_numbers():
    data = trial().assign(
        age=lambda data: data.age.mask(data.index % 7 == 0), relapse=lambda data: data.relapse.mask(data.index % 7 == 1)
    )
    delta = {"score": {"normal": {"mean": 1, "sd": 1}}, "age": {"normal": {"mean": 0, "sd": 2}}}
    shared = {"model": "score", "auxiliary": "age + relapse", "imputers": {"age": "normal", "score": "normal"}}
    analyses = {
        "imputed": {"method": "mi", "imputations": 3, **shared},
        "shifted": {"method": "narfcs", "steps": 100, "delta": delta, **shared},
    }
    plan = edited({"analyses": analyses})
    first, second = (prespec.run(one, data, workers=1).analyses for one in (plan, reversed_keys(plan)))
    for name in analyses:
        assert first[name]["status"] == "ok" and first[name]["estimates"] == second[name]["estimates"]
