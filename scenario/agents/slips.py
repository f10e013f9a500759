"""A message that holds no call, but is no final answer or speech either."""

from __future__ import annotations

import re
from typing import Any

from scenario.agents.messages import Message
from scenario_compiler.core.quoting import unfenced

CUT_OFF = "Error: your reply was cut off before its end, so nothing was done. Be briefer."
UNREAD = "Error: your tool call could not be read, so nothing was done. Send it again as a well-formed tool call."

# How chat templates open a call. A server leaves it in the text when what follows does not parse.
_TAG = r"(?:<(?:(?:seed:)?tool_calls?|function_calls?|\|python_(?:tag|start)\|)>|\[TOOL_CALLS\])"
_OPENER = re.compile(
    rf"(?<!`){_TAG}\s*(?:[{{\[<]|\Z|[\w.-]+\s*(?:[({{\[<]|\Z))|^{_TAG}|</tool_call>$|\}}\s*</tool_call>"
    r"|<function=[\w.-]+>|<(?:\w+:)?invoke name=|<[|｜]tool[_▁]calls?[_▁a-z]*[|｜]?>|\bto=functions\.\w"
    r"|<｜DSML｜|<\|content_invoke_tool_json\|>",
    re.MULTILINE,
)
# A call with no tag, whole or not. Each pattern gives the tool's name.
_UNTAGGED = [
    re.compile(r'\[?\s*\{[^{}]*?"name"\s*:\s*"([^"]+)"\s*(?:,\s*(?:"(?:arguments|parameters)"|"?\w*\Z)|\Z)'),
    re.compile(r'.*\n\[?\{"name": ?"([^"]+)", ?"(?:arguments|parameters)":[^\n]*\Z', re.DOTALL),
    re.compile(r"\[([\w.-]+)\("),
    re.compile(r"([\w.-]+)\((?:[\w.-]+=.*\)|(?:[\w.-]+=[^)]*)?\)?)\Z", re.DOTALL),
    re.compile(r'(?:call:)?([\w.-]+)\{(?:["}]|\w+:)'),  # What is left when special tokens are skipped in decoding.
]


def opens_call(text: str) -> bool:
    return _OPENER.search(text) is not None


def holds_unread_call(message: Message, tools: list[dict[str, Any]]) -> bool:
    """A call that was only considered in the thinking is none, if an answer follows."""
    text = unfenced(message["content"].strip())
    if opens_call(text or message.get("reasoning_content", "")):
        return True
    names = {found[1] for pattern in _UNTAGGED if (found := pattern.match(text))}
    return any(tool["function"]["name"] in names for tool in tools)
