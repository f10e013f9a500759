"""What the page shows of a trace. Values become text here, because JavaScript would round a large integer."""

from __future__ import annotations

import copy
import json
from typing import Any

from scenario.traces.records import Change, Trace, Turn, UserCall
from scenario.viewer.states import Keep, States, as_json, if_small
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.prompt.facts import path_text

Shown = dict[str, Any]

_PASSED_ON = {"domain", "model", "judge", "judged", "error", "fault", "task", "reply", "usage", "file", "gates"}


def summary(trace: Trace) -> Shown:
    """An episode's row in the list: all that the filters and the plots need."""
    marks = [f"fired: {name}" for turn in trace.turns for name in turn.fired]
    marks += [f"event: {name}" for turn in trace.turns for name in turn.events]
    marks += [f"broke: {name}" for turn in trace.turns for name in turn.broken]
    marks += [f"answered by: {turn.source}" for turn in trace.turns]
    marks += [f"{'user ' * turn.by_user}called: {turn.tool}" for turn in trace.turns if turn.tool]
    marks += [f"user called: {call.tool}" for turn in trace.turns for call in turn.user_calls]
    marks += [f"fired: {name}" for turn in trace.turns for call in turn.user_calls for name in call.fired]
    marks += ["had: a failed call" for turn in trace.turns if turn.failed]
    marks += ["had: a malformed action" for turn in trace.turns if turn.tool is None]
    marks += ["had: a rejected reply" for exchange in trace.exchanges if exchange.rejected]
    return {
        "scenario": trace.scenario,
        "seed": str(trace.seed),
        "member": trace.member,
        "agent": trace.agent,
        "control": trace.control,
        "ending": "invalid" if trace.invalid else trace.ending or "unfinished",
        # A trainer may have scored a simulator's failure, but it says nothing about the agent.
        "reward": None if trace.invalid else trace.reward,
        "turns": len(trace.turns),
        "tokens": trace.usage.prompt + trace.usage.generated,
        "marks": list(dict.fromkeys(marks)),
        "strip": [_kind(turn) for turn in trace.turns[:24]],
    }


def _kind(turn: Turn) -> str:
    return "failed" if turn.failed else turn.source


def detail(trace: Trace, keep: Keep, states: States) -> Shown:
    try:
        initial, notes = trace.initial, []
    except ScenarioError as error:
        initial, notes = {}, [["(unknown)", *[keep(str(error))] * 2]]
    state = dict(initial)
    turns = [_turn(turn, state) for turn in trace.turns]
    return {
        **trace.model_dump(include=_PASSED_ON),
        "params": [[name, json.dumps(value, ensure_ascii=False)] for name, value in trace.params.items()],
        "scores": list(trace.scores.items()),
        "weights": list(trace.weights.items()),
        "answer": keep(as_json(trace.answer)),
        "policy": keep(trace.system),
        "start": keep(
            trace.observation.removesuffix(trace.opening.text).rstrip("\n") if trace.opening else trace.observation
        ),
        "opening": trace.opening and trace.opening.model_dump(),
        "source": keep(trace.source),
        "tools": keep(as_json(trace.tools)),
        "state": [*notes, *states.rows(trace.scenario, initial, state)],
        "turns": turns,
        "failed_turn": trace.failed_turn and _turn(trace.failed_turn, dict(state)),
        "messages": [_message(message) for message in trace.agent_messages],
        "judgements": [exchange.model_dump() for exchange in trace.judgements],
    }


def _message(message: dict[str, Any]) -> Shown:
    """One of a chat agent's own messages."""
    parts = {name: value for name, value in message.items() if value and name not in ("role", "tool_call_id")}
    texts = [[name, value if isinstance(value, str) else as_json(value)] for name, value in parts.items()]
    return {"role": str(message.get("role", "")), "parts": texts}


def _arguments(call: Turn | UserCall) -> str:
    given = {name: value for name, value in (call.args or {}).items() if value is not None}
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in given.items())


def _turn(turn: Turn, state: dict[str, Any]) -> Shown:
    sent = "(not JSON data, or too large to record)" if turn.unrecordable else as_json(turn.action)
    return {
        **turn.model_dump(exclude={"action", "args", "changes", "unrecordable"}),
        "call": _arguments(turn) if turn.tool else sent,
        "user_calls": [{**call.model_dump(exclude={"args"}), "call": _arguments(call)} for call in turn.user_calls],
        "changes": [_applied(change, state) for change in turn.changes],
    }


def _applied(change: Change, state: dict[str, Any]) -> Shown:
    """Makes the change, and gives the value on both sides. A side on which there was none is null."""
    shown: Shown = {
        "path": path_text(tuple(change.path)) if change.path else "",
        "before": None,
        "after": None if change.removed else as_json(change.value),
    }
    try:
        holder: Any = state
        key: Any
        *steps, key = change.path
        for step in steps:  # Only the way to the change is copied: the rest stays shared with the trace.
            holder[step] = copy.copy(holder[step])
            holder = holder[step]
        if isinstance(holder, list) and key == len(holder):
            holder.append(None)
        elif isinstance(holder, list) or key in holder:
            shown["before"] = if_small(holder[key])
        if change.removed:
            del holder[key]
        else:
            holder[key] = change.value
    except (LookupError, TypeError, ValueError):
        pass  # A key made and removed within one turn, or a trace that was edited: the change is still worth showing.
    return shown
