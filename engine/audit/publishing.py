"""Write a set of files so that it appears whole or not at all, and nothing that was there is lost.

A new folder is filled under another name and renamed. In an existing one, the files are first written in full beside
their places; a journal then lists the renames that set the earlier files aside and bring the new ones in. While the
journal exists the renames can be undone, which is how both an error and a kill are recovered from.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from prespec.spec_schema.problems import Problem, Refusal, listed

Content = bytes | Callable[[], Iterable[bytes]]
"""A file that is too large to hold is a function that gives its chunks."""
Files = Mapping[str, Content]
"""By relative name, with forward slashes."""

EARLIER = "earlier"

_WORK = ".prespec"
_INCOMING = f"{_WORK}/incoming"
_JOURNAL = f"{_WORK}/journal.json"


def publish(folder: Path, files: Files, listing: str) -> None:
    """Write the files, and their hashes as `listing`. The set that the listing held before moves to earlier/N."""
    folder = folder.resolve()
    if not folder.exists() and _publish_new(folder, files, listing):
        return
    with _holding(folder):
        check_room(folder, files, listing)
        try:
            _write_all(folder / _INCOMING, files, listing)
            _swap(folder, [*reversed(list(files)), listing], listing)
        finally:
            _undo_unfinished(folder)


def check_room(folder: Path, names: Collection[str], listing: str) -> None:
    """Refuse a folder that cannot be written, or in which one of these names is taken by a file of someone else's."""
    nearest = next(place for place in (folder.resolve(), *folder.resolve().parents) if place.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refusal(
            Problem(f"Nothing can be written to {folder}: {error.strerror}.", "Choose another folder.")
        ) from None
    recover(folder)
    present = [name for name in names if os.path.lexists(folder / name)]
    ours = {*read_listing(folder, listing), listing}
    tops = {name.split("/")[0] for name in (*names, listing, f"{EARLIER}/") if "/" in name}
    if taken := [name for name in present if name not in ours] + [top for top in tops if (folder / top).is_file()]:
        message = f"{folder} already holds {listed(taken)}, which no earlier run of this command wrote."
        raise Refusal(Problem(message, "Nothing is ever overwritten: move it, or choose another folder."))


def read_listing(folder: Path, listing: str) -> dict[str, str]:
    """The hash of each file of the set, from a list in the format of sha256sum; empty if there is none."""
    if not (folder / listing).is_file():
        return {}
    text = (folder / listing).read_text(encoding="utf-8", errors="replace")
    return {name: digest for digest, name in re.findall(r"^([0-9a-f]{64})  (.+)$", text, re.M) if _stays_inside(name)}


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(content: Content) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(content):
        digest.update(chunk)
    return digest.hexdigest()


def replace_file(path: Path, content: bytes) -> None:
    with _scratch_for(path) as draft:
        _write(draft, content)
        draft.replace(path)


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """Wait until no other process is writing to the folder, and undo what a killed one left half done."""
    from filelock import FileLock

    with FileLock(folder / _WORK / "lock"):
        _undo_unfinished(folder)
        yield


def recover(folder: Path) -> None:
    """Before reading a folder. One that is whole is not written to."""
    if (folder / _JOURNAL).exists():
        with _holding(folder):
            pass


def _publish_new(folder: Path, files: Files, listing: str) -> bool:
    """False if another process made the folder first."""
    with _scratch_for(folder) as draft:
        _write_all(draft, files, listing)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
            return False
    return True


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    """A free name nearby. What is made in a folder of `tempfile`'s would, on Windows, stay closed to other users."""
    scratch = path.with_name(f".{path.name[:50]}.partial-{os.urandom(4).hex()}")
    try:
        yield scratch / "new"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write_all(folder: Path, files: Files, listing: str) -> None:
    lines = [f"{_write(folder / name, content)}  {name}\n" for name, content in files.items()]
    _write(folder / listing, "".join(lines).encode("utf-8"))


def _write(path: Path, content: Content) -> str:
    """Gives the hash of what was written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with path.open("xb") as file:
        for chunk in _chunks(content):
            file.write(chunk)
            digest.update(chunk)
        file.flush()
        os.fsync(file.fileno())
    return digest.hexdigest()


def _chunks(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content()


def _swap(folder: Path, incoming: list[str], listing: str) -> None:
    """The first file of a set is the first to leave and, but for the listing, the last to arrive."""
    outgoing = [name for name in dict.fromkeys([*read_listing(folder, listing), listing]) if (folder / name).is_file()]
    shelf = next(name for number in count(1) if not (folder / (name := f"{EARLIER}/{number}")).exists())
    moves = [(name, f"{shelf}/{name}") for name in outgoing] + [(f"{_INCOMING}/{name}", name) for name in incoming]
    replace_file(folder / _JOURNAL, json.dumps(moves).encode("utf-8"))
    for source, target in moves:
        _move(folder, source, target)
    (folder / _JOURNAL).unlink()


def _undo_unfinished(folder: Path) -> None:
    if (folder / _JOURNAL).exists():
        for source, target in reversed(json.loads((folder / _JOURNAL).read_bytes())):
            was_made = (folder / target).exists() and not (folder / source).exists()
            if was_made and _stays_inside(source) and _stays_inside(target):
                _move(folder, target, source)
        (folder / _JOURNAL).unlink()
    shutil.rmtree(folder / _INCOMING, ignore_errors=True)


def _move(folder: Path, source: str, target: str) -> None:
    (folder / target).parent.mkdir(parents=True, exist_ok=True)
    (folder / source).rename(folder / target)
    with suppress(OSError):  # the first folder that still holds something ends the tidying
        for parent in PurePosixPath(source).parents[:-1]:
            (folder / parent).rmdir()


def _stays_inside(name: str) -> bool:
    return not re.search(r"[\\:\0]", name) and all(part not in ("", ".", "..") for part in name.split("/"))
