"""What each `difficulty` asks for."""

from __future__ import annotations

from typing import NamedTuple

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, preview


class Level(NamedTuple):
    hops: int = 2
    kinds: tuple[str, ...] = ("hops",)
    clues: int = 2
    """The fewest clues in a vague description."""
    names: bool = True
    """Whether a clue may name another entity."""
    unanswerable: bool = False
    """Whether one question in ten has no answer."""
    answers: int = 10
    """The fewest different values that the field which is asked for must have, so that a guess seldom pays."""
    rows: range = range(5, 16)
    columns: int = 3


_NONE = Level(answers=0)
_LEVELS = (
    Level(1, ("hops",), rows=range(3, 7), columns=2),
    Level(2, ("hops", "reverse", "description", "as_of"), unanswerable=True),
    Level(2, ("comparison", "superlative", "count", "sum", "clues"), unanswerable=True, rows=range(20, 36)),
    Level(2, ("sum", "range", "clues"), 3, names=False, unanswerable=True, rows=range(20, 61), columns=4),
    Level(3, ("clues",), 4, names=False, unanswerable=True, rows=range(40, 101), columns=4),
)


def level_of(difficulty: Value) -> Level:
    if difficulty is None:
        return _NONE
    if type(difficulty) is not int or not 1 <= difficulty <= len(_LEVELS):
        raise Fault(f"`difficulty` must be a whole number from 1 to {len(_LEVELS)}, not {preview(difficulty)}")
    return _LEVELS[difficulty - 1]
