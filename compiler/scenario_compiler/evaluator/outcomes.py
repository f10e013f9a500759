"""The ways a tool's body can end, besides a value or `fail`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scenario_compiler.analysis.builtins import Data, builtin
from scenario_compiler.core.values import Opaque, Value, freeze, plain, to_text

if TYPE_CHECKING:
    from scenario_compiler.evaluator.frame import Frame

outcome = builtin("Outcomes")
_NO_FALLBACK: Any = object()


def _snapshots(values: Value) -> list[Value]:
    listed = [] if values is None else values if isinstance(values, list) else [values]
    plain(listed)  # Refuses what is not data.
    return [freeze(value) for value in listed if value is not None and value != ""]


@builtin("Outcomes", name="simulate")
class Simulation(Opaque):
    """The model writes the reply. It must mention every fact and no `never`; `fallback` serves when it cannot."""

    noun = "a `simulate(…)`"

    def __init__(
        self, frame: Frame | None, how: str = "", facts: Data = None, never: Data = None, fallback: Data = _NO_FALLBACK
    ) -> None:
        self.how = how
        self.facts = _snapshots(facts)
        self.never = _snapshots(never)
        self.fallback = None if fallback is _NO_FALLBACK else to_text(fallback)


@outcome
class Default(Opaque):
    """What the built-in or imported tool that this one replaces would answer."""

    noun = "a `default()`"

    def __init__(self, frame: Frame) -> None:
        pass


@outcome
class End(Opaque):
    """The agent sees the value, and the episode is over."""

    noun = "an `end(…)`"

    def __init__(self, frame: Frame, value: Data = "") -> None:
        self.text = to_text(value)
