"""Keeps authors' and agents' text as text: it cannot close a fence, pass for a heading, or be a model's marker."""

from __future__ import annotations

import re

from scenario_compiler.core.values import Value, to_json

# Chat templates' control tokens, and the tags that we read replies by.
_MARKER = re.compile(
    r"<(?=[|｜]|/?(?:think|predicted_observation|tool_call|tool_response|s|start_of_turn|end_of_turn)>)"
)
_STRUCTURE = re.compile(r"^([ \t]*)(?=#{1,6}(?:\s|$)|```|~~~|\*\*[\w ]+:\*\*|(?:=+|-+)[ \t]*$)", re.MULTILINE)
_TURN_MARKS = re.compile(r"^([ \t]*)(?=### Turn\b|\*\*[\w ]+:\*\*)", re.MULTILINE)
_ONE_FENCE = re.compile(r"(`{3,})[\w-]*[ \t]*\n(.*)\n\1", re.DOTALL)
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_UNSAFE_IN_JSON = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def inert(text: str) -> str:
    return _MARKER.sub("&lt;", text)


def inert_json(value: Value, indent: int | None = None) -> str:
    """JSON that means the same, with no marker in it."""
    text = _MARKER.sub(r"\\u003c", to_json(value, indent))
    return text if text.isascii() else _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def prose(text: str) -> str:
    return _STRUCTURE.sub(r"\1\\", inert(_BREAKS.sub("\n", text.strip())))


def screen(text: str) -> str:
    """A screen stays bare, with its own headings and fences, but what was typed onto it cannot begin a turn's part."""
    return _TURN_MARKS.sub(r"\1\\", inert(text))


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def fenced(text: str, language: str = "") -> str:
    """`text` in a fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{inert(text)}\n{fence}"


def json_block(value: Value, indent: int | None = 2) -> str:
    """No line of JSON begins with a backtick, so the plain fence holds."""
    return f"```json\n{inert_json(value, indent)}\n```"


def code(text: str) -> str:
    """A span of code within a line."""
    text = inert(re.sub(r"\s*\n\s*", " ", _BREAKS.sub("\n", text)))
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def shown(observation: str) -> str:
    """A demonstration's observation: bare, as the model should write it, unless it could pass for the prompt."""
    is_ambiguous = re.search(
        r"^[ \t]*(?:#{1,6}\s|```|~~~|\*\*[\w ]+:\*\*)", _BREAKS.sub("\n", observation), re.MULTILINE
    )
    return fenced(observation) if is_ambiguous else inert(observation)


def unfenced(text: str) -> str:
    """The inside of `text`, if all of it is one code fence."""
    match = _ONE_FENCE.fullmatch(text.strip())
    return match[2] if match and f"\n{match[1]}" not in match[2] else text
