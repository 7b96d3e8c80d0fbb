"""Read YAML as people type it in Notepad, or paste it from a word processor or a web page."""

import re
from contextlib import suppress

import yaml

from prespec.spec_schema.problems import Problem, Refusal
from prespec.spec_schema.yaml_parsing import Tree, events

_USUAL_TAB = 4
_TAB_WIDTHS = (2, 3, 4, 8)
_TAB_INDENT = re.compile(r"^ *\t[ \t]*(?=[^\s#])", re.MULTILINE)
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_CURLY_QUOTED = r"""[“”„]([^“”\n]{0,2000})[“”"]|[‘’]([^‘\n]{0,2000}?)[‘’']"""
_WINDOWS_PATH = r'"(?=[^"\n]*\\(?!u[0-9a-f]{4}))([^"\n]{1,500}\.[A-Za-z][A-Za-z0-9]{1,7})"'
_MISQUOTED = re.compile(rf"(?<![^\s\[{{,:])(?:{_CURLY_QUOTED}|{_WINDOWS_PATH})(?= *(?:[,\]}}\n]|\Z|:\s| #))")


def read_as_typed(text: str) -> Tree:
    """Text that is indented with both tabs and spaces must mean the same at every tab width that gives it a meaning."""
    text = _CODE_FENCE.sub("", re.sub("[\xa0\u2007\u202f\u3000]", " ", text))
    tab = _TAB_INDENT.search(text)
    if not (tab and re.search(r"^\t* +[^\s#]", text, re.MULTILINE)):
        return _tree(text, _USUAL_TAB)
    trees, refusals = [], []
    for width in _TAB_WIDTHS:
        try:
            trees.append(_tree(text, width))
        except Refusal as refusal:
            refusals.append(refusal)
    if trees and all(tree.content == trees[0].content for tree in trees):
        return trees[0]
    message = "This line is indented with a tab and others with spaces, so what belongs under what is unclear."
    unclear = Problem(message, "Indent every line with spaces.", line=text.count("\n", 0, tab.start()) + 1)
    raise Refusal(*(() if trees else refusals[0].problems), unclear)


def _tree(text: str, tab_width: int) -> Tree:
    text = _TAB_INDENT.sub(lambda indent: indent[0].expandtabs(tab_width), text)
    return Tree(_requoted(re.sub(r"""(?<!["'])\t|\t(?!["'])""", " ", text)))


def _requoted(text: str) -> str:
    """Put single quotes around each whole value that is in curly quotes, or is a path like "C:\\new\\trial.csv".

    Within other text these stay as they are. To tell which is which, the parser is shown a stand-in for each.
    """

    def stand_in(quoted: re.Match[str]) -> str:
        return f"\ue000{quoted.start()}"

    def requote(quoted: re.Match[str]) -> str:
        words = quoted[quoted.lastindex or 0].replace("'", "''")
        return f"'{words}'" if stand_in(quoted) in whole_values else quoted[0]

    trial, found = _MISQUOTED.subn(stand_in, text)
    if not found:
        return text
    whole_values: set[str] = set()
    with suppress(Refusal):
        whole_values.update(
            event.value for event in events(trial) if type(event) is yaml.ScalarEvent and not event.style
        )
    return _MISQUOTED.sub(requote, text)
