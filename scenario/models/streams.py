"""Joins a streamed chat completion into the reply that the server would have sent whole."""

from __future__ import annotations

import json
from typing import Any

STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
"""What a request's body gains."""

_IN_PIECES = {"content", "reasoning", "reasoning_content", "arguments"}


def joined(events: bytes) -> dict[str, Any]:
    """Raises `ValueError` for anything but server-sent events that hold a whole reply, or an error."""
    reply: dict[str, Any] = {}
    message: dict[str, Any] = {}
    calls: dict[int, dict[str, Any]] = {}
    ending = None
    payloads = (line.removeprefix(b"data:").strip() for line in events.splitlines() if line.startswith(b"data:"))
    try:
        for chunk in (json.loads(payload) for payload in payloads if payload != b"[DONE]"):
            if chunk.get("error"):
                return {"error": chunk["error"]}
            for choice in chunk.pop("choices", None) or ():
                delta, ending = choice.get("delta") or {}, choice.get("finish_reason") or ending
                for call in delta.pop("tool_calls", None) or ():
                    _merge(calls.setdefault(call.pop("index", len(calls)), {}), call)
                _merge(message, delta)
            _merge(reply, chunk)
    except (AttributeError, TypeError) as error:
        raise ValueError("an event is not a chunk of a chat completion") from error
    if ending is None:
        raise ValueError("the stream ended before the reply did")
    message = {"content": "", **message, **({"tool_calls": list(calls.values())} if calls else {})}
    return {**reply, "choices": [{"message": message, "finish_reason": ending}]}


def _merge(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif value is not None:
            whole[key] = whole.get(key, "") + value if key in _IN_PIECES else value
