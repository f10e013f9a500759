"""Decides what fires on a call, and applies it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from scenario.runtime.episode import Episode
from scenario_compiler.core.errors import Fault
from scenario_compiler.effects import Effect, Hide, Instruct, Overlay, Paginate, Shape, Takeover, overrules
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.effects.order import Shaping
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.program.triggers import Progress, Schedule

_FRESH = Progress()
_FELT = "felt"


class Fired(NamedTuple):
    schedule: Schedule
    effect: Effect


def count_call(episode: Episode, schedule: Schedule, frame: Frame, covering: bool = False) -> bool:
    """Counts this call for a trigger, and says whether the trigger is due."""
    before = episode.notes.get(schedule.trigger, _FRESH)
    after, due = schedule.consider(before, frame, covering)
    if after != before:
        episode.note(schedule.trigger, after)
    return due


def mark_fired(episode: Episode, schedule: Schedule) -> None:
    episode.note(schedule.trigger, schedule.fire(episode.notes.get(schedule.trigger, _FRESH)))


class Perturbations:
    """What fires on one call. Every `when` and `effect` sees the state as it was before any `do`."""

    def __init__(
        self, episode: Episode, call: Call, frame: Frame, is_on_screen: bool, among: Sequence[Schedule] | None = None
    ) -> None:
        # Talk and the user's own calls touch no screen, so an overlay neither stops them nor is closed by them.
        covering = episode.cover[0] if episode.cover and is_on_screen else None
        due = [
            found
            for schedule in (episode.instance.perturbs if among is None else among)
            if count_call(episode, schedule, frame, schedule.trigger.name == covering)
            and (found := _effect(episode, schedule, call, frame))
        ]
        self.closes_overlay = covering is not None and not any(isinstance(effect, Overlay) for _, effect in due)
        winner = next((found for found in due if isinstance(found.effect, Takeover)), None) if due else None
        self.winner = None if self.closes_overlay else winner
        if winner or self.closes_overlay:
            taker = type(self.winner.effect) if self.winner else Overlay
            due = [found for found in due if found is self.winner or not overrules(taker, type(found.effect), True)]
        self.fired, self._episode = due, episode
        self.hide = Hide.all_of([effect for _, effect in due if isinstance(effect, Hide)]) if due else None
        for schedule, _ in due:
            mark_fired(episode, schedule)

    @property
    def call_runs(self) -> bool:
        takeover = self.winner.effect if self.winner else None
        return takeover.runs if isinstance(takeover, Takeover) else not self.closes_overlay

    def apply(self, reply: Reply, call: Call, paging: Effect | None = None) -> Reply:
        """`paging` cut the first page of a list, and cuts this later one whether or not its trigger fired."""
        if not self.fired and not paging:
            return reply
        effects = [effect for _, effect in self.fired if not isinstance(effect, Hide)]
        if paging and not self.winner and not self.closes_overlay:
            effects = [paging if isinstance(effect, Paginate) else effect for effect in effects]
            effects = effects if paging in effects else [paging, *effects]
        shaping = Shaping(call, [effect for _, effect in self.fired if isinstance(effect, Hide)], self.hide)
        shown = shaping.apply(effects, reply)
        for schedule, effect in self.fired:
            key = _FELT, schedule.trigger.name
            if key not in self._episode.notes and (effect in shaping.changed or self._acts_unseen(effect, reply, call)):
                self._episode.note(key, True)
        return shown

    def _acts_unseen(self, effect: Effect, own: Reply, call: Call) -> bool:
        """Whether an effect does its work elsewhere than on the text of the call's own reply."""
        if isinstance(effect, Hide):  # A model is told beforehand, and a built-in tool may leave the value out itself.
            return own.source != "declared" or self._episode.instance.binding.all_tools[call.tool].extends_builtin
        if isinstance(effect, Takeover):
            return not effect.runs
        return own.source != "declared" if isinstance(effect, Instruct) else not isinstance(effect, Shape)


def felt_in(episode: Episode) -> set[str]:
    """The perturbations that have changed something in this episode."""
    names = (schedule.trigger.name for schedule in episode.instance.perturbs)
    return {name for name in names if (_FELT, name) in episode.notes}


def _effect(episode: Episode, schedule: Schedule, call: Call, frame: Frame) -> Fired | None:
    trigger = schedule.trigger
    effect = trigger.effect(frame, schedule.key, episode.notes.get(trigger, _FRESH).counted)
    try:
        return Fired(schedule, effect) if effect.can_fire(call) else None
    except Fault as fault:
        raise trigger.fault("effect", fault.message, fault.hint) from None
