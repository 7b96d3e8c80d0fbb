"""Read numbers that are stored as text, with either decimal mark and with marks between thousands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import Arrow, Flags, Floats, null_unless, string_buffers, strings, to_numpy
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
        last, length = data.take(offsets[1:] - 1), np.diff(offsets)
        ends_as_number = ((last - ord("0") < 10) & (length > 0)) | ((last == ord(".")) & (length > 1))
        if self.decimal == "." or not (data == ord(".")).any():
            try:
                return _cast(_with_point(text, self.decimal), ends_as_number)
            except pa.ArrowInvalid:
                pass
        return self._parse_marked(text)

    def _parse_marked(self, text: Arrow) -> Floats:
        """Check every cell's form first. A mark between thousands must be stated, or be beyond doubt in some cell."""
        certain = ~_matches(text, _EITHER_WAY)
        decimal = self.decimal or next(iter(_decimal_marks(text)), None)
        if decimal is None:
            return _cast(_without(text, _NEVER_DECIMAL), _matches(text, _number(".", _NEVER_DECIMAL)) & certain)
        marks = (self.thousands or "").replace(" ", _SPACES) or _NEVER_DECIMAL
        other = _OTHER_MARK[decimal]
        if not self.thousands and (certain & _matches(text, _grouped(decimal, other))).any():
            marks += other
        return _cast(_with_point(_without(text, marks), decimal), _matches(text, _number(decimal, marks)))

    def number(self, cell: str) -> float:
        return float(self.parse(strings([cell]))[0])


def file_notation(settings: FileSettings, sample: Iterable[str], separator: str = "") -> Notation:
    """The stated marks or, failing that, the decimal mark that a sample of the file's cells shows."""
    if decimal := settings.decimal or _OTHER_MARK.get(settings.thousands or ""):
        return Notation(decimal, settings.thousands)
    shown = _decimal_marks(strings([cell.strip() for cell in set(sample) if "." in cell or "," in cell]))
    if len(shown) == 1:
        return Notation(shown[0], settings.thousands)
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


def _decimal_marks(text: Arrow) -> list[str]:
    """The marks that some cell shows to be the decimal one."""
    certain = ~_matches(text, _EITHER_WAY)
    return [mark for mark in ".," if (certain & _matches(text, _showing(mark))).any()]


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
    """Numbers that hold this decimal mark, or the other mark between thousands."""
    other = _OTHER_MARK[decimal]
    whole = f"(?:{_groups(other + _NEVER_DECIMAL)}|[0-9]*)"
    return f"^{_SIGN}(?:{whole}[{decimal}][0-9]+{_EXPONENT}|{_groups(other)})$"


def _matches(text: Arrow, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(text, pattern), bool)


def _without(text: Arrow, marks: str) -> Arrow:
    return pc.replace_substring(pc.replace_substring_regex(text, _any_of(marks), ""), "−", "-")


def _with_point(text: Arrow, decimal: str | None) -> Arrow:
    return pc.replace_substring(text, ",", ".") if decimal == "," else text


def _cast(text: Arrow, is_number: Flags) -> Floats:
    if is_number.all():
        return to_numpy(text.cast(pa.float64()), np.float64)
    numbers = to_numpy(null_unless(text, is_number).cast(pa.float64()), np.float64).copy()
    numbers[np.flatnonzero(~is_number)] = np.nan
    return numbers
