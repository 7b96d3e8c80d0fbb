"""Guess a column's entry in the codebook. A guess that could change a result carries a note that starts with CHECK."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import ValidationError

from prespec.engine.data.files import Table, decode
from prespec.engine.data.files.column import ALWAYS_MISSING, Column
from prespec.engine.data.files.notation import marks_hint
from prespec.engine.data.files.suspects import suspect_codes
from prespec.engine.data.files.texts import folded, quoted, spelled
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.problems import Refusal, listed
from prespec.spec_schema.variables import Variable

_NUMBERED_LEVELS = 10
_WORDED_LEVELS = 60
_MEANS_MISSING = re.compile(
    r"refus(ed|al)\b.*|do(es)? ?n'?o?t know|dk|missing\b.*|no (answer|response|data)|unknown|null|#?n[/.]?a\.?"
    r"|not (answered|stated|known|recorded|available|ascertained)|declined.*|prefer not to.*|[-?]+"
)
_NOT_APPLICABLE = re.compile(r"(not |in)applicable|not asked|(legitimate |valid )?skip(ped)?")
_MEANS_EVENT = {"yes", "y", "true", "t", "ja", "oui", "si", "sí", "positive", "present", "case", "dead", "died"}
_LIKE_A_DATE = re.compile(
    r"\d{1,4}[-/. ]\d{1,2}[-/. ]\d{2,4}.*|\d\d?\W?[a-z]{3,9}\W*\d{2,4}.*|[a-z]{3,9} \d\d?,? \d{4}"
)


@dataclass
class Entry:
    """A variable's keys, with notes to stand above them. One that is not `usable` is written as a comment."""

    keys: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    suggested: dict[str, Any] = field(default_factory=dict)
    """Keys to write as comments, for the author to switch on."""
    usable: bool = True
    missing_rows: int = 0


@dataclass(frozen=True)
class _Answers:
    """A column's distinct cells, less the missing ones, with their counts and the number in each (or NaN)."""

    cells: list[str]
    counts: list[int]
    numbers: Floats

    def without(self, codes: Mapping[str, str]) -> "_Answers":
        kept = [index for index, cell in enumerate(self.cells) if cell not in codes]
        return _Answers([self.cells[i] for i in kept], [self.counts[i] for i in kept], self.numbers[kept])

    @property
    def words(self) -> list[str]:
        return [self.cells[index] for index in np.flatnonzero(np.isnan(self.numbers))]


def draft_variable(table: Table, name: str) -> Entry:
    """The entry, tried on the data: if they would be refused, it is not usable and a note says why."""
    column = table.columns[name]
    entry = _guess(column)
    if column.label and column.label != name:
        entry.keys["label"] = column.label
    if entry.usable:
        try:
            entry.missing_rows = int(np.isnan(decode(table, name, Variable(**entry.keys)).values).sum())
        except Refusal as refusal:
            entry.usable = False
            entry.notes.append(f"CHECK: {refusal.problems[0].message} {refusal.problems[0].hint}")
        except ValidationError:
            entry.usable = False
    if entry.missing_rows:
        marked = [code if code == why else f"{code} ({why})" for code, why in column.missing_codes.items()]
        own = f" The file itself marks {listed(marked)} as missing." if marked else ""
        entry.notes.insert(0, f"Missing in {entry.missing_rows:,} of {table.rows:,} rows.{own}")
    return entry


def _guess(column: Column) -> Entry:
    codes, cells = column.distinct()
    numbers = np.empty(len(cells))
    numbers[codes] = column.numbers()
    answers = _Answers(list(cells), np.bincount(codes).tolist(), numbers)
    answers = answers.without({**ALWAYS_MISSING, **column.missing_codes})
    described = [cell for cell in answers.cells if cell in column.value_labels] + answers.words[:_WORDED_LEVELS]
    meanings = {cell: column.value_labels.get(cell, cell) for cell in described}
    missing = {cell: words for cell, words in meanings.items() if _MEANS_MISSING.fullmatch(folded(words))}
    skipped = [cell for cell, words in meanings.items() if _NOT_APPLICABLE.fullmatch(folded(words))]
    entry = _typed(column, answers.without(missing), skipped)
    if missing:
        entry.notes.append("CHECK: by their wording, the codes under 'missing' were taken for missing values.")
    if missing := missing | _reasons_from_a_catalog(column):
        entry.keys["missing"] = missing
        if "missing" in entry.suggested:
            entry.suggested["missing"] = missing | entry.suggested["missing"]
    if skipped:
        entry.notes.append(f"CHECK: {listed(skipped)} seems to mean 'not applicable', which needs skip logic.")
        entry.suggested |= {"not_applicable": skipped, "otherwise": "0"}
        entry.usable = entry.usable and "levels" in entry.keys
    return entry


