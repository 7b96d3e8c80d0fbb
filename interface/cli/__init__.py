"""The `prespec` command. Each module holds a few commands; none imports a numeric library until it runs."""

import typer

from prespec.cli import auditing, catalogue, drafting, reporting, running, simulating
from prespec.cli.shell import command

app = typer.Typer(
    help="Pre-specified missing-data analyses from one YAML plan.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for module in (drafting, running, reporting, auditing, simulating, catalogue):
    for function in module.COMMANDS:
        app.command()(command(function))
