"""`prespec verify`: what it finds, and what it names as the cause."""

import hashlib
import io
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from audit_support import PLAN, contents, edited, read_json, replace_text, trial
from support import cli, write_plan

import prespec
from prespec.engine.audit import environment, verification
from prespec.engine.audit.alterations import unlike
from prespec.engine.audit.comparison import finding_differences
from prespec.engine.contract.method import DataRule
from prespec.plugins.cc import CompleteCases
from prespec.plugins.families import Glm


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    plan = write_plan(folder, edited({"report/formats": ["markdown"]}), trial())
    prespec.lock(plan)
    prespec.run(plan, out=folder / "out")
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "study")


def nudge_fits(monkeypatch, factor):
    fit = Glm.fit

    def nudged(*arguments):
        fitted = fit(*arguments)
        return replace(fitted, values=fitted.values * factor)

    monkeypatch.setattr(Glm, "fit", nudged)


def upgrade_numpy(monkeypatch):
    software = verification.software

    def upgraded(registry):
        used = software(registry)
        return used | {"packages": used["packages"] | {"numpy": "99.0"}}

    monkeypatch.setattr(verification, "software", upgraded)


def test_an_untouched_folder_is_identical_and_statsmodels_agrees(study):
    before = contents(study)
    done = cli("verify", study / "out")
    assert (done.exit_code, done.stdout) == (0, "identical\n")
    for name in PLAN["analyses"]:
        assert f"Refit of '{name}' with statsmodels: agrees" in done.stderr
    assert contents(study) == before


def test_an_edited_report_and_a_missing_file_are_named(study):
    replace_text(study / "out/report.md", "Summary", "Abstract")
    (study / "out/estimates.csv").unlink()
    done = cli("verify", study / "out")
    assert (done.exit_code, done.stdout) == (1, "different\n")
    assert "report.md is edited" in done.stderr and "estimates.csv is missing" in done.stderr


def test_edited_results_are_found_even_with_a_mended_hash(study):
    results = study / "out/results.json"
    before, estimate = results.read_bytes(), read_json(results)["analyses"]["weighted"]["estimates"][1]["estimate"]
    replace_text(results, repr(estimate), "9.5")
    hashes = (hashlib.sha256(content).hexdigest() for content in (before, results.read_bytes()))
    replace_text(study / "out/audit/outputs.sha256", *hashes)
    found = prespec.verify(study / "out")
    assert (found.altered, found.verdict) == ({}, "different")
    assert str(found.differences[0]).startswith("analyses > weighted > estimates > arm[active] > estimate was 9.5")
    assert [refit.analysis for refit in found.refits if not refit.agrees] == ["weighted"]


@pytest.mark.parametrize("name", ["results.json", "audit/run.json", "audit/plan.yaml", "audit/outputs.sha256"])
@pytest.mark.parametrize("content", ["", '{"format": 1}'])
def test_a_ruined_file_is_a_difference(study, name, content):
    (study / "out" / name).write_text(content)
    done = cli("verify", study / "out")
    assert done.exit_code == 1 and f"{name} is edited" in done.stderr


def test_edited_data_are_named_as_the_cause(study):
    trial().assign(score=lambda data: data.score + data.age / 10).to_csv(study / "data.csv", index=False)
    done = cli("verify", study / "out")
    assert (done.exit_code, done.stdout) == (1, "different\n")
    assert "Plan: the same.\nData: changed.\n    data.csv is not" in done.stderr


def test_data_that_differ_only_in_order_give_identical_results(study):
    trial()[::-1].to_csv(study / "data.csv", index=False)
    found = prespec.verify(study / "out")
    assert found.verdict == "identical" and found.changed["data"] and not found.passed


def test_an_edited_plan_is_named_as_the_cause(study):
    replace_text(study / "out/audit/plan.yaml", "arm + age", "age")
    found = prespec.verify(study / "out")
    assert (found.verdict, found.changed["data"], found.changed["software"]) == ("different", [], [])
    assert """'predictors' changed from "arm + age" to age""" in found.changed["plan"][-1]


def test_the_folder_stands_without_the_authors_plan(study):
    (study / "plan.yaml").unlink()
    (study / "plan.lock").unlink()
    assert prespec.verify(study / "out").passed


