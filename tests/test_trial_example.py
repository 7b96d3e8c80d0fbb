"""The manual's walk through a trial, and its Python example, done as they are printed."""

import re
import shlex
import shutil

from audit_support import read_json, replace_text
from support import EXAMPLES, ROOT, cli


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_trial_goes_from_plan_to_verification(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind, text in blocks_of("trial.md"):
        if kind == "diff":
            anchor, added = (line[1:] for line in text.splitlines(keepends=True))
            replace_text(tmp_path / "trial/plan.yaml", anchor, anchor + added)
        for program, *arguments in map(shlex.split, text.splitlines() if kind == "console" else ()):
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                done = cli(*arguments, *["--workers", 1] * (arguments[0] in ("run", "verify")))
                assert done.exit_code == 0, done.stderr
        if kind == "text":
            assert text in done.stdout + done.stderr

    assert "Predicts the values and missingness" in (tmp_path / "trial/blind/report.md").read_text(encoding="utf-8")
    final = read_json(tmp_path / "trial/final/results.json")
    assert [entry["amended_in"] for entry in final["analyses"].values()] == [2, None, 2]
    effect = final["analyses"]["imputed"]["estimates"][1]
    assert [round(effect[key]) for key in ("estimate", "lower", "upper")] == [-4, -5, -2]
    assert 6 < float(re.search(r"delta (\d\.\d+)", final["analyses"]["tipping"]["report"]["headline"])[1]) < 9


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "trial", tmp_path / "trial"))
    ((_, code),) = blocks_of("python.md")
    exec(code, {})
    assert "complete" in capsys.readouterr().out
