"""Time one side of a comparison in a process of its own. Needs Linux or macOS.

A case is a module in `cases/` whose `comparisons()` yields `Comparison`s. It imports prespec and peers only inside
the functions that are timed, since `python` loads it again in the measured process.
"""

import inspect
import json
import math
import os
import resource
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SHARED_DATA = Path(os.environ.get("PRESPEC_DATA", Path(__file__).parents[2] / "shared" / "data"))
PRESPEC = [sys.executable, "-m", "prespec"]

_SLOW = 3
"""Seconds of work beside which R's warming up is negligible, so that it is timed once."""
_BATCH = 0.5
"""Work that is too quick to time well is repeated for about this many seconds, and its mean time counts."""
_PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
_RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"], "1"
)
# A child inherits its parent's peak memory, so commands are started from a small process.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", [usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss], end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""
_R_TIMER = """
suppressMessages({{ {setup} }})
.work <- function() {{ {timed} }}
.time <- function(calls) {{
  clock <- system.time(for (call in seq_len(calls)) value <- .work()) / calls
  list(cpu = sum(clock[c(1, 2, 4, 5)], na.rm = TRUE), wall = clock[[3]], value = value)
}}
report <- .time(1)
if (report$cpu < {slow}) report <- .time(1)
if (report$cpu < {batch} / 5) report <- .time(ceiling({batch} / max(report$cpu, 0.001)))
report$version <- paste(sapply(c({packages}), function(p) paste(p, packageVersion(p))), collapse = ", ")
cat("\\n", jsonlite::toJSON(report, digits = NA, auto_unbox = TRUE), "\\n", sep = "")
"""


@dataclass(frozen=True)
class Timing:
    """Seconds, and the peak memory of the whole process with its set-up. `value` is what the timed work returned."""

    cpu: float
    wall: float
    peak_mb: float
    value: Any = None
    version: str = ""
    cold_cpu: float | None = None
    """Of the first call in a fresh process, where `cpu` is of a later one."""

    def scaled(self, factor: float) -> "Timing":
        """For a peer too slow to run in full; say so in the comparison's note."""
        return replace(self, cpu=self.cpu * factor, wall=self.wall * factor, cold_cpu=None)


@dataclass(frozen=True)
class Comparison:
    job: str
    ours: Timing
    peer_name: str
    peer: Timing
    goal: float = 10
    """The ratio of processor times aimed at."""
    agreement: str = ""
    """How closely the answers agree; get it from `agree`."""
    note: str = ""


def command(*arguments: str | Path, environment: dict[str, str] | None = None) -> Timing:
    """A whole command, start-up included. Its value is the last line that it printed."""
    settings = os.environ | _ONE_THREAD | (environment or {})
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program is not compiled anew on every start.
    call = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)]
    *printed, usage = subprocess.check_output(call, env=settings, encoding="utf-8").split("\n")
    cpu, wall, peak = json.loads(usage)
    last = "\n".join(printed).strip().split("\n")[-1]
    return Timing(cpu, wall, peak / (2**20 if sys.platform == "darwin" else 2**10), last)


def run_plan(plan: dict[str, Any], data: Path, repeats: int = 2) -> Timing:
    """`prespec run` on a data file, with its report and audit record. Its value is the `analyses` of results.json.

    The quickest of `repeats` runs counts; the first is the cold one.
    """
    with tempfile.TemporaryDirectory() as folder:
        file, runs = Path(folder, "plan.yaml"), []
        file.write_text(json.dumps(plan | {"data": plan.get("data", {}) | {"path": str(data)}}), encoding="utf-8")
        for number in range(repeats):
            out = Path(folder, f"out{number}")
            runs.append(command(*PRESPEC, "run", file, "--out", out, "--workers", "1"))
        analyses = json.loads((out / "results.json").read_text(encoding="utf-8"))["analyses"]
    return replace(_quickest(runs), value=analyses, cold_cpu=runs[0].cpu if repeats > 1 else None)


