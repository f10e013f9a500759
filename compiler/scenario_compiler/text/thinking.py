"""Telling a policy's thinking from its words."""

from __future__ import annotations

import re

from scenario_compiler.text.replies import json_collection

_NAMES = "(?:seed:)?think|thinking|thought|reasoning"
# A tag in quotes is spoken of, not used.
_TAG = re.compile(
    rf"(?P<opens>(?<![`'\"])(?:<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>"
    r"|<\|channel>thought))"
    rf"|(?<!`)</(?:{_NAMES})>|</(?:{_NAMES})>(?!`)"
    r"|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>",
    re.IGNORECASE,
)


def is_unclosed(content: str) -> bool:
    """Whether it ends in the middle of its thinking."""
    tags = list(_TAG.finditer(content))
    return bool(tags and tags[-1]["opens"]) and json_collection(content.strip()) is None


def apart(content: str) -> tuple[str, str]:
    """An agent's thinking and its words. A server with no reasoning parser leaves both in the text."""
    if not _TAG.search(content) or json_collection(content.strip()) is not None:  # A tag inside JSON is data.
        return "", content
    thoughts: list[str] = []
    words: list[str] = []
    done, is_thinking = 0, False
    for tag in _TAG.finditer(content):
        (thoughts if is_thinking else words).append(content[done : tag.start()])
        if not tag["opens"] and not is_thinking:  # The chat template wrote the opening tag.
            thoughts, words = thoughts + words, []
        done, is_thinking = tag.end(), bool(tag["opens"])
    (thoughts if is_thinking else words).append(content[done:])
    return "\n".join(filter(None, map(str.strip, thoughts))), "".join(words).lstrip()
