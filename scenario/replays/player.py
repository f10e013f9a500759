"""Plays a trace again from its recorded replies, with no model."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from scenario.api.environment import Env
from scenario.api.inner import episode_of, program_of
from scenario.api.scenarios import Scenario
from scenario.errors import ContextOverflow, ServiceError, SimulationError
from scenario.models.base import WorldModel
from scenario.models.messages import Completion, Request
from scenario.replays.sources import scenario_of
from scenario.runtime.actions import ByUser, Malformed
from scenario.runtime.drivers import Models
from scenario.runtime.episode import Settings
from scenario.runtime.user.conversation import opening_of
from scenario.traces.first_states import state_digest
from scenario.traces.inner import stores_initial
from scenario.traces.recorder import options_of, turn_record
from scenario.traces.records import Exchange, Trace, Turn
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import preview
from scenario_compiler.evaluator.changes import apply, same

_COMPARED = ("observation", "failed", "source", "fired", "events", "changes", "user_calls")


@dataclass(frozen=True, slots=True)
class Replay:
    """What came of playing a trace again.

    Attributes:
        reward: The reward this time. It is None if the replay stopped early, or the episode is invalid or unfinished.
        difference: The first thing that differed, in words. It is None if the episode came out the same.
        turn: The turn that differed, from 1. It is None if no turn did, as for a difference at the start or the end.

    Example:
        >>> import scenario
        >>> [trace] = scenario.rollout("examples/refund_desk.scn", [7]).traces()
        >>> scenario.replay(trace)
        Replay(reward=1.0, difference=None, turn=None)
    """

    reward: float | None
    difference: str | None = None
    turn: int | None = None


class _Recording(WorldModel):
    """Gives a turn's replies in order. It never looks at the messages, whose wording may have improved."""

    name = "recording"

    def __init__(self) -> None:
        self.exchanges: deque[Exchange] = deque()
        self.listener: Callable[[Request, Exchange], None] | None = None

    async def complete(self, request: Request) -> Completion:
        if not self.exchanges or self.exchanges[0].purpose != request.purpose:
            raise SimulationError(
                f"it needs a reply from the model (to {request.purpose}) that the trace does not have"
            )
        exchange = self.exchanges.popleft()
        if exchange.overflow:
            raise ContextOverflow("The recorded messages did not fit.")
        if self.listener:
            self.listener(request, exchange)
        return Completion(exchange.text, cut_off=exchange.cut_off)


def replay(trace: Trace, scenario: Scenario | None = None) -> Replay:
    """Plays an episode again from its recorded replies. It needs no model and no other file.

    Args:
        trace: The episode, from `read_traces` or `Env.trace`.
        scenario: An edited scenario, to see whether the edit changes the episode. The default is the trace's source.

    Returns:
        The reward, and the first difference if there is one.

    Raises:
        CompileError: The trace's source or parameters cannot be used.
        EvaluationError: The scenario's code fails before the first turn. A later failure is a difference.
        ScenarioError: `trace` is not a `Trace`, or it `lacks` a file and no `scenario` is given.

    Example:
        >>> import scenario
        >>> [trace] = scenario.rollout("examples/refund_desk.scn", [7]).traces()
        >>> scenario.replay(trace).difference is None
        True
        >>> edited = scenario.loads(trace.source.replace("http.gateway_timeout", "http.conflict"))
        >>> scenario.replay(trace, edited).difference
        'turn ... differs: `observation` was ...'
    """
    if not isinstance(trace, Trace):
        raise ScenarioError(f"replay() takes one trace, not this {type(trace).__name__}: read_traces() reads a file's.")
    return replay_listening(trace, scenario, None)


