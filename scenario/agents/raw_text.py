"""What a policy generated, as an assistant message. A server's parsers would do this, but trainers run none."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from scenario.agents.call_formats import FORMATS, Call, Cursor, untagged
from scenario.agents.messages import Message, call_id, read_message, tool_call
from scenario.agents.slips import CUT_OFF, UNREAD, holds_unread_call, opens_call
from scenario.models.control_tokens import escape_text, unescape
from scenario.runtime.actions import Malformed, action_text
from scenario_compiler.schema.validation import JsonSchema
from scenario_compiler.text.thinking import apart, is_unclosed

_END_TOKENS = (
    *("<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|eom|>", "<|end|>", "<|return|>", "</s>"),
    *("<｜end▁of▁sentence｜>", "<|user|>", "<|observation|>", "<end_of_turn>", "<turn|>", "<|tool_response>", "<eos>"),
)
_START = re.compile("(?<!`)(?:" + "|".join(f"({form.start})" for form in FORMATS) + ")")
_MOST_BROKEN = 64  # A broken call may be read to the end of the text, so a text full of them would take too long.


def without_end_token(text: str) -> str:
    end = len(text.rstrip())
    while token := next((token for token in _END_TOKENS if text.endswith(token, 0, end)), None):
        end -= len(token)
    return text[:end] if end < len(text.rstrip()) else text


def read_text(text: str, tools: list[dict[str, Any]], calls_before: int, cut_off: bool) -> tuple[Message, str | None]:
    """The message, and why it is a failed turn, if it is one. If one call is broken, none is run."""
    text = without_end_token(unescape(escape_text(text)))
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    thinking, words, calls = _parts(text, schemas)
    if cut_off or not calls or opens_call(words):
        message = read_message(text, calls_before)
        if cut_off or is_unclosed(text):
            return message, CUT_OFF
        return message, UNREAD if calls or holds_unread_call(message, tools) else None
    message = {"role": "assistant", "content": words.strip(), **({"reasoning_content": thinking} if thinking else {})}
    message["tool_calls"] = [tool_call(call_id(number), *call) for number, call in enumerate(calls, calls_before + 1)]
    return message, None


def _parts(text: str, schemas: Mapping[str, JsonSchema]) -> tuple[str, str, list[Call]]:
    """Thinking, words and calls. Calls are set aside first, because a tag inside an argument is data."""
    if calls := _bare(text, schemas):
        return "", "", calls
    thought, closing, after = text.partition("</think>")
    if calls := _bare(after, schemas):
        return apart(thought + closing)[0], "", calls
    found: list[tuple[str, list[Call]]] = []
    mark, rest, done, broken = secrets.token_hex(8), [], 0, 0
    for start in _START.finditer(text):
        if start.start() < done or broken > _MOST_BROKEN:
            continue
        form, cursor = FORMATS[(start.lastindex or 0) - 1], Cursor(text, start.start(), schemas)
        if not (calls := _whole(form.read, cursor)):
            broken += 1
            continue
        rest += [text[done : start.start()], "\n<think></think>" * form.ends_thinking, f"{mark}{len(found)};"]
        found.append((text[start.start() : cursor.at], calls))
        done = cursor.at
    thinking, words = apart("".join([*rest, text[done:]]))
    marked = re.compile(rf"{mark}(\d+);")
    thinking = marked.sub(lambda place: found[int(place[1])][0], thinking)
    calls = [call for number in marked.findall(words) for call in found[int(number)][1]]
    return thinking, marked.sub("", words), calls


def _bare(text: str, schemas: Mapping[str, JsonSchema]) -> list[Call]:
    """With no tag, only a tool's name tells a call from an answer in JSON."""
    calls = _whole(untagged, Cursor(text, 0, schemas))
    return calls if calls and calls[0].name in schemas and calls[0].arguments is not None else []


def _whole(read: Callable[[Cursor], list[Call]], cursor: Cursor) -> list[Call]:
    try:
        calls = read(cursor)
        action_text(calls)  # An escape can spell what no trace could hold.
    except (ValueError, RecursionError, Malformed):
        return []
    return calls
