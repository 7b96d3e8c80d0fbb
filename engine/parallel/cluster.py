"""Run units of work on the workers of a dask.distributed scheduler."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from distributed.protocol.pickle import dumps, loads
from distributed.utils import silence_logging_cmgr

from prespec.engine.parallel.executor import DECIDE_RESULTS
from prespec.engine.parallel.processes import UNITS_AHEAD
from prespec.engine.parallel.threads import one_thread
from prespec.spec_schema.problems import Problem, Refusal, listed

log = logging.getLogger("prespec")

CONNECTION_SECONDS = 10
_COUNT_WORKERS_EVERY = 20


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        hint = "Give the address that the scheduler printed when it started, such as tcp://node17:8786."
        raise Refusal(Problem(f"No Dask scheduler answers at '{address}': {error}.", hint)) from None
    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask logs a traceback for what is refused below
        yield client


class Job(WorkerPlugin):
    """The function and its data. The scheduler keeps a plugin and sends it once to each worker, also to late ones."""

    def __init__(self, job: Callable[[Any], Any]) -> None:
        self._payload = dumps(job)
        self._versions = _versions()
        self._copies: dict[int, Any] = {}

    def compute(self, unit: Any) -> Any:
        """Each of a worker's threads has a copy of its own, as each local process does."""
        thread = threading.get_ident()
        if thread not in self._copies:
            if others := sorted(_versions() - self._versions):
                message = f"A worker has {listed(others)}, unlike this machine, so results could differ."
                raise Refusal(Problem(message, "Start the workers from the same environment."))
            self._copies[thread] = loads(self._payload)
        with one_thread():
            return self._copies[thread](unit)


def results(address: str, job: Callable[[Any], Any], units: Sequence[Any]) -> Generator[Any, None, None]:
    """In order. The scheduler gives a lost worker's units to another."""
    name = f"prespec-{uuid4().hex}"
    with connected(address) as client:
        try:
            client.register_plugin(Job(job), name=name)
            yield from _in_order(client, name, units)
        except KilledWorker:
            hint = "See the workers' logs; they may need more memory or time."
            raise Refusal(Problem("One unit of work brought down every worker that took it.", hint)) from None
        except ImportError as error:
            hint = "Start the scheduler and its workers from the same environment as this command."
            raise Refusal(Problem(f"The cluster lacks a package: {error}.", hint)) from None
        except (CancelledError, OSError):
            raise Refusal(Problem(f"The cluster at '{address}' was lost.", "Start it and run again.")) from None
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):
                    client.unregister_worker_plugin(name)


def _in_order(client: Client, name: str, units: Sequence[Any]) -> Iterator[Any]:
    waiting, running = iter(units), deque[Future[Any]]()
    for index in range(len(units)):
        if index % _COUNT_WORKERS_EVERY == 0:
            threads = sum(client.nthreads().values())
            if not threads:
                log.warning("The cluster has no workers yet; waiting for one.")
                client.wait_for_workers(1)
        room = max(0, UNITS_AHEAD * max(threads, 1) - len(running))
        running.extend(client.submit(_compute, name, dumps(unit), pure=False) for unit in islice(waiting, room))
        yield running.popleft().result()


def _compute(name: str, unit: bytes) -> Any:
    job = get_worker().plugins[name]
    assert isinstance(job, Job)
    return job.compute(loads(unit))


def _versions() -> set[str]:
    return {f"{package} {version(package)}" for package in DECIDE_RESULTS}
