"""When a perturbation or an event fires."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.checks.toolset import names_on, places_of, tools_of
from scenario_compiler.core.dice import Dice, key_of, nth_key
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, describe, preview
from scenario_compiler.effects import Effect
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.statements import Compiler
from scenario_compiler.syntax import nodes


class Trigger:
    """What a `perturb` or an `event` is for every episode."""

    def __init__(self, node: nodes.Block, analysis: Analysis, compiler: Compiler) -> None:
        self.node = node
        self.name = node.name.id
        self.on = frozenset(tools_of(node, analysis))
        self.places = places_of(node, analysis)
        self.named = frozenset(names_on(node))
        self.keys = {
            field: key_of("trigger", self.name, field) for field in (*_SETTINGS, "when", "until", "effect", "do")
        }
        self.codes = {
            entry.name.id: compiler.expression(entry.value) for entry in node.entries if entry.name.id != "on"
        }
        self.do: Code | None = compiler.block(node.dos[0].body) if node.dos else None
        until = node.get("until")
        reads = analysis.uses(until).context if until else {}
        # An `until` about the arguments has nothing to read in another tool's call, unless it asks which tool.
        self.until_sees_every_call = "args" not in reads or "tool" in reads

    def evaluate(self, field: str, frame: Frame, key: int, number: int) -> Value:
        frame.position = nth_key(key ^ self.keys[field], number)
        return self.codes[field](frame)

    def effect(self, frame: Frame, key: int, count: int) -> Effect:
        """Its draws depend on the count, so that the prompt can say what each call meets."""
        effect = self.evaluate("effect", frame, key, count)
        if not isinstance(effect, Effect):
            raise self.fault("effect", f"`effect` needs an effect, not {describe(effect)}", "such as `fail(reply)`")
        return effect

    def fault(self, field: str, message: str, hint: str | None = None) -> EvaluationError:
        return EvaluationError((self.node.get(field) or self.node).span, message, hint)


class Progress(NamedTuple):
    """How far a trigger has got in an episode."""

    counted: int = 0
    fired: int = 0
    held: bool = False
    """It has fired, and its `until` has not held since."""
    spent: bool = False
    """`until` ended it, and nothing has changed since that would start it afresh."""


def _is_count(value: Value, least: int = 1) -> bool:
    return type(value) is int and value >= least


_SETTINGS: dict[str, tuple[Callable[[Value], bool], str]] = {
    "calls": (
        lambda value: all(map(_is_count, value if isinstance(value, list) else [value])),
        "a call's number from 1, a range or a list of them",
    ),
    "every": (_is_count, "a whole number from 1"),
    "chance": (lambda value: isinstance(value, (int, float)) and 0 <= value <= 1, "a probability from 0 to 1"),
    "limit": (lambda value: _is_count(value, least=0), "a whole number from 0"),
}


class Schedule:
    """A trigger with its settings drawn for one episode."""

    __slots__ = ("calls", "chance", "every", "key", "limit", "trigger")

    def __init__(self, trigger: Trigger, frame: Frame, key: int) -> None:
        settings = {field: trigger.evaluate(field, frame, key, 0) for field in _SETTINGS if field in trigger.codes}
        for field, value in settings.items():
            fits, wanted = _SETTINGS[field]
            if value is not None and not fits(value):
                raise trigger.fault(field, f"`{field}` needs {wanted}, not {preview(value)}")
        calls = settings.get("calls")
        self.trigger = trigger
        self.key = key
        self.calls = None if calls is None else frozenset(calls if isinstance(calls, list) else [calls])
        self.every: int | None = settings.get("every")
        self.chance: float | None = settings.get("chance")
        self.limit: int | None = settings.get("limit")

    @property
    def picks_all(self) -> bool:
        return self.calls is None and self.every in (None, 1) and self.chance in (None, 1)

    def picks(self, count: int) -> bool:
        """Whether it is due on the `count`th call that passes `on` and `when`. The prompt lists the same numbers."""
        if (self.calls is not None and count not in self.calls) or (self.every and count % self.every):
            return False
        return (
            self.chance is None
            or Dice(nth_key(self.key ^ _LUCK ^ self.trigger.keys["chance"], count)).unit() < self.chance
        )

    def consider(self, progress: Progress, frame: Frame, covering: bool = False) -> tuple[Progress, bool]:
        """Counts a call, and says whether the trigger is due. While `covering` the screen, it meets any call."""
        trigger, turn = self.trigger, frame.context["turn"]
        counted, fired, held, spent = progress
        if self.limit is not None and fired >= self.limit:
            return progress, False
        is_on = frame.context["tool"] in trigger.on
        if is_on and trigger.places:
            is_on = not trigger.named.isdisjoint([frame.context["tool"], *frame.context.get("places", ())])
        if not (is_on or held or spent):
            return progress, False
        released = False
        if (held or spent) and (is_on or trigger.until_sees_every_call):
            ends = bool(trigger.evaluate("until", frame, self.key, turn))
            released, held, spent = held and ends, held and not ends, ends
        passes = is_on and ("when" not in trigger.codes or bool(trigger.evaluate("when", frame, self.key, turn)))
        counted += passes
        spent = spent and self.picks_all and (passes or not is_on)
        due = (is_on or covering) if held else passes and not released and not spent and self.picks(counted)
        return Progress(counted, fired, held, spent), due

    def fire(self, progress: Progress) -> Progress:
        return Progress(progress.counted, progress.fired + 1, "until" in self.trigger.codes)


_LUCK = key_of("luck")