def python(prepare: Callable[..., Callable[[], Any]], *arguments: Any, repeats: int = 2, peer: str = "") -> Timing:
    """`prepare(*arguments)` sets up, untimed, and returns the work to time; arguments and result go by JSON.

    The quickest of `repeats` calls counts. `peer` names a peer's distribution, to be run by $PEER_PYTHON.
    """
    interpreter = _PEER_PYTHON if peer else sys.executable
    job = [inspect.getfile(prepare), prepare.__name__, arguments, repeats, peer or "prespec"]
    whole = command(interpreter, __file__, json.dumps(job, default=str))
    return replace(whole, **json.loads(whole.value))


def r(setup: str, timed: str, *packages: str) -> Timing:
    """R code, run by $RSCRIPT; `timed` is a function's body, whose value comes back by JSON.

    It is timed warm, as our side is. The `packages`' versions are recorded.
    """
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "peer.R")
        names = ", ".join(f'"{name}"' for name in packages)
        code = _R_TIMER.format(setup=setup, timed=timed, packages=names, slow=_SLOW, batch=_BATCH)
        script.write_text(code, encoding="utf-8")
        whole = command(_RSCRIPT, script)
    return replace(whole, **json.loads(whole.value))


def r_script(code: str, repeats: int = 2) -> Timing:
    """A whole R script, start-up included: the peer of `run_plan`. Its value is the numbers that `code` ends with."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "peer.R")
        script.write_text(f'cat("\\n", format(suppressMessages({{ {code} }}), digits = 12))', encoding="utf-8")
        return _printing_numbers(repeats, _RSCRIPT, script)


def python_script(code: str, repeats: int = 2) -> Timing:
    """The same for a Python peer. Its value is the numbers on the last line that `code` prints."""
    return _printing_numbers(repeats, _PEER_PYTHON, "-c", code)


def agree(ours: Any, theirs: Any, within: float, scale: Any = 1.0, unit: str = "") -> str:
    """Words for the largest difference, in units of `scale`. A larger one than `within` stops the benchmark."""
    import numpy as np

    gap = float(np.max(np.abs(np.asarray(ours, float) - np.asarray(theirs, float)) / np.asarray(scale, float)))
    if not gap <= within:
        raise AssertionError(f"The answers differ by {gap:.3g} {unit}: {ours} against {theirs}")
    return f"{gap:.1g} {unit}".strip()


def _printing_numbers(repeats: int, *arguments: str | Path) -> Timing:
    quickest = _quickest([command(*arguments) for _ in range(repeats)])
    return replace(quickest, value=[float(number) for number in quickest.value.split()])


def _quickest(runs: list[Timing]) -> Timing:
    return min(runs, key=lambda run: run.cpu)


def _processor_time() -> float:
    """Of this process and the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _measure(file: str, name: str, arguments: list[Any], repeats: int, distribution: str) -> dict[str, Any]:
    from importlib.metadata import version

    work = runpy.run_path(file)[name](*arguments)

    def timed(calls: int) -> dict[str, Any]:
        cpu, wall = _processor_time(), time.perf_counter()
        for _ in range(calls):
            value = work()
        cpu, wall = _processor_time() - cpu, time.perf_counter() - wall
        return {"cpu": cpu / calls, "wall": wall / calls, "value": value}

    runs = [timed(1) for _ in range(repeats)]
    best = min(runs, key=lambda run: run["cpu"])
    if repeats > 1 and best["cpu"] < _BATCH / 5:
        best = timed(math.ceil(_BATCH / max(best["cpu"], 0.001)))
    cold = runs[0]["cpu"] if repeats > 1 else None
    return best | {"version": f"{distribution} {version(distribution)}", "cold_cpu": cold}


if __name__ == "__main__":
    print("\n" + json.dumps(_measure(*json.loads(sys.argv[1])), default=lambda array: array.tolist()))
