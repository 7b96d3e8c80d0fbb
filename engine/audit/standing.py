"""A plan beside its lock: its amendments, its deviations, and which analyses are post hoc."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from prespec.engine.audit.changes import Change, changes_between
from prespec.engine.audit.lock import Lock, lock_path, read_lock, with_version
from prespec.engine.audit.publishing import replace_file
from prespec.engine.audit.reach import Reach
from prespec.engine.audit.resolution import Frozen, find, freeze, rules_of, with_defaults_of
from prespec.engine.checking.plans import CheckedPlan, load_plan
from prespec.spec_schema.problems import Problem, Refusal


@dataclass(frozen=True)
class Standing:
    checked: CheckedPlan
    lock: Lock | None = None
    frozen_earlier: Frozen | None = None
    """The plan's frozen form under the defaults of its lock, or of the run that is verified."""

    @cached_property
    def frozen(self) -> Frozen:
        return self.frozen_earlier or freeze(self.checked)

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self.checked)

    @cached_property
    def deviations(self) -> list[dict[str, Any]] | None:
        """The changes since the latest lock; None without one."""
        if self.lock is None:
            return None
        locked = self.lock.latest.frozen
        return [
            {
                "at": list(change.at),
                "text": change.text,
                "reason": self._reason(change, locked),
                "post_hoc": self._reach.of(change.at),
            }
            for change in changes_between(locked, self.frozen)
        ]

    def _reason(self, change: Change, locked: Frozen) -> str | None:
        """An analysis's rationale explains a change to it only if it was written since the lock."""
        at = (*change.at[:2], "rationale")
        rationale: str | None = find(self.frozen.plan, at)
        return rationale if rationale != find(locked.plan, at) and change.at != at else None

    @cached_property
    def _amendments(self) -> list[list[Change]]:
        versions = self.lock.versions if self.lock else []
        return [[], *(changes_between(old.frozen, new.frozen) for old, new in pairwise(versions))]

    def lock_entry(self) -> dict[str, Any] | None:
        if self.lock is None:
            return None
        history = [
            {
                "version": number,
                "date": version.date[:10],
                "reason": version.reason,
                "fingerprint": version.fingerprint,
                "changes": [change.text for change in changes],
            }
            for number, (version, changes) in enumerate(zip(self.lock.versions, self._amendments, strict=True), start=1)
        ]
        return {key: history[-1][key] for key in ("version", "date", "fingerprint")} | {"history": history}

    def marks(self) -> dict[str, dict[str, Any]]:
        """For each analysis: whether it is post hoc, the last amendment that touched it, and its rules."""
        post_hoc = {name for deviation in self.deviations or () for name in deviation["post_hoc"]}
        amended = {
            name: number
            for number, changes in enumerate(self._amendments, start=1)
            for change in changes
            for name in self._reach.of(change.at)
        }
        return {
            name: {
                "post_hoc": name in post_hoc if self.lock else None,
                "amended_in": amended.get(name),
                "rules": rules_of(self.checked, name),
            }
            for name in self.checked.requests
        }


def load_standing(path: Path) -> Standing:
    """The plan in a file, under the defaults of the lock beside it if there is one."""
    checked, lock = load_plan(path), read_lock(lock_path(path))
    if lock is None:
        return Standing(checked)
    checked, frozen = with_defaults_of(lock.latest.frozen, checked)
    return Standing(checked, lock, frozen)


def lock_plan(path: Path, reason: str | None) -> tuple[Lock, bool]:
    """Freeze the plan, or amend its lock. Gives the lock, and whether a version was added."""
    standing, reason = load_standing(path), " ".join((reason or "").split()) or None
    if standing.lock and not standing.deviations:
        return standing.lock, False
    if standing.deviations and not reason:
        changes = "".join(f"\n    {deviation['text']}" for deviation in standing.deviations)
        hint = 'To record an amendment, lock again with --reason "why the plan changed".'
        raise Refusal(Problem(f"{path.name} has changed since it was locked:{changes}", hint))
    lock = with_version(standing.lock, standing.frozen, reason)
    replace_file(lock_path(path), lock.as_bytes())
    return lock, True
