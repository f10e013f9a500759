"""Tells the errors among recorded replies, and which of them went away when the call was sent again."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.core.chat_logs import LoggedCall, LoggedEpisode
from scenario_compiler.effects.base import parsed

_OPENINGS = r"[\w.]*error|[\w.]*exception|failed|failure|fatal|traceback|timeout|invalid|unauthorized|forbidden"
_PHRASES = (
    r"not found|unavailable|timed out|too many requests|rate.limit\w*|try again|(?:permission|access) denied"
    r"|connection (?:reset|refused|closed)|bad (?:gateway|request)|gateway time.?out|(?:server|client) error"
)
ERROR_TEXT = (
    rf"(?i)^\W*(?:(?:(?:tool|mcp|api|http|internal|an)[ _])*(?:{_OPENINGS})\b|http\S* [45]\d\d\b"
    rf"|[45]\d\d:? (?:unauth|forbid|conflict|unprocess|internal|method|request)|[^\n]{{0,60}}\b(?:{_PHRASES})\b)"
)
"""It is also written into schemas, so it keeps to what RE2 and Python both read."""
_is_error_text = re.compile(ERROR_TEXT).match
_WAITS = re.compile(r"wait|sleep", re.IGNORECASE)


class Outage(NamedTuple):
    """The errors of one tool that a second try cured."""

    tool: str
    replies: list[str]
    """The commonest first."""
    struck: int
    calls: int


def has_failed(call: LoggedCall) -> bool:
    if call.marked_failed:
        return True
    value = parsed(call.reply or "")
    if not isinstance(value, dict):
        return not isinstance(value, list) and bool(_is_error_text(call.reply or ""))
    # A record that reports on something else, such as a job, may have the status "failed".
    return (
        bool(value.get("error") or value.get("errors") or value.get("isError"))
        or "error" in (value.get("status"), value.get("type"))
        or any(value.get(key) is False for key in ("ok", "success"))
        or any(value.get(key) in range(400, 600) for key in ("status", "code", "status_code", "statusCode"))
    )


def cured_calls(episode: LoggedEpisode) -> Iterator[LoggedCall]:
    """The failed calls that worked when sent again, with nothing done in between that could have been the cure."""
    unsolved: list[LoggedCall] = []
    for call in episode.calls:
        if call.reply is None or call.arguments is None:
            continue
        if has_failed(call):
            unsolved.append(call)
            continue
        cured = [
            c for c in unsolved if (c.name, c.arguments) == (call.name, call.arguments) and c.message < call.message
        ]
        yield from cured
        # A call that was sent beside a failed one, or that repeats one, was no answer to its error.
        is_neutral = bool(cured or _WAITS.search(call.name))
        unsolved = [c for c in unsolved if c not in cured and (is_neutral or c.message == call.message)]


def outages_in(episodes: Sequence[LoggedEpisode]) -> list[Outage]:
    calls = Counter(call.name for episode in episodes for call in episode.calls if call.reply is not None)
    cured: dict[str, Counter[str]] = {}
    for call in (call for episode in episodes for call in cured_calls(episode)):
        cured.setdefault(call.name, Counter())[call.reply or ""] += 1
    return [
        Outage(tool, [reply for reply, _ in replies.most_common()], replies.total(), calls[tool])
        for tool, replies in cured.items()
    ]
