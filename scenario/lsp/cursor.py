"""Where the cursor stands, read from the text before it. A file that is being typed seldom parses."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from scenario.lsp.vocabulary import DECLARATIONS
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.syntax import nodes

_MARK = re.compile(
    rf"""(?P<start>^(?:{"|".join(DECLARATIONS)})\b(?![ \t]*[:=(.,\[]))
      | (?P<comment>\#[^\n]*)
      | (?P<prefix>\b[rRfF]{{1,2}})?(?P<quote>\"\"\"|'''|["'])
      | [()\[\]{{}},;\n]""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "hole": "}"}
_CONTINUES = ("(", "[", "hole")


@dataclass
class Level:
    """The top of the file, or the inside of a bracket, a string or an f-string's hole."""

    opener: str
    start: int
    """Where the item that holds the cursor begins: a declaration, field, statement or argument."""
    head: str = ""
    """The outer item, up to this bracket."""
    items: list[str] = field(default_factory=list)
    """The earlier items."""
    is_formatted: bool = False

    @property
    def is_string(self) -> bool:
        return self.opener[:1] in ('"', "'")


@dataclass
class Cursor:
    levels: list[Level]
    item: str
    """The innermost item, up to the word that is being typed."""
    declaration: str
    """The declaration, up to that word."""
    in_text: bool

    @property
    def closers(self) -> str:
        """What would close all that is open."""
        return "".join(_CLOSERS.get(level.opener, level.opener) for level in reversed(self.levels))

    @property
    def keyword(self) -> str:
        return first_word(self.declaration)


def first_word(text: str) -> str:
    found = re.match(r"\s*(\w*)", text)
    return found[1] if found else ""


def cursor_at(text: str, offset: int) -> Cursor:
    word_start = offset
    while word_start and (text[word_start - 1].isalnum() or text[word_start - 1] == "_"):
        word_start -= 1
    text = text[:word_start]
    levels, position = [Level("", 0)], 0
    while position < len(text):
        position = (_in_string if levels[-1].is_string else _in_code)(text, position, levels)
    in_text = levels[-1].is_string or position > len(text)
    return Cursor(levels, text[levels[-1].start :], text[levels[0].start :], in_text)


def extent(node: nodes.Node) -> Span:
    """All of a declaration. Its own span is only its head, which is where a diagnostic points."""
    span, last = node.span, max(part.span.end for part in node.find(nodes.Node))
    text, position, levels = span.source.text, span.start, [Level("", span.start)]
    while position < len(text):
        mark = _MARK.search(text, position) if len(levels) == 1 else None
        if mark and mark.start() >= last and mark[0][0] in "\n#,)]}":
            position = mark.start()
            break
        position = (_in_string if levels[-1].is_string else _in_code)(text, position, levels)
    return span._replace(end=max(last, span.start + len(text[span.start : position].rstrip())))


def _in_string(text: str, position: int, levels: list[Level]) -> int:
    level = levels[-1]
    ends = level.opener + r"|\n" * (len(level.opener) == 1)
    found = re.compile(rf"\\[^{{]|\{{\{{|(\{{)|({ends})").search(text, position)
    if found is None:
        return len(text)
    if found[1] and level.is_formatted:
        levels.append(Level("hole", found.end()))
    elif found[2]:
        levels.pop()
    return found.start() if found[2] == "\n" else found.end()


def _in_code(text: str, position: int, levels: list[Level]) -> int:
    """Gives a position past the end if the text ends in a comment."""
    found = _MARK.search(text, position)
    if found is None:
        return len(text)
    level, mark, end = levels[-1], found[0], found.end()
    item = text[max(level.start, found.start() - 500) : found.start()]
    if found["start"]:
        # An unclosed bracket above must not spoil the rest of the file.
        levels[:] = [Level("", found.start())]
    elif found["comment"]:
        level.start = level.start if item.strip() else end
        return end + (end == len(text))
    elif found["quote"]:
        levels.append(Level(found["quote"], end, item, is_formatted="f" in (found["prefix"] or "").lower()))
    elif mark in "([{":
        levels.append(Level(mark, end, item))
    elif mark in ")]}":
        del levels[max(1, len(levels) - 1) :]
    elif level.opener not in _CONTINUES if mark == "\n" else level.opener and not _is_pattern(item):
        level.items.append(item)
        level.start = end
    return end


def _is_pattern(item: str) -> bool:
    """Whether a comma here parts the names of `for a, b` or `let a, b`."""
    return bool(re.search(r"\b(?:for|let)\s+\w+(?:\s*,\s*\w+)*\s*$", item))
