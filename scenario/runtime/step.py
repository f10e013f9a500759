"""One turn, from the agent's action to its observation. If it raises or is closed, the episode is as it was."""

from __future__ import annotations

import pickle
from contextlib import closing

from scenario.records import Start, Step
from scenario.runtime.actions import ByUser, Malformed, action_text, read_action
from scenario.runtime.assignment import answerers_of
from scenario.runtime.calls import begun, run_call
from scenario.runtime.episode import Attempt, Episode, TurnRecord
from scenario.runtime.misfits import is_suspect, refuse_if_too_large, run_or_refuse, score
from scenario.runtime.tries import Asking, Pause
from scenario.runtime.turn import check_invariants
from scenario.runtime.user.conversation import first_observation
from scenario_compiler.core.errors import EvaluationError, LimitError
from scenario_compiler.core.patterns import searchable
from scenario_compiler.effects.calls import call_text
from scenario_compiler.text.thinking import apart


def start_of(episode: Episode) -> Start:
    instance, derived = episode.instance, episode.instance.binding.derived
    if "definitions" not in derived:
        derived["definitions"] = pickle.dumps([tool.definition() for tool in instance.binding.tools.values()])
    tools = pickle.loads(derived["definitions"])  # The quickest way to the caller's own copy.
    return Start(instance.task_text("prompt"), instance.task_text("system"), tools, first_observation(episode))


def play_turn(episode: Episode, action: object) -> Asking[Step]:
    checkpoint = episode.checkpoint()
    record = TurnRecord(None, episode.clock)
    episode.attempt = Attempt(record)
    try:
        try:
            ends = yield from act(episode, action, record)
            _pass_turn(episode, record)
        except LimitError as error:
            refuse_if_too_large(episode, checkpoint, record, error)
            ends = False
            _pass_turn(episode, record)
        if ends or len(episode.turns) >= episode.instance.max_turns:
            yield from score(episode, "ended" if ends else "truncated", "")
    except BaseException as error:
        episode.restore(checkpoint)
        if isinstance(error, EvaluationError):
            error.seed = episode.instance.seed
            error.call = error.call or (record.tool and call_text(record.tool, record.args or {}))
        raise
    record.finish()
    return _step(
        episode, Step(record.observation, record.failed, source=record.source, perturbations=list(record.fired))
    )


def _pass_turn(episode: Episode, record: TurnRecord) -> None:
    episode.clock += 1
    episode.append(episode.turns, record)
    check_invariants(episode, changed=bool(record.changes))


def submit(episode: Episode, reply: str) -> Asking[Step]:
    checkpoint = episode.checkpoint()
    _, reply = apart(reply)  # No reward and no judge reads the thinking.
    episode.attempt = Attempt(None, reply)
    try:
        yield from score(episode, "submitted", reply)
    except BaseException as error:
        episode.restore(checkpoint)
        if isinstance(error, EvaluationError):
            error.seed = episode.instance.seed
        raise
    return _step(episode, Step(""))


def _step(episode: Episode, step: Step) -> Step:
    episode.state.journal.commit()
    episode.state.release()
    episode.attempt = None
    if ending := episode.ending:
        step.done, step.truncated = True, ending.how == "truncated"
        step.reward, step.scores = ending.reward, dict(ending.scores)
    return step


def act(episode: Episode, action: object, record: TurnRecord) -> Asking[bool]:
    """Gives whether the call ended the episode."""
    instance = episode.instance
    if isinstance(action, ByUser):
        action, record.by_user = action.action, True
    try:
        record.action = action_text(action)
        tools = instance.binding.user_tools if record.by_user else instance.binding.tools
        request = read_action(record.action, tools, instance.program.domain, bool(instance.program.user))
        call = begun(episode, record, request)
    except Malformed as malformed:
        record.observation, record.failed = searchable(str(malformed)), True
        return False

    turn = call.turn
    running = run_call(call, answerers_of(instance.binding)[turn.tool.name])
    if not is_suspect(episode, request):
        yield from running
    elif not (yield from run_or_refuse(episode, record, request, running)):
        return False
    if record.changes:
        episode.append(episode.changes, *record.changes)
    episode.clock = turn.frame.context["clock"]
    return turn.ends


def act_alone(episode: Episode, action: object, record: TurnRecord) -> bool:
    """Plays a turn of a scratch episode, which has no model. Nothing is scored, and `max_turns` is no limit.

    Gives whether the call ended the episode. Raises `NeedsModel` for a call that only a model can answer.
    """
    with closing(act(episode, action, record)) as playing:
        try:
            while True:
                need = next(playing)
                assert isinstance(need, Pause)  # Whatever paused waits for its own work.
        except StopIteration as played:
            episode.clock += 1
            episode.append(episode.turns, record)
            return bool(played.value)
