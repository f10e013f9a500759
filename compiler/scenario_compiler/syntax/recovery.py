"""Finds where to go on after a syntax error, from the brackets and the indentation of the lines around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from scenario_compiler.core.diagnostics import Label, Source, Span
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.slips import DECLARATION_WORDS
from scenario_compiler.syntax.tokens import SyntaxFault

_MARGIN = re.compile(r"[ \t]*")
_DECLARATION = re.compile(rf"(?:{'|'.join(DECLARATION_WORDS)})\b(?![ \t]*[-+:=(.,\[])")
_OPENS_BLOCK = re.compile(r"\{[ \t]*[#\n]")
_STATEMENT_TOO = re.compile(r"let\b|require\b")
_GOES_ON = re.compile(r"[^\w\"'\[]|(?:and|or|else|elif|except|finally)\b")
_SKIMMED = re.compile(
    r"""\"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
      | "(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|\#[^\n]*+
      | (?P<open>[(\[{])|(?P<close>[)\]}])|(?P<line>\n(?:\s++|\#[^\n]*+)*+)""",
    re.VERBOSE | re.DOTALL,
)


def margin(text: str, offset: int) -> int:
    """The indentation of the line that holds `offset`. Far along a line it is taken to be none."""
    newline = text.rfind("\n", max(0, offset - 1000), offset)
    if newline < 0 and offset > 1000:
        return 0
    found = _MARGIN.match(text, newline + 1, offset)
    return len(found[0].expandtabs(2)) if found else 0


class Line(NamedTuple):
    start: int
    """Of its first token."""
    margin: int
    opened: int | None
    """The innermost bracket that is open there."""


def _lines(text: str, start: int) -> Iterator[Line]:
    """The lines after the one at `start` that hold code. It never fails, whatever the text."""
    opened: list[int] = []
    for match in _SKIMMED.finditer(text, start):
        if match.lastgroup == "open":
            opened.append(match.start())
        elif match.lastgroup == "close":
            del opened[-1:]
        elif match.lastgroup == "line" and match.end() < len(text):
            yield Line(match.end(), margin(text, match.end()), opened[-1] if opened else None)


def next_declaration(source: Source, start: int, fault: int, indent: int) -> int:
    """The first line from the fault's on that begins something new, indented no deeper than `indent`."""
    text = source.text
    for line in _lines(text, start):
        if line.start >= fault and line.margin <= indent:
            is_new = line.opened is None and not _GOES_ON.match(text, line.start)
            if is_new or _DECLARATION.match(text, line.start):
                return line.start
    return len(text)


def end_of_item(source: Source, start: int, fault: int) -> int | None:
    """Where the field or statement at `start` ends, if it has lines of its own and the fault is in them."""
    text = source.text
    if text[max(0, start - 1000) : start].rstrip(" \t")[-1:] != "\n":
        return None
    indent = margin(text, start)
    for line in _lines(text, start):
        is_own = line.opened is not None if text[line.start] in ")]}" else _GOES_ON.match(text, line.start)
        if line.margin < indent or (line.margin == indent and not is_own):
            return line.start if line.start >= fault else None
    return None


def unclosed(source: Source, start: int, fault: int) -> tuple[SyntaxFault, int] | None:
    """The error for a bracket that is still open where the next declaration begins, and where that is."""
    text = source.text
    indent, is_indented, suspect = margin(text, start), False, None
    for line in _lines(text, start):
        if line.opened is None or (line.start > fault and suspect is None):
            return None
        # In a block that is written flush left, a `let` is a statement.
        is_statement = (
            not is_indented and _OPENS_BLOCK.match(text, line.opened) and _STATEMENT_TOO.match(text, line.start)
        )
        if line.margin <= indent and _DECLARATION.match(text, line.start) and not is_statement:
            label = Label(Span(source, line.start, line.start + 1), "the next declaration begins here")
            return _never_closed(source, suspect or line.opened, (label,)), line.start
        # A line to the left of where a bracket's contents belong is part of some outer block.
        if is_indented and line.margin + (text[line.start] in ")]}") <= margin(text, line.opened):
            suspect = suspect or line.opened
        is_indented |= line.margin > indent
    return (_never_closed(source, suspect, ()), len(text)) if suspect and fault >= len(text.rstrip()) else None


def _never_closed(source: Source, at: int, labels: tuple[Label, ...]) -> SyntaxFault:
    return SyntaxFault(Span(source, at, at + 1), f"this `{source.text[at]}` is never closed", None, labels)


def broken(span: Span, is_whole: bool) -> nodes.Broken:
    """What stands for a declaration that could not be read, or for a part of one."""
    words = re.findall(r"[^\W\d]\w*", span.text)
    return nodes.Broken(span, words[0], words[1:]) if words and is_whole else nodes.Broken(span, "", words)
