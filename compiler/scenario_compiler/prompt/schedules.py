"""Says in words when each trigger fires and what it does, with the dice already rolled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.core.quoting import code, fenced, inert
from scenario_compiler.effects import Effect, Overlay, overrules
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.triggers import Schedule, Trigger
from scenario_compiler.prompt.listings import Listings

_MOST_CALLS = 2_000


class Described(NamedTuple):
    name: str
    lines: list[str]
    parts: list[str]


def _joined(words: Sequence[str], last: str = "and") -> str:
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def _calls(numbers: Sequence[int]) -> str:
    return f"call{'s' * (len(numbers) > 1)} {_joined([str(number) for number in numbers])}"


def known_effect(instance: Instance, schedule: Schedule, count: int = 1) -> Effect | None:
    """A perturbation's effect on its `count`th call, if that can be known at reset."""
    written = schedule.trigger.node.get("effect")
    if written is None or instance.program.analysis.uses(written).varies_within_episode:
        return None
    return schedule.trigger.effect(instance.frame(), instance.key, count)


class Schedules:
    def __init__(self, instance: Instance, listings: Listings) -> None:
        self.instance = instance
        self.listings = listings
        self.horizon = range(1, min(instance.max_turns, _MOST_CALLS) + 1)

    def describe(self, schedules: list[Schedule]) -> list[Described]:
        """Leaves out the triggers that cannot fire in this episode."""
        described, unseen = [], self.instance.max_turns > _MOST_CALLS
        for schedule in schedules:
            due, written = self._due(schedule), schedule.trigger.node.get("when")
            if due or (unseen and schedule.limit != 0):
                when = self.listings.condition(written) if written else ""
                described += [] if when is None else [self._describe(schedule, due, when)]
        return described

    def _due(self, schedule: Schedule) -> list[int]:
        due = [count for count in self.horizon if schedule.picks(count)]
        return due[: schedule.limit] if schedule.limit == 0 or self._is_certain(schedule) else due

    def _kinds(self, schedule: Schedule) -> set[type[Effect]]:
        """The classes that a trigger's effect can be of."""
        written = schedule.trigger.node.get("effect")
        used = (
            [BUILTINS[name].function for name in self.instance.program.analysis.uses(written).builtins]
            if written
            else []
        )
        return {cls for cls in used if isinstance(cls, type) and issubclass(cls, Effect)}

    def _may_be_passed_over(self, schedule: Schedule) -> bool:
        perturbs = self.instance.perturbs
        place = perturbs.index(schedule) if schedule in perturbs else 0  # An event has no effect.
        return any(
            overrules(theirs, own, number < place)
            for own in self._kinds(schedule)
            for number, rival in enumerate(perturbs)
            if rival is not schedule and rival.trigger.on & schedule.trigger.on
            for theirs in self._kinds(rival)
        )

    def _is_certain(self, schedule: Schedule) -> bool:
        """Whether it fires each time that it is due, so that its limit can be counted off now."""
        conditional = any(kind.can_fire is not Effect.can_fire for kind in self._kinds(schedule))
        overlays = any(Overlay in self._kinds(other) for other in self.instance.perturbs)
        return not ("until" in schedule.trigger.codes or conditional or overlays or self._may_be_passed_over(schedule))

    @property
    def may_clash(self) -> bool:
        return any(map(self._may_be_passed_over, self.instance.perturbs))

    def _describe(self, schedule: Schedule, due: list[int], when: str) -> Described:
        node = schedule.trigger.node
        tools = [code(name) for name in self.instance.binding.all_tools if name in schedule.trigger.on]
        programs = self.instance.program.analysis.programs
        tools += [f"the program {code(name)}" for name in programs if name in schedule.trigger.on]
        agents = " of the agent's" if self.instance.binding.user_tools else ""
        calls = f"calls of {_joined(tools, 'or')}" if node.get("on") else f"calls of any tool{agents}"
        if schedule.trigger.places:
            calls = self._at_places(schedule.trigger)
        until = node.get("until")
        lines = [f"Counts {calls}" + (f" for which {code(when)} holds." if when else ".")]
        times = "once" if schedule.limit == 1 else f"{schedule.limit} times"
        is_capped = schedule.limit is not None and not self._is_certain(schedule)
        cap = f", until it has happened {times}" if is_capped and not until else ""
        lines.append(f"{'Starts' if until else 'Happens'} on {self._which(schedule, due)}{cap}.")
        if until:
            lasts_on = "calls of any tool" if Overlay in self._kinds(schedule) else calls
            lines += self._lasting(schedule, lasts_on, code(self.listings.expression(until)))
            lines += [f"It happens {times} in all, at most."] if is_capped else []
        parts = self._effects(schedule, list(self.horizon) if until else due)
        for do in node.dos:
            parts.append(f"{'It also runs' if parts else 'It runs'} this:\n\n{fenced(self.listings.block(do.body))}")
        return Described(schedule.trigger.name, lines, parts)

    def _at_places(self, trigger: Trigger) -> str:
        screens = self.instance.program.screens
        kinds = [f"calls of {code(name)}" for name in sorted(trigger.named.difference(trigger.places))]
        kinds += [
            f"actions made on the screen {code(name)}"
            if name in screens
            else f"actions that work the widget {code(name)}"
            for name in trigger.places
        ]
        return _joined(kinds)

    def _lasting(self, schedule: Schedule, calls: str, ends: str) -> list[str]:
        lines = [
            f"Once started, it happens on all {calls}. It stops at, and spares, the first call made when {ends} holds."
        ]
        if schedule.picks_all:
            lapse = ", or after a call that it does not count" if "when" in schedule.trigger.codes else ""
            lines.append(f"It can start again only when that no longer holds{lapse}.")
        return lines

    def _which(self, schedule: Schedule, due: list[int]) -> str:
        if schedule.picks_all and len(due) == len(self.horizon):
            return "every one of them"
        listed = _calls(due) if due else "none"
        if self.instance.max_turns > _MOST_CALLS:
            return f"{listed} of the first {_MOST_CALLS:,} by that count"
        return f"{listed} by that count, and on no other"

    def _effects(self, schedule: Schedule, counts: list[int]) -> list[str]:
        written = schedule.trigger.node.get("effect")
        if written is None:
            return []
        draws = self.instance.program.analysis.uses(written).draws
        sentences: dict[str, list[int]] = {}
        for count in counts if draws else [1]:
            effect = known_effect(self.instance, schedule, count)
            if effect is None:
                return [
                    f"When it happens, work out this effect and apply it: {code(self.listings.expression(written))}"
                ]
            sentences.setdefault(effect.sentence(), []).append(count)
        return [
            _quoted("When it happens" if len(sentences) == 1 else f"On {_calls(numbers)}", sentence)
            for sentence, numbers in sentences.items()
        ]


def _quoted(occasion: str, sentence: str) -> str:
    words, gap, block = sentence.partition("\n\n")
    return f"{occasion}, {inert(' '.join(words.split()))}" + (f"\n\n{fenced(block)}" if gap else "")
