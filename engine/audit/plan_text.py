"""A plan as text for the audit record: as its author wrote it, and as it was resolved."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import PurePosixPath, PureWindowsPath

import yaml

from prespec.engine.audit.resolution import Tree
from prespec.engine.planning import CheckedPlan


def written_text(checked: CheckedPlan) -> str:
    """Word for word, except that a path which leaves the plan's folder is cut to its last part."""
    text = checked.source.text
    places = list(_paths(yaml.compose(text, yaml.BaseLoader)))
    for node in sorted(places, key=lambda node: node.start_mark.index, reverse=True):
        path = PureWindowsPath(node.value.strip())
        if path.anchor or ".." in path.parts or node.value.startswith("~"):
            line_end = "\n" if node.style in ("|", ">") else ""
            name = json.dumps(path.name, ensure_ascii=False)
            text = text[: node.start_mark.index] + name + line_end + text[node.end_mark.index :]
    return text


def _paths(root: yaml.Node) -> Iterator[yaml.ScalarNode]:
    found = _under(_under([root], "report"), "templates")
    data = _under([root], "data")
    joins = [item for node in _under(data, "join") for item in (node.value if node.id == "sequence" else [node])]
    yield from (
        node for node in (*found, *joins, *_under([*data, *joins], "path")) if isinstance(node, yaml.ScalarNode)
    )


def _under(nodes: list[yaml.Node], key: str) -> list[yaml.Node]:
    mappings = (node for node in nodes if isinstance(node, yaml.MappingNode))
    return [value for mapping in mappings for name, value in mapping.value if name.value == key]


def resolved_text(checked: CheckedPlan, resolved: Tree) -> str:
    """A plan that runs as it is, beside its data files."""
    tree, source = deepcopy(resolved), checked.plan.data
    for entry, file in zip([tree["data"], *tree["data"]["join"]], [source, *source.join], strict=True):
        if file.path:
            entry["path"] = PurePosixPath(file.path).name
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
