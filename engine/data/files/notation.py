"""Read numbers that are stored as text, with either decimal mark and with marks between thousands."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import (
    Arrow,
    commas_to_points,
    has_text,
    null_unless,
    string_buffers,
    strings,
    to_numpy,
)
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.data_source import FileSettings

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \xa0\u2009\u202f"
_NEVER_DECIMAL = _SPACES + "'’"
_SIGN = "[-+−]?"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"
_EITHER_WAY = rf"^{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}$"


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers. `decimal` is None while that is open."""

    decimal: str | None = "."
    thousands: str | None = None

    def parse(self, text: Arrow) -> Floats:
        """The number in each cell; NaN where there is none, or where it could be read in two ways."""
        offsets, data = string_buffers(text)
        last = data.take(offsets[1:] - 1)
        ends_as_number = (last - ord("0") < 10) & has_text(text)
        if (ends_in_point := last == ord(".")).any():
            ends_as_number |= ends_in_point & (np.diff(offsets) > 1)
        if self.decimal == "." or not (data == ord(".")).any():
            with suppress(pa.ArrowInvalid):
                return _cast(_with_point(text, self.decimal), ends_as_number)
        return self._parse_marked(text)

    def _parse_marked(self, text: Arrow) -> Floats:
        """Check every cell's form first. A mark between thousands must be stated, or be beyond doubt in some cell."""
        decimal = self.decimal or next(_decimal_marks(text), None)
        if decimal is None:
            is_number = _matches(text, _number(".", _NEVER_DECIMAL)) & ~_matches(text, _EITHER_WAY)
            return _cast(_without(text, _NEVER_DECIMAL), is_number)
        marks = (self.thousands or "").replace(" ", _SPACES) or _NEVER_DECIMAL
        other = _OTHER_MARK[decimal]
        if not self.thousands and (_matches(text, _grouped(decimal, other)) & ~_matches(text, _EITHER_WAY)).any():
            marks += other
        return _cast(_with_point(_without(text, marks), decimal), _matches(text, _number(decimal, marks)))

    def number(self, cell: str) -> float:
        return float(self.parse(strings([cell]))[0])


PLAIN = Notation()


def file_notation(settings: FileSettings, samples: Iterable[Arrow], separator: str = "") -> Notation:
    """The stated marks or, failing that, the decimal mark that samples of the file's cells show."""
    if decimal := settings.decimal or _OTHER_MARK.get(settings.thousands or ""):
        return Notation(decimal, settings.thousands)
    shown: set[str] = set()
    for mark in chain.from_iterable(map(_decimal_marks, samples)):
        shown.add(mark)
        if mark == "." and separator == ",":  # Nothing further could change that.
            return Notation(mark, settings.thousands)
    if len(shown) == 1:
        return Notation(shown.pop(), settings.thousands)
    is_open = separator == ";" or (shown and separator != ",")
    return Notation(None if is_open else ".", settings.thousands)


def marks_hint(cell: str) -> str:
    """The keys that settle a cell made of digits and marks; nothing for any other cell."""
    if re.match(_EITHER_WAY, cell):
        mark = cell[-4]
        return (
            f'Under data, write decimal: "{mark}" if it means {float(_plain(cell.replace(mark, "."))):g}, '
            f'or thousands: "{mark}" if it means {_plain(cell.replace(mark, ""))}.'
        )
    for decimal, other in _OTHER_MARK.items():
        if re.match(_number(decimal, other + _NEVER_DECIMAL), cell):
            return f'Write all numbers in one way. If this is the way, write decimal: "{decimal}" under data.'
    return ""


def _decimal_marks(text: Arrow) -> Iterator[str]:
    """The marks that some cell, or some line of one, shows to be the decimal one."""
    offsets, data = string_buffers(text)
    data = data[offsets[0] : offsets[-1]]
    if (data == ord(".")).any() or (data == ord(",")).any():
        yield from (mark for mark in ".," if _matches(text, _showing(mark)).any())


def _plain(cell: str) -> str:
    return cell.replace("−", "-")


def _groups(marks: str) -> str:
    return f"[1-9][0-9]{{0,2}}(?:{_any_of(marks)}[0-9]{{3}})+"


def _any_of(marks: str) -> str:
    return "[" + "".join(f"\\x{ord(mark):02x}" if mark.isascii() else mark for mark in marks) + "]"


def _number(decimal: str, marks: str) -> str:
    return f"^{_SIGN}(?:(?:{_groups(marks)}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}$"


def _grouped(decimal: str, marks: str) -> str:
    return f"^{_SIGN}{_groups(marks)}(?:[{decimal}][0-9]*)?$"


def _showing(decimal: str) -> str:
    """Numbers with this decimal mark, or with the other mark between thousands, that do not read either way."""
    other = _OTHER_MARK[decimal]
    by_whole_part = f"(?:{_groups(other + _NEVER_DECIMAL)}|0[0-9]*|[0-9]{{4,}})?[{decimal}][0-9]+{_EXPONENT}"
    by_fraction = f"[0-9]+[{decimal}](?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+[eE][-+]?[0-9]+)"
    by_groups = f"{_groups(other)}[{other}][0-9]{{3}}"
    padding = f"[\t{_SPACES}]*"
    return f"(?m)^{padding}{_SIGN}(?:{by_whole_part}|{by_fraction}|{by_groups}){padding}$"


def _matches(text: Arrow, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(text, pattern), bool)


def _without(text: Arrow, marks: str) -> Arrow:
    return pc.replace_substring(pc.replace_substring_regex(text, _any_of(marks), ""), "−", "-")


def _with_point(text: Arrow, decimal: str | None) -> Arrow:
    return commas_to_points(text) if decimal == "," else text


def _cast(text: Arrow, is_number: Mask) -> Floats:
    if is_number.all():
        return to_numpy(text.cast(pa.float64()), np.float64)
    numbers = to_numpy(null_unless(text, is_number).cast(pa.float64()), np.float64)
    numbers[np.flatnonzero(~is_number)] = np.nan
    return numbers