def _reasons_from_a_catalog(column: Column) -> dict[str, str]:
    """The labels of the file's missing codes, where the file itself does not give them as the reasons."""
    labels = column.value_labels
    return {code: labels[code] for code, reason in column.missing_codes.items() if labels.get(code, reason) != reason}


def _typed(column: Column, answers: _Answers, skipped: list[str]) -> Entry:
    words, distinct = answers.words, len(set(map(folded, answers.cells[: 10 * _WORDED_LEVELS])))
    if distinct < 2:
        fault = f"only the value {quoted(answers.cells[0])}" if answers.cells else "no values"
        return Entry({"type": "continuous"}, [f"Left out: it has {fault}."], usable=False)
    if words and all(_LIKE_A_DATE.fullmatch(folded(word)) for word in words[:20]):
        return Entry({"type": "date"})
    if any(map(marks_hint, words[:20])) or len(answers.cells) - len(words) > max(len(words), _NUMBERED_LEVELS):
        return _measured(answers)
    labelled = [cell for cell in answers.cells if cell in column.value_labels and cell not in skipped]
    if words or column.level_order or len(labelled) == len(answers.cells) - len(skipped):
        if distinct > _WORDED_LEVELS and not (labelled or column.level_order):
            note = f"Left out: with {len(answers.cells):,} different values it is free text or an identifier."
            return Entry({"type": "categorical"}, [note], usable=False)
        return _levelled(column, answers)
    if set(answers.numbers) == {0, 1}:
        return Entry({"type": "binary"})
    coded = (answers.numbers % 1 == 0).all() and distinct <= min(_NUMBERED_LEVELS, sum(answers.counts) // 3)
    if not coded:
        return _measured(answers)
    entry = _levelled(column, answers)
    entry.notes.append(
        "CHECK: taken for codes. Name the levels; if they are amounts, write type: count in their place."
    )
    if suspects := _suspects(answers):
        entry.notes.append(f"CHECK: {_flag(suspects)} If so, move it from 'levels' to 'missing'.")
    return entry


def _suspects(answers: _Answers) -> dict[float, int]:
    return suspect_codes(np.repeat(answers.numbers, answers.counts))


def _flag(suspects: Mapping[float, int]) -> str:
    codes = listed(f"{spelled(code)} (in {count:,} of the rows)" for code, count in suspects.items())
    return f"{codes} may be a code for a missing value."


def _measured(answers: _Answers) -> Entry:
    numbers = answers.numbers[~np.isnan(answers.numbers)]
    if not len(numbers):
        return Entry({"type": "continuous"})
    is_count = numbers.min() == 0 and (numbers % 1 == 0).all() and 1 in numbers
    entry = Entry({"type": "count" if is_count else "continuous"})
    entry.notes.append(f"From {numbers.min():.8g} to {numbers.max():.8g}.")
    if suspects := _suspects(answers):
        entry.notes.append(f"CHECK: {_flag(suspects)} It counts as a number until it is listed under 'missing'.")
        entry.suggested["missing"] = {spelled(code): spelled(code) for code in suspects}
    return entry


def _levelled(column: Column, answers: _Answers) -> Entry:
    """Levels go in the file's own order, else by number, else by alphabet, each under its most frequent spelling."""
    spellings: dict[object, tuple[int, str, float]] = {}
    for cell, count, number in zip(answers.cells, answers.counts, answers.numbers, strict=True):
        key = cell if column.level_order else folded(cell)
        spellings[key] = max(spellings.get(key, (0, "", number)), (count, cell, number))
    place = {cell: index for index, cell in enumerate(column.level_order)}
    ordered = sorted(
        spellings.values(), key=lambda s: (place.get(s[1], 0), np.nan_to_num(s[2], nan=np.inf), folded(s[1]))
    )
    levels = {cell: column.value_labels.get(cell, cell) for _, cell, _ in ordered}
    if set(map(folded, levels)) == {"false", "true"}:
        return Entry({"type": "binary"})
    if len(levels) > 2 or len(set(levels.values())) < 2:
        return Entry({"type": "ordinal" if column.ordered else "categorical", "levels": levels})
    events = [name for code, name in levels.items() if folded(name) in _MEANS_EVENT]
    event = events[0] if events else list(levels.values())[1]
    notes = [] if events or set(levels) == {"0", "1"} else ["CHECK: 'event' names the level that counts as 1."]
    return Entry({"type": "binary", "levels": levels, "event": event}, notes)
