"""How a run's folder differs from what the run left: by the hashes, and by making its files again."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from prespec.engine.audit import folder as layout
from prespec.engine.audit.publishing import Files, content_hash, file_hash, read_listing


def added_files(folder: Path) -> list[str]:
    """Files that lie among the run's own but are not on its list."""
    patterns = ("*", "audit/*", "figures/*", "exports/*")
    found = {path.relative_to(folder).as_posix() for part in patterns for path in folder.glob(part) if path.is_file()}
    return sorted(found - {*read_listing(folder, layout.LISTING), layout.LISTING})


def unlike(folder: Path, remade: Files) -> Iterator[tuple[str, str]]:
    """Each file that is "missing" or "edited", set against its content as made again."""
    for name, content in remade.items():
        if not (path := folder / name).is_file():
            yield name, "missing"
        elif file_hash(path) != content_hash(content) and not (
            isinstance(content, bytes) and name.endswith(".docx") and _parts(path.read_bytes()) == _parts(content)
        ):
            yield name, "edited"


def _parts(document: bytes) -> dict[str, bytes]:
    """A Word file's content: its compressed bytes vary with the system's zlib."""
    try:
        with zipfile.ZipFile(io.BytesIO(document)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error):
        return {}
