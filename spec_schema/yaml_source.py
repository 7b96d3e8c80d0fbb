"""Read YAML as plain text scalars, remembering the line of every key."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from charset_normalizer import from_bytes

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.yaml_parsing import readings, tab_problem

_EXCERPT_CHARACTERS = 160
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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


def find_encoding(sample: bytes) -> str:
    """Which of UTF-8, UTF-16 and Windows-1252 a plan or a data file is in: the first that fits it."""
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError("it is not UTF-8, UTF-16 or Windows-1252")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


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
    blank = YamlSource(name, text, {}, {})
    if len(text) > limits.PLAN_BYTES:
        raise Refusal(_too_long(name))
    try:
        first, *others = (_from_tree(blank, tree) for tree in readings(text))
    except Refusal as refusal:
        raise blank.refusal(*refusal.problems) from None
    if any(other.content != first.content for other in others):
        raise blank.refusal(tab_problem(text))
    return first


def _from_tree(blank: YamlSource, tree: yaml.Node | None) -> YamlSource:
    if not isinstance(tree, yaml.MappingNode):
        raise Refusal(Problem("The file holds no 'key: value' lines."))
    lines: dict[Location, int] = {}
    problems: list[Problem] = []
    return replace(blank, content=_plain(tree, (), lines, problems), lines=lines, problems=tuple(problems))


def _plain(node: yaml.Node, at: Location, lines: dict[Location, int], problems: list[Problem]) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        lines.update({(*at, index): item.start_mark.line + 1 for index, item in enumerate(node.value)})
        return [_plain(item, (*at, index), lines, problems) for index, item in enumerate(node.value)]
    content = {}
    for key, value in node.value:
        here, line = (*at, str(key.value)), key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            problems.append(Problem("A key must be plain text.", at=at, line=line))
        elif here in lines:
            message = f"'{key.value}' is given twice, on lines {lines[here]} and {line}."
            problems.append(Problem(message, "Remove or rename one of them.", here, line=line))
        else:
            lines[here] = line
            content[key.value] = _plain(value, here, lines, problems)
    return content
