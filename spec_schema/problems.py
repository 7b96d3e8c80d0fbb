"""The two ways in which work stops short: a refused input and a failed analysis."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

Location = tuple[str | int, ...]

PROBLEMS_SHOWN = 100
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Problem:
    """One thing that a user must change. `at` holds the keys that lead to it in the plan."""

    message: str
    hint: str = ""
    at: Location = ()
    file: str = ""
    line: int | None = None
    excerpt: str = ""

    def __str__(self) -> str:
        place = [self.file, f"line {self.line}" if self.line else "", " > ".join(map(str, self.at))]
        head = ", ".join(part for part in place if part)
        lines = [f"{head}: {self.message}" if head else self.message]
        if self.excerpt:
            lines.append(f"    | {self.excerpt}")
        if self.hint:
            lines.append(f"    {self.hint}")
        return "\n".join(lines)


class Refusal(Exception):
    """The plan or the data cannot be used as they are. Nothing is reported; the exit status is 2."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        shown = "\n\n".join(map(str, self.problems[:PROBLEMS_SHOWN]))
        return f"{shown}\n\nThere are more after these." if len(self.problems) > PROBLEMS_SHOWN else shown


class AnalysisFailure(Exception):
    """One analysis has no trustworthy answer on these data. The others are reported; the exit status is 3."""


class Mistake(ValueError):
    """What a validator raises about the value in hand; the plan reader adds the place."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


def listed(names: Iterable[object], last: str = "and") -> str:
    """Join names as prose does, cutting a long list short."""
    words = [str(name) for name in names]
    if len(words) > _NAMES_SHOWN:
        words[_NAMES_SHOWN - 1 :] = [f"{len(words) - _NAMES_SHOWN + 1} more"]
    comma = "," * any(f" {last} " in word for word in words)
    return f"{', '.join(words[:-1])}{comma} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A hint with the nearest choice or, if none is near, `otherwise` or the list of choices."""
    spellings = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold()[:100], spellings, n=1):
        return f"Did you mean '{spellings[close[0]]}'?"
    return otherwise or (f"Choose from {listed(spellings.values(), 'or')}." if spellings else "")
