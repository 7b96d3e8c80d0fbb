"""Parse YAML into dicts, lists and text, with the line of every key. Nothing is typed, and nothing is run."""

from collections.abc import Iterator
from typing import Any

import yaml

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Location, Problem, Refusal

_TOO_DEEP = f"Nesting is over the limit of {limits.PLAN_NESTING} levels."


class Tree:
    """One document. A repeated key is among its `problems`; what stops the parser is refused."""

    def __init__(self, text: str) -> None:
        self.lines: dict[Location, int] = {}
        self.problems: list[Problem] = []
        self._events = events(text)
        starts = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        first = next(starts, None)
        content = self._value(first, ()) if first else None
        if second := next(starts, None):
            raise Refusal(Problem("A second document starts here.", "Remove the line of dashes.", line=_line(second)))
        if not isinstance(content, dict):
            raise Refusal(Problem("The file holds no 'key: value' lines."))
        self.content: dict[str, Any] = content

    def _value(self, event: Any, at: Location) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value
        return self._sequence(at) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(at)

    def _sequence(self, at: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
            here = (*at, len(items))
            self.lines[here] = _line(item)
            items.append(self._value(item, here))
        return items

    def _mapping(self, at: Location) -> dict[str, Any]:
        content: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise Refusal(Problem("A key must be plain text.", at=at, line=_line(event)))
            key, line, here = event.value, _line(event), (*at, event.value)
            if key in content:
                message = f"'{key}' is given twice, on lines {self.lines[here]} and {line}."
                self.problems.append(Problem(message, "Remove or rename one of them.", here, line=line))
                self._value(next(self._events), (*here, f"again on line {line}"))
            else:
                self.lines[here] = line
                content[key] = self._value(next(self._events), here)
        return content


def events(text: str) -> Iterator[Any]:
    """What libyaml finds in the text, up to the first thing that a plan may not hold."""
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        message, hint = "The text holds an invisible control character.", "Retype the line, and save as plain text."
        raise Refusal(Problem(message, hint, line=text.count("\n", 0, control.start()) + 1))
    depth = 0
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.NodeEvent):
                _check_node(event, depth)
                depth += not isinstance(event, yaml.ScalarEvent)
            else:
                depth -= isinstance(event, yaml.CollectionEndEvent)
            yield event
    except yaml.MarkedYAMLError as error:
        raise Refusal(_syntax_problem(error)) from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _check_node(event: Any, depth: int) -> None:
    if event.anchor:
        message = "Aliases (*name) and their anchors (&name) are not allowed."
        hint = "Write the value out; put quotes around text that starts so."
    elif event.tag:
        message = "A value cannot start with '!'."
        hint = "In a condition write 'not'; put quotes around other text that starts so."
    elif depth > limits.PLAN_NESTING:
        message, hint = _TOO_DEEP, ""
    else:
        return
    raise Refusal(Problem(message, hint, line=_line(event)))


def _syntax_problem(error: yaml.MarkedYAMLError) -> Problem:
    message, mark = f"This is not valid YAML: {error.problem}.", error.problem_mark
    if "nesting" in str(error.problem):  # libyaml reads ahead, and so may meet a limit of its own first.
        message, hint = _TOO_DEEP, ""
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        message = "A backslash in double quotes stands for no character."
        hint = "Use single quotes to keep a backslash as it is."
    elif "flow" in str(error.context) or "quoted" in str(error.context):
        hint, mark = "Close every bracket and quote, and put quotes around text that holds either.", error.context_mark
    else:
        hint = "Check the indentation, and put quotes around text that holds a colon, comma or bracket."
    return Problem(message, hint, line=mark.line + 1 if mark else None)
