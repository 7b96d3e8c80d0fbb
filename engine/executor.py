"""Map a function over fixed units of work. Results come back in order and do not depend on who computed them."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from prespec.engine.processes import Team
from prespec.spec_schema.problems import Problem, Refusal

Shared = TypeVar("Shared")
Unit = TypeVar("Unit")
Done = TypeVar("Done")

DECIDE_RESULTS = ("prespec", "numpy", "scipy", "numba")
"""Work is shared only between machines, or runs, that have the same versions of these."""


@dataclass(frozen=True)
class Executor:
    """This process works through the units at once; if they last, further processes join in."""

    workers: int | None = None
    """The number of processes, this one included; by default, one for each core that it may use."""
    progress: bool = False

    def map(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit], label: str
    ) -> Iterator[Done]:
        """`function(shared, unit)` for each unit. `shared` is sent once to each worker, and must not be changed."""
        with (
            threadpool_limits(1),
            _progress(label, len(units), self.progress) as advance,
            closing(self._results(function, shared, units)) as results,
        ):
            for done in results:
                advance()
                yield done

    def _results(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit]
    ) -> Generator[Done, None, None]:
        return Team(function, shared, units, self.workers).results()


class Inline(Executor):
    """For work inside a unit of work, whose worker is already one of many."""

    def map(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit], label: str
    ) -> Iterator[Done]:
        return (function(shared, unit) for unit in units)


@dataclass(frozen=True)
class OnCluster(Executor):
    """The workers of a dask.distributed scheduler do the work."""

    scheduler: str = ""

    def _results(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit]
    ) -> Generator[Done, None, None]:
        from prespec.engine.cluster import results

        return results(self.scheduler, function, shared, units)


def executor_for(workers: int | None, scheduler: str | None, progress: bool) -> Executor:
    """The executor that a user asked for. A scheduler that does not answer is refused before any work is done."""
    if workers is not None and workers < 1:
        raise Refusal(Problem("The number of workers must be 1 or more."))
    if scheduler is None:
        return Executor(workers, progress)
    if workers is not None:
        raise Refusal(Problem("--workers cannot go with --scheduler.", "The cluster has its own workers."))
    try:
        from prespec.engine.cluster import connected
    except ModuleNotFoundError:
        raise Refusal(
            Problem("--scheduler needs Dask.", 'In the prespec repository, run: pip install ".[dask]"')
        ) from None
    with connected(scheduler):
        return OnCluster(progress=progress, scheduler=scheduler)


@contextmanager
def _progress(label: str, total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    if not (wanted and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda: bar.advance(task)