def test_a_moved_folder_needs_only_its_data(study, tmp_path):
    moved = shutil.move(study / "out", tmp_path / "archive")
    data = shutil.move(study / "data.csv", tmp_path / "renamed.csv")
    lost = cli("verify", moved)
    assert (lost.exit_code, lost.stdout) == (2, "cannot run\n") and "--data" in lost.stderr
    assert cli("verify", moved, "--data", data).stdout == "identical\n"


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "identical"), (1 + 1e-12, "within tolerance"), (1.01, "different")]
)
def test_other_software_is_named_and_judged_by_the_numbers(study, monkeypatch, factor, verdict):
    upgrade_numpy(monkeypatch)
    nudge_fits(monkeypatch, factor)
    done = cli("verify", study / "out")
    assert (done.exit_code, done.stdout.strip()) == (verdict == "different", verdict)
    assert "Software: changed.\n    The package numpy was" in done.stderr


def test_a_new_rule_or_field_that_changes_no_number_is_within_tolerance(study, monkeypatch):
    monkeypatch.setattr(CompleteCases, "rules", lambda *_: [DataRule("novelty", 1, "A new rule.")])
    found = prespec.verify(study / "out")
    assert found.passed and found.verdict == "within tolerance" and "rule 'novelty'" in found.changed["software"][0]
    old, new = read_json(study / "out/results.json"), read_json(study / "out/results.json")
    new["analyses"]["complete"]["estimates"][0]["t"] = 2.5
    assert list(finding_differences(old, new)) == []


def test_other_software_may_lift_a_post_hoc_mark_but_not_add_one(study):
    plain, marked = read_json(study / "out/results.json"), read_json(study / "out/results.json")
    marked["analyses"]["complete"]["post_hoc"] = True
    assert list(finding_differences(marked, plain)) == []
    assert [one.at for one in finding_differences(plain, marked)] == [("analyses", "complete", "post_hoc")]


def test_the_refit_catches_a_fault_that_running_again_repeats(tmp_path, monkeypatch):
    nudge_fits(monkeypatch, 1.001)
    prespec.run(write_plan(tmp_path, PLAN, trial()), out=tmp_path / "out")
    found = prespec.verify(tmp_path / "out")
    assert found.verdict == "identical" and not found.passed
    assert [refit.agrees for refit in found.refits] == [False] * 3


def test_other_random_draws_are_judged_by_monte_carlo_error():
    def imputed(seed, data):
        plan = edited({"analyses": {"a": {"method": "mi", "model": "score", "imputations": 20}}, "seed": seed})
        return {"analyses": prespec.run(plan, data).analyses}

    first, second = imputed(1, trial()), imputed(2, trial())
    assert first != second and list(finding_differences(first, second)) == []
    assert list(finding_differences(first, imputed(2, trial().assign(score=lambda data: data.score * 1.2))))


def test_joined_files_are_hashed_and_found_beside_moved_data(tmp_path):
    data, old, new = trial(), tmp_path / "old", tmp_path / "new"
    (old / "waves").mkdir(parents=True)
    data[["id", "score"]].to_csv(old / "waves/late.csv", index=False)
    plan = write_plan(old, edited({"data/join": "waves/late.csv"}), data.drop(columns="score"))
    prespec.run(plan, out=tmp_path / "out")
    old.rename(new)
    assert prespec.verify(tmp_path / "out", new / "data.csv").passed
    data[["id", "score"]][1:].to_csv(new / "waves/late.csv", index=False)
    (change,) = prespec.verify(tmp_path / "out", new / "data.csv").changed["data"]
    assert change.startswith("late.csv")


def test_a_run_on_a_data_frame_is_verified_with_it(tmp_path):
    prespec.run(PLAN, trial(), out=tmp_path)
    assert prespec.verify(tmp_path).verdict == "cannot run"
    assert prespec.verify(tmp_path, trial()).passed
    assert prespec.verify(tmp_path, trial(seed=6)).changed["data"]


