"""A trace as a chat transcript, for tuning an agent. It holds only what the agent saw and said."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from scenario.agents.messages import Message, call_id, has_user, offered, opening, tool_call, tool_result, with_objects
from scenario.runtime.actions import Malformed, name_and_arguments
from scenario.runtime.submission import SUBMIT
from scenario.traces.records import Trace, Turn
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import to_text


def chat_rows(trace: Trace) -> Iterator[dict[str, Any]]:
    """A call's `arguments` are JSON text, as in OpenAI's API."""
    header = {"format": "scenario.chat", "version": 1, "scenario": trace.scenario, "seed": trace.seed}
    outcome = {"member": trace.member, "reward": trace.reward}
    try:
        chat = {"messages": transcript(trace), "tools": offered(trace.tools)}
    except (LookupError, TypeError, AttributeError):
        raise ScenarioError(
            f"The trace of {trace.scenario}, seed {trace.seed}, is damaged at `tools` or `agent_messages`."
        ) from None
    yield header | outcome | chat


def trl_rows(trace: Trace) -> Iterator[dict[str, Any]]:
    """A call's `arguments` are an object, as chat templates expect."""
    for row in chat_rows(trace):
        yield row | {"messages": [with_objects(message) for message in row["messages"]]}


def transcript(trace: Trace) -> list[Message]:
    messages, turns = opening(trace.system, trace.task, trace.observation), _agents_turns(trace)
    for said in _renumbered(trace.agent_messages or _rebuilt(trace)):
        messages.append(said)
        calls = said.get("tool_calls", ())  # The `submit` that ends an episode comes last, and finds no turn left.
        messages += [tool_result(call, turn.observation) for call, turn in zip(calls, turns, strict=False)]
        if "tool_calls" not in said and (turn := next(turns, None)):
            messages.append({"role": "user", "content": turn.observation})
    return messages


def _renumbered(messages: Iterable[Message]) -> Iterator[Message]:
    """Each server has its own form of id, and some repeat one. A row must suit whichever template reads it."""
    numbers = count(1)
    for message in messages:
        calls = [_with_id(call, call_id(next(numbers))) for call in message.get("tool_calls", ())]
        yield {**message, "tool_calls": calls} if calls else message


def _with_id(call: Message, identifier: str) -> Message:
    """A damaged call, with no name or no arguments, raises."""
    return {**call, **tool_call(identifier, call["function"]["name"], call["function"]["arguments"])}


def _agents_turns(trace: Trace) -> Iterator[Turn]:
    return (turn for turn in trace.turns if not turn.by_user)


def _rebuilt(trace: Trace) -> Iterator[Message]:
    """What a chat agent would have said to make the same moves."""
    talks = has_user(trace.tools)
    for turn in _agents_turns(trace):
        name, arguments = _call_in(turn)
        if talks and turn.tool == SAY and turn.args and turn.args["message"].strip():
            yield {"role": "assistant", "content": turn.args["message"]}
        elif name is None:
            yield {"role": "assistant", "content": "" if turn.action is None else to_text(turn.action)}
        else:
            yield _calling(turn.number, name, arguments)
    if trace.ending == "submitted":
        last = _calling(len(trace.turns) + 1, SUBMIT, {"reply": trace.reply})
        yield last if talks else {"role": "assistant", "content": trace.reply}


def _calling(number: int, name: str, arguments: object) -> Message:
    return {"role": "assistant", "content": "", "tool_calls": [tool_call(call_id(number), name, arguments)]}


def _call_in(turn: Turn) -> tuple[str | None, object]:
    """The call as the agent wrote it: the turn's `args` have the defaults filled in."""
    try:
        name, arguments = name_and_arguments(parse_json(turn.action) if isinstance(turn.action, str) else turn.action)
    except (Malformed, ValueError):
        return turn.tool, turn.args
    return (None if name == SUBMIT else name), arguments  # As a step, `submit` was an unknown tool, and ended nothing.
