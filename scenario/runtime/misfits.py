"""What an agent's argument breaks is the agent's doing, and stops no rollout.

Two kinds are to blame. One does not fit its schema and ran under `arguments: "unchecked"`: it answers for any error.
The other fits, but is large: it answers only for passing a limit. Every other error is the author's bug.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from scenario.runtime.actions import Request, bad_arguments
from scenario.runtime.episode import Ending, Episode, TurnRecord
from scenario.runtime.rewards import end_episode, note_on_last_turn
from scenario.runtime.tries import Asking
from scenario.runtime.turn import check_invariants
from scenario_compiler.core.errors import EvaluationError, LimitError
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.values import Value

_KEPT = "misfit"  # In an episode's notes: the tool of the first such call that later code can meet.
# A limit that is passed with nothing larger than these is the author's bug. `fib(40)` is past the limit of steps.
_MODEST_NUMBER, _MODEST_ITEMS, _MODEST_TEXT = 20, 20, 1_000
_LARGE_AS_TEXT = re.compile(r"[-+]?(?:[0-9][0-9_.,]{2,}|[0-9.]+[eE][-+]?[0-9]+)|(?:9999|0001)-.*")


def is_suspect(episode: Episode, request: Request) -> bool:
    """Whether code that fails in this call may have met a value that its schemas rule out."""
    return request.misfit is not None or _KEPT in episode.notes


def run_or_refuse(episode: Episode, record: TurnRecord, request: Request, running: Asking[None]) -> Asking[bool]:
    """Gives whether the call ran. If the scenario's code fails, the call is undone, and is a failed observation."""
    checkpoint = episode.checkpoint()
    try:
        yield from running
        check_invariants(episode, changed=bool(record.changes))
    except EvaluationError as error:
        if request.misfit:
            text = str(bad_arguments(request.tool, request.misfit))
        else:
            earlier = episode.notes[_KEPT]
            text = f"Error: `{request.tool.name}` failed, after an earlier call of `{earlier}` had bad arguments."
        _refuse(episode, checkpoint, record, text, error)
        return False
    if _KEPT not in episode.notes and (record.changes or _reads_history(episode)):
        episode.note(_KEPT, request.tool.name)
    return True


def _reads_history(episode: Episode) -> bool:
    return any("history" in unit.uses.context for unit in episode.instance.program.analysis.units.values())


def refuse_if_too_large(episode: Episode, checkpoint: tuple[Any, ...], record: TurnRecord, error: LimitError) -> None:
    """Makes the turn a failed observation, or raises `error` if no argument is to blame."""
    if not (_is_large(record.args) or any(_large_arguments(episode))):
        raise error
    text = f"Error: `{record.tool}` failed: a value in this call, or in an earlier one, is too large."
    _refuse(episode, checkpoint, record, text, error)


def _is_large(value: Value) -> bool:
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return len(value) > _MODEST_ITEMS or any(map(_is_large, items))
    if isinstance(value, str):  # Code may read a number or a date from it.
        return len(value) > _MODEST_TEXT or bool(_LARGE_AS_TEXT.fullmatch(value.strip()))
    return isinstance(value, int | float) and (abs(value) > _MODEST_NUMBER or 0 < abs(value) < 1e-9)


def _large_arguments(episode: Episode) -> Iterator[str]:
    """The tools of the calls whose large arguments later code can meet."""
    leaves_trace = _reads_history(episode) or episode.clock > len(episode.turns)
    return (str(turn.tool) for turn in episode.turns if (turn.changes or leaves_trace) and _is_large(turn.args))


def _refuse(
    episode: Episode, checkpoint: tuple[Any, ...], record: TurnRecord, text: str, error: EvaluationError
) -> None:
    """The error may quote the hidden state, so it goes to the trace, and not to the agent."""
    externs = list(episode.host.calls)  # A replay needs them to get as far.
    episode.restore(checkpoint)
    episode.host.calls[:] = externs
    if episode.instance.program.services:
        episode.services.redo()
    record.observation, record.failed, record.source = searchable(text), True, "declared"
    record.tool = record.args = None
    record.fired, record.events, record.changes, record.verdicts, record.user_calls = [], [], [], [], []
    record.notes.append(f"The call was undone, as bad arguments may have caused this error: {_line(error)}")


def score(episode: Episode, how: Literal["submitted", "ended", "truncated"], reply: str) -> Asking[None]:
    """An episode whose rewards a bad argument broke earns 0. Were it dropped, the agent could escape any penalty."""
    try:
        yield from end_episode(episode, how, reply)
    except EvaluationError as error:
        tool = episode.notes.get(_KEPT)
        if isinstance(error, LimitError):
            tool = tool or next(_large_arguments(episode), "submit" if _is_large(reply) else None)
        if tool is None:
            raise
        note_on_last_turn(
            episode, f"The reward is 0, as bad arguments for `{tool}` may have caused this: {_line(error)}"
        )
        judgements = list(episode.attempt.judgements or ()) if episode.attempt else []
        episode.ending = Ending(how, reply, 0.0, {}, {}, judgements)


def _line(error: EvaluationError) -> str:
    return f"{error.diagnostic.span.place}: {error.diagnostic.message}"
