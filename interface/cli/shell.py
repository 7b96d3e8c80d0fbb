"""What all commands share: messages on standard error, and exit statuses in place of tracebacks."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, ParamSpec

import typer

from prespec.engine.contract.registry import installed
from prespec.spec_schema.problems import Refusal

P = ParamSpec("P")

DIFFERENT, REFUSED, FAILED, INTERRUPTED = 1, 2, 3, 130

PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="The YAML plan.")]
DataFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Use this data file in place of the plan's.")]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default, all cores.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]


def say(message: str) -> None:
    typer.echo(message, err=True)


def command(function: Callable[P, None]) -> Callable[P, None]:
    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        for trouble in installed().troubles:
            say(f"Note: {trouble}")
        try:
            function(*args, **kwargs)
        except Refusal as refusal:
            count = len(refusal.problems)
            say(f"{refusal}\n\n{count} problem{'s' * (count > 1)} to mend.")
            raise typer.Exit(REFUSED) from None
        except KeyboardInterrupt:
            say("Stopped. Earlier output is as it was.")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise  # the reader of the output has seen enough, and typer leaves quietly
        except OSError as error:
            say(f"{error.filename or 'A file'} could not be used: {error.strerror or error}.")
            raise typer.Exit(REFUSED) from None

    return guarded
