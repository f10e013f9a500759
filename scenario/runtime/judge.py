"""Asks a model for a reward's score, by a rubric."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from scenario.models.messages import Message, Request
from scenario.runtime.briefing import change_lines, clues_in
from scenario.runtime.budget import LEAST_WITH_STATE, note, room_beside, shrinking, turn_lines
from scenario.runtime.dialogue import Past, affinity
from scenario.runtime.episode import Episode, Exchange, TurnRecord, UserCall
from scenario.runtime.replies import Reading, json_in
from scenario.runtime.simulation import needs_model
from scenario.runtime.tries import Asking, ask
from scenario.runtime.user.conversation import opening_of
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import json_block, prose
from scenario_compiler.core.values import Value, plain
from scenario_compiler.evaluator.state import Change
from scenario_compiler.prompt.catalog import names_in
from scenario_compiler.prompt.clipping import clipped_together, estimate_tokens, fair_share
from scenario_compiler.prompt.excerpts import Excerpts
from scenario_compiler.prompt.facts import stated
from scenario_compiler.prompt.templates import render

_VERDICT = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "score": {"type": "number", "minimum": 0, "maximum": 1}},
    "required": ["reason", "score"],
    "additionalProperties": False,
}
_PARTIAL = "It is too large to show whole. These are the parts that the episode names or changes."
_HEADINGS = 60  # Their tokens.


def judge(episode: Episode, name: str, rubric: str, reply: str, exchanges: list[Exchange]) -> Asking[float]:
    if not episode.settings.has_judge:
        raise needs_model(f"The judged reward `{name}`")
    instance, about = episode.instance, f"as the judge of `{name}`"
    system = render("prompt/judge")
    head = f"# The Task\n\n{json_block(instance.task_text('prompt'))}"
    if instance.task("system"):
        head += f"\n\n# The Agent's Policy\n\n{json_block(instance.task_text('system'))}"
    room = room_beside(
        episode, about, {"the system prompt": system, "the task with its policy": head}, LEAST_WITH_STATE
    )
    end = 'Reply with the JSON object: {"reason": …, "score": …}'
    changes = episode.state.changes_since(instance.initial)
    calls = list(_calls(episode))
    # A rubric may quote the agent, so it is shortened like the rest.
    texts = ["\n".join(change_lines(changes, None)) or "Nothing changed.", json_block(reply), prose(rubric)]
    sizes = [estimate_tokens(text) + 1 for text in (*texts, turn_lines(calls, sys.maxsize)[0])]
    notes: list[str] = []

    def write(room: int) -> list[Message]:
        room -= _HEADINGS
        start = _start(episode, changes, [reply, rubric], max(room - sum(sizes), room // 4))
        room -= estimate_tokens(start)
        shown, is_whole = turn_lines(calls, fair_share(sizes, room))
        changed, said, asked = clipped_together(texts, room - estimate_tokens(shown))
        parts = [
            head,
            f"# The State at the Start\n\n{start}",
            f"# The Calls\n\n```json\n{shown}\n```",
            f"# What Changed in the State\n\n{changed}",
            f"# The Agent's Final Message (unverified claims)\n\n{said}",
            f"# The Rubric\n\n{asked}",
            end,
        ]
        if start.startswith(_PARTIAL):
            note(notes, "the judge saw only part of the first state")
        if [changed, said, asked] != texts or not is_whole:
            note(notes, "the judge saw long texts with a part left out")
        return [{"role": "system", "content": system}, {"role": "user", "content": "\n\n".join(parts)}]

    def send(messages: list[Message]) -> Asking[float]:
        return ask(Request(messages, "judge", _VERDICT, affinity=affinity(episode)), _judgement, exchanges, about)

    score = yield from shrinking(episode, room, write, send)
    exchanges[-1].notes = tuple(notes)
    return score


def _calls(episode: Episode) -> Iterator[tuple[dict[str, Value], str]]:
    """What the user said first or did by themselves is marked, so that the agent is not judged for it."""
    if opening := opening_of(episode):
        yield {"by": "the user, who spoke first"}, opening.observation
    for turn in episode.turns:
        calls: list[TurnRecord | UserCall] = [*turn.user_calls, turn]
        for call in calls:
            by = {"by": "the user, unseen by the agent"} if call is not turn or turn.by_user else {}
            yield {**by, "tool": call.tool, "arguments": call.args, "failed": call.failed}, call.observation


def _start(episode: Episode, changes: list[Change], texts: list[str], room: int) -> str:
    excerpts, initial = Excerpts(episode.instance), episode.instance.initial
    if excerpts.catalog.tokens(initial) < room and estimate_tokens(text := json_block(plain(initial), None)) <= room:
        return text
    turns = [Past("", turn.args or {}, "", (), turn.observation) for turn in episode.turns]
    clues = [*excerpts.of_task(), names_in(*texts, *(past.args for past in turns)), *clues_in(turns)]
    partial, rows = excerpts.excerpt(initial, clues, [change.path for change in changes], room - 30)
    lines = [stated((name,), plain(value)) for name, value in initial.items() if name not in partial]
    return clipped_together(["\n".join([_PARTIAL, *lines, *(row.line() for row in rows)])], room)[0]


def _judgement(reading: Reading) -> float:
    verdict = json_in(reading)
    score = verdict.get("score") if isinstance(verdict, dict) else verdict
    if isinstance(score, bool) or not isinstance(score, (int, float)) or not 0 <= score <= 1:
        raise Unfit("its `score` was not a number from 0 to 1")
    return float(score)
