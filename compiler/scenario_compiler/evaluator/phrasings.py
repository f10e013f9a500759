"""Writes the text of a `vary` call. Only the holes of the chosen wording are evaluated.

A world's pages make tens of thousands of choices, so a call draws for all of its own at once.
"""

from __future__ import annotations

from collections.abc import Callable
from hashlib import shake_128
from struct import Struct
from typing import NewType, TypeAlias

from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.phrasings import Choice, Phrase, Shuffle

Phrasing = NewType("Phrasing", str)
"""Annotates a built-in's argument that is read as markup. The built-in gets the text that was drawn from it."""

_Draws: TypeAlias = tuple[int, ...]
_Writer: TypeAlias = Callable[[Frame, _Draws], str]


def compile_phrase(phrase: Phrase, hole: Callable[[nodes.Hole], Code]) -> Code:
    compiler = _Compiler(hole)
    write = compiler.sequence(phrase)
    draws = Struct(f"<{compiler.draws}I")
    return lambda frame: write(frame, draws.unpack(shake_128(frame.bits().to_bytes(8)).digest(draws.size)))


class _Compiler:
    def __init__(self, hole: Callable[[nodes.Hole], Code]) -> None:
        self._hole = hole
        self.draws = 0

    def _next_draw(self) -> int:
        self.draws += 1
        return self.draws - 1

    def sequence(self, phrase: Phrase) -> _Writer:
        fixed = [part if isinstance(part, str) else "" for part in phrase]
        holes = [(at, self._hole(part)) for at, part in enumerate(phrase) if isinstance(part, nodes.Hole)]
        choices = [
            (at, self._next_draw(), len(part.options), [self._option(option) for option in part.options])
            for at, part in enumerate(phrase)
            if isinstance(part, Choice)
        ]
        shuffles = [(at, self._shuffle(part)) for at, part in enumerate(phrase) if isinstance(part, Shuffle)]

        def write(frame: Frame, draws: _Draws) -> str:
            texts = fixed.copy()
            for at, code in holes:
                texts[at] = code(frame)
            for at, draw, count, options in choices:
                option = options[draws[draw] % count]
                texts[at] = option if isinstance(option, str) else option(frame, draws)
            for at, shuffle in shuffles:
                texts[at] = shuffle(frame, draws)
            return "".join(texts)

        return write

    def _option(self, phrase: Phrase) -> str | _Writer:
        plain = [part for part in phrase if isinstance(part, str)]
        return "".join(plain) if len(plain) == len(phrase) else self.sequence(phrase)

    def _shuffle(self, node: Shuffle) -> _Writer:
        pieces = {self._next_draw(): self.sequence(piece) for piece in node.pieces}

        def write(frame: Frame, draws: _Draws) -> str:
            texts = [pieces[draw](frame, draws).strip(" ") for draw in sorted(pieces, key=draws.__getitem__)]
            return " ".join(filter(None, texts))

        return write
