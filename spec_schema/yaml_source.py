"""Read YAML as plain text scalars, remembering the line of every key."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from charset_normalizer import from_bytes

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Location, Problem, Refusal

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

    def _place(self, problem: Problem) -> Problem:
        if problem.file:
            return problem
        prefixes = (problem.at[:end] for end in range(len(problem.at), 0, -1))
        line = problem.line or next((self.lines[at] for at in prefixes if at in self.lines), None)
        words = "".join(self.text.split("\n")[line - 1 : line]).strip() if line else ""
        return replace(problem, file=self.name, line=line, excerpt=words[:_EXCERPT_CHARACTERS])


def find_encoding(sample: bytes) -> str:
    """Which of UTF-8, UTF-16 and Windows-1252 a plan or a data file is in."""
    match = from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnicodeError("it is not UTF-8, UTF-16 or Windows-1252")
    return match.encoding


def read_yaml(path: Path) -> YamlSource:
    try:
        with path.open("rb") as file:
            saved = file.read(4 * limits.PLAN_BYTES + 4)
        return parse_yaml(saved.decode(find_encoding(saved)), path.name)
    except (OSError, UnicodeError) as error:
        raise Refusal(Problem(f"The file cannot be read: {error}", file=path.name)) from None


def parse_yaml(text: str, name: str) -> YamlSource:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    blank = YamlSource(name, text, {}, {})
    if len(text) > limits.PLAN_BYTES:
        raise blank.refusal(Problem(f"The file is over the limit of {limits.PLAN_BYTES:,} bytes."))
    try:
        _check_structure(blank)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        message = f"This is not valid YAML: {getattr(error, 'problem', error)}."
        hint = "Check the indentation, and put quotes around text that holds a colon, comma or bracket."
        raise blank.refusal(Problem(message, hint, line=mark.line + 1 if mark else None)) from None
    if not isinstance(root, yaml.MappingNode):
        raise blank.refusal(Problem("The file holds no 'key: value' lines."))
    lines: dict[Location, int] = {}
    problems: list[Problem] = []
    return YamlSource(name, text, _plain(root, (), lines, problems), lines, tuple(problems))


def _check_structure(source: YamlSource) -> None:
    depth = 0
    for event in yaml.parse(source.text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            raise source.refusal(Problem("Aliases (*name) are not allowed.", "Write the value out.", line=line))
        if depth > limits.PLAN_NESTING:
            raise source.refusal(Problem(f"Nesting is over the limit of {limits.PLAN_NESTING} levels.", line=line))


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
