"""The `submit` tool, for agents that give their final answer as a tool call."""

from __future__ import annotations

from typing import Any, NamedTuple

from scenario.runtime.actions import Malformed, action_text, name_and_arguments
from scenario_compiler.core.json_text import parse_json

SUBMIT = "submit"  # The language lets no tool have this name.
HOW_TO_END = "When you have finished, call `submit` with your final answer."
_END_TASK = "Give your final answer and end the task."
_END_TALK = "End the conversation, once nothing is left to do or say."
_BAD_ARGUMENTS = "Error: bad arguments for `submit`: it takes only `reply`, your final answer."


class Submission(NamedTuple):
    reply: object


def submit_tool(ends_talk: bool = False) -> dict[str, Any]:
    """In OpenAI's format. A chat agent that has given its answer to a user needs it only to end the talk."""
    reply = {"type": "string", "description": "Your final answer." if ends_talk else "Your final answer or report."}
    parameters = {"type": "object", "properties": {"reply": reply}, **({} if ends_talk else {"required": ["reply"]})}
    description = _END_TALK if ends_talk else _END_TASK
    return {"type": "function", "function": {"name": SUBMIT, "description": description, "parameters": parameters}}


def recognised(action: object) -> object:
    """A `Submission` if the action calls `submit`, in any form that a call may take. Otherwise an action to play."""
    try:
        call = parse_json(action_text(action))
        name, arguments = name_and_arguments(parse_json(call) if isinstance(call, str) else call)
    except (Malformed, ValueError):
        return action
    if name != SUBMIT:
        return action
    try:
        given = parse_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        return Malformed(_BAD_ARGUMENTS)
    # An answer under another name must not be graded as no answer.
    if not isinstance(given, dict | None) or (given and list(given) != ["reply"]):
        return Malformed(_BAD_ARGUMENTS)
    return Submission(given["reply"] if given else "")
