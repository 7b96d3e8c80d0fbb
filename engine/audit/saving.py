"""Turn a run into the files of its output folder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.engine.audit import folder as layout
from prespec.engine.audit.data_files import DataEntry, frame_entry
from prespec.engine.audit.environment import requirements, software
from prespec.engine.audit.formats import json_bytes
from prespec.engine.audit.plan_text import resolved_text, written_text
from prespec.engine.audit.publishing import Content, Files, content_hash, publish
from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.result import Result
from prespec.engine.pipeline import Run
from prespec.engine.report.outputs import output_files
from prespec.engine.report.spreadsheet import csv_bytes

if TYPE_CHECKING:
    import pandas as pd


def save_run(run: Run, folder: Path) -> None:
    standing, checked = run.standing, run.standing.checked
    written = written_text(checked).encode("utf-8")
    plan = layout.PlanEntry(checked.source.name, content_hash(written), standing.frozen.fingerprint)
    data, used = _data_entries(run, folder), software(checked.registry)
    origin = layout.Provenance(layout.RUN_FORMAT, plan, data, checked.plan.seed, run.settings, used, standing.frozen)
    provenance = asdict(origin)
    reports = output_files(run.full_record, provenance)
    run.log.note("Writing the output.")
    files = {
        layout.RESULTS: json_bytes(run.full_record),
        **reports,
        **exports(run),
        layout.WRITTEN_PLAN: written,
        **restatements(checked, origin),
        **({layout.LOCK: standing.lock.as_bytes()} if standing.lock else {}),
        layout.PROVENANCE: json_bytes(provenance),
        layout.LOG: "".join(f"{line}\n" for line in run.log.lines).encode("utf-8"),
    }
    publish(folder, files, layout.LISTING)


def restatements(checked: CheckedPlan, origin: layout.Provenance) -> Files:
    """The files that put parts of audit/run.json in a form that can be run."""
    return {
        layout.RESOLVED_PLAN: resolved_text(checked, origin.frozen.plan).encode("utf-8"),
        layout.REQUIREMENTS: requirements(origin.software).encode("utf-8"),
    }


def _data_entries(run: Run, folder: Path) -> list[DataEntry]:
    """The main file is found from the output folder, and a joined one from the main file."""
    if not isinstance(run.inputs, list):
        return [frame_entry(run.inputs)]
    return [file.entry(run.inputs[0].path.parent if index else folder) for index, file in enumerate(run.inputs)]


def exports(run: Run) -> Files:
    """A draft's or a rehearsal's tables say so in their names. Names that differ only in letter case are numbered."""
    rehearsal = run.settings.rehearsal()
    prefix = "draft-" * run.settings.quick + (f"{rehearsal['kind']}-" if rehearsal else "")
    files: dict[str, Content] = {}
    for analysis, outcome in run.outcomes.items():
        for name, chunks in outcome.exports.items() if isinstance(outcome, Result) else ():
            stem = f"exports/{prefix}{analysis}-{name}"
            is_taken = f"{stem}.csv".casefold() in map(str.casefold, files)
            files[f"{stem}-{len(files) + 1}.csv" if is_taken else f"{stem}.csv"] = partial(_as_csv, chunks)
    return files


def _as_csv(frames: Callable[[], Iterable["pd.DataFrame"]]) -> Iterator[bytes]:
    for index, frame in enumerate(frames()):
        header = [str(name) for name in frame.columns]
        content = csv_bytes(header, frame.to_numpy(dtype=object, na_value=None).tolist())  # type: ignore[arg-type]
        yield content[len(csv_bytes(header, ())) :] if index else content
