"""`describe` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from prespec import reporting
from prespec.cli.shell import DataFile, OutFolder, PlanFile, say


def describe(plan: PlanFile, out: OutFolder, data: DataFile = None) -> None:
    """Describe the missing data, without fitting any analysis model."""
    description = reporting.describe(plan, data, out=out)
    for warning in description.record["data"]["warnings"]:
        say(f"Warning: {warning}")
    say(f"The description is in {out}.")


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output folder of a run.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Use this title in place of the plan's.")] = None,
    author: Annotated[list[str] | None, typer.Option(metavar="NAME", help="An author; may be repeated.")] = None,
    templates: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with your own templates.")] = None,
) -> None:
    """Render a run's report again from its results, without the data."""
    reporting.report(folder, title=title, authors=author or (), templates=templates)
    say(f"The report in {folder} was rendered again.")


COMMANDS = (describe, report)
