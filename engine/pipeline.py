"""One run, in one direction: plan, study, outcomes, record. Nothing here renders or writes a file.

All that reaches the record is computed on one thread, since a sum shared between threads rounds by their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from prespec.engine.audit.blinding import blinded, blinding_problems
from prespec.engine.audit.data_files import DataFile
from prespec.engine.audit.settings import Settings
from prespec.engine.audit.standing import Standing
from prespec.engine.checking.fallbacks import branches
from prespec.engine.checking.plans import CheckedPlan, placed_in
from prespec.engine.contract.task import Workbench
from prespec.engine.data.study import build_study
from prespec.engine.loading import Data, load_table
from prespec.engine.parallel.executor import Executor
from prespec.engine.parallel.threads import one_thread
from prespec.engine.record.building import build_record, completed
from prespec.engine.report.own_templates import plan_templates
from prespec.engine.runner import Outcome, chosen_analyses, log, run_analyses, with_fallbacks
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunLog:
    """It holds no path and nothing from the data."""

    lines: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        log.info(text)
        self.lines.append(f"{datetime.now(UTC).isoformat(timespec='milliseconds')} {text}")


@dataclass(frozen=True)
class Run:
    standing: Standing
    settings: Settings
    inputs: "list[DataFile] | pd.DataFrame"
    """No file, for a synthetic run."""
    bench: Workbench
    outcomes: dict[str, Outcome]
    record: dict[str, Any]
    log: RunLog

    @cached_property
    def full_record(self) -> dict[str, Any]:
        """The content of results.json: the record with what only a report needs, which takes some time."""
        with one_thread():
            return completed(self.record, self.standing.checked, self.bench)


def execute(
    standing: Standing, data: "Data | None", settings: Settings, executor: Executor, *, hash_first: bool = False
) -> Run:
    """`data` is None for a synthetic run. With `hash_first`, a file that is edited during the run cannot spoil it."""
    checked, run_log = standing.checked, RunLog()
    with placed_in(checked), executor.engaged():
        if not (names := chosen_analyses(checked, settings.only)):
            raise Refusal(Problem("The plan has no analysis to run.", "Add one under 'analyses'."))
        if problems := list(blinding_problems(checked.plan, settings.blind)):
            raise Refusal(*problems)
        plan_templates(checked)  # a slip in them is refused before any time is spent
        run_log.note("Making synthetic data." if data is None else "Reading the data.")
        inputs = _inputs(data)
        source = _synthetic(checked, settings) if data is None else data
        bench = load_bench(checked, source, with_fallbacks(checked, names), settings.blind)
        for file in inputs if hash_first and isinstance(inputs, list) else ():
            run_log.note(f"The SHA-256 of {file.path.name} is {file.sha256}.")
        outcomes = run_analyses(checked, bench, names, executor, quick=settings.quick, note=run_log.note)
        record = _audited(build_record(checked, bench, outcomes, quick=settings.quick), standing, settings)
    return Run(standing, settings, inputs, bench, outcomes, record, run_log)


def load_bench(checked: CheckedPlan, data: Data, analyses: Sequence[str], blind: Sequence[str] = ()) -> Workbench:
    table = load_table(checked, data, analyses)
    return Workbench(build_study(checked.plan, blinded(checked.plan, table, blind) if blind else table))


def _synthetic(checked: CheckedPlan, settings: Settings) -> "pd.DataFrame":
    from prespec.engine.audit.synthetic import synthetic_frame

    return synthetic_frame(checked, settings.synthetic_rows or 0)


def _inputs(data: "Data | None") -> "list[DataFile] | pd.DataFrame":
    if data is None or isinstance(data, list):
        return [DataFile.at(path) for path in data or ()]
    return data.copy(deep=False)


def _audited(record: dict[str, Any], standing: Standing, settings: Settings) -> dict[str, Any]:
    """The record with how the run stands to its lock, and the branches that it took."""
    marks = standing.marks()
    taken = branches(
        standing.checked.plan, {name: entry["status"] == "ok" for name, entry in record["analyses"].items()}
    )
    analyses = {name: entry | marks[name] | taken[name] for name, entry in record["analyses"].items()}
    audit = {"lock": standing.lock_entry(), "deviations": standing.deviations, "rehearsal": settings.rehearsal()}
    return record | audit | {"analyses": analyses}
