"""Reads what an agent sent. Nothing here raises anything but `Malformed`."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from scenario_compiler.analysis.domains import Format
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, describe, preview
from scenario_compiler.program.tools import Tool
from scenario_compiler.text.thinking import apart

_FORM = 'Send a tool call: {"name": "…", "arguments": {…}}.'
CALL_AS_TEXT = re.compile(r"(?:\[\s*)?\{")
# Well under the language's own limit, so that a body can store or wrap whatever it is given.
_DEEPEST = 64


class Malformed(Exception):
    """The message is the agent's observation. A replay sends one in place of an action that JSON could not hold."""


class Request(NamedTuple):
    tool: Tool
    given: dict[str, Value]
    """The arguments that the agent gave, less the cursor."""
    cursor: str | None
    misfit: str | None = None
    """Why the arguments do not fit the schema, where the scenario leaves them unchecked."""


@dataclass(frozen=True, slots=True)
class ByUser:
    """A call that a script makes in the user's place. It has no form as data, so no agent can send one."""

    action: object


def as_scripted(action: dict[str, Value], user_tools: Container[str]) -> object:
    """A call that the author wrote, which may be of one of the user's tools."""
    return ByUser(action) if action["name"] in user_tools else action


def _as_data(value: object) -> Any:
    """Client libraries give their tool calls as pydantic objects."""
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_data)


def action_text(action: object) -> str:
    """The action as JSON text, which is a copy that the caller cannot change."""
    if isinstance(action, Malformed):
        raise action
    try:
        text = _ENCODER.encode(action.decode() if isinstance(action, bytes) else action)
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeError:
        raise Malformed("Error: the action is not valid Unicode.") from None
    except Exception as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
        raise Malformed(f"Error: the action is not JSON data: {reason}.") from None
    if size > limits.ACTION_BYTES:
        raise Malformed(f"Error: the action is past the limit of {limits.ACTION_BYTES // limits.MIB} MiB.")
    return text


def _parsed(text: str, what: str) -> Value:
    try:
        value = parse_json(text)
        if "\\u" in text:  # An escape can spell half of a surrogate pair.
            action_text(value)
    except ValueError as error:
        raise Malformed(f"Error: {what} is not valid JSON: {str(error)[:200]}.") from None
    return value


def read_action(text: str, tools: Mapping[str, Tool], domain: Format, has_user: bool) -> Request:
    action = _parsed(text, "the action")
    if isinstance(action, str):
        action = _from_text(action, has_user)
    name, arguments = name_and_arguments(action)
    if name not in tools:
        hint = did_you_mean(name, tools) or f"the tools are {', '.join(tools) or 'none'}"
        raise Malformed(f"Error: there is no tool {preview(name)}; {hint}{'' if hint.endswith('?') else '.'}")
    tool = tools[name]
    if isinstance(arguments, str):
        arguments = _parsed(arguments, "`arguments`") if arguments.strip() else {}
    if arguments is not None and not isinstance(arguments, dict):
        raise Malformed(f"Error: the arguments of `{name}` must be a JSON object, not {describe(arguments)}.")
    repairs = tool.extends_builtin and tool.arguments.converts
    request = _request(tool, domain.repair(name, arguments or {}) if repairs else arguments or {})
    # Text that was read as JSON may have brought what the action itself could not hold.
    if "\\u" in text or text.count("[") + text.count("{") > _DEEPEST:
        action_text(request.given)
        if _depth(request.given) > _DEEPEST:
            raise bad_arguments(tool, f"they are past the nesting limit of {_DEEPEST}")
    return request


def _depth(value: Value) -> int:
    depth, level = 0, [value]
    while level := [found for found in level if isinstance(found, (list, dict))]:
        level = [item for found in level for item in (found.values() if isinstance(found, dict) else found)]
        depth += 1
    return depth


def _from_text(text: str, has_user: bool) -> Value:
    stripped = text.strip()
    if CALL_AS_TEXT.match(stripped):
        return _parsed(stripped, "the action")
    if has_user and stripped:
        return {"name": SAY, "arguments": {"message": text}}
    raise Malformed(f"Error: the action is {'plain text' if stripped else 'empty'}. {_FORM}")


def name_and_arguments(action: Value) -> tuple[str, Value]:
    if isinstance(action, list) and len(action) == 1:
        action = action[0]
    if isinstance(action, list) and action:
        raise Malformed(f"Error: an action is one tool call, not {len(action)}.")
    if not isinstance(action, dict):
        raise Malformed(f"Error: the action is {describe(action)}. {_FORM}")
    call = action["function"] if isinstance(action.get("function"), dict) else action
    if not isinstance(call.get("name"), str):
        raise Malformed(f"Error: the action names no tool. {_FORM}")
    for key in ("arguments", "input"):
        if key in call:
            return call["name"], call[key]
    # Running the tool on its defaults would hide the slip.
    if stray := sorted(call.keys() - {"name", "id", "type", "call_id", "index", "status"}):
        raise Malformed(f"Error: the action has {preview(stray)} and no `arguments`. {_FORM}")
    return call["name"], None


def _request(tool: Tool, arguments: dict[str, Value]) -> Request:
    cursor = arguments.pop("cursor", None) if tool.paginated else None
    if cursor is not None and not isinstance(cursor, str):
        raise bad_arguments(tool, f"`cursor` must be the text of a `next_cursor`, not {preview(cursor)}")
    given = tool.arguments.coerce(arguments)
    # A later page runs nothing, so it may leave out what the first call gave.
    complaint = None if cursor else tool.arguments.complaint(given)
    if complaint and tool.argument_rule != "unchecked":
        raise bad_arguments(tool, complaint)
    if tool.talks and isinstance(given.get("message"), str):  # Thinking is not speech, to the user or to a reward.
        given = {**given, "message": apart(given["message"])[1]}
    return Request(tool, given, cursor or None, complaint)


def bad_arguments(tool: Tool, reason: str) -> Malformed:
    return Malformed(f"Error: bad arguments for `{tool.name}`: {reason}.")
