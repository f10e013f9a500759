"""Where the agent is among the screens: all that is not the scenario's own state."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Stop(NamedTuple):
    """One entry of the history."""

    name: str
    """The screen's, or the address of a missing page."""
    kind: Literal["screen", "launcher", "missing"] = "screen"


LAUNCHER = Stop("Home", "launcher")


class Dressing(NamedTuple):
    """The text that a model has added to a screen."""

    contents: tuple[Hashable, ...] = ()
    """Of the widgets that the model was shown. When they change, its text may no longer be true."""
    lines: tuple[tuple[Hashable, str], ...] = ()
    """Each text, after the key of the widget that it follows, or None."""


@dataclass(slots=True)
class Position:
    """A turn works on a shallow copy, so no field is changed in place."""

    trail: tuple[Stop, ...]
    next_ref: int = 1
    clipboard: str = ""
    # The rest belongs to one visit of a screen.
    focus: Hashable = None
    after_caret: int = 0
    """How many characters of the field in focus follow the caret."""
    all_selected: bool = False
    opened: Hashable = None
    """The `select` whose list is down."""
    offsets: Mapping[Hashable, int] = field(default_factory=dict)
    refs: Mapping[Hashable, int] = field(default_factory=dict)
    dressing: Dressing | None = None

    def moved_to(self, trail: tuple[Stop, ...]) -> Position:
        """No ref is given twice, so one from an earlier screen names nothing."""
        return Position(trail, self.next_ref, self.clipboard)
