"""Share units of work between this process and further ones on the same machine."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prespec.engine.worker import Worker

log = logging.getLogger("prespec")

START_SECONDS = 1.0
"""About what a process takes to start. None is started for less work than this."""
UNITS_AHEAD = 4
"""How many finished units a process may have waiting to be read, so that memory does not grow with their number."""

_TICK_SECONDS = 0.1


@dataclass
class Crew:
    """The further processes of a run. They start once some work lasts, and stay for the work that follows."""

    workers: list["Worker"] = field(default_factory=list)
    engaged: bool = False

    def dismiss(self) -> None:
        leaving, self.workers = self.workers, []
        for worker in leaving:
            worker.stop()


class Batch:
    """The reader of the results works too. Whatever another process fails to deliver, the reader works out itself.

    So a process that is killed costs time only, and an error is raised here, in its turn, as in a run on one core.
    """

    def __init__(self, job: Callable[[Any], Any], units: Sequence[Any], crew: Crew, processes: int | None) -> None:
        self._job, self._units, self._crew, self._processes = job, units, crew, processes
        self._waiting = list(range(len(units)))
        self._done: dict[int, tuple[Any, Exception | None]] = {}
        self._wanted = 0
        self._pace: float | None = None
        """The seconds that the reader's latest unit took."""
        self._trials: dict[int, float] = {}
        """When each process began its first unit, for which it may have libraries to load."""
        self._over = threading.Event()
        self._changed = threading.Condition()

    def results(self) -> Generator[Any, None, None]:
        self._enlist(self._crew.workers)
        threading.Thread(target=self._recruit, daemon=True).start()
        try:
            while self._wanted < len(self._units):
                yield self._next_result()
        finally:
            with self._changed:
                self._over.set()
                self._changed.notify_all()
            if self._wanted < len(self._units):
                self._crew.dismiss()

    def _next_result(self) -> Any:
        while (index := self._readers_unit()) is not None:
            start = monotonic()
            try:
                self._deliver(index, self._job(self._units[index]))
            except Exception as error:
                self._deliver(index, None, error)
            self._pace = monotonic() - start
        with self._changed:
            value, failure = self._done.pop(self._wanted)
            self._wanted += 1
            self._changed.notify_all()
        if failure:
            raise failure
        return value

    def _readers_unit(self) -> int | None:
        """None once the wanted result is there. The reader does not wait long for a process that is still loading."""
        with self._changed:
            while self._wanted not in self._done:
                if self._has_unit():
                    return heappop(self._waiting)
                if monotonic() > self._trials.get(self._wanted, inf) + 2 * (self._pace or inf):
                    return self._wanted
                self._changed.wait(_TICK_SECONDS)
        return None

    def _workers_unit(self) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self._over.is_set() or self._has_unit())
            return None if self._over.is_set() else heappop(self._waiting)

    def _has_unit(self) -> bool:
        """Whether the earliest unit that nobody has is near enough to the reader."""
        return bool(self._waiting) and self._waiting[0] < self._wanted + UNITS_AHEAD * (1 + len(self._crew.workers))

    def _deliver(self, index: int, value: Any, error: Exception | None = None) -> None:
        with self._changed:
            self._done[index] = value, error
            self._changed.notify_all()

    def _recruit(self) -> None:
        """Start processes once the units that are left promise to outlast their start."""
        start = monotonic()
        while not self._over.wait(_TICK_SECONDS):
            elapsed = monotonic() - start
            pace = self._pace or (elapsed if elapsed > START_SECONDS / 2 else 0)
            if pace * len(self._waiting) > START_SECONDS:
                with _survived("No process could be started"):
                    self._hire()
                return

    def _hire(self) -> None:
        from joblib import cpu_count

        from prespec.engine.worker import Worker

        vacancies = (self._processes or cpu_count()) - 1 - len(self._crew.workers)
        with self._changed:
            count = 0 if self._over.is_set() else min(vacancies, len(self._waiting))
            hired = [Worker() for _ in range(count)]
            self._crew.workers += hired
        self._enlist(hired)

    def _enlist(self, workers: Sequence["Worker"]) -> None:
        if not workers:
            return
        import cloudpickle

        with _survived("The work cannot be sent to another process"):
            job = cloudpickle.dumps(self._job)
            for worker in workers:
                threading.Thread(target=self._feed, args=(worker, [job]), daemon=True).start()

    def _feed(self, worker: "Worker", parcel: list[bytes]) -> None:
        """The job is taken out of its parcel, so that this copy of the data is freed once it is sent."""
        index = None
        with _survived("A worker process stopped"), worker.turn:
            worker.take(parcel.pop())
            if (index := self._workers_unit()) is not None:
                self._trials[index] = monotonic()
            while index is not None:
                self._deliver(index, worker.compute(self._units[index]))
                index = self._workers_unit()
            worker.drop_job()
        if index is not None:
            with self._changed:
                heappush(self._waiting, index)
                self._changed.notify_all()


@contextmanager
def _survived(trouble: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.debug("%s; the other processes take its share", trouble, exc_info=True)
