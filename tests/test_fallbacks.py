"""An analysis that takes the place of one that fails."""

import pytest
from audit_support import edited, read_json, trial
from support import cli, refusal_of, write_plan

import prespec

PLAN = edited(
    {
        "models": {
            "adjusted": {"formula": "relapse ~ arm + age", "family": "logistic", "focus": "arm"},
            "crude": {"formula": "relapse ~ arm", "family": "logistic", "focus": "arm"},
        },
        "analyses": {
            "first": {"method": "cc", "model": "adjusted", "role": "primary", "fallback": "second"},
            "second": {"method": "fill", "model": "adjusted", "values": {"age": 50}, "fallback": "last"},
            "last": {"method": "cc", "model": "crude"},
        },
    }
)


def separated():
    return trial().assign(relapse=lambda data: (data.age > 50).astype(int))


def test_a_fallback_that_is_not_needed_takes_no_place():
    analyses = prespec.run(PLAN, trial(), only="first").analyses
    assert list(analyses) == ["first"]
    assert (analyses["first"]["fallback"]["used"], analyses["first"]["fallback"]["answered_by"]) == (False, "first")


def test_fallbacks_are_followed_until_one_succeeds(tmp_path):
    plan = write_plan(tmp_path, edited({"report/formats": ["markdown"]}, PLAN), separated())
    done = cli("run", plan, "--out", tmp_path / "out", "--only", "first")
    analyses = read_json(tmp_path / "out/results.json")["analyses"]
    assert [entry["status"] for entry in analyses.values()] == ["failed", "failed", "ok"]
    assert analyses["first"]["estimates"] == [] and analyses["last"]["stands_in_for"] == ["first", "second"]
    branch = "'first' and 'second' failed, so the fallback 'last' takes the place of 'first'."
    assert done.exit_code == 3 and branch in done.stderr
    assert branch in (tmp_path / "out/report.md").read_text(encoding="utf-8")


def test_the_last_resort_may_fail_too():
    branch = prespec.run(edited({"analyses/second/fallback": None}, PLAN), separated()).analyses["first"]["fallback"]
    assert branch["answered_by"] is None and "no further fallback" in branch["text"]


@pytest.mark.parametrize(
    ("target", "circle"), [("last", "last -> last"), ("first", "first -> second -> last -> first")]
)
def test_a_circle_is_refused(target, circle):
    assert circle in refusal_of(edited({"analyses/last/fallback": target}, PLAN))
