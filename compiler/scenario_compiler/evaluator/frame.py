"""All that one evaluation can see, and what it may still spend."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from scenario_compiler.core import limits
from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import PastLimit
from scenario_compiler.core.values import Value, freeze, measure

if TYPE_CHECKING:
    from scenario_compiler.analysis.symbols import Local
    from scenario_compiler.data.host import Host
    from scenario_compiler.evaluator.state import State

Code: TypeAlias = Callable[["Frame"], Value]

CHARS_A_STEP = 32


class Frame(Dice):
    __slots__ = ("context", "host", "locals", "seen", "state", "steps", "store", "values")

    store: State
    """Set only for statements, which make their changes through it."""

    def __init__(
        self, key: int, host: Host, values: dict[str, Value], state: dict[str, Value], context: dict[str, Value]
    ) -> None:
        self.position = key
        self.host = host
        self.values = values
        self.state = state
        self.context = context
        self.locals: dict[Local, Value] = {}  # One table serves nested calls, since there is no recursion.
        self.seen: dict[Value, None] = {}  # What `unique` has given here.
        self.steps = limits.STEPS

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise PastLimit(f"this evaluation is past its limit of {limits.STEPS:,} steps")

    def make_items(self, count: int) -> None:
        """Call before making a list or record of this size."""
        if count > limits.VALUE_ITEMS:
            raise PastLimit(f"this value is past the size limit of {limits.VALUE_ITEMS:,} items")
        self.spend(max(count, 0))

    def make_text(self, length: int) -> None:
        if length > limits.TEXT_CHARS:
            raise PastLimit(f"this text is past the size limit of {limits.TEXT_CHARS:,} characters")
        self.spend(max(length, 0) // CHARS_A_STEP)

    def weigh(self, value: Value) -> Value:
        """Call before walking through a value."""
        if isinstance(value, (list, dict)):
            self.spend(measure(value))
        elif isinstance(value, str):
            self.spend(len(value) // CHARS_A_STEP)
        return value

    def constant(self, value: Value) -> Value:
        if type(value) not in (list, dict):
            return value
        self.spend(measure(value, constants=False) // 4)
        return freeze(value)
