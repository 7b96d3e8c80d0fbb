"""`init`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from prespec.cli.shell import say
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.problems import Problem, Refusal
from prespec.spec_schema.wording import problems_of


def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The data file.")],
    out: Annotated[Path, typer.Option(metavar="PLAN", help="The plan to write.")] = Path("plan.yaml"),
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook; by default the largest.")] = None,
    separator: Annotated[str | None, typer.Option(help="The character between fields of a text file.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark.")] = None,
    thousands: Annotated[str | None, typer.Option(help="The mark between thousands.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The encoding of the file's text.")] = None,
    catalog: Annotated[
        Path | None, typer.Option(exists=True, help="The .sas7bcat file with a SAS file's value labels.")
    ] = None,
) -> None:
    """Draft a commented plan from a data file."""
    from prespec.engine.drafting.plan import draft_plan

    if out.exists():
        raise Refusal(Problem(f"{out} exists already, and was left as it is.", "Name another file with --out."))
    folder, data = out.resolve().parent, data.parent.resolve() / data.name
    settings = {"sheet": sheet, "separator": separator, "decimal": decimal, "thousands": thousands}
    path = os.path.relpath(data, folder) if data.drive == folder.drive else str(data)
    try:
        source = DataSource.model_validate({"path": path, "encoding": encoding, **settings})
    except ValidationError as error:
        raise Refusal(*problems_of(error)) from None
    folder.mkdir(parents=True, exist_ok=True)
    draft = draft_plan(source, folder, catalog)
    out.write_text(draft.text, encoding="utf-8")
    say("\n".join([f"Wrote {out}.", *draft.remarks, f"Write your model in it, then: prespec run {out} --out results"]))


COMMANDS = (init,)
