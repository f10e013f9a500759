"""Keeps the text of a message from being read as anything else by a tokenizer."""

from __future__ import annotations

import re

from scenario.models.messages import Message

_BREAK = "\u200b"
# Chat templates end a turn with a marker such as <|im_end|>, and tokenizers also honour one inside a message.
_MARKER = re.compile(r"<(?=[|｜][^\s|｜]{1,40}[|｜]>)")
_BROKEN_MARKER = re.compile(f"<{_BREAK}(?=[|｜])")
_SURROGATE = re.compile("[\ud800-\udfff]")


def escape(messages: list[Message]) -> list[Message]:
    return [{**message, "content": escape_text(message["content"])} for message in messages]


def escape_text(text: str) -> str:
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)  # JSON can carry half a pair, and no tokenizer takes one
    return _MARKER.sub(f"<{_BREAK}", text) if "|" in text or "｜" in text else text


def unescape(reply: str) -> str:
    """Restores a marker that the model copied from its messages."""
    return _BROKEN_MARKER.sub("<", reply)
