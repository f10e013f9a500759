"""A message that holds no call, but is no final answer or speech either."""

from __future__ import annotations

import re
from typing import Any

from scenario.agents.messages import Message
from scenario_compiler.core.quoting import unfenced

CUT_OFF = "Error: your reply was cut off before its end, so nothing was done. Be briefer."
UNREAD = "Error: your tool call could not be read, so nothing was done. Send it again as a well-formed tool call."

# How chat templates open a call. A server leaves it in the text when what follows does not parse.
_OPENER = re.compile(
    r"(?<!`)(?:<(?:tool_calls?|function_calls?|\|python_tag\|)>|\[TOOL_CALLS\])\s*(?:[{\[<]|\Z|[\w.-]+\s*[({\[<])"
    r"|<function=[\w.-]+>|<invoke name=|<[|｜]tool[_▁]calls?[_▁a-z]*[|｜]?>|\bto=functions\.\w|\}\s*</tool_call>"
)
_AS_JSON = re.compile(r'\[?\s*\{[^{}]*?"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:')
_AS_PYTHON = re.compile(r"\[?([\w.-]+)\((?:\w+=.*)?\)\]?\Z", re.DOTALL)


def holds_unread_call(message: Message, tools: list[dict[str, Any]]) -> bool:
    """A call that was only considered in the thinking is none, if an answer follows."""
    text = unfenced(message["content"].strip())
    if _OPENER.search(text or message.get("reasoning_content", "")):
        return True
    bare = _AS_JSON.match(text) or _AS_PYTHON.match(text)
    return bare is not None and any(tool["function"]["name"] == bare[1] for tool in tools)
