"""`simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from prespec import simulating
from prespec.cli.shell import FAILED, OutFolder, Scheduler, Workers, say


def simulate(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The YAML study.")],
    out: OutFolder,
    replicates: Annotated[int | None, typer.Option(min=2, metavar="N", help="In place of the study's.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find each analysis's bias and coverage on data whose truth is known. Run it again to resume."""
    try:
        found = simulating.simulate(
            study, out=out, replicates=replicates, workers=workers, scheduler=scheduler, progress=True
        )
    except KeyboardInterrupt:
        say("The finished replicates are kept. Run the same command to go on.")
        raise
    if found.reused:
        say(f"{found.reused:,} fits were taken from the earlier run in {out}.")
    for (scenario, analysis), reasons in found.failures.items():
        count, reason = sum(reasons.values()), max(reasons, key=reasons.__getitem__)
        say(f"'{analysis}' failed in {count:,} replicates of '{scenario}', most often so: {reason}")
    say(f"Performance: {out / 'performance.csv'}")
    if found.unassessed:
        raise typer.Exit(FAILED)


COMMANDS = (simulate,)
