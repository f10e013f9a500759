"""A turn in progress: what its stages share."""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence
from functools import cached_property

from scenario.runtime.actions import Request
from scenario.runtime.briefing import Told
from scenario.runtime.dialogue import Dialogue, now
from scenario.runtime.episode import Episode, S, TurnRecord
from scenario.runtime.perturbations import Perturbations
from scenario_compiler.analysis.sites import SERVICES
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.dice import key_of, nth_key
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Value, freeze
from scenario_compiler.effects import Effect, Shape, Takeover
from scenario_compiler.effects.calls import Call, Reply
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.outcomes import Simulation
from scenario_compiler.program.program import Check
from scenario_compiler.program.tools import Tool
from scenario_compiler.program.triggers import Schedule


def is_prompted(episode: Episode, tool: Tool) -> bool:
    """The user is played apart under either control, and so are their calls."""
    return episode.settings.control == "prompted" and tool.name not in episode.instance.binding.user_tools


class Turn:
    def __init__(self, episode: Episode, record: TurnRecord, request: Request, target: str, offset: int) -> None:
        instance, tool = episode.instance, request.tool
        self.episode = episode
        self.record = record
        self.request = request
        self.tool = tool
        self.is_prompted = is_prompted(episode, tool)
        self.is_talk = tool.talks
        self.is_users = tool.name in instance.binding.user_tools
        self.is_on_screen = not (self.is_talk or self.is_users)
        self.ends = False
        self.is_tracked = False  # Its answerer has asked the tracker all that there is to ask.
        self.simulation: Simulation | None = None  # What the model was asked for, if the reply is the model's to write.

        self.call = call = Call(
            tool.name, freeze({**tool.defaults, **request.given}), instance.program.domain, episode.shown
        )
        args = freeze({**call.args, "cursor": request.cursor}) if tool.paginated else call.args
        record.tool, record.args = tool.name, args
        self.frame = episode.frame(
            turn=len(episode.turns) + 1, clock=record.clock, tool=tool.name, args=args, target=target
        )
        self.identity: Hashable = None  # Of "the same call", where some effect asks.
        if instance.program.remembers_calls:
            self.identity = "last", tool.name, json.dumps(args, sort_keys=True)
            call.previous = episode.notes.get(self.identity)
        if tool.paginated:
            call.offset, call.cursor = offset, f"c_{instance.key ^ key_of('cursor', len(episode.turns)):016x}"[:14]

    def begin(self) -> None:
        """Decides the perturbations, and does what they do before the call."""
        self.perturbations = Perturbations(self.episode, self.call, self.frame, self.is_on_screen)
        self.record.taken_over = self.perturbations.winner is not None
        for schedule, effect in self.perturbations.fired:
            self.record.fired.append(schedule.trigger.name)
            effect.prepare(self.call)
            self.run_do(schedule)

    @cached_property
    def dialogue(self) -> Dialogue:
        return Dialogue(self.episode, self.record, self.perturbations.hide)

    @property
    def told(self) -> Told:
        return self.dialogue.told if "dialogue" in self.__dict__ else ()

    @property
    def ran_with(self) -> dict[str, Value]:
        """The arguments that the agent gave, as effects left them, in the order that the tool declares."""
        return {name: value for name, value in self.call.args.items() if name in self.request.given}

    def store(self, cls: type[S]) -> S:
        """This episode's store of that class."""
        return self.episode.store(cls)

    def run_do(self, schedule: Schedule) -> None:
        trigger = schedule.trigger
        if trigger.do:
            self.frame.position = nth_key(schedule.key ^ trigger.keys["do"], self.episode.notes[trigger].fired)
            trigger.do(self.frame)
            self.settle(trigger.node.span)

    def settle(self, place: Span) -> None:
        try:
            self.record.changes += self.episode.state.settle()
        except Fault as fault:
            raise placed(fault, place) from None

    def as_it_ran(self, own: Reply) -> tuple[str, bool]:
        """The reply before effects, but with nothing hidden in it, and whether the agent saw that very text."""
        hide, fired = self.perturbations.hide, self.perturbations.fired
        is_seen = not self.is_users and not any(isinstance(effect, (Takeover, Shape)) for _, effect in fired)
        return hide.apply(own, self.call).text if hide else own.text, is_seen

    def remember(self, own: Reply) -> None:
        """Adds the call to the world model's history. The user keeps their own."""
        if self.is_talk:
            return
        episode, (text, is_seen) = self.episode, self.as_it_ran(own)
        past = now(episode, self.tool.name, self.ran_with, self.told, text)
        episode.append(episode.dialogue, past if is_seen else past._replace(seen=False))
        if not own.failed and self.is_on_screen and self.call.domain.is_screen(self.tool.name, text):
            episode.screen = text

    def shape(self, own: Reply | None, paging: Effect | None) -> Reply:
        """What the agent sees of the call's own reply, or of a call that did not run."""
        cover = self.episode.cover
        shown = self.perturbations.apply(own or Reply(cover[1] if cover else ""), self.call, paging)
        return (
            shown._replace(source=own.source)
            if own and shown.source != own.source and not self.perturbations.winner
            else shown
        )


def broken_invariants(episode: Episode, checks: Sequence[Check]) -> list[Check]:
    frame = episode.frame()
    return [check for check in checks if not check.code(frame)]


def check_invariants(episode: Episode, changed: bool) -> None:
    checks = episode.instance.program.invariants
    if checks and episode.settings.admission is None:
        checks = [
            check for check in checks if SERVICES not in episode.instance.program.analysis.uses(check.node).context
        ]
    if checks and (due := [check for check in checks if changed or check.timed]):
        for check in broken_invariants(episode, due):
            hint = "an invariant must hold whatever the agent does; to penalize an action, use a reward's `gate`"
            raise EvaluationError(check.node.span, "the scenario's own code broke this invariant", hint)
