"""`run` and `validate`."""

from typing import Annotated

import typer

from prespec import api
from prespec.cli.shell import FAILED, DataFile, OutFolder, PlanFile, Workers, say


def run(
    plan: PlanFile,
    out: OutFolder,
    data: DataFile = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run this analysis; may be repeated.")] = None,
    workers: Workers = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use few draws, and mark every output as a draft.")] = False,
) -> None:
    """Run a plan, and write its results and report."""
    results = api.run(plan, data, out=out, only=only or (), workers=workers, quick=quick, progress=True)
    if left_out := results.record["left_out"]:
        say(f"Left out: {', '.join(left_out)}.")
    for name, entry in results.analyses.items():
        for warning in entry["warnings"]:
            say(f"Warning from '{name}': {warning}")
    for name, message in results.failures.items():
        say(f"The analysis '{name}' failed. {message}")
    say(f"{'Draft report' if quick else 'Report'}: {out / 'report.html'}")
    if results.failures:
        raise typer.Exit(FAILED)


def validate(
    plan: PlanFile,
    data: DataFile = None,
    no_data: Annotated[bool, typer.Option("--no-data", help="Check the plan alone.")] = False,
) -> None:
    """List every problem of a plan and its data, without running it."""
    api.validate(plan, data, with_data=not no_data)
    say(f"{plan.name} is valid{'; the data were not read' if no_data else ', and fits its data'}.")


COMMANDS = (run, validate)
