"""The manual's plans and commands work, its links lead somewhere, and its generated reference is current."""

import re
import runpy
import shlex
import shutil

import pytest
import yaml
from support import EXAMPLES, ROOT, cli

import prespec

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), *sorted(EXAMPLES.glob("*/README.md"))]
RUN_ELSEWHERE = {"trial.md", "simulation.md", "reproductions.md", "cluster.md", "attrition", "bias_analysis", "trial"}
"""By the tests of the trial walk-through, of simulation and of Dask."""
OWN_PAGES = [page for page in PAGES if not {page.name, page.parent.name} & RUN_ELSEWHERE]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def read(text):
    return yaml.load(text, yaml.BaseLoader)


PLANS = {f"{name_of(page)}-{n}": read(text) for page in OWN_PAGES for n, text in enumerate(blocks(page, "yaml"))}


def completed(fragment, example):
    """An example's plan with a fragment's sections put in; the fragment's variables join the example's."""
    plan = read((example / "plan.yaml").read_text(encoding="utf-8"))
    plan["analyses"] = {"complete": {"method": "cc", "model": next(iter(plan["models"]))}}
    return plan | fragment | {"variables": plan["variables"] | fragment.get("variables", {})}


@pytest.mark.parametrize("shown", PLANS.values(), ids=PLANS)
def test_each_plan_runs_on_an_example(shown):
    """A whole plan names an example's data. A fragment must fit some example, and run if it has analyses."""
    if "prespec" in shown:
        [data] = EXAMPLES.glob(f"*/{shown['data']['path']}")
        assert prespec.run(shown, data, quick=True, workers=1).failures == {}
        return
    refusals = []
    for example in sorted(path.parent for path in EXAMPLES.glob("*/plan.yaml")):
        plan = completed(shown, example)
        try:
            prespec.validate(plan, with_data=False)
        except prespec.Refusal as refusal:
            refusals.append(f"{example.name}: {refusal}")
            continue
        if "analyses" in shown:
            assert prespec.run(plan, example / plan["data"]["path"], quick=True, workers=1).failures == {}
        return
    pytest.fail("\n\n".join(refusals))


def commands(page):
    lines = [line for text in blocks(page, "console", "sh", "") for line in text.splitlines()]
    return [shlex.split(line, comments=True) for line in lines if line.startswith(("prespec ", "cd "))]


@pytest.mark.parametrize("page", [page for page in OWN_PAGES if commands(page)], ids=name_of)
def test_each_command_works(page, tmp_path, monkeypatch):
    """In the page's own example or else the NHANES one, with few draws."""
    example = page.parent if page.parent.parent == EXAMPLES else EXAMPLES / "nhanes"
    monkeypatch.chdir(shutil.copytree(example, tmp_path / "work"))
    for program, *arguments in commands(page):
        if program == "cd":
            monkeypatch.chdir(*arguments)
            continue
        result = cli(*arguments, *["--quick", "--workers", "1"] * (arguments[0] == "run"))
        assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        headings = (
            re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if path.is_file() and anchor else []
        )
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [name_of(page) for page in (ROOT / "docs").glob("*.md") if f"({name_of(page)})" not in readme] == []


def test_the_reference_follows_the_schemas():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run python docs/make_reference.py"
