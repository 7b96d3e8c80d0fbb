"""Share units of work between this process and further ones on the same machine."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prespec.engine.parallel.worker import Worker

log = logging.getLogger("prespec")

START_SECONDS = 1.0
"""About what a process takes to start. None is started for less work than this."""
UNITS_AHEAD = 4
"""How many finished units, or bundles, a process may have waiting to be read: memory must not grow with the work."""
BUNDLE_SECONDS = 0.1
"""Quick units go to a process in bundles of about this much work, since each message must wait for the interpreter."""

_TICK_SECONDS = 0.1
_PICKLING_ATTEMPTS = 3


@dataclass
class Crew:
    """The further processes of a run. They start once some work lasts, and stay for the work that follows."""

    workers: list["Worker"] = field(default_factory=list)
    engaged: bool = False

    @property
    def processes(self) -> int:
        """With this one."""
        return 1 + len(self.workers)

    def dismiss(self) -> None:
        leaving, self.workers = self.workers, []
        for worker in leaving:
            worker.stop()


class Batch:
    """The reader of the results works too. Whatever another process fails to deliver, the reader works out itself.

    So a process that is killed costs time only, and an error is raised here, in its turn, as in a run on one core.
    """

    def __init__(self, job: Callable[[Any], Any], units: Sequence[Any], crew: Crew, limit: int | None) -> None:
        self._job, self._units, self._crew, self._limit = job, units, crew, limit
        self._waiting = list(range(len(units)))
        self._done: dict[int, tuple[Any, Exception | None]] = {}
        self._wanted = 0
        self._paces: deque[float] = deque(maxlen=50)
        """The seconds that each of the reader's latest units took."""
        self._bundle = 1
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
                self._done[index] = self._job(self._units[index]), None
            except Exception as error:
                self._done[index] = None, error
            self._paces.append(max(monotonic() - start, 1e-4))
            self._bundle = max(1, int(BUNDLE_SECONDS * len(self._paces) / sum(self._paces)))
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
                if self._paces and monotonic() > self._trials.get(self._wanted, inf) + 2 * self._paces[-1]:
                    return self._wanted
                self._changed.wait(_TICK_SECONDS)
        return None

    def _workers_units(self, most: int) -> list[int]:
        """Fewer as the end nears, so that all processes finish together. None are left once the batch is over."""
        with self._changed:
            self._changed.wait_for(lambda: self._over.is_set() or self._has_unit())
            count = max(1, min(most, len(self._waiting) // (2 * self._crew.processes)))
            return [] if self._over.is_set() else [heappop(self._waiting) for _ in range(count)]

    def _has_unit(self) -> bool:
        """Whether the earliest unit that nobody has is near enough to the reader."""
        reach = UNITS_AHEAD * self._bundle * self._crew.processes
        return bool(self._waiting) and self._waiting[0] < self._wanted + reach

    def _recruit(self) -> None:
        """Start processes once the units that are left promise to outlast their start."""
        start = monotonic()
        while not self._over.wait(_TICK_SECONDS):
            elapsed = monotonic() - start
            pace = self._paces[-1] if self._paces else elapsed * (elapsed > START_SECONDS / 2)
            if pace * len(self._waiting) > START_SECONDS:
                with _survived("No process could be started"):
                    self._hire()
                return

    def _hire(self) -> None:
        from joblib import cpu_count

        from prespec.engine.parallel.worker import Worker

        vacancies = (self._limit or cpu_count()) - self._crew.processes
        with self._changed:
            count = 0 if self._over.is_set() else min(vacancies, len(self._waiting))
            hired = [Worker() for _ in range(count)]
            self._crew.workers += hired
        self._enlist(hired)

    def _enlist(self, workers: Sequence["Worker"]) -> None:
        if workers and (job := _pickled(self._job)):
            for worker in workers:
                threading.Thread(target=self._feed, args=(worker, [job]), daemon=True).start()

    def _feed(self, worker: "Worker", parcel: list[bytes]) -> None:
        """The job is taken out of its parcel, so that this copy of the data is freed once it is sent."""
        held: list[int] = []
        with _survived("A worker process stopped"), worker.turn:
            worker.take(parcel.pop())
            held = self._workers_units(1)
            self._trials |= dict.fromkeys(held, monotonic())
            while held:
                values = worker.compute([self._units[index] for index in held])
                with self._changed:
                    self._done |= {index: (value, None) for index, value in zip(held, values, strict=True)}
                    self._changed.notify_all()
                held = self._workers_units(self._bundle)
            worker.drop_job()
        with self._changed:
            for index in held:
                heappush(self._waiting, index)
            self._changed.notify_all()


def _pickled(job: Callable[[Any], Any]) -> bytes | None:
    """An attempt fails by chance if the reader, which is at work meanwhile, adds to a cache within the job."""
    import cloudpickle

    for _ in range(_PICKLING_ATTEMPTS):
        with _survived("The work could not be sent to another process"):
            return bytes(cloudpickle.dumps(job))
    return None


@contextmanager
def _survived(trouble: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.debug("%s; the other processes take its share", trouble, exc_info=True)
