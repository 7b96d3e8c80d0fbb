"""A plan as text for the audit record: as its author wrote it, and as it was resolved."""

import re
from copy import deepcopy
from pathlib import Path, PureWindowsPath

import yaml

from prespec.engine.audit.resolution import Tree
from prespec.engine.checking.plans import CheckedPlan


def written_text(checked: CheckedPlan) -> str:
    """Word for word, except that a path which is absolute, or names the user, is cut to its last part."""
    plan, text = checked.plan, checked.source.text
    for given in filter(None, [plan.data.path, *(joined.path for joined in plan.data.join), plan.report.templates]):
        path = PureWindowsPath(given)
        if path.anchor or given.startswith("~") or Path.home().name in path.parent.parts:
            whole = given.replace("\\", "/").rstrip("/")
            folder = whole.removesuffix(path.name)
            text = re.sub(f"{_as_written(folder)}(?={_as_written(path.name)})", "./", text)
    return text


def _as_written(path: str) -> str:
    """A pattern for each way that YAML can spell it: with either slash, over several lines, or with escapes."""
    special = {"/": r"[\\/]{1,2}", " ": r"\s+", "'": "'{1,2}"}
    return "".join(
        special.get(letter) or (re.escape(letter) if letter.isascii() else rf"(?:{letter}|(?:\\\w{{3,9}}?){{1,2}})")
        for letter in path
    )


def resolved_text(checked: CheckedPlan, resolved: Tree) -> str:
    """A plan that runs as it is, beside its data files."""
    tree, source = deepcopy(resolved), checked.plan.data
    paths = [source.path, *(joined.path for joined in source.join)]
    for entry, path in zip([tree["data"], *tree["data"]["join"]], paths, strict=True):
        if path:
            entry["path"] = PureWindowsPath(path).name
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
