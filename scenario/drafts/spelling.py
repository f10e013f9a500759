"""Writes other people's text and data into `.scn` source, where it stays text."""

from __future__ import annotations

import re
import textwrap
from keyword import iskeyword
from typing import Any

from scenario.core.wording import printable

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_WIDTH = 120


def string(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(_character(character, quote) for character in text) + quote


def _character(character: str, quote: str) -> str:
    if character in _ESCAPES or character == quote:
        return _ESCAPES.get(character, f"\\{quote}")
    if "\ud800" <= character <= "\udfff":  # Half of a pair, which no string may hold.
        return "\ufffd"
    return character if character.isprintable() else f"\\U{ord(character):08x}"


def literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{string(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return string(value) if isinstance(value, str) else repr(value)


def name(text: str) -> str:
    """For a place that takes a name or a string."""
    is_word = re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII) and not iskeyword(text)
    return text if is_word and text not in ("true", "false", "null") else string(text)


def call(tool: str, arguments: dict[str, Any]) -> str:
    return f"{name(tool)}({', '.join(f'{name(key)}={literal(value)}' for key, value in arguments.items())})"


def comment(text: str) -> str:
    return "\n".join(f"# {line}" for line in textwrap.wrap(printable(" ".join(text.split())), _WIDTH - 2))


def comment_line(text: str) -> str:
    """One indented line of a list, cut to fit."""
    line = f"#   {printable(text, keep='')}"
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"
