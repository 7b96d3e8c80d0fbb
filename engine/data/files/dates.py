"""Read dates as days since 1 January 1970. Day and month are never guessed."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

import numpy as np

from prespec.engine.stats.arrays import Floats

_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = r"(?i)[ T:](\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?$"
_PARTS = r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?\W*((?<!\d)\d{1,2}|[a-z]+)(?:st|nd|rd|th)?\W*((?<!\d)\d{1,4})"


class UnreadableDate(Exception):
    def __init__(self, cell: str, fault: str, hint: str) -> None:
        self.cell, self.fault, self.hint = cell, fault, hint


def read_dates(cells: Sequence[str], date_format: str | None) -> list[float]:
    """ISO dates and dates with a month's name need no format; nor does 3/4/2024 if other cells settle the order."""
    if date_format:
        return [_formatted(cell, date_format) for cell in cells]
    as_iso = list(map(_iso, cells))
    day_first, month_first = (
        [_unformatted(cell, order) if days is None else days for cell, days in zip(cells, as_iso, strict=True)]
        for order in (True, False)
    )
    readings = [[days for days in reading if days is not None] for reading in (day_first, month_first)]
    complete = [reading for reading in readings if len(reading) == len(cells)]
    if not complete:
        cell = cells[(day_first if len(readings[0]) >= len(readings[1]) else month_first).index(None)]
        hint = "Correct the cell, add it to 'missing', or say how dates are written, as in date_format: \"%d/%m/%y\"."
        raise UnreadableDate(cell, "which is not a date with a four-digit year, written like the others", hint)
    for cell, one, other in zip(cells, complete[0], complete[-1], strict=True):
        if one != other:
            mark = re.findall(r"\W", cell)[0]
            hint = f'Write date_format: "%d{mark}%m{mark}%Y" or date_format: "%m{mark}%d{mark}%Y".'
            raise UnreadableDate(cell, "where either the day or the month could come first", hint)
    return complete[0]


def date_warnings(name: str, values: Floats, date_format: str | None) -> Iterator[str]:
    """Of stand-ins for a missing date, such as 1900-01-01 or 9999-12-31, and of a guessed century."""
    first, last = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(first):
        return
    for days in dict.fromkeys((first, last)):
        if not _days(datetime(1900, 1, 2)) <= days < _days(datetime(2099, 1, 1)):
            yield (
                f"{name} holds {_written(days)}. That looks like a code for a missing date, but was analysed as a "
                "date. If it is a code, list it under 'missing'."
            )
    if "%y" in (date_format or ""):
        yield (
            f"{name} has two-digit years, which were read as 1969 to 2068. "
            f"Check that its dates run from {_written(first)} to {_written(last)}."
        )


def _written(days: float) -> str:
    return date.fromordinal(min(max(_EPOCH.toordinal() + int(days // 1), 1), date.max.toordinal())).isoformat()


def _days(moment: datetime) -> float:
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) / _DAY


def _formatted(cell: str, date_format: str) -> float:
    try:
        return _days(datetime.strptime(cell, date_format))
    except (ValueError, OverflowError, re.error):
        if (
            not date_format.startswith("%Y-")
            and re.match(r"\d{4}-\d\d-\d\d", cell)
            and (days := _iso(cell)) is not None
        ):
            return days
        hint = "Correct the cell, add it to 'missing', or change 'date_format'."
        raise UnreadableDate(cell, f"which is not a date of the form {date_format}", hint) from None


def _iso(cell: str) -> float | None:
    try:
        return _days(datetime.fromisoformat(cell))
    except (ValueError, OverflowError):
        return None


def _unformatted(cell: str, day_first: bool) -> float | None:
    time = re.search(_TIME, cell)
    parts = re.fullmatch(_PARTS, cell[: time.start() if time else None].casefold())
    if not parts:
        return None
    first, second, third = parts.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    named = [number for number, name in enumerate(_MONTHS, 1) if len(month) >= 3 and name.startswith(month)]
    try:
        midnight = datetime(int(year), named[0] if named else int(month), int(day))
    except ValueError:
        return None
    return _days(midnight) + (_share_of_day(time) if time else 0) if len(year) == 4 else None


def _share_of_day(time: re.Match[str]) -> float:
    hours = int(time[1]) % 12 + 12 * (time[4].casefold() == "pm") if time[4] else int(time[1])
    return (hours + int(time[2]) / 60 + float(time[3] or 0) / 3600) / 24
