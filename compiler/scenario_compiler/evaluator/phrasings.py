"""Writes the text of a `vary` call. Only the holes of the chosen wording are evaluated."""

from __future__ import annotations

from collections.abc import Callable
from typing import NewType

from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.phrasings import Choice, Phrase, Shuffle

Phrasing = NewType("Phrasing", str)
"""Annotates a built-in's argument that is read as markup. The built-in gets the text that was drawn from it."""


def compile_phrase(phrase: Phrase, hole: Callable[[nodes.Hole], Code]) -> Code:
    def compiled(part: str | nodes.Hole | Choice | Shuffle) -> str | Code:
        if isinstance(part, Choice):
            return _choice([sequence(option) for option in part.options])
        if isinstance(part, Shuffle):
            return _shuffle([sequence(piece) for piece in part.pieces])
        return part if isinstance(part, str) else hole(part)

    def sequence(parts: Phrase) -> str | Code:
        if len(parts) <= 1:
            return compiled(parts[0]) if parts else ""
        return _joined([compiled(part) for part in parts])

    return _joined([sequence(phrase)])


# Plain text stays a `str` in these. A world has tens of thousands of options, and a call is their main cost.


def _joined(parts: list[str | Code]) -> Code:
    return lambda frame: "".join([part if isinstance(part, str) else part(frame) for part in parts])


def _choice(options: list[str | Code]) -> Code:
    count = len(options)

    def choose(frame: Frame) -> str:
        option = options[(frame.bits() * count) >> 64]
        return option if isinstance(option, str) else option(frame)

    return choose


def _shuffle(pieces: list[str | Code]) -> Code:
    def shuffle(frame: Frame) -> str:
        texts = [(piece if isinstance(piece, str) else piece(frame)).strip(" ") for piece in frame.shuffled(pieces)]
        return " ".join(filter(None, texts))

    return shuffle
