"""The lock file: every version of a plan that was frozen, oldest first."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field

from prespec.engine.audit.formats import json_bytes, read_versioned
from prespec.engine.audit.resolution import Frozen
from prespec.spec_schema.problems import Problem, Refusal

LOCK_FORMAT = 1

_REMEDY = "Restore it from a backup, or from the audit folder of an earlier run."


@dataclass(frozen=True)
class Version:
    date: str
    """By the clock of the computer that locked it, in UTC."""
    reason: str | None
    fingerprint: str
    software: str
    frozen: Frozen


@dataclass(frozen=True)
class Lock:
    format: int
    versions: Annotated[list[Version], Field(min_length=1)]

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    def as_bytes(self) -> bytes:
        return json_bytes(asdict(self))


def lock_path(plan: Path) -> Path:
    return plan.with_suffix(".lock")


def read_lock(path: Path) -> Lock | None:
    if not path.exists():
        return None
    lock = read_versioned(path, Lock, LOCK_FORMAT, _REMEDY)
    for number, version in enumerate(lock.versions, start=1):
        if not _matches_fingerprint(version):
            message = f"Version {number} does not match its fingerprint: the file was edited."
            raise Refusal(Problem(message, _REMEDY, file=path.name))
    return lock


def _matches_fingerprint(version: Version) -> bool:
    try:
        return version.frozen.fingerprint == version.fingerprint
    except (AttributeError, LookupError, TypeError):
        return False


def with_version(lock: Lock | None, frozen: Frozen, reason: str | None) -> Lock:
    from importlib.metadata import version

    now = datetime.now(UTC).isoformat(timespec="seconds")
    added = Version(now, reason, frozen.fingerprint, f"prespec {version('prespec')}", frozen)
    return Lock(LOCK_FORMAT, [*(lock.versions if lock else ()), added])
