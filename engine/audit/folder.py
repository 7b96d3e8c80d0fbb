"""The layout of a run's output folder, and reading one back."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from prespec.engine.audit.data_files import DataEntry
from prespec.engine.audit.formats import read_versioned
from prespec.engine.audit.publishing import Files, check_room, file_hash, publish, read_listing, recover
from prespec.engine.audit.resolution import Frozen
from prespec.engine.audit.settings import Settings
from prespec.engine.record import RESULTS_FORMAT
from prespec.spec_schema.problems import Problem, Refusal, listed

RUN_FORMAT = 1

RESULTS = "results.json"
LISTING = "audit/outputs.sha256"
PROVENANCE = "audit/run.json"
WRITTEN_PLAN = "audit/plan.yaml"
RESOLVED_PLAN = "audit/plan.resolved.yaml"
LOCK = "audit/plan.lock"
REQUIREMENTS = "audit/requirements.txt"
LOG = "audit/log.txt"
RENDERED_AGAIN = "audit/rendered-again.txt"


@dataclass(frozen=True)
class PlanEntry:
    file: str
    sha256: str
    fingerprint: str


@dataclass(frozen=True)
class Provenance:
    """The content of audit/run.json."""

    format: int
    plan: PlanEntry
    data: list[DataEntry]
    seed: int
    settings: Settings
    software: dict[str, Any]
    frozen: Frozen


@dataclass(frozen=True)
class StoredRun:
    record: dict[str, Any]
    origin: Provenance

    @property
    def provenance(self) -> dict[str, Any]:
        return asdict(self.origin)


def check_folder(folder: Path) -> None:
    """Refuse, before any time is spent, a folder that a run could not be saved in."""
    usual = (RESULTS, "estimates.csv", "report.html", "report.md", "report.docx", PROVENANCE, WRITTEN_PLAN, LOG)
    check_room(folder, usual, LISTING)


def require_run(folder: Path) -> None:
    recover(folder)
    if not any((folder / name).is_file() for name in (RESULTS, PROVENANCE, LISTING)):
        raise Refusal(Problem(f"{folder} is not the output folder of a run.", "Name the folder that --out named."))


def read_run(folder: Path) -> StoredRun:
    require_run(folder)
    remedy = "Restore it from a backup, or run the plan again."
    record = read_versioned(folder / RESULTS, dict[str, Any], RESULTS_FORMAT, remedy)
    return StoredRun(record, read_versioned(folder / PROVENANCE, Provenance, RUN_FORMAT, remedy))


def altered_files(folder: Path) -> dict[str, str]:
    """Each file of the run that is "missing" or has been "edited"."""
    hashes = read_listing(folder, LISTING)
    altered = {
        name: "edited" if (folder / name).is_file() else "missing"
        for name, digest in hashes.items()
        if not (folder / name).is_file() or file_hash(folder / name) != digest
    }
    if not {RESULTS, PROVENANCE, WRITTEN_PLAN, RESOLVED_PLAN, REQUIREMENTS, LOG} <= hashes.keys():
        altered[LISTING] = "edited" if (folder / LISTING).is_file() else "missing"
    return altered


def _is_evidence(name: str) -> bool:
    """Whether a file of the run cannot be made again from results.json."""
    return name == RESULTS or name.startswith(("audit/", "exports/"))


def require_evidence(folder: Path) -> None:
    if altered := [name for name in altered_files(folder) if _is_evidence(name)]:
        message = f"{listed(altered)} in {folder} is not as the run left it."
        raise Refusal(Problem(message, "Restore it from a backup, or run the plan again."))


def republish(folder: Path, rendered: Files) -> None:
    """Put newly rendered reports in place of the old. Evidence that has been altered does not get a fresh hash."""
    require_evidence(folder)
    kept = {name: partial(_chunks_of, folder / name) for name in read_listing(folder, LISTING) if _is_evidence(name)}
    note = b"The report is not the run's own: `prespec report` rendered it again from results.json.\n"
    publish(folder, {**kept, **rendered, RENDERED_AGAIN: note}, LISTING)


def _chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")
