"""Find the header among a file's first rows, and the plan's columns in the header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prespec.engine.data.files.texts import folded
from prespec.spec_schema.problems import Problem, Refusal, did_you_mean, listed

HEADER_ROWS = 200

_ABSENT_NAMED = 20


@dataclass(frozen=True)
class Request:
    """The columns to load from one file. Those in `optional` may be in another of the joined files."""

    file: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    everything: bool = False

    def score(self, row: Sequence[str]) -> int:
        """How many of the wanted columns this row names."""
        return len(set(map(folded, (*self.required, *self.optional))).intersection(map(folded, row)))

    def is_met_by(self, row: Sequence[str]) -> bool:
        return set(map(folded, row)).issuperset(map(folded, self.required))

    def is_all_in(self, row: Sequence[str]) -> bool:
        return 0 < self.score(row) == self.score((*self.required, *self.optional))

    def find_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that names the most wanted columns; if none names any, the first that is nearly full.

        R leaves the name of its first column empty, and some exports start with lines of comment.
        """
        filled = [sum(map(bool, map(str.strip, row))) for row in rows]
        if not any(filled):
            raise Refusal(Problem(f"{self.file} is empty.", "Save or export the data again.", ("path",)))
        scores = [self.score(row) for row in rows]
        if any(scores):
            best = [index for index, score in enumerate(scores) if score == max(scores)]
            return next(index for index in best if filled[index] > 1 or filled[index] == max(filled[i] for i in best))
        widths = [
            0 if not count or row[0].startswith("# ") else count + (not row[0])
            for count, row in zip(filled, rows, strict=True)
        ]
        return next(index for index, width in enumerate(widths) if 3 * width >= 2 * max(widths))

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each column to load, in file order. An exact name wins over one in another letter case."""
        header = [name.strip() for name in header]
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            positions.setdefault(folded(name), []).append(position)
        required, found, absent, problems = set(self.required), {}, [], []
        for name in dict.fromkeys((*self.required, *self.optional)):
            alike = positions.get(folded(name), [])
            matches = [position for position in alike if header[position] == name] or alike
            if len(matches) > 1:
                problems.append(self._repeated(name, matches))
            elif matches:
                found[name] = matches[0]
            elif name in required:
                absent.append(name)
        if problems or absent:
            raise Refusal(*problems, *missing_columns(absent, self.file, header))
        if self.everything:
            taken = set(found.values())
            for position, name in enumerate(header):
                if name and position not in taken and found.setdefault(name, position) != position:
                    raise Refusal(self._repeated(name, [found[name], position]))
        return dict(sorted(found.items(), key=lambda item: item[1]))

    def _repeated(self, name: str, positions: Sequence[int]) -> Problem:
        message = f"Columns {listed(position + 1 for position in positions)} of {self.file} are each named '{name}'."
        return Problem(message, "Rename all but one of them.")


def missing_columns(absent: Sequence[str], file: str, header: Sequence[str]) -> list[Problem]:
    names = [name for name in header if name and name.isprintable()]
    shown = f"Its columns are {listed(name[:40] for name in names)}. " if names else ""
    if len(header) == 1 and " " in header[0]:
        shown += "If those are several, write separator: space under data. "
    if len(absent) > _ABSENT_NAMED:
        return [Problem(f"{file} has no columns {listed(absent)}.", f"{shown}Is it the right file?")]
    otherwise = f"{shown}A variable's 'column' gives the file's name for it."
    return [Problem(f"{file} has no column '{name}'.", did_you_mean(name, names, otherwise)) for name in absent]


def choose_table(headers: Mapping[str, Sequence[str]], named: str | None, request: Request, kind: str) -> str:
    """Which of a file's sheets or data frames to read: the one named, or the only one that has the wanted columns."""
    at = ("sheet",)
    if named:
        if matches := [name for name in headers if name == named] or [n for n in headers if folded(n) == folded(named)]:
            return matches[0]
        hint = did_you_mean(named, filter(None, headers)) or "Remove 'sheet'."
        raise Refusal(Problem(f"{request.file} has no {kind} '{named}'.", hint, at))
    scores = {name: request.score(header) for name, header in headers.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        raise Refusal(Problem(f"{request.file} has no {kind}.", at=at))
    if len(best) > 1 and scores[best[0]] and request.is_met_by(headers[best[0]]):
        message = f"More than one {kind} of {request.file} has the plan's columns: {listed(best)}."
        raise Refusal(Problem(message, f"Say which to read, as in sheet: {best[0]}.", at))
    return best[0]


def title_note(header_index: int, rows: Sequence[Sequence[str]], place: str) -> tuple[str, ...]:
    has_title = any(cell.strip() for row in rows[:header_index] for cell in row)
    return (f"The column names are in {place}; what stands above them was ignored.",) if has_title else ()
