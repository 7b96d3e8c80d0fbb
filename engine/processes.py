"""Share units of work between this process and further ones on the same machine."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from heapq import heappop, heappush
from typing import Any

log = logging.getLogger("prespec")

PATIENCE_SECONDS = 0.7
"""Work that ends sooner starts no process."""
UNITS_AHEAD = 4
"""How many finished units a process may have waiting to be read, so that memory does not grow with their number."""

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_job: list[Any] = []


class Team:
    """The reader of the results works too. Whatever another process fails to deliver, the reader works out itself.

    So a process that is killed costs time only, and an error is raised here, in its turn, as in a run on one core.
    """

    def __init__(self, function: Callable[[Any, Any], Any], shared: Any, units: Sequence[Any], size: int | None):
        self._function, self._shared, self._units, self._size = function, shared, units, size
        self._waiting = list(range(len(units)))
        self._done: dict[int, tuple[Any, Exception | None]] = {}
        self._wanted = 0
        self._over = False
        self._pools: list[Any] = []
        self._changed = threading.Condition()

    def results(self) -> Generator[Any, None, None]:
        recruiter = threading.Timer(PATIENCE_SECONDS, self._recruit)
        if self._size != 1 and len(self._units) > 1:
            recruiter.daemon = True
            recruiter.start()
        try:
            while self._wanted < len(self._units):
                yield self._next_result()
        finally:
            recruiter.cancel()
            with self._changed:
                self._over = True
                self._changed.notify_all()
            for pool in self._pools:
                pool.shutdown(kill_workers=True)

    def _next_result(self) -> Any:
        while (index := self._claim(lambda: self._wanted in self._done)) is not None:
            try:
                self._deliver(index, self._function(self._shared, self._units[index]))
            except Exception as error:
                self._deliver(index, None, error)
        with self._changed:
            value, failure = self._done.pop(self._wanted)
            self._wanted += 1
            self._changed.notify_all()
        if failure:
            raise failure
        return value

    def _claim(self, stop: Callable[[], bool]) -> int | None:
        """The earliest unit that nobody has, once it is near enough to the reader; None once `stop` holds."""
        with self._changed:
            while not stop():
                if self._waiting and self._waiting[0] < self._wanted + UNITS_AHEAD * (1 + len(self._pools)):
                    return heappop(self._waiting)
                self._changed.wait(0.2)  # an endless wait ignores Ctrl-C on Windows
        return None

    def _deliver(self, index: int, value: Any, error: Exception | None = None) -> None:
        with self._changed:
            self._done[index] = value, error
            self._changed.notify_all()

    def _recruit(self) -> None:
        from joblib import cpu_count
        from joblib.externals.loky import ProcessPoolExecutor

        with self._changed:
            for _ in range(0 if self._over else min((self._size or cpu_count()) - 1, len(self._waiting))):
                pool = ProcessPoolExecutor(1, env=_ONE_THREAD, initializer=_serve, initargs=(os.getpid(),))
                self._pools.append(pool)
                threading.Thread(target=self._feed, args=(pool,), daemon=True).start()

    def _feed(self, pool: Any) -> None:
        index = None
        try:
            pool.submit(_receive, self._function, self._shared).result()
            while (index := self._claim(lambda: self._over)) is not None:
                self._deliver(index, pool.submit(_compute, self._units[index]).result())
        except Exception:
            log.debug("A worker process stopped; the others take its share", exc_info=True)
            if index is not None:
                with self._changed:
                    heappush(self._waiting, index)
                    self._changed.notify_all()


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")  # loky would replace a worker that grows, losing its job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _receive(function: Callable[[Any, Any], Any], shared: Any) -> None:
    _job[:] = function, shared


def _compute(unit: Any) -> Any:
    function, shared = _job
    return function(shared, unit)
