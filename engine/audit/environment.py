"""The software that a run used, and the requirements that rebuild it."""

import hashlib
import io
import os
import platform
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from typing import Any

from threadpoolctl import get_cached_controller

from prespec.engine.contract.registry import Registry

_OWN_PACKAGES = ("prespec", "prespec.spec_schema", "prespec.engine", "prespec.plugins", "prespec.templates")
_REQUIREMENT = re.compile(r"""^Requires-Dist: *([\w.-]+) *(?:\[(.*?)\])?(?:.*extra *== *["'](.+?)["'])?""", re.M)
"""A line of a package's metadata: the name that it requires, that one's extras, and the extra that it belongs to."""


def software(registry: Registry) -> dict[str, Any]:
    """Nothing here names the computer or its user. The processor is the kind that linear algebra is tuned to."""
    shelves = (registry.methods, registry.families, registry.imputers)
    plugins = {f"{shelf.kind} {name}": shelf.origins[name] for shelf in shelves for name in shelf}
    pools = get_cached_controller().info()
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "processor": ", ".join(sorted({kind for pool in pools if (kind := pool.get("architecture"))})),
        "packages": _versions(frozenset(["prespec", *(origin.split()[0] for origin in plugins.values())])),
        "plugins": plugins,
        "code": _code_hash(),
    }


@cache
def _code_hash() -> str:
    """Tells two copies of prespec apart that bear one version number, such as a release and an edited checkout."""
    roots = (root for package in _OWN_PACKAGES for root in import_module(package).__path__)
    files = {path for root in roots for path in _source_files(root)}
    return hashlib.sha256(b"".join(sorted(map(_content, files)))).hexdigest()[:16]


def _source_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith((".py", ".j2", ".css")):
            yield entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _source_files(entry.path)


def _content(path: str) -> bytes:
    with io.FileIO(path) as file:
        return file.readall()


@cache
def _versions(roots: frozenset[str]) -> dict[str, str]:
    """The version of these distributions, and of all that they require on any platform and that is installed."""
    versions: dict[str, str] = {}
    pending, seen = {(_normalised(name), "") for name in roots}, set()
    while pending:
        seen.add(wanted := pending.pop())
        name, extra = wanted
        header = _header(name)
        if version := re.search(r"^Version: *(\S+)", header, re.M):
            versions[name] = version[1]
            pending |= set(_required(header, extra)) - seen
    return dict(sorted(versions.items()))


def _header(name: str) -> str:
    """A distribution's metadata as text, since parsing it all would take longer than a small analysis does."""
    texts = (found.read_text("METADATA") or found.read_text("PKG-INFO") for found in distributions(name=name))
    return (next(texts, None) or "").partition("\n\n")[0]


def _required(header: str, extra: str) -> Iterator[tuple[str, str]]:
    for name, extras, belongs_to in _REQUIREMENT.findall(header):
        if _normalised(belongs_to) == extra:
            yield from ((_normalised(name), _normalised(part)) for part in ("", *extras.split(",")))


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def requirements(used: dict[str, Any]) -> str:
    pins = "".join(f"{name}=={version}\n" for name, version in used["packages"].items())
    return f"# Python {used['python']} on {used['platform']}. Rebuild with: pip install -r requirements.txt\n{pins}"


def software_changes(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """A plugin or package that has been added since cannot have changed a result, and is not listed."""
    was, is_now = (
        {"Python": side.get("python"), "The platform": side.get("platform"), "The processor": side.get("processor")}
        | {"The hash of prespec's code": side.get("code")}
        | {f"The package {name}": version for name, version in side.get("packages", {}).items()}
        | {f"The {name}": origin.split()[0] for name, origin in side.get("plugins", {}).items()}
        for side in (then, now)
    )
    return [
        f"{what} was {value}, and is now {is_now.get(what, 'not installed')}."
        for what, value in was.items()
        if is_now.get(what) != value
    ]
