"""Check a run's folder against its hashes, run it again, and say what changed."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from prespec.engine.audit import folder as layout
from prespec.engine.audit.alterations import added_files, unlike
from prespec.engine.audit.changes import changes_between
from prespec.engine.audit.comparison import Difference, beyond_rounding, finding_differences
from prespec.engine.audit.data_files import FRAME, DataEntry, frame_entry
from prespec.engine.audit.environment import software, software_changes
from prespec.engine.audit.formats import NewerFormat
from prespec.engine.audit.lock import read_lock
from prespec.engine.audit.publishing import EARLIER, file_hash
from prespec.engine.audit.refit import Refit, refits
from prespec.engine.audit.resolution import with_defaults_of
from prespec.engine.audit.saving import exports, restatements
from prespec.engine.audit.standing import Standing
from prespec.engine.checking.plans import load_plan
from prespec.engine.contract.registry import installed
from prespec.engine.loading import Data
from prespec.engine.parallel.executor import Executor
from prespec.engine.pipeline import Run, execute
from prespec.engine.report.outputs import output_files
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["identical", "within tolerance", "different", "cannot run"]


@dataclass
class Verification:
    altered: dict[str, str]
    """The folder's files that are "edited" or "missing"."""
    added: list[str]
    """Files that are not the run's, and so are not checked."""
    reports_remade: bool = False
    """Whether the reports were also compared with a fresh rendering, which finds an edit whose hash was mended."""
    verdict: Verdict = "cannot run"
    """On the results of running again, against those in the folder."""
    changed: dict[str, list[str]] = field(default_factory=dict)
    """How the "plan", the "data" and the "software" have changed. One that could not be compared has no entry."""
    differences: list[Difference] = field(default_factory=list)
    refits: list[Refit] = field(default_factory=list)
    obstacle: str = ""
    """Why it cannot run."""

    @property
    def found_difference(self) -> bool:
        """Whether anything but the software is other than recorded."""
        inputs = self.changed.get("plan") or self.changed.get("data")
        return bool(self.altered or inputs or self.differences) or not all(refit.agrees for refit in self.refits)

    @property
    def passed(self) -> bool:
        return self.verdict != "cannot run" and not self.found_difference


def verify_folder(folder: Path, given: "Path | pd.DataFrame | None", executor: Executor) -> Verification:
    """Nothing in the folder is changed."""
    layout.require_run(folder)
    found = Verification(layout.altered_files(folder), added_files(folder))
    try:
        stored = layout.read_run(folder)
        if layout.PROVENANCE in found.altered:
            raise Refusal(Problem(f"{layout.PROVENANCE} no longer says how the run was made.", "Restore it."))
        found.changed["software"] = software_changes(stored.origin.software, software(installed()))
        standing = _recorded_plan(folder, stored.origin, found)
        data = _recorded_data(folder, stored.origin, given, standing, found)
        run = execute(standing, data, stored.origin.settings, executor)
    except NewerFormat:
        raise
    except Refusal as refusal:
        found.obstacle = str(refusal)
        return found
    record = json.loads(json.dumps(run.full_record)) | {"templates": stored.record.get("templates")}
    found.differences = _differences(stored.record, record, same_software=not found.changed["software"])
    same = stored.record == record
    found.verdict = "identical" if same else "different" if found.differences else "within tolerance"
    if not (found.changed["plan"] or found.changed.get("data")):
        found.refits = list(refits(run, stored.record))
    if not (found.changed["plan"] or found.changed["software"] or found.differences or layout.RESULTS in found.altered):
        _make_files_again(folder, stored, run, found)
    return found


def _differences(was: dict[str, Any], now: dict[str, Any], *, same_software: bool) -> list[Difference]:
    """Differences in the findings come first, since a reader is shown only a few."""
    try:
        findings = list(finding_differences(was, now))
    except (LookupError, TypeError, AttributeError):  # results.json was edited out of shape
        return list(beyond_rounding(was, now))
    return findings or (list(beyond_rounding(was, now)) if same_software else [])


def _make_files_again(folder: Path, stored: layout.StoredRun, run: Run, found: Verification) -> None:
    """`prespec report` may have given the report another title or template, so a difference is then no fault."""
    remade = dict(restatements(run.standing.checked, stored.origin))
    if found.verdict == "identical" and found.changed.get("data") == []:
        remade |= exports(run)
    found.altered |= unlike(folder, remade)
    reports = dict(unlike(folder, output_files(stored.record, stored.provenance)))
    found.reports_remade = not (reports and (folder / layout.RENDERED_AGAIN).is_file())
    if found.reports_remade:
        found.altered |= reports


def _recorded_plan(folder: Path, recorded: layout.Provenance, found: Verification) -> Standing:
    """The folder's copy of the plan, under the defaults of the day on which it was run."""
    written = folder / layout.WRITTEN_PLAN
    if not written.is_file() or file_hash(written) != recorded.plan.sha256:
        found.changed["plan"] = [f"{layout.WRITTEN_PLAN} is not the text that was run."]
    checked, frozen = with_defaults_of(recorded.frozen, load_plan(written))
    found.changed.setdefault("plan", [])
    for change in changes_between(recorded.frozen, frozen):
        found.changed["software" if change.by_software else "plan"].append(change.text)
    report = checked.plan.report.model_copy(update={"templates": None})  # the record holds their text
    checked = replace(checked, plan=checked.plan.model_copy(update={"report": report}))
    return Standing(checked, read_lock(folder / layout.LOCK), frozen if found.changed["plan"] else recorded.frozen)


def _recorded_data(
    folder: Path,
    recorded: layout.Provenance,
    given: "Path | pd.DataFrame | None",
    standing: Standing,
    found: Verification,
) -> "Data | None":
    if not recorded.data:
        if given is not None:
            raise Refusal(Problem("The run was on synthetic data, which are made again.", "Leave out --data."))
        found.changed["data"] = []
        return None
    main, *joined = recorded.data
    if given is not None and not isinstance(given, Path):
        if main.file == FRAME:
            found.changed["data"] = ["The data frame is not the one that was analysed."] * (frame_entry(given) != main)
        return given
    home = folder.resolve().parents[1] if folder.resolve().parent.name == EARLIER else folder
    files = [_located(main, home, given)]
    files += [_located(entry, files[0].parent, None) for entry in joined]
    if len(joined) != len(standing.checked.plan.data.join):
        raise Refusal(Problem("The plan joins other files than the run read.", "If it read a data frame, pass one."))
    if main.file != FRAME:
        found.changed["data"] = [
            f"{path.name} is not the file that was analysed: its hash starts {digest[:12]}, not {entry.sha256[:12]}."
            for entry, path in zip(recorded.data, files, strict=True)
            if (digest := file_hash(path)) != entry.sha256
        ]
    return files


def _located(entry: DataEntry, start: Path, given: Path | None) -> Path:
    path = given or entry.locate(start)
    if path is None or not path.is_file():
        hint = "Say where the main file is with --data, and put any joined file beside it."
        raise Refusal(Problem(f"The data were not found: {given or entry.file}.", hint))
    return path
