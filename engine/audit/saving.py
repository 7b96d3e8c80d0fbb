"""Turn a run into the files of its output folder."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from prespec.engine.audit import folder as layout
from prespec.engine.audit.data_files import DataEntry, frame_entry
from prespec.engine.audit.environment import requirements, software
from prespec.engine.audit.formats import json_bytes
from prespec.engine.audit.plan_text import resolved_text, written_text
from prespec.engine.audit.publishing import Files, publish
from prespec.engine.pipeline import Run
from prespec.engine.report.outputs import output_files
from prespec.engine.report.spreadsheet import csv_bytes
from prespec.engine.result import Result

if TYPE_CHECKING:
    import pandas as pd


def save_run(run: Run, folder: Path) -> None:
    standing, checked = run.standing, run.standing.checked
    written = written_text(checked).encode("utf-8")
    plan = layout.PlanEntry(checked.source.name, hashlib.sha256(written).hexdigest(), standing.frozen.fingerprint)
    used = software(checked.registry)
    data = _data_entries(run, folder)
    provenance = layout.Provenance(
        layout.RUN_FORMAT, plan, data, checked.plan.seed, run.settings, used, standing.frozen
    )
    outputs = output_files(run.full_record, asdict(provenance))
    run.diary.note("Writing the output.")
    audit = {
        layout.WRITTEN_PLAN: written,
        layout.RESOLVED_PLAN: resolved_text(checked, standing.frozen.plan).encode("utf-8"),
        **({layout.LOCK: standing.lock.as_bytes()} if standing.lock else {}),
        layout.PROVENANCE: json_bytes(asdict(provenance)),
        layout.REQUIREMENTS: requirements(used).encode("utf-8"),
        layout.LOG: "".join(f"{line}\n" for line in run.diary.lines).encode("utf-8"),
    }
    publish(folder, {layout.RESULTS: json_bytes(run.full_record), **outputs, **_exports(run), **audit}, layout.LISTING)


def _data_entries(run: Run, folder: Path) -> list[DataEntry]:
    """The main file is found from the output folder, and a joined one from the main file."""
    if not isinstance(run.inputs, list):
        return [frame_entry(run.inputs)]
    return [file.entry(run.inputs[0].path.parent if index else folder) for index, file in enumerate(run.inputs)]


def _exports(run: Run) -> Files:
    """A draft's or a rehearsal's tables say so in their names. Names that differ only in letter case are numbered."""
    rehearsal = run.settings.rehearsal()
    prefix = "draft-" * run.settings.quick + (f"{rehearsal['kind']}-" if rehearsal else "")
    files: dict[str, _Export] = {}
    for analysis, outcome in run.outcomes.items():
        for name, chunks in outcome.exports.items() if isinstance(outcome, Result) else ():
            stem = f"exports/{prefix}{analysis}-{name}"
            is_taken = f"{stem}.csv".casefold() in map(str.casefold, files)
            files[f"{stem}-{len(files) + 1}.csv" if is_taken else f"{stem}.csv"] = _Export(chunks)
    return files


@dataclass(frozen=True)
class _Export:
    chunks: Callable[[], Iterable["pd.DataFrame"]]

    def __iter__(self) -> Iterator[bytes]:
        for index, chunk in enumerate(self.chunks()):
            header = [str(name) for name in chunk.columns]
            content = csv_bytes(header, np.where(chunk.isna(), np.array(None), chunk.to_numpy(dtype=object)).tolist())
            yield content[len(csv_bytes(header, ())) :] if index else content
