"""Finished replicates, kept as they arrive so that an interrupted study goes on where it stopped."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prespec.engine.simulation.replicates import Outcome
from prespec.spec_schema.problems import Problem, Refusal

JOURNAL = "progress.jsonl"

Finished = defaultdict[str, dict[int, Outcome]]
"""By the fingerprint of an analysis in its scenario, and then by replicate."""
Note = Callable[[str, int, Outcome], None]


@contextmanager
def journal(folder: Path | None) -> Iterator[tuple[Finished, Note]]:
    """What is finished, and a way to add to it. Without a folder nothing outlasts the run."""
    finished: Finished = defaultdict(dict)
    if folder is None:
        yield finished, lambda key, number, outcome: finished[key].update({number: outcome})
        return
    folder.mkdir(parents=True, exist_ok=True)
    with _alone_in(folder), (folder / JOURNAL).open("a+b") as file:
        file.seek(0)
        for line in file:
            with suppress(ValueError, TypeError):  # a line that an interruption cut short is worked out again
                key, number, outcome = json.loads(line)
                finished[key][number] = outcome

        def note(key: str, number: int, outcome: Outcome) -> None:
            finished[key][number] = outcome
            file.write(b"\n" + json.dumps([key, number, outcome], separators=(",", ":")).encode("ascii"))
            file.flush()

        yield finished, note


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / ".prespec" / "simulating").acquire(blocking=False)
    except Timeout:
        raise Refusal(Problem(f"Another study is running in {folder}.", "Wait, or choose another folder.")) from None
    with lock:
        yield
