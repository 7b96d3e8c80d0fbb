"""`schema`, `methods` and `example`: what this installation offers."""

import json
import textwrap
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from prespec.cli.shell import say
from prespec.engine.contract.reference import key_descriptions, plan_schema
from prespec.engine.contract.registry import installed
from prespec.spec_schema.problems import Mistake, Problem, Refusal, did_you_mean


def schema() -> None:
    """Print the plan's JSON Schema, with which editors complete and check plans."""
    typer.echo(json.dumps(plan_schema(installed()), indent=1))


def methods(name: Annotated[str | None, typer.Argument(help="Show this method alone.")] = None) -> None:
    """List the installed methods and their options."""
    shelf = installed().methods
    try:
        chosen = [shelf.find(name)] if name else shelf.values()
    except Mistake as mistake:
        raise Refusal(Problem(str(mistake), mistake.hint)) from None
    for method in chosen:
        typer.echo(f"{method.name}: {method.title} ({shelf.origins[method.name]})")
        typer.echo(
            textwrap.fill(
                " ".join((method.options.__doc__ or "").split()), 100, initial_indent="  ", subsequent_indent="  "
            )
        )
        for key in key_descriptions(method.options):
            line = f"{key.name}{f' [{key.default}]' if key.default else ''}: {key.description}"
            typer.echo(textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        "))
        typer.echo()


def example(
    name: Annotated[str | None, typer.Argument(help="Leave out to list the examples.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, a new folder named after it.")] = None,
) -> None:
    """Write out a worked example: a plan and its data."""
    folders = {entry.name: entry for entry in files("prespec.examples").iterdir() if entry.is_dir()}
    examples = {key: folders[key] for key in sorted(folders) if (folders[key] / "README.md").is_file()}
    if name is None:
        for key, folder in examples.items():
            typer.echo(f"{key}: {(folder / 'README.md').read_text(encoding='utf-8').splitlines()[0].lstrip('# ')}")
        return
    if name not in examples:
        raise Refusal(Problem(f"There is no example '{name}'.", did_you_mean(name, examples)))
    target = out or Path(name)
    entries = [entry for entry in examples[name].iterdir() if entry.is_file()]
    if taken := [entry.name for entry in entries if (target / entry.name).exists()]:
        raise Refusal(Problem(f"{target / taken[0]} exists already.", "Choose another folder with --out."))
    target.mkdir(parents=True, exist_ok=True)
    for entry in entries:
        (target / entry.name).write_bytes(entry.read_bytes())
    say(f"Written to {target}. Its README.md says how to run it.")


COMMANDS = (schema, methods, example)
