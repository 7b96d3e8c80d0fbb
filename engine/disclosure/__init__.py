"""A minimum cell size: small numbers of people are hidden, and nothing else that is shown gives them back.

Other counts are rounded, so that subtraction cannot; proportions are no finer than the rounded counts.
"""

import re
from dataclasses import dataclass
from typing import Any

Count = int | str
"""A number of people, or the "<5" that stands in for it."""

_NUMBER = r"\d{1,3}(?:,\d{3})+|\d+"
_PEOPLE = (
    r"(?: [^\W\d][\w-]*){0,3}? "
    r"(?:rows?|records?|people|persons?|participants?|(?:non-?)?respondents?|answers?|values?|events?|donors?)\b"
)
_COUNTED = re.compile(
    r"(?<![\w.,<−-])(?<!at least )(?<!fewer than )"  # such a number is a setting
    rf"(?:\d+(?:\.\d+)?%|{_NUMBER})"
    rf"(?=(?:(?:,| and| of(?: the)?) (?:{_NUMBER}))*{_PEOPLE}| times\))"
    rf"|(?<=: )(?:{_NUMBER})(?=\.(?: |$))"
)
_PERCENT_AFTER = re.compile(rf"(\d{_PEOPLE}) \(\d+(?:\.\d+)?%\)")
_ANY_NUMBER = rf"et al\. \d{{4}}|(?:{_NUMBER})\.\d*[1-9]\d*+(?!%)|(?P<people>(?:{_NUMBER})(?:\.\d+)?%?)"
"""The year of a citation, a number with a fraction, or else what may be a number or a percentage of people."""


@dataclass(frozen=True)
class Guard:
    """With a minimum of 0 or 1 it changes nothing."""

    minimum: int

    @property
    def active(self) -> bool:
        return self.minimum > 1

    @property
    def step(self) -> int:
        """What counts are rounded to: the minimum, raised to a multiple of 5."""
        return -(-self.minimum // 5) * 5

    def hides(self, *counts: Any) -> bool:
        return self.active and any(0 < count < self.minimum for count in counts)

    def count(self, people: Any) -> Count:
        if self.hides(people):
            return f"<{self.minimum}"
        return max(1, int(people / self.step + 0.5)) * self.step if self.active and people else int(people)

    def share(self, part: Any, whole: Any, weighted: float | None = None) -> float | None:
        """Part over whole, or its `weighted` counterpart, to the nearest step over the rounded whole."""
        if not whole or self.hides(part, whole - part):
            return None
        exact = float(part / whole if weighted is None else weighted)
        if not self.active:
            return exact
        shown = int(self.count(whole))
        return (int(self.count(part)) if weighted is None else round(exact * shown / self.step) * self.step) / shown

    def prose(self, text: str, total: int) -> str:
        """The text with its counts, and its percentages of `total` people, treated."""
        return self._treated(text, total).replace(" the about ", " about ") if self.active else text

    def _treated(self, text: str, total: int) -> str:
        """A count is followed, within three words, by a word for people, or ends a tally."""
        return _COUNTED.sub(lambda found: self._in_words(found[0], total), _PERCENT_AFTER.sub(r"\1", text))

    def _in_words(self, written: str, total: int) -> str:
        number = float(written.replace(",", "").removesuffix("%"))
        if written.endswith("%"):
            share = self.share(round(number * total / 100), total)
            return "a withheld share" if share is None else f"about {share:.0%}"
        shown = self.count(number)
        return f"fewer than {self.minimum}" if isinstance(shown, str) else f"about {shown:,}" if shown else "0"


@dataclass(frozen=True)
class StrictGuard(Guard):
    """For wording that nobody has checked: any whole number may count people, unless it is in one of the `names`."""

    names: tuple[str, ...] = ()

    def _treated(self, text: str, total: int) -> str:
        def treated(found: re.Match[str]) -> str:
            return self._in_words(found[0], total) if found["people"] else found[0]

        names = "".join(rf"{re.escape(name)}(?!\w)|" for name in sorted(self.names, key=len, reverse=True))
        return re.sub(rf"(?i)(?<!\w)(?:{names}{_ANY_NUMBER})", treated, text)
