"""Labels and titles, fitted to their place in a sentence."""

import re

_PLAIN_WORD = re.compile(r"(?:[a-z]{5,}|age|arm|male|mean|race|rate|risk|sex)(?:[ :,-]|$)|[a-z]{3,} [a-z]")


def capitalised(text: str) -> str:
    """For the start of a sentence or a cell. Only a plain word changes: never pH, bmi, x1 or log(x)."""
    return text[0].upper() + text[1:] if _PLAIN_WORD.match(text) else text


def in_sentence(text: str) -> str:
    """A title of the program's own, such as a method's, for the middle of a sentence. An acronym keeps its capitals."""
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def term_in_sentence(label: str) -> str:
    """A term's label, such as "sex: female vs male", as "sex (female vs male)"."""
    return " × ".join("{} ({})".format(*part.rsplit(": ", 1)) if ": " in part else part for part in label.split(" × "))
