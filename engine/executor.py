"""Map a function over fixed units of work. Results come back in order and do not depend on who computed them."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Shared = TypeVar("Shared")
Unit = TypeVar("Unit")
Done = TypeVar("Done")

PATIENCE_SECONDS = 0.7
"""Work that ends sooner starts no process."""

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_job: list[Any] = []


@dataclass(frozen=True)
class Executor:
    """This process works through the units at once; if they last, further processes join in."""

    workers: int = os.cpu_count() or 1
    progress: bool = False

    def map(
        self, function: Callable[[Shared, Unit], Done], shared: Shared, units: Sequence[Unit], label: str
    ) -> Iterator[Done]:
        """`function(shared, unit)` for each unit. `shared` is sent once to each worker, and must not be changed."""
        with threadpool_limits(1), _progress(label, len(units), self.progress) as advance:
            for done in _Team(function, shared, units, min(self.workers, len(units)) - 1).results():
                advance()
                yield done


class _Team:
    def __init__(self, function: Callable[[Any, Any], Any], shared: Any, units: Sequence[Any], extra: int) -> None:
        self.function, self.shared, self.units, self.extra = function, shared, units, extra
        self.waiting = deque(range(len(units)))
        self.futures: dict[int, Future[Any]] = {index: Future() for index in self.waiting}
        self.finished = threading.Event()
        self.pools: list[Any] = []

    def results(self) -> Iterator[Any]:
        for _ in range(self.extra):
            threading.Thread(target=self._feed_a_process, daemon=True).start()
        try:
            for index in range(len(self.units)):
                while not self.futures[index].done() and self._take(lambda unit: self.function(self.shared, unit)):
                    pass
                yield self.futures[index].result()
                del self.futures[index]
        finally:
            self.finished.set()
            self.waiting.clear()
            for pool in self.pools:
                pool.shutdown(wait=False, kill_workers=True)

    def _take(self, compute: Callable[[Any], Any]) -> bool:
        try:
            index = self.waiting.popleft()
        except IndexError:
            return False
        try:
            self.futures[index].set_result(compute(self.units[index]))
        except Exception as error:
            self.futures[index].set_exception(error)
        return True

    def _feed_a_process(self) -> None:
        if self.finished.wait(PATIENCE_SECONDS) or not self.waiting:
            return
        from joblib.externals.loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(1, env=_ONE_THREAD)
        self.pools.append(pool)
        with suppress(Exception):  # if the process cannot start, this one does its share
            pool.submit(_receive, self.function, self.shared).result()
            while self._take(lambda unit: pool.submit(_compute, unit).result()):
                pass
        pool.shutdown(wait=False)


def _receive(function: Callable[[Any, Any], Any], shared: Any) -> None:
    _job[:] = function, shared


def _compute(unit: Any) -> Any:
    function, shared = _job
    return function(shared, unit)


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
