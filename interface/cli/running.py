"""`run` and `validate`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from prespec import api
from prespec.cli.shell import FAILED, DataFile, OutFolder, PlanFile, Scheduler, Workers, say
from prespec.engine.audit.publishing import EARLIER
from prespec.engine.audit.settings import SYNTHETIC_ROWS
from prespec.spec_schema.problems import Problem, Refusal

_MAIN_OUTPUTS = ("report.html", "report.docx", "report.md")


def run(
    plan: PlanFile,
    out: OutFolder,
    data: DataFile = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run this analysis; may be repeated.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use few draws, and mark every output as a draft.")] = False,
    blind: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE", help="Rehearse with it shuffled; may be repeated.")
    ] = None,
    synthetic: Annotated[bool, typer.Option("--synthetic", help="Rehearse on data made up from the codebook.")] = False,
    rows: Annotated[
        int | None, typer.Option(metavar="N", help=f"Rows of synthetic data; {SYNTHETIC_ROWS:,} by default.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a plan, and write its results and report."""
    if rows is not None and not synthetic:
        raise Refusal(Problem("--rows goes only with --synthetic."))
    had_run = (out / "results.json").exists()
    results = api.run(
        plan,
        data,
        out=out,
        only=only or (),
        quick=quick,
        blind=blind or (),
        synthetic=synthetic if rows is None else rows,
        workers=workers,
        scheduler=scheduler,
        progress=True,
    )
    for line in _account(results.record):
        say(line)
    if had_run:
        say(f"The earlier run is kept in {out / EARLIER}.")
    report = next((out / name for name in _MAIN_OUTPUTS if (out / name).exists()), out)
    say(f"{'Draft report' if quick else 'Report'}: {report}")
    if results.failures:
        raise typer.Exit(FAILED)


def _account(record: dict[str, Any]) -> Iterator[str]:
    if record["rehearsal"]:
        yield f"{record['rehearsal']['mark']}. {record['rehearsal']['text']}"
    yield from (f"Deviation from the locked plan: {deviation['text']}" for deviation in record["deviations"] or ())
    if record["left_out"]:
        yield f"Left out: {', '.join(record['left_out'])}."
    yield from (f"Warning from the data: {warning}" for warning in record["data"]["warnings"])
    for name, entry in record["analyses"].items():
        yield from (f"Warning from '{name}': {warning}" for warning in entry["warnings"])
    for name, entry in record["analyses"].items():
        if entry["status"] == "failed":
            yield f"The analysis '{name}' failed. {entry['message']}"
            if entry["fallback"]:
                yield entry["fallback"]["text"]


def validate(
    plan: PlanFile,
    data: DataFile = None,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the plan alone.")] = False,
) -> None:
    """List every problem of a plan and its data, without running it."""
    for name, verdict in api.validate(plan, data, with_data=not no_data).items():
        say(f"Validity of '{name}': {verdict.status.replace('_', ' ')}. {verdict.explanation}")
    say(f"{plan.name} is valid{'; the data were not read' if no_data else ', and fits its data'}.")


COMMANDS = (run, validate)
