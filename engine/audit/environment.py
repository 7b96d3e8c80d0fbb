"""The software that a run used, and the requirements that rebuild it."""

import hashlib
import platform
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from threadpoolctl import threadpool_info

from prespec.engine.registry import Registry

_OWN_PACKAGES = ("prespec", "prespec.spec_schema", "prespec.engine", "prespec.plugins", "prespec.templates")


def software(registry: Registry) -> dict[str, Any]:
    """Nothing here names the computer or its user. The processor is the kind that linear algebra is tuned to."""
    shelves = (registry.methods, registry.families, registry.imputers)
    plugins = {f"{shelf.kind} {name}": shelf.origins[name] for shelf in shelves for name in shelf}
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "processor": ", ".join(sorted({kind for pool in threadpool_info() if (kind := pool.get("architecture"))})),
        "packages": _versions(frozenset(["prespec", *(origin.split()[0] for origin in plugins.values())])),
        "plugins": plugins,
        "code": _code_hash(),
    }


@cache
def _code_hash() -> str:
    """Tells two copies of prespec apart that bear one version number, such as a release and an edited checkout."""
    roots = [Path(root) for name in _OWN_PACKAGES for root in import_module(name).__path__]
    files = {path for root in roots for path in root.rglob("*") if path.suffix in (".py", ".j2", ".css")}
    return hashlib.sha256(b"".join(sorted(path.read_bytes() for path in files))).hexdigest()[:16]


@cache
def _versions(roots: Iterable[str]) -> dict[str, str]:
    """The installed version of these distributions and of all that they require."""
    versions: dict[str, str] = {}
    pending, seen = [(canonicalize_name(name), "") for name in roots], set()
    while pending:
        if (wanted := pending.pop()) in seen:
            continue
        seen.add(wanted)
        name, extra = wanted
        try:
            metadata = distribution(name).metadata
        except PackageNotFoundError:
            continue
        versions[name] = metadata["Version"]
        for line in metadata.get_all("Requires-Dist", []):
            if extra or "extra ==" not in line:
                needed = Requirement(line)
                if not needed.marker or needed.marker.evaluate({"extra": extra}):
                    pending += [(canonicalize_name(needed.name), part) for part in ("", *needed.extras)]
    return dict(sorted(versions.items()))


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
