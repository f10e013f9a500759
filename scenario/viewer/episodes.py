"""What the page shows of a trace. Values become text here, because JavaScript would round a large integer."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from scenario.models.messages import Completion
from scenario.runtime.replies import json_in, read_reply
from scenario.traces.recorder import switched_off
from scenario.traces.records import Exchange, Trace, Turn, UserCall
from scenario.viewer.changes import shown_changes
from scenario.viewer.outcomes import Grading, fault_of
from scenario.viewer.states import Keep, States, as_json
from scenario_compiler.core.errors import ScenarioError, Unfit

Shown = dict[str, Any]

_PASSED_ON = {"domain", "model", "judge", "judged", "error", "task", "reply", "usage", "file", "version"}
_LONGEST_CHOICE = 60


def summary(trace: Trace, grading: Grading | None) -> Shown:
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
        "facets": _facets(trace),
        "fault": fault_of(trace),
        "lost_gate": any(trace.scores.get(name) == 0 for name in grading.gates) if grading else False,
        "ending": "invalid" if trace.invalid else trace.ending or "unfinished",
        # A trainer may have scored a simulator's failure, but it says nothing about the agent.
        "reward": None if trace.invalid else trace.reward,
        "turns": len(trace.turns),
        "tokens": trace.usage.prompt + trace.usage.generated,
        "marks": list(dict.fromkeys(marks)),
        "strip": [_kind(turn) for turn in trace.turns[:24]],
    }


def _facets(trace: Trace) -> list[tuple[str, str]]:
    """The settings that can each have a menu."""
    settings = {name: getattr(trace, name) or "none" for name in ("scenario", "agent", "model", "control")}
    settings["without"] = ", ".join(switched_off(trace)) or "none"
    return [*settings.items(), *((f"param:{name}", _choice(value)) for name, value in trace.params.items())]


def _choice(value: Any) -> str:
    """Short enough for a menu, and still different for each value."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) <= _LONGEST_CHOICE:
        return text
    return f"{text[: _LONGEST_CHOICE - 10]}… {hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:8]}"


def _kind(turn: Turn) -> str:
    return "failed" if turn.failed else turn.source


def detail(trace: Trace, grading: Grading | None, keep: Keep, states: States) -> Shown:
    try:
        initial, notes = trace.initial, []
    except ScenarioError as error:
        initial, notes = {}, [["(unknown)", *[keep(str(error))] * 2]]
    state = dict(initial)
    answer, gates, weights = grading or (None, [], {})
    turns = [_turn(turn, state) for turn in trace.turns]
    return {
        **trace.model_dump(include=_PASSED_ON),
        "params": [[name, json.dumps(value, ensure_ascii=False)] for name, value in trace.params.items()],
        "scores": [
            {"name": name, "value": value, "gate": name in gates, "weight": weights.get(name)}
            for name, value in trace.scores.items()
        ],
        "has_grading": grading is not None,
        "answer": None if answer is None else keep(_answer(answer)),
        "policy": keep(trace.system),
        "start": keep(
            trace.observation.removesuffix(trace.opening.text).rstrip("\n") if trace.opening else trace.observation
        ),
        "opening": trace.opening and trace.opening.model_dump(),
        "source": keep(trace.source),
        "tools": keep(as_json(trace.tools)),
        "state": [*notes, *states.rows(trace.scenario, initial, state)],
        "turns": turns,
        "failed_turn": trace.failed_turn and {**_turn(trace.failed_turn, dict(state)), "undone": True},
        "messages": [_message(message) for message in trace.agent_messages],
        "judgements": [{**exchange.model_dump(), "verdict": _verdict(exchange)} for exchange in trace.judgements],
    }


def _answer(answer: Any) -> str:
    if isinstance(answer, list) and len(answer) > 1 and all(isinstance(row, dict | list) for row in answer):
        return "[\n" + ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in answer) + "\n]"  # A table.
    return answer if isinstance(answer, str) else as_json(answer)


def _verdict(exchange: Exchange) -> Shown | None:
    """The score and the reason in a judge's accepted reply."""
    if exchange.rejected or exchange.overflow:
        return None
    try:
        verdict = json_in(read_reply(Completion(exchange.text)))
    except Unfit:
        return None
    fields = verdict if isinstance(verdict, dict) else {"score": verdict}
    return {name: str(fields.get(name, "")) for name in ("score", "reason")}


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
        "changes": list(shown_changes(turn.changes, state)),
    }
