"""Files in every released format must still open. The fixtures are never made again: a new format gets a new folder."""

import shutil
from pathlib import Path

import pytest
from audit_support import read_json, replace_text
from support import cli

import prespec
from prespec.engine.audit.comparison import finding_differences

FINGERPRINT = "1a1df61a8bbf3dd18445885812e175f0619802206f21916ccc475162125072d4"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path / "study")


def test_the_plan_and_its_lock_open_and_still_agree(study):
    assert prespec.diff(study / "plan.yaml") == []
    assert prespec.lock(study / "plan.yaml") == FINGERPRINT


def test_the_results_render_and_are_reproduced(study):
    found = prespec.verify(study / "run")
    assert (found.altered, found.changed["plan"], found.changed["data"]) == ({}, [], [])
    assert [refit.agrees for refit in found.refits] == [True]
    stored = read_json(study / "run/results.json")
    assert list(finding_differences(stored, prespec.run(study / "plan.yaml").record)) == []
    assert cli("report", study / "run").exit_code == 0
    assert "A worst case was asked for." in (study / "run/report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "key", "command"),
    [
        ("plan.yaml", "prespec", ["diff", "plan.yaml"]),
        ("plan.lock", '"format"', ["run", "plan.yaml", "--out", "new"]),
        ("run/results.json", '"format"', ["verify", "run"]),
        ("run/results.json", '"format"', ["report", "run"]),
        ("run/audit/run.json", '"format"', ["verify", "run"]),
    ],
)
def test_a_newer_format_is_refused(study, monkeypatch, name, key, command):
    monkeypatch.chdir(study)
    replace_text(study / name, f"{key}: 1", f"{key}: 2")
    done = cli(*command)
    assert done.exit_code == 2 and "format 2" in done.stderr and "Upgrade prespec" in done.stderr
