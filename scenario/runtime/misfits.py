"""Under `arguments: "unchecked"`, a call that does not fit its schema runs. What it breaks is the agent's doing."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from scenario.runtime.actions import Request, bad_arguments
from scenario.runtime.episode import Ending, Episode, TurnRecord
from scenario.runtime.rewards import end_episode
from scenario.runtime.tries import Asking
from scenario.runtime.turn import check_invariants
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.patterns import searchable

_KEPT = "misfit"  # In an episode's notes: the tool of the first such call that later code can meet.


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
        externs = list(episode.host.calls)  # A replay needs them to get as far.
        episode.restore(checkpoint)
        episode.host.calls[:] = externs
        if episode.instance.program.services:
            episode.services.redo()
        _refuse(episode, record, request, error)
        return False
    if _KEPT not in episode.notes and (record.changes or _reads_history(episode)):
        episode.note(_KEPT, request.tool.name)
    return True


def _reads_history(episode: Episode) -> bool:
    return any("history" in unit.uses.context for unit in episode.instance.program.analysis.units.values())


def _refuse(episode: Episode, record: TurnRecord, request: Request, error: EvaluationError) -> None:
    """The error may quote the hidden state, so it goes to the trace, and not to the agent."""
    if request.misfit:
        text = str(bad_arguments(request.tool, request.misfit))
    else:
        text = (
            f"Error: `{request.tool.name}` failed, after an earlier call of `{episode.notes[_KEPT]}` had bad arguments."
        )
    record.observation, record.failed, record.source = searchable(text), True, "declared"
    record.tool = record.args = None
    record.fired, record.events, record.changes, record.verdicts, record.user_calls = [], [], [], [], []
    record.notes.append(f"The call was undone, as bad arguments may have caused this error: {_line(error)}")


def score(episode: Episode, how: Literal["submitted", "ended", "truncated"], reply: str) -> Asking[None]:
    """An episode whose rewards a bad argument broke earns 0. Were it dropped, the agent could escape any penalty."""
    try:
        yield from end_episode(episode, how, reply)
    except EvaluationError as error:
        if _KEPT not in episode.notes:
            raise
        last = episode.turns[-1]
        note = f"The reward is 0, as bad arguments for `{episode.notes[_KEPT]}` may have caused this: {_line(error)}"
        episode.state.journal.put(episode.turns, len(episode.turns) - 1, replace(last, notes=[*last.notes, note]))
        judgements = list(episode.attempt.judgements or ()) if episode.attempt else []
        episode.ending = Ending(how, reply, 0.0, {}, {}, judgements)


def _line(error: EvaluationError) -> str:
    return f"{error.diagnostic.span.place}: {error.diagnostic.message}"
