"""A further process on this machine, which holds one job at a time and works out its units."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context

from prespec.engine.parallel.threads import ONE_THREAD


class Worker:
    """Any error ends the process, and is an `EOFError` or an `OSError` to the caller."""

    def __init__(self) -> None:
        context = get_context("loky")  # unlike multiprocessing's, it does not run the user's script again
        self._line, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, os.getpid()), env=ONE_THREAD, daemon=True)
        with far_end:
            self._process.start()
        self.turn = threading.Lock()
        """Held by the thread that is talking to it."""

    def take(self, job: bytes) -> None:
        """Hand over a pickled function of one unit, and wait until the process is ready to call it."""
        self._line.send_bytes(job)
        self._line.recv_bytes()

    def compute(self, units: list[Any]) -> list[Any]:
        self._line.send_bytes(cloudpickle.dumps(units))
        return list(self._line.recv())

    def drop_job(self) -> None:
        self._line.send([])

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()


def _serve(line: Connection, parent: int) -> None:
    """Leave Ctrl-C and the reporting of errors to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    with suppress(Exception):
        while True:
            _work(line, pickle.loads(line.recv_bytes()))


def _work(line: Connection, job: Callable[[Any], Any]) -> None:
    line.send_bytes(b"ready")
    while units := line.recv():
        line.send_bytes(cloudpickle.dumps([job(unit) for unit in units]))


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
