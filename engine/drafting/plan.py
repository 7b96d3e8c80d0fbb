"""Write the draft as commented YAML that validates as it stands."""

import re
import textwrap
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from prespec.engine.data.files import Table, read_table
from prespec.engine.data.records import Records
from prespec.engine.data.sampling import build_design
from prespec.engine.drafting.catalog import with_catalog
from prespec.engine.drafting.design import DesignGuess, likely_design, likely_id
from prespec.engine.drafting.variables import Entry, draft_variable
from prespec.spec_schema import limits
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.design import DesignSpec
from prespec.spec_schema.plan import PLAN_FORMAT
from prespec.spec_schema.problems import Refusal, listed
from prespec.spec_schema.syntax import KEYWORDS

_FAMILIES = {"continuous": "linear", "binary": "logistic", "count": "poisson"}
_WIDTH = 110


@dataclass(frozen=True)
class Draft:
    text: str
    remarks: tuple[str, ...]
    """What its author should be told at once."""


def draft_plan(source: DataSource, folder: Path, catalog: Path | None = None) -> Draft:
    """A plan for the file that `source` names, to be saved in `folder`."""
    path = folder / str(source.path)
    table, remarks = with_catalog(read_table(source, folder, [], everything=True), path, catalog, source.encoding)
    identifier, design = likely_id(table), likely_design(table)
    design_lines, design_columns, design_remark = _design(table, design)
    variable_lines, usable = _variables(table, {identifier, *design_columns, *design.replicates})
    lines = [
        *_comment("A first plan. Read the notes marked CHECK, write your model and analyses at the end, then run it."),
        f"prespec: {PLAN_FORMAT}",
        f"title: {_yaml('Analysis of ' + path.name)}",
        "seed: 1",
        "",
        *_comment(" ".join([f"The file has {table.rows:,} rows and {len(table.names):,} columns.", *table.notes])),
        "data:",
        *_entries(source.model_dump(exclude_defaults=True) | ({"id": identifier} if identifier else {}), "  "),
        "",
        *design_lines,
        "",
        *_comment("Formulas use these names. Delete the variables that you do not need: they are then not read."),
        "variables:" if usable else "# variables:",
        *variable_lines,
        "",
        *_model_and_analyses(usable),
    ]
    checks = sum("# CHECK" in line for line in lines)
    summary = f"It declares {len(usable):,} variables. Notes marked CHECK, on guesses that could be wrong: {checks:,}."
    return Draft("\n".join(lines) + "\n", (summary, design_remark, *remarks))


def _variables(table: Table, used_elsewhere: Container[str | None]) -> tuple[list[str], dict[str, Entry]]:
    """The section's lines, and the variables that it declares."""
    entries: dict[str, Entry] = {}
    lines, size = [], 0
    for name in (name for name in table.names if name not in used_elsewhere):
        if size > 0.9 * limits.PLAN_BYTES:
            lines += _comment(f"CHECK: columns from {name} on are left out, to keep the plan in bounds.", 1)
            break
        key, entry = _key_for(name, entries), draft_variable(table, name)
        entries[key] = entry if key == name else replace(entry, keys={"column": name, **entry.keys})
        lines += (own_lines := list(_variable(key, entries[key])))
        size += len("\n".join(own_lines).encode())
    return lines, {key: entry for key, entry in entries.items() if entry.usable}


def _design(table: Table, guess: DesignGuess) -> tuple[list[str], list[str], str]:
    """The section's lines, the columns that it uses, and a sentence on it."""
    chosen: dict[str, Any] = {key: names[0] for key, names in guess.candidates.items()}
    sure, obstacle = guess.sure, ""
    if sure:
        try:
            build_design(DesignSpec(**chosen), Records(table))
        except Refusal as refusal:
            sure, obstacle = False, f" {refusal.problems[0].message} {refusal.problems[0].hint}"
    found = listed(f"{key}: {listed(names, 'or')}" for key, names in guess.candidates.items())
    if sure:
        remark = f"The sampling design was guessed from column names ({found})."
        return [*_comment(f"CHECK: {remark}"), "design:", *_entries(chosen, "  ")], list(chosen.values()), remark
    remark = "No sampling design is set, so rows count as independent and equally weighted."
    if found:
        remark += f" Likely design columns are {found}.{obstacle}"
    lines = ["# design:", *_entries(chosen or dict.fromkeys(("weights", "strata", "cluster"), "COLUMN"), "#   ")]
    if len(guess.replicates) > 1:
        remark += " There seem to be replicate weights: give their type, and use them in place of strata and cluster."
        lines += ["#   replicates:", *_entries({"type": "TYPE", "columns": guess.replicates}, "#     ")]
    return [*_comment(f"{'CHECK: ' if chosen or guess.replicates else ''}{remark}"), *lines], [], remark


def _key_for(column: str, taken: Mapping[str, Entry]) -> str:
    key = re.sub(r"\W+", "_", column).strip("_")[:60] or "column"
    key = key if key[0].isalpha() and key not in (*KEYWORDS, "Intercept") else f"v_{key}"
    return next(name for name in chain([key], (f"{key}_{n}" for n in count(2))) if name not in taken)


def _variable(key: str, entry: Entry) -> Iterator[str]:
    margin = "  " if entry.usable else "  # "
    yield f"{margin}{key}:"
    for note in entry.notes:
        yield from _comment(note, 2)
    yield from _entries(entry.keys, f"{margin}  ")
    yield from _entries(entry.suggested, "    # ")


def _model_and_analyses(variables: Mapping[str, Entry]) -> Iterator[str]:
    outcomes = [key for key, entry in variables.items() if entry.keys["type"] in _FAMILIES]
    outcome = max(outcomes, key=lambda key: variables[key].missing_rows > 0, default="outcome")
    family = _FAMILIES[variables[outcome].keys["type"]] if outcomes else "linear"
    yield from _comment("CHECK: this model only shows the form. Write yours, such as outcome ~ exposure + age + sex.")
    lines = [
        "models:",
        "  main:",
        f"    formula: {outcome} ~ 1",
        f"    family: {family}  # linear, logistic or poisson",
        "    # focus: exposure",
        "",
        "# assumptions:",
        "#   mechanism: mar",
        "#   justification: Why you believe it.",
        "",
        "# `prespec methods` lists the methods and their options.",
        "analyses:",
        "  complete_cases: {method: cc}",
        "  # imputed: {method: mi, role: primary}",
    ]
    yield from (line if outcomes or not line else f"# {line}" for line in lines)


def _entries(keys: Mapping[str, Any], margin: str) -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, dict) and all(code == name for code, name in value.items()):
            value = list(value)
        if len(line := f"{margin}{key}: {_yaml(value)}") <= _WIDTH or not isinstance(value, dict):
            yield line
        else:
            yield f"{margin}{key}:"
            yield from (f"{margin}  {_yaml(code)}: {_yaml(name)}" for code, name in value.items())


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(code)}: {_yaml(name)}" for code, name in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    return _scalar(value)


def _scalar(text: str) -> str:
    if re.fullmatch(r"[-./]*\w(?:[\w ./()+-]*[\w.)+])?", text):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + text.encode("unicode_escape").decode().replace('"', r"\"") + '"'


def _comment(text: str, depth: int = 0) -> list[str]:
    margin = "  " * depth + "# "
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(printable, _WIDTH, initial_indent=margin, subsequent_indent=margin)
