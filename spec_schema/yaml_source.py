"""Read YAML as plain text scalars, remembering the line of every key."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.text_encoding import find_encoding
from prespec.spec_schema.yaml_typing import read_as_typed

_EXCERPT_CHARACTERS = 160


@dataclass(frozen=True)
class YamlSource:
    """A parsed file. `content` holds only dicts, lists and text."""

    name: str
    text: str
    content: dict[str, Any]
    lines: dict[Location, int]
    problems: tuple[Problem, ...] = ()

    def refusal(self, *problems: Problem) -> Refusal:
        """The problems in file order, each with its line and the words on it."""
        return Refusal(*sorted(dict.fromkeys(map(self._place, problems)), key=lambda problem: problem.line or 0))

    @cached_property
    def _text_lines(self) -> list[str]:
        return self.text.split("\n")

    def _place(self, problem: Problem) -> Problem:
        if problem.file:
            return problem
        prefixes = (problem.at[:end] for end in range(len(problem.at), 0, -1))
        line = problem.line or next((self.lines[at] for at in prefixes if at in self.lines), None)
        words = "".join(self._text_lines[line - 1 : line]).strip() if line else ""
        return replace(problem, file=self.name, line=line, excerpt=words[:_EXCERPT_CHARACTERS])


def read_yaml(path: Path) -> YamlSource:
    try:
        with path.open("rb") as file:
            saved = file.read(limits.PLAN_BYTES + 1)
        if len(saved) > limits.PLAN_BYTES:
            raise Refusal(_too_long(path.name))
        return parse_yaml(saved.decode(find_encoding(saved)), path.name)
    except (OSError, UnicodeError) as error:
        raise Refusal(Problem(f"The file cannot be read: {error}", file=path.name)) from None


def _too_long(name: str) -> Problem:
    return Problem(f"The file is over the limit of {limits.PLAN_BYTES:,} bytes.", "Is it the plan?", file=name)


def parse_yaml(text: str, name: str) -> YamlSource:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > limits.PLAN_BYTES:
        raise Refusal(_too_long(name))
    try:
        tree = read_as_typed(text)
    except Refusal as refusal:
        raise YamlSource(name, text, {}, {}).refusal(*refusal.problems) from None
    return YamlSource(name, text, tree.content, tree.lines, tuple(tree.problems))
