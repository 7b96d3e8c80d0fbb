"""Functions for the executor's tests, in a module that worker processes can import."""

import os
import time
from pathlib import Path

from prespec.spec_schema.problems import AnalysisFailure


def square(shared, unit):
    return shared + unit**2


def meet(folder):
    """Wait until a second process is at work too."""
    (folder / f"{os.getpid()}.here").touch()
    deadline = time.monotonic() + 60
    while len(list(folder.glob("*.here"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)


def square_in_company(folder, unit):
    meet(folder)
    (folder / f"{unit}.started").touch()
    return unit**2


def slow_square_in_company(folder, unit):
    meet(folder)
    return slow_square(None, unit)


def fail_from_three(folder, unit):
    meet(folder)
    if unit >= 3:
        raise AnalysisFailure(f"unit {unit}")
    return unit


def die_unless_parent(shared, unit):
    folder, parent = shared
    meet(folder)
    if os.getpid() != parent:
        os._exit(1)
    return unit**2


def process_id(folder, unit):
    meet(folder)
    time.sleep(0.05)
    return os.getpid()


def stall_unless_parent(shared, unit):
    folder, parent = shared
    meet(folder)
    time.sleep(0 if os.getpid() == parent else 600)
    return unit**2


class Receipt:
    """Leaves a line in a file whenever a process receives it."""

    def __init__(self, path):
        self.path = Path(path)

    def __setstate__(self, state):
        self.__dict__.update(state)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"{os.getpid()}\n")


def slow_square(shared, unit):
    time.sleep(0.02)
    return unit**2
