"""Which folder may import which."""

import ast
import sys

import pytest
from support import EXAMPLES, ROOT

NUMERIC = {"numpy", "scipy", "pandas", "pyarrow", "statsmodels", "numba", "sklearn"}


def imports(folder):
    """Each source file with the full name of everything that it imports."""
    files = sorted(folder.rglob("*.py"))
    assert files
    for path in files:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def outside(name, *allowed):
    return f"{name}.".startswith("prespec.") and not f"{name}.".startswith(tuple(f"prespec.{a}." for a in allowed))


def test_the_plan_format_stands_alone_and_needs_no_numeric_library():
    found = imports(ROOT / "spec_schema")
    assert [(p, name) for p, name in found if outside(name, "spec_schema") or name.split(".")[0] in NUMERIC] == []


def test_the_engine_knows_no_plugin_and_no_interface():
    assert [
        (p, name) for p, name in imports(ROOT / "engine") if outside(name, "engine", "spec_schema", "templates")
    ] == []


@pytest.mark.parametrize("folder", [ROOT / "plugins", EXAMPLES / "aipw_plugin" / "src"], ids=["built-in", "example"])
def test_plugins_use_only_the_public_api_and_never_each_other(folder):
    def own(path):
        return f"plugins.{path.relative_to(folder).parts[0].removesuffix('.py')}"

    assert [(p, name) for p, name in imports(folder) if outside(name, "engine.api", own(p))] == []


def test_nothing_needs_a_posix_only_module():
    posix_only = {"fcntl", "resource", "pwd", "grp", "termios"} & sys.stdlib_module_names
    folders = ("interface", "engine", "plugins", "spec_schema")
    assert [(p, name) for f in folders for p, name in imports(ROOT / f) if name.split(".")[0] in posix_only] == []
