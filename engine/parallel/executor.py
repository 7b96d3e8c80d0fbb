"""Map a function over fixed units of work. Results come back in order and do not depend on who computed them."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from prespec.engine.parallel.processes import Batch, Crew
from prespec.engine.parallel.threads import one_thread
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
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do all the work."""
    _crew: Crew = field(default_factory=Crew)

    @contextmanager
    def engaged(self) -> Iterator[None]:
        """Within the block, linear algebra has one thread, and a process that one `map` starts serves the next."""
        if self._crew.engaged:
            yield
            return
        self._crew.engaged = True
        try:
            with one_thread():
                yield
        finally:
            self._crew.engaged = False
            self._crew.dismiss()

    def map(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit], label: str
    ) -> Iterator[Done]:
        """`function(shared, unit)` for each unit. `shared` is sent once to each worker, and must not be changed."""
        with (
            self.engaged(),
            _progress(label, len(units), self.progress) as advance,
            closing(self._results(partial(function, shared), units)) as results,
        ):
            for done in results:
                advance()
                yield done

    def _results(self, job: Callable[[Unit], Done], units: Sequence[Unit]) -> Generator[Done, None, None]:
        if self.scheduler is not None:
            from prespec.engine.parallel.cluster import results

            return results(self.scheduler, job, units)
        if self.workers == 1 or len(units) < 2:
            return (job(unit) for unit in units)
        return Batch(job, units, self._crew, self.workers).results()


def executor_for(workers: int | None, scheduler: str | None, progress: bool) -> Executor:
    """The executor that a user asked for. A scheduler that does not answer is refused before any work is done."""
    if workers is not None and workers < 1:
        raise Refusal(Problem("The number of workers must be 1 or more."))
    if scheduler is None:
        return Executor(workers, progress)
    if workers is not None:
        raise Refusal(Problem("--workers cannot go with --scheduler.", "The cluster has its own workers."))
    try:
        from prespec.engine.parallel.cluster import connected
    except ModuleNotFoundError:
        raise Refusal(
            Problem("--scheduler needs Dask.", 'In the prespec repository, run: pip install ".[dask]"')
        ) from None
    with connected(scheduler):
        return Executor(progress=progress, scheduler=scheduler)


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
