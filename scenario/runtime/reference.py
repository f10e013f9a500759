"""Plays reference calls on a scratch episode, for `same_state`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager

from scenario.errors import NeedsModel
from scenario.runtime.actions import as_scripted
from scenario.runtime.episode import Episode, Settings, TurnRecord
from scenario.runtime.step import act_alone
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Value, preview, to_json
from scenario_compiler.effects.calls import call_text


def reaches_same_state(episode: Episode, actions: list[dict[str, Value]]) -> bool:
    """Whether these calls, played from reset with no trigger, leave the state as the episode has it."""
    if episode.instance.program.services:
        return _reaches_same_services(episode, actions)
    with _played(episode, actions, Settings()) as scratch:
        return scratch.state.same_as(episode.state)


def _reaches_same_services(episode: Episode, actions: list[dict[str, Value]]) -> bool:
    """The scratch episode's whole log is one entry in this one's, so it is reused whole or not at all."""
    from scenario.runtime.services.base import Result

    services, verdicts = episode.services, list[bool]()

    def play(settings: Settings) -> Result:
        with _played(episode, actions, settings) as scratch:
            verdicts.append(scratch.state.same_as(episode.state))
            states.extend(_states(scratch))
            return Result(to_json(scratch.services.record()))

    states: list[Value] = []
    log = services.logged(f"same_state {to_json(actions)}", lambda: play(Settings(admission="extra")))
    if not verdicts:
        play(Settings(recorded={services.name: json.loads(log.text)}))
    return _states(episode) == states and verdicts[0]


def _states(episode: Episode) -> list[Value]:
    states = []
    for name in episode.instance.program.services:
        state, failure = episode.services.call_method(name, "state", [], {})
        if failure is not None:
            raise Fault(f"`{name}.state` failed: {failure}")
        states.append(state)
    return states


@contextmanager
def _played(episode: Episode, actions: list[dict[str, Value]], settings: Settings) -> Iterator[Episode]:
    with closing(Episode(episode.instance.undisturbed, settings)) as scratch:
        scratch.host = episode.host  # So that the trace holds the calls of `extern fn`s that a replay will need.
        if episode.instance.program.services:
            scratch.services.start(scratch)
        for number, action in enumerate(actions, 1):
            if _play(scratch, action, number):
                break
        yield scratch


def _play(scratch: Episode, action: dict[str, Value], number: int) -> bool:
    """Gives whether the call ended the episode."""
    scratch.checkpoint()
    record = TurnRecord(None, scratch.clock)
    try:
        ends = act_alone(scratch, as_scripted(action, scratch.instance.binding.user_tools), record)
        # A fallback stands in for a reply, but not for what the model would have done to tracked state.
        if record.source != "fallback" or not scratch.instance.program.tracked:
            return ends
    except EvaluationError as error:
        error.call = f"{call_text(record.tool or '', record.args or {})}, action {number} of `same_state`"
        raise
    except NeedsModel:
        pass
    hint = "leave it out of the actions if it changes no state, or give the tool a body that needs no model"
    raise Fault(f"action {number} of `same_state`, a call of {preview(action['name'])}, needs a model", hint)
