"""`prespec validate-install`."""

import shutil

from audit_support import read_json, replace_text
from support import cli

from prespec.engine.audit import qualification
from prespec.engine.checking.plans import load_plan
from prespec.engine.contract.registry import installed


def test_every_built_in_method_agrees_with_r(tmp_path):
    done = cli("validate-install", "--out", tmp_path, "--workers", 1)
    record = read_json(tmp_path / "qualification.json")
    assert done.exit_code == 0 and record["passed"], done.stderr
    plans = {path.stem: load_plan(path).plan for path in qualification.CASES.glob("*.yaml")}
    checked = {plans[check["plan"]].analyses[check["analysis"]].method for check in record["checks"]}
    assert checked == {name for name, origin in installed().methods.origins.items() if origin.startswith("prespec ")}
    assert "Passed: 74 of 74" in (tmp_path / "qualification.md").read_text(encoding="utf-8")


def test_a_wrong_number_or_a_refused_case_fails_it(tmp_path, monkeypatch):
    cases = shutil.copytree(qualification.CASES, tmp_path / "cases")
    monkeypatch.setattr(qualification, "CASES", cases)
    replace_text(cases / "survey.yaml", "age >= 40", "age >= 45")
    replace_text(cases / "independent.yaml", "method: sm", "method: absent")
    done = cli("validate-install", "--out", tmp_path / "record", "--workers", 1)
    assert done.exit_code == 1 and "Failed: logistic_domain, female estimate" in done.stderr
    assert "Failed: linear" not in done.stderr and "'independent' was refused" in done.stderr
    assert not read_json(tmp_path / "record/qualification.json")["passed"]
