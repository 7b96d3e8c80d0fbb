"""Users' text stays text in every format."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_INLINE = re.compile(r"[\\`*\[\]|~${}]|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)|(?<=\w):(?=//)|(?<=www)\.|(?<=\w)@")
_OPENING = re.compile(r"^(?:[#>:]|[-+=](?=[-+= ]|$)|(\d+)([.)])(?= |$))")


def printable(text: str) -> str:
    """Without the control characters that XML forbids, or those that reverse the reading order."""
    return _CONTROL.sub(" ", text)


def markdown_inline(text: str) -> str:
    """One line in which nothing is read as emphasis, a link, a tag, an entity, mathematics or a table's bar."""
    escaped = _INLINE.sub(r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"<(?![\d.= ]+(?:$|[ %,;)]))", "&lt;", re.sub(r"&(?=\w+;|#)", "&amp;", escaped))


def markdown_block(text: str) -> str:
    """The same, for text that starts a line and so could open a heading, a list or a quotation."""
    return _OPENING.sub(lambda found: f"{found[1]}\\{found[2]}" if found[1] else f"\\{found[0]}", markdown_inline(text))


def markdown_fence(text: str) -> str:
    """A code fence that nothing in the text can close."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
