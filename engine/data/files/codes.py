"""Match the text of a cell with the codes that a plan declares."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from typing import Generic, TypeVar

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.texts import folded

Meaning = TypeVar("Meaning")

_TRUTH = {"false": 0.0, "true": 1.0}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")


def code_number(code: str) -> float | None:
    """The number that a code stands for, if any."""
    code = folded(code).replace("−", "-").replace("–", "-")
    return float(code) if _NUMBER.fullmatch(code) else _TRUTH.get(code)


class CodeMatcher(Generic[Meaning]):
    """Finds a cell's code: by exact text; else apart from letter case and spacing; else as a number (2.0 is 2).

    A looser step counts only where it leads to one meaning, so the declared codes 010 and 10 stay apart.
    """

    def __init__(self, meanings: Mapping[str, Meaning], column: Column) -> None:
        self._meanings = meanings
        self._decimal_comma = column.notation.decimal == "," and column.stored is None

    def get(self, cell: str) -> Meaning | None:
        if cell in self._meanings:
            return self._meanings[cell]
        for key in self._keys(cell):
            if len(meanings := self._by_key.get(key, ())) == 1:
                return next(iter(meanings))
        return None

    @cached_property
    def _by_key(self) -> dict[tuple[int, object], set[Meaning]]:
        by_key: dict[tuple[int, object], set[Meaning]] = {}
        for code, meaning in self._meanings.items():
            for key in self._keys(code):
                by_key.setdefault(key, set()).add(meaning)
        return by_key

    def _keys(self, text: str) -> list[tuple[int, object]]:
        number = code_number(text.replace(",", ".") if self._decimal_comma else text)
        keys = enumerate([unicodedata.normalize("NFC", text.strip()), folded(text), number])
        return [(step, key) for step, key in keys if key is not None]
