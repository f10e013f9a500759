"""Reads the text of a `vary` call: `<a|b>` is a choice, and `<a ~ b>` is a shuffle.

Only what the author wrote is read. A hole's value is never markup.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.syntax import nodes

Phrase: TypeAlias = "list[str | nodes.Hole | Choice | Shuffle]"

_MARKS = re.compile("([<>|~])")
_WRAP = re.compile(r"\s*\n\s*")
_ESCAPE = "for the character itself, write `{'<'}` in an f-string"


@dataclass
class Choice:
    options: list[Phrase]


@dataclass
class Shuffle:
    pieces: list[Phrase]


def read_phrasing(node: nodes.Expr) -> Phrase:
    if isinstance(node, nodes.FString):
        parts = node.parts
    elif isinstance(node, nodes.Literal) and isinstance(node.value, str):
        parts = [node.value]
    else:
        raise Fault("`vary` needs a string or an f-string, written in the call", "to reuse one, put the call in a `fn`")
    tokens = (it for part in parts for it in (_MARKS.split(part) if isinstance(part, str) else [part]) if it)
    phrase: Phrase = []
    for token in tokens:
        _append(phrase, _bracket(tokens, 1) if token == "<" else token)
    return phrase


def _append(phrase: Phrase, part: str | nodes.Hole | Choice | Shuffle) -> None:
    if isinstance(part, str) and phrase and isinstance(phrase[-1], str):
        phrase[-1] += part
    else:
        phrase.append(part)


def _bracket(tokens: Iterator[str | nodes.Hole], depth: int) -> Choice | Shuffle:
    if depth > limits.NESTING:
        raise Fault(f"these `<…>` are past the nesting limit of {limits.NESTING}")
    pieces: list[list[Phrase]] = [[[]]]
    for token in tokens:
        if token == ">":
            return _closed(pieces)
        if token == "~":
            pieces.append([[]])
        elif token == "|":
            pieces[-1].append([])
        else:
            _append(pieces[-1][-1], _bracket(tokens, depth + 1) if token == "<" else token)
    raise Fault("a `<` in this text has no `>`", _ESCAPE)


def _closed(pieces: list[list[Phrase]]) -> Choice | Shuffle:
    choices = [Choice([_unwrapped(option) for option in options]) for options in pieces]
    if len(choices) > 1:
        return Shuffle([[it] if len(it.options) > 1 else it.options[0] for it in choices])
    if len(choices[0].options) == 1:
        raise Fault("a `<…>` in this text has no `|` or `~`", f"write `<text|>` for an optional part; {_ESCAPE}")
    return choices[0]


def _unwrapped(option: Phrase) -> Phrase:
    """A line break only wraps the source: it is a space, or nothing at either end of the option."""
    parts: Phrase = []
    for at, part in enumerate(option):
        if isinstance(part, str):
            lines = _WRAP.sub("\n", part)
            lines = lines.removeprefix("\n") if at == 0 else lines
            part = (lines.removesuffix("\n") if at == len(option) - 1 else lines).replace("\n", " ")
        if part:
            parts.append(part)
    return parts