@pytest.mark.parametrize("settings", [{"blind": "arm"}, {"synthetic": 200}, {"only": "weighted", "quick": True}])
def test_a_rehearsal_or_a_draft_is_run_again_as_it_was(tmp_path, settings):
    prespec.run(write_plan(tmp_path, PLAN, trial()), out=tmp_path / "out", **settings)
    found = prespec.verify(tmp_path / "out")
    assert found.verdict == "identical" and found.passed


def test_a_run_with_the_users_templates_is_verified_without_them(tmp_path):
    (tmp_path / "house").mkdir()
    (tmp_path / "house/report.css").write_text("body {color: navy}")
    prespec.run(write_plan(tmp_path, edited({"report/templates": "house"}), trial()), out=tmp_path / "out")
    shutil.rmtree(tmp_path / "house")
    assert prespec.verify(tmp_path / "out").verdict == "identical"


def test_another_folder_is_refused(tmp_path):
    done = cli("verify", tmp_path)
    assert done.exit_code == 2 and "not the output folder" in done.stderr


def mend_hash(out, name, edit):
    before = (out / name).read_bytes()
    (out / name).write_bytes(edit(before))
    hashes = (hashlib.sha256(content).hexdigest() for content in (before, edit(before)))
    replace_text(out / "audit/outputs.sha256", *hashes)


@pytest.mark.parametrize("name", ["report.md", "estimates.csv", "audit/requirements.txt", "audit/plan.resolved.yaml"])
def test_an_edited_output_is_found_even_with_a_mended_hash(study, name):
    mend_hash(study / "out", name, lambda content: content.replace(b"1", b"7"))
    assert prespec.verify(study / "out").altered == {name: "edited"}


def test_a_comment_added_to_the_plan_is_found_even_with_a_mended_hash(study):
    mend_hash(study / "out", "audit/plan.yaml", lambda content: content + b"# As the committee agreed\n")
    assert prespec.verify(study / "out").changed["plan"] == ["audit/plan.yaml is not the text that was run."]


def test_a_report_struck_from_the_list_is_still_missed(study):
    listing = study / "out/audit/outputs.sha256"
    listing.write_text("".join(line for line in listing.read_text().splitlines(True) if "report.md" not in line))
    (study / "out/report.md").unlink()
    assert prespec.verify(study / "out").altered == {"report.md": "missing"}


def test_a_word_file_is_compared_by_its_content(tmp_path):
    def packed(text, method):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            archive.writestr("word/document.xml", text)
        return buffer.getvalue()

    (tmp_path / "r.docx").write_bytes(packed("p = 0.06", zipfile.ZIP_STORED))
    assert not list(unlike(tmp_path, {"r.docx": packed("p = 0.06", zipfile.ZIP_DEFLATED)}))
    assert list(unlike(tmp_path, {"r.docx": packed("p = 0.04", zipfile.ZIP_STORED)})) == [("r.docx", "edited")]


def test_added_files_and_a_retitled_report_are_mentioned_but_pass(study):
    prespec.report(study / "out", title="Supplement")
    (study / "out/figures/mine.svg").write_text("<svg/>")
    done = cli("verify", study / "out")
    assert (done.exit_code, done.stdout) == (0, "identical\n")
    assert "not checked: figures/mine.svg." in done.stderr and "by their hashes alone" in done.stderr


def test_edited_code_is_other_software(study, monkeypatch):
    monkeypatch.setattr(environment, "_code_hash", lambda: "0" * 16)
    (change,) = prespec.verify(study / "out").changed["software"]
    assert change.startswith("The hash of prespec's code was")


def test_a_plan_given_as_a_dict_is_recorded_as_it_was_read(tmp_path):
    levels = {1: "no\xa0care", np.int64(2): "t\u2028h\x85é\t“x” 😀"}
    plan = edited({"variables/arm/levels": levels, "report/confidence": np.float64(0.9), "title": "a: #b"})
    data = trial().replace({"arm": {"control": "1", "active": "2"}})
    assert prespec.run(plan, data, out=tmp_path).estimates.term[1] == f"arm[{levels[2]}]"
    found = prespec.verify(tmp_path, data)
    assert found.passed and found.verdict == "identical"
    with pytest.raises(prespec.Refusal, match="'1' is given twice"):
        prespec.run(edited({"variables/arm/levels": {1: "a", "1": "b"}}), data)
