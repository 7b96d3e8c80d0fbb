"""Find the columns that are likely to be the id and the sampling design, by their names, labels and values."""

import re
from dataclasses import dataclass

from prespec.engine.data.files import Table
from prespec.engine.stats.arrays import Codes
from prespec.spec_schema.problems import Refusal

_ID = r"(.*[ _.])?(id|identifier)|(p|case|subj|subject|usubj|person|patient|pat|resp|record|study)id|seqn|serial|pidp"
_SURE_WEIGHT = (
    r"(sampl\w*?|survey|final|design|svy|base|llcp)[ _.]?(weight|wgt|wt)\w*|p(w|wt|wgt|weight)|wt(mec|int|saf|dr|fa)\w*"
    r"|.*\b(sampl\w+|survey|design|interview|exam) weight\b.*"
)
_NAMES = {
    "weights": rf"{_SURE_WEIGHT}|(.*[ _.])?(w|wt|wgt|wght|weights?)",
    "strata": r".*strat(um|a|ification)?\b.*|.*(strat|strata|stratum)_?id|sdmvstra|_?ststr|varstr",
    "cluster": r"(.*[ _.-])?(psu|cluster)([ _.]?id)?|sdmvpsu|varpsu|.*primary sampling unit.*",
}
_REPLICATE = r"(.*(rep|brr|jk|boot|bs).*(w|wt|wgt|weight)|.*(w|wt|wgt|weight).*(rep|brr|jk|boot|bs)\D*|pwgtp)_?\d+"


@dataclass(frozen=True)
class DesignGuess:
    candidates: dict[str, list[str]]
    """For each key of `design`, the columns that may fill it."""
    replicates: list[str]
    sure: bool
    """Whether the guess is safe to switch on: a column named `weight` is as often a person's as a sampling weight."""


def likely_id(table: Table) -> str | None:
    for name in _named(table, _ID):
        if (codes := _complete_codes(table, name)) is not None and codes.max() + 1 == table.rows:
            return name
    return None


def likely_design(table: Table) -> DesignGuess:
    replicates = _named(table, _REPLICATE)
    found = {key: [name for name in _named(table, names) if name not in replicates] for key, names in _NAMES.items()}
    weights = [name for name in found["weights"] if _could_be_weights(table, name)]
    sure_weights = [name for name in _named(table, _SURE_WEIGHT) if name in weights]
    found["weights"] = sure_weights or weights
    for key in ("strata", "cluster"):
        found[key] = [name for name in found[key] if _complete_codes(table, name) is not None]
    candidates = {key: names for key, names in found.items() if names}
    unique = all(len(names) == 1 for names in candidates.values()) and len(replicates) < 2
    return DesignGuess(candidates, replicates, unique and (bool(sure_weights) or len(candidates) == len(_NAMES)))


def _named(table: Table, pattern: str) -> list[str]:
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return [name for name, column in table.columns.items() if matches(name[:100]) or matches(column.label[:100])]


def _complete_codes(table: Table, name: str) -> Codes | None:
    try:
        codes, _ = table.identifiers(name)
    except Refusal:
        return None
    return codes if codes.min() >= 0 else None


def _could_be_weights(table: Table, name: str) -> bool:
    try:
        weights = table.numbers(name)
    except Refusal:
        return False
    return bool((weights >= 0).all() and weights.any())
