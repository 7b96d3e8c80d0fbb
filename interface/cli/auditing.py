"""`lock`, `diff`, `sap`, `verify` and `validate-install`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from prespec import auditing
from prespec.cli.shell import DIFFERENT, REFUSED, DataFile, OutFolder, PlanFile, Scheduler, Workers, say
from prespec.engine.audit.lock import lock_path
from prespec.engine.audit.standing import lock_plan
from prespec.spec_schema.problems import listed

if TYPE_CHECKING:
    from prespec.engine.audit.verification import Verification

_DIFFERENCES_SHOWN = 10


def lock(
    plan: PlanFile,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why the plan is amended.")] = None,
) -> None:
    """Freeze a plan, or record an amendment, and print its fingerprint. Needs no data."""
    locked, added = lock_plan(plan, reason)
    number = len(locked.versions)
    if not added:
        say(f"{plan.name} has not changed since it was locked. The fingerprint of version {number} is still:")
    else:
        kind = f"Amendment {number - 1} (version {number}) is recorded" if number > 1 else "The plan is locked"
        say(f"{kind} in {lock_path(plan)}. To prove the date, lodge this fingerprint with a registry:")
    typer.echo(locked.latest.fingerprint)


def diff(plan: PlanFile) -> None:
    """List the changes to a plan since it was last locked."""
    deviations = auditing.diff(plan)
    for deviation in deviations:
        typer.echo(deviation["text"])
    if post_hoc := dict.fromkeys(name for deviation in deviations for name in deviation["post_hoc"]):
        typer.echo(f"Now post hoc: {listed(post_hoc)}.")
    else:
        typer.echo("No analysis becomes post hoc." if deviations else "No deviations: the plan is as it was locked.")


def sap(plan: PlanFile, out: OutFolder = Path("sap")) -> None:
    """Write the plan in prose, with empty result tables. Needs no data."""
    auditing.sap(plan, out)
    say(f"The statistical analysis plan is in {out}.")


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of a run.")],
    data: DataFile = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Check an output folder against its hashes, run its plan again, and compare."""
    found = auditing.verify(folder, data, workers=workers, scheduler=scheduler, progress=True)
    say("\n".join(_account(found)))
    typer.echo("different" if found.found_difference and found.verdict != "cannot run" else found.verdict)
    if not found.passed:
        raise typer.Exit(DIFFERENT if found.found_difference else REFUSED)


def _account(found: "Verification") -> Iterator[str]:
    yield f"Files: {'altered' if found.altered else 'as the run left them'}."
    yield from (f"    {name} is {state}." for name, state in found.altered.items())
    if found.added:
        yield f"    Not the run's, and so not checked: {listed(found.added)}."
    if not (found.reports_remade or found.found_difference):
        yield "    The reports were checked by their hashes alone, not against a fresh rendering."
    for what in ("plan", "data", "software"):
        changes = found.changed.get(what)
        yield f"{what.capitalize()}: {'not compared' if changes is None else 'changed' if changes else 'the same'}."
        yield from (f"    {change}" for change in changes or ())
    yield f"Results, run again: {found.verdict}."
    yield from (f"    {line}" for line in (*found.obstacle.splitlines(), *found.differences[:_DIFFERENCES_SHOWN]))
    if (more := len(found.differences) - _DIFFERENCES_SHOWN) > 0:
        yield f"    There are {more:,} more differences."
    for refit in found.refits:
        outcome = "agrees" if refit.agrees else "disagrees"
        gap = f"largest relative gap {refit.gap:.0e}{'' if refit.weights_rebuilt else '; weights taken as given'}"
        yield f"Refit of '{refit.analysis}' with statsmodels: {outcome} ({gap})."
    if found.refits:
        yield "    A refit starts from the columns as prespec read them, so it does not check the reading of the data."


def validate_install(out: OutFolder = Path("qualification"), workers: Workers = None) -> None:
    """Run packaged cases against values from R, and write an installation qualification record."""
    record = auditing.validate_install(out, workers=workers, progress=True)
    failed = [check for check in record.checks if not check.passed]
    for line in (*record.troubles, *(f"Failed: {check}" for check in failed)):
        say(line)
    say(f"{len(record.checks) - len(failed)} of {len(record.checks)} checks passed. The record is in {out}.")
    if failed:
        raise typer.Exit(DIFFERENT)


COMMANDS = (lock, diff, sap, verify, validate_install)