def replay_listening(
    trace: Trace,
    scenario: Scenario | None,
    listener: Callable[[Request, Exchange], None] | None,
    excused: Collection[str] = (),
) -> Replay:
    """`listener` hears each request as it is made again, with the reply that it had.

    `excused` are the fields of a turn that may differ.
    """
    recording = _Recording()
    recording.listener = listener
    options, scenario = options_of(trace), scenario or scenario_of(trace)
    settings = Settings(
        trace.control,
        trace.model is not None,
        trace.judge is not None,
        judged=trace.judged,
        recorded=trace.stores,
        tracker_replies={turn.number: sum(e.purpose == "track" for e in turn.exchanges) for turn in trace.turns},
        unanswered=_unanswered(trace, scenario),
        **options,
    )
    env = Env(scenario, Models(recording, recording, share=False, store=None), settings)
    recording.exchanges = deque(trace.opening.exchanges if trace.opening else ())
    try:
        env.reset(trace.seed, {name: value for name, value in trace.params.items() if name in env.scenario.params})
    except ServiceError as error:  # An invariant calls a service, and the trace lacks that result.
        return Replay(None, None if trace.fault == "service" and not trace.turns else f"the start differs: {error}")
    except SimulationError as error:
        if trace.fault == "service" and trace.opening is None:  # A service did not start, so the user never spoke.
            return Replay(None)
        failed_then_too = trace.invalid and trace.opening is not None and not trace.opening.text
        return Replay(None, None if failed_then_too else f"the user's opening differs: {error}")
    spoken = opening_of(episode_of(env))
    if difference := _differs(
        "the user's opening", trace.opening and trace.opening.text, spoken and spoken.observation
    ):
        return Replay(None, difference)
    if difference := _first_state_differs(trace, env):
        return Replay(None, difference)
    state = env.state if trace.version == 1 else None  # A copy, which only version 1 needs.
    for turn in trace.turns:
        is_last = turn is trace.turns[-1] and trace.ending != "submitted"
        recording.exchanges = deque(turn.exchanges + (trace.judgements if is_last else []))
        action = Malformed(turn.observation) if turn.unrecordable else turn.action
        try:
            env.step(ByUser(action) if turn.by_user else action)
        except ScenarioError as error:
            return Replay(None, f"turn {turn.number} differs: {_newly_refused(turn, env)}{error}", turn.number)
        recorded, now = turn.model_dump(), turn_record(turn.number, episode_of(env).turns[-1]).model_dump()
        if state is not None and _have_one_effect(recorded["changes"], now["changes"], state, env):
            recorded["changes"] = now["changes"]
        for field in (field for field in _COMPARED if field not in excused):
            if difference := _differs(f"turn {turn.number} differs: `{field}`", recorded[field], now[field]):
                return Replay(None, difference, turn.number)
    return _finish(env, trace, recording)


def _unanswered(trace: Trace, scenario: Scenario) -> frozenset[str]:
    if all(trace.scores.get(gate) for gate in trace.gates):
        return frozenset()
    return frozenset(reward.name.id for reward in program_of(scenario).rewards) - trace.scores.keys()


def _newly_refused(turn: Turn, env: Env) -> str:
    """Why a turn that was played could not be played again, if a guard has become stricter since."""
    attempt = episode_of(env).attempt
    for then, now in zip(turn.exchanges, attempt.turn.exchanges if attempt and attempt.turn else (), strict=False):
        if now.rejected and not then.rejected:
            return f"the model's recorded reply is now refused, because {now.rejected}, so "
    return ""


def _first_state_differs(trace: Trace, env: Env) -> str | None:
    if not stores_initial(trace) and state_digest(episode_of(env).instance) == trace.initial_digest:
        return None
    try:
        return _differs("the first state", trace.initial, env.state)
    except ScenarioError:  # It was not stored, and cannot be drawn again.
        return "the first state differs from the one whose digest the trace has"


def _have_one_effect(recorded: list[Any], now: list[Any], state: dict[str, Any], env: Env) -> bool:
    """Applies a turn's recorded changes to `state`. Version 1 recorded a whole list where one item is recorded now."""
    try:
        for change in recorded:
            apply(state, change["path"], change["value"], change["removed"])
    except (LookupError, TypeError):
        return False
    if recorded == now:
        return True
    names, values = {change["path"][0] for change in recorded}, episode_of(env).state.values
    is_covered = all(change["path"][0] in names for change in now)
    return is_covered and all(name in values and same(state[name], values[name]) for name in names)


def _finish(env: Env, trace: Trace, recording: _Recording) -> Replay:
    if trace.ending == "submitted":
        recording.exchanges = deque(trace.judgements)
        try:
            env.submit(trace.reply)
        except ScenarioError as error:
            return Replay(None, f"the ending differs: {error}")
    ending = episode_of(env).ending
    if trace.invalid or trace.ending is None:
        return Replay(None, _differs("the ending", None, ending and ending.how))
    if ending is None:
        return Replay(None, "the ending differs: the episode goes on")
    difference = _differs("the reward", trace.reward, ending.reward) or _differs(
        "the scores", trace.scores, ending.scores
    )
    return Replay(ending.reward, difference)


def _differs(what: str, recorded: Any, now: Any) -> str | None:
    if recorded == now:
        return None
    if isinstance(recorded, str) and isinstance(now, str):
        same = next(
            (n for n, pair in enumerate(zip(recorded, now, strict=False)) if pair[0] != pair[1]),
            min(len(recorded), len(now)),
        )
        recorded, now = (f"…{text[same - 40 :]}" if same > 40 else text for text in (recorded, now))
    return f"{what} was {preview(recorded, 200)}, and is now {preview(now, 200)}"
