"""Templates that a user gives in place of the built-in ones."""

from pathlib import Path

from prespec.engine.checking.plans import CheckedPlan
from prespec.spec_schema.problems import Location, Problem, Refusal, listed

REPLACEABLE = ("report.html.j2", "report.md.j2", "report.css")
TEMPLATE_BYTES = 1_000_000


def read_templates(folder: Path, at: Location = ()) -> dict[str, str]:
    """The text of the templates that a folder replaces."""
    paths = [folder / name for name in REPLACEABLE if (folder / name).is_file()]
    if not paths:
        raise Refusal(Problem(f"'{folder}' holds no template.", f"Put {listed(REPLACEABLE, 'or')} in it.", at))
    texts = {}
    for path in paths:
        if path.stat().st_size > TEMPLATE_BYTES:
            raise Refusal(Problem(f"'{path}' is over the limit of {TEMPLATE_BYTES:,} bytes.", at=at))
        try:
            texts[path.name] = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise Refusal(Problem(f"'{path}' is not UTF-8 text.", "Save it as UTF-8.", at)) from None
    return texts


def plan_templates(checked: CheckedPlan) -> dict[str, str]:
    """Those that the plan names, tried on an empty document so that a slip is found before any analysis runs."""
    if checked.plan.report.templates is None:
        return {}
    from prespec.engine.report.document import Document
    from prespec.engine.report.render import render

    texts = read_templates(checked.folder / checked.plan.report.templates, ("report", "templates"))
    render(Document("Title", []), formats=("html", "markdown"), templates=texts)
    return texts
