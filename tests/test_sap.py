"""The statistical analysis plan."""

import docx
from audit_support import PLAN, edited
from support import cli, write_plan

import prespec


def text_of(plan, folder):
    prespec.sap(plan, folder / "sap")
    return (folder / "sap/sap.md").read_text(encoding="utf-8").replace("\\", "")


def test_it_needs_no_data_and_comes_in_three_formats(tmp_path):
    plan = write_plan(tmp_path, edited({"report": None, "title": "<b>Trial</b>"}))
    assert cli("sap", plan, "--out", tmp_path / "sap").exit_code == 0
    html, markdown = ((tmp_path / f"sap/sap.{kind}").read_text(encoding="utf-8") for kind in ("html", "md"))
    word = "\n".join(paragraph.text for paragraph in docx.Document(tmp_path / "sap/sap.docx").paragraphs)
    for text in (html, markdown, word):
        assert "We will fit a linear regression of score on arm to the complete records." in text
        assert "This plan is not locked" in text
    assert "<b>Trial" not in html


def test_it_states_fallbacks_and_rules_and_leaves_its_tables_empty(tmp_path):
    tipping = {"method": "narfcs", "model": "score", "delta": {"score": {"grid": {"from": 0, "to": 99, "by": 1}}}}
    changes = {
        "analyses/weighted/fallback": "complete",
        "analyses/tipping": tipping,
        "models/relapse/formula": "relapse ~ arm + ns(age, 3)",
    }
    text = text_of(edited(changes), tmp_path)
    assert "Complete records (complete) will take its place." in text
    assert "knots at evenly spaced quantiles" in text
    assert "| Term | Analysis | Odds ratio | 95% interval | p |" in text
    assert "| Arm: active vs control | Complete records (complete) | ____ | ____ | ____ |" in text
    assert "| Age (as a natural cubic spline) | Complete records (relapses) | ____ |" in text
    assert "| 22 | ____ | ____ | ____ |\n| … | ____ | ____ | ____ |\n| 99 | ____ |" in text


def test_it_shows_the_lock_its_amendments_and_later_changes(tmp_path):
    first = prespec.lock(plan := write_plan(tmp_path, PLAN))
    second = prespec.lock(write_plan(tmp_path, edited({"seed": 7})), "The seed was left out.")
    write_plan(tmp_path, edited({"seed": 7, "analyses/weighted/trim": 0.9}))
    text = text_of(plan, tmp_path)
    for words in (first, second, "The seed was left out.", "'trim' was added", "Changed since the lock", "Post hoc"):
        assert words in text


def test_a_plan_without_models_has_one_too(tmp_path):
    text = text_of({"prespec": 1, "analyses": {"patterns": {"method": "lca", "items": "all"}}}, tmp_path)
    assert "The plan declares none." in text and "(patterns)" in text
