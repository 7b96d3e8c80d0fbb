"""Read a data frame from R's rds and RData files. Only its wanted columns are converted, and nothing in it is run."""

import lzma
import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from rdata.conversion import SimpleConverter
from rdata.parser import RObject, RObjectType

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import factor_column, mixed_column
from prespec.engine.data.files.frames import series_column
from prespec.engine.data.files.header import Request, choose_table
from prespec.engine.data.files.labels import labelled
from prespec.engine.data.files.r_strings import parse_r_file
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.typed import typed_table
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Problem, Refusal

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_SECONDS_A_DAY = 86_400
_DAMAGED = (ValueError, RuntimeError, EOFError, LookupError, AssertionError, struct.error, zlib.error, lzma.LZMAError)


def read_r_data(path: Path, settings: FileSettings, request: Request) -> Table:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            parsed = parse_r_file(path)
        except _DAMAGED as error:
            message = f"{request.file} is damaged, or holds a kind of R object that cannot be read ({error})."
            raise Refusal(Problem(message, "Save the data frame alone, with saveRDS().", ("path",))) from None
        reader = _Reader(settings.encoding or parsed.extra.encoding or "utf-8")
        objects = reader.pairs(parsed.object) if parsed.object.info.type == RObjectType.LIST else [("", parsed.object)]
        frames = {name: item for name, item in objects if "data.frame" in reader.attribute(item, "class")}
        if not frames:
            raise ValueError("it holds no data frame")
        headers = {name: reader.attribute(frame, "names") for name, frame in frames.items()}
        name = choose_table(headers, settings.sheet, request, "data frame")

        def load(positions: Sequence[int]) -> list[Column]:
            rows = reader.rows(frames[name])
            return [reader.column(frames[name].value[position], rows) for position in positions]

        return typed_table(headers[name], load, settings, request)


class _Reader:
    """Walks rdata's parse tree: its own data frames lose labels, tagged missing values and dates."""

    def __init__(self, encoding: str) -> None:
        self._convert = SimpleConverter({}, default_encoding=encoding).convert
        self._encoding = encoding

    def pairs(self, pairlist: RObject | None) -> Iterator[tuple[str, RObject]]:
        while pairlist is not None and pairlist.info.type == RObjectType.LIST and pairlist.tag is not None:
            yield str(self._convert(pairlist.tag)), pairlist.value[0]
            pairlist = pairlist.value[1]

    def attribute(self, item: RObject, name: str) -> list[Any]:
        found = dict(self.pairs(item.attributes)).get(name)
        return [] if found is None else self._cells(found)

    def _cells(self, vector: RObject) -> list[Any]:
        if vector.info.type == RObjectType.STR:
            return [self._string(item) for item in vector.value]
        if vector.info.type not in _NUMBERS:
            return []
        numbers = _numbers(vector)
        return [f".{chr(tag)}" if tag else cell for cell, tag in zip(numbers.tolist(), _tags(numbers), strict=True)]

    def _string(self, item: RObject) -> str | None:
        if item.value is None:
            return None
        is_latin, is_utf8 = item.info.gp & 4, item.info.gp & 8
        return str(item.value.decode("cp1252" if is_latin else "utf-8" if is_utf8 else self._encoding))

    def rows(self, frame: RObject) -> int:
        """R stores the row names 1 to n as the pair NA, -n."""
        names = self.attribute(frame, "row.names")
        return abs(int(names[1])) if len(names) == 2 and names[0] != names[0] else len(names)

    def column(self, vector: RObject, rows: int) -> Column:
        if vector.info.type not in (*_NUMBERS, RObjectType.STR) or len(vector.value) != rows:
            return mixed_column(["(a list or a matrix)"] * rows)
        column = self._values(vector, self.attribute(vector, "class"))
        codes = dict(self.pairs(vector.attributes)).get("labels")
        labels = dict(zip(self._cells(codes), self.attribute(codes, "names"), strict=False)) if codes else {}
        missing = [(code, code) for code in self.attribute(vector, "na_values")]
        if ends := self.attribute(vector, "na_range"):
            missing.append((ends[0], ends[1]))
        if vector.info.type == RObjectType.REAL and "integer64" not in self.attribute(vector, "class"):
            missing += [(f".{chr(tag)}",) * 2 for tag in np.unique(_tags(_numbers(vector))) if tag]
        return replace(labelled(column, labels, missing), label="".join(map(str, self.attribute(vector, "label")[:1])))

    def _values(self, vector: RObject, classes: list[str]) -> Column:
        if vector.info.type == RObjectType.STR:
            places = np.fromiter(map(id, vector.value), np.intp, len(vector.value))
            _, first, codes = np.unique(places, return_index=True, return_inverse=True)
            return mixed_column([self._string(vector.value[row]) for row in first.tolist()]).take(codes)
        numbers = _numbers(vector)
        if "factor" in classes:
            codes = np.nan_to_num(numbers).astype(np.int64) - 1
            return factor_column(self.attribute(vector, "levels"), codes, "ordered" in classes)
        if "integer64" in classes:
            return mixed_column([None if whole == -(2**63) else whole for whole in numbers.view(np.int64).tolist()])
        if "Date" in classes:
            return series_column(pd.to_datetime(numbers * _SECONDS_A_DAY, unit="s"))
        if "POSIXct" in classes:
            return series_column(pd.to_datetime(numbers, unit="s", utc=True).tz_convert(self._zone(vector)))
        if _tags(numbers).any():
            return mixed_column(self._cells(vector))
        return Column(np.where(np.isnan(numbers), np.nan, numbers))  # R's NA is a NaN that makes numpy warn.

    def _zone(self, vector: RObject) -> str:
        return next((zone for zone in self.attribute(vector, "tzone") if zone in available_timezones()), "UTC")


def _numbers(vector: RObject) -> Floats:
    numbers: Floats = np.ma.filled(vector.value.astype(np.float64), np.nan)
    return numbers


def _tags(numbers: Floats) -> Any:
    """The letter that haven keeps in the fifth byte of a tagged NA; 0 elsewhere."""
    return np.where(np.isnan(numbers), (numbers.view(np.uint64) >> np.uint64(32)).astype(np.uint8), 0)
