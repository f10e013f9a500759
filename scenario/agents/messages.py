"""An episode as chat messages, in OpenAI's format. They are made only from what the agent may see."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

from scenario.runtime.submission import submit_tool
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.text.thinking import apart

Message: TypeAlias = dict[str, Any]


def opening(system: str, task: str, observation: str) -> list[Message]:
    first = {"role": "user", "content": "\n\n".join(filter(None, [task, observation])) or "Begin."}
    return [{"role": "system", "content": system}, first] if system else [first]


def has_user(tools: list[dict[str, Any]]) -> bool:
    """Whether there is a person to talk to, so that plain text is speech and not the final answer."""
    return any(
        tool["function"]["name"] == SAY and list(tool["function"]["parameters"].get("properties", ())) == ["message"]
        for tool in tools
    )


def offered(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where plain text is speech, the agent needs another way to end."""
    return [*tools, submit_tool(ends_talk=True)] if has_user(tools) else tools


def call_id(number: int) -> str:
    """Nine letters and digits, which Mistral's chat templates insist on."""
    return f"c{number:08}"


def tool_call(identifier: str, name: str, arguments: object) -> Message:
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else arguments, ensure_ascii=False)
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool_result(call: Message, observation: str) -> Message:
    return {"role": "tool", "tool_call_id": call["id"], "content": observation}


def result_of(call: Message | None, observation: str) -> Message:
    """What answers a message with no call comes in the user's role."""
    return tool_result(call, observation) if call else {"role": "user", "content": observation}


def with_objects(message: Message) -> Message:
    """Each call's `arguments` as an object, which is what chat templates expect."""
    calls = [
        {**call, "function": {**call["function"], "arguments": arguments_of(call)}}
        for call in message.get("tool_calls", ())
    ]
    return {**message, "tool_calls": calls} if calls else message


def arguments_of(call: Message) -> dict[str, Any]:
    """Empty where the agent wrote no JSON object."""
    try:
        arguments = parse_json(call["function"]["arguments"])
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def read_message(reply: object, calls_before: int) -> Message:
    """Text, a tool call, a list of calls or an assistant message, as a message. Raises `ValueError` for the rest."""
    fields = _fields(_as_data(reply))
    content, calls = fields.get("content") or "", fields.get("tool_calls") or []
    # A call that was passed over would make this message the final answer.
    if not calls and fields.get("function_call"):
        calls = [fields["function_call"]]
    if isinstance(content, list):
        parts = [{"text": part} if isinstance(part, str) else _as_data(part) for part in content]
        if not all(isinstance(part, Mapping) for part in parts):
            raise ValueError("a message whose `content` is not text or a list of blocks")
        calls = calls or [part for part in parts if part.get("type") == "tool_use"]
        content = "".join(str(part.get("text") or "") for part in parts)
    if not isinstance(content, str) or not isinstance(calls, list | tuple):
        raise ValueError("a message whose `content` is not text, or whose `tool_calls` is not a list")
    thinking, content = apart(content)
    message: Message = {"role": "assistant", "content": content}
    if reasoning := fields.get("reasoning") or fields.get("reasoning_content") or thinking:
        message["reasoning_content"] = str(reasoning)
    if calls:
        calls = [_completed(call) for call in calls] if "role" in fields else calls
        message["tool_calls"] = [_read_call(call, number) for number, call in enumerate(calls, calls_before + 1)]
    return message


def _as_data(value: object) -> Any:
    """Client libraries give pydantic objects."""
    return value.model_dump() if hasattr(value, "model_dump") else value


def _fields(reply: object) -> Mapping[str, Any]:
    if isinstance(reply, str):
        return {"content": reply}
    if isinstance(reply, list | tuple) and reply:
        return {"tool_calls": reply}
    if isinstance(reply, Mapping):
        is_message = reply.keys() & {"role", "tool_calls"} or ("content" in reply and "name" not in reply)
        return reply if is_message else {"tool_calls": [reply]}
    raise ValueError("an empty list" if isinstance(reply, list | tuple) else type(reply).__name__)


def _completed(given: object) -> Message:
    """A model's call that lacks a part, in a form that makes a failed turn. A bare call must be whole."""
    call = found if isinstance(found := _as_data(given), Mapping) else {}
    function = inner if isinstance(inner := call.get("function", call), Mapping) else {}
    stray = sorted(function.keys() - {"name", "id", "type", "index"})
    # Running the tool on its defaults would hide the slip.
    arguments = function.get("arguments", function.get("input", stray or None))
    name = function.get("name")
    return {"id": call.get("id"), "name": name if isinstance(name, str) else "", "arguments": arguments}


def _read_call(given: object, number: int) -> Message:
    call = _as_data(given)
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise ValueError("a tool call with no `name`")
    has_arguments = function.keys() & {"arguments", "input"}
    if not has_arguments and function.keys() - {"name", "id", "type"}:
        raise ValueError("a tool call whose arguments are not under `arguments`")
    try:
        arguments = function.get("arguments", function.get("input"))
        return tool_call(str(call.get("id") or call_id(number)), function["name"], arguments)
    except (TypeError, RecursionError):
        raise ValueError("a tool call whose arguments are not JSON data") from None
