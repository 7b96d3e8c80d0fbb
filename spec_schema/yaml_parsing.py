"""Parse YAML as people type it in Notepad or paste it from a word processor. Every scalar stays text."""

import re
from typing import Any

import yaml

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Problem, Refusal

_TAB_WIDTHS = (2, 3, 4, 8)
_INDENT = re.compile(r"^ *\t[ \t]*(?=[^\s#])", re.MULTILINE)
_LOOSE_TAB = re.compile(r"""(?<!["'])\t|\t(?!["'])""")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_CURLY_QUOTED = re.compile(r"""(?:[“”„]([^“”\n]*)[“”"]|[‘’]([^\n]*?)[‘’'])(?= *(?:[,\]}\n\0]|:\s| #))""")
_STRAIGHT_QUOTED = re.compile(r'"([^"\n]*)"')

_WINDOWS_PATH = re.compile(r"(?=.*\\(?!u[0-9a-f]{4})).{1,500}\.[A-Za-z][A-Za-z0-9]{1,7}")


def readings(text: str) -> list[yaml.Node | None]:
    """The document's tree. If it is indented with both tabs and spaces, its tree for each tab width that gives one."""
    text = _CODE_FENCE.sub("", re.sub("[\xa0\u2007\u202f\u3000]", " ", text))
    is_mixed = _INDENT.search(text) and re.search(r"^\t* +[^\s#]", text, re.MULTILINE)
    trees, refusals = [], []
    for width in _TAB_WIDTHS if is_mixed else _TAB_WIDTHS[-2:-1]:
        try:
            trees.append(_compose(_without_tabs(text, width)))
        except Refusal as refusal:
            refusals.append(refusal)
    if not trees:
        raise Refusal(*refusals[0].problems, *([tab_problem(text)] if is_mixed else []))
    return trees


def tab_problem(text: str) -> Problem:
    tab = _INDENT.search(text)
    message = "This line is indented with a tab and others with spaces, so what belongs under what is unclear."
    return Problem(message, "Indent every line with spaces.", line=text.count("\n", 0, tab.start() if tab else 0) + 1)


def _without_tabs(text: str, width: int) -> str:
    return _LOOSE_TAB.sub(" ", _INDENT.sub(lambda indent: indent.group().expandtabs(width), text))


def _compose(text: str) -> yaml.Node | None:
    try:
        tree: yaml.Node | None = yaml.compose(text, _Loader)
    except yaml.reader.ReaderError as error:
        message, hint = "The text holds an invisible control character.", "Retype the line, and save as plain text."
        raise Refusal(Problem(message, hint, line=text.count("\n", 0, error.position) + 1)) from None
    except yaml.MarkedYAMLError as error:
        unclosed = "flow" in str(error.context) or "quoted" in str(error.context)
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        hint = "Check the indentation, and put quotes around text that holds a colon, comma or bracket."
        hint = "Close every bracket and quote, and put quotes around text that holds either." if unclosed else hint
        line = mark.line + 1 if mark else None
        raise Refusal(Problem(f"This is not valid YAML: {error.problem}.", hint, line=line)) from None
    return tree


class _Loader(yaml.BaseLoader):
    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        if event.anchor:
            message = "Aliases (*name) and their anchors (&name) are not allowed."
            raise Refusal(Problem(message, "Write the value out; put quotes around text that starts so.", line=line))
        if event.tag:
            hint = "In a condition write 'not'; put quotes around other text that starts so."
            raise Refusal(Problem("A value cannot start with '!'.", hint, line=line))
        if self.depth > limits.PLAN_NESTING:
            raise Refusal(Problem(f"Nesting is over the limit of {limits.PLAN_NESTING} levels.", line=line))
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def scan_plain(self) -> Any:
        """Curly quotes around a whole value are quotes; within text they stay."""
        quoted = _CURLY_QUOTED.match(self.buffer, self.pointer, self.pointer + 2000)
        return self._verbatim(quoted) if quoted else super().scan_plain()

    def scan_flow_scalar(self, style: str) -> Any:
        """The backslashes of a path, such as "C:\\new\\trial.csv", are Windows's, not YAML's escapes."""
        quoted = _STRAIGHT_QUOTED.match(self.buffer, self.pointer)
        if quoted and _WINDOWS_PATH.fullmatch(quoted[1]):
            return self._verbatim(quoted)
        line = self.line + 1
        try:
            token = super().scan_flow_scalar(style)
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except (ValueError, OverflowError):
            hint = "Use single quotes to keep a backslash as it is."
            raise Refusal(Problem("A backslash in double quotes stands for no character.", hint, line=line)) from None
        return token

    def _verbatim(self, quoted: re.Match[str]) -> yaml.ScalarToken:
        start = self.get_mark()
        self.forward(len(quoted.group()))
        return yaml.ScalarToken(quoted[quoted.lastindex or 0], False, start, self.get_mark(), "'")
