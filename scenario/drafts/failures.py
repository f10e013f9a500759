"""Tells the errors among recorded replies, and which of them went away when the call was sent again."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.core.chat_logs import LoggedCall, LoggedEpisode
from scenario_compiler.effects.base import parsed

# It is also written into schemas, so it keeps to what RE2 and Python both read.
ERROR_TEXT = (
    r"(?i)^\W*(?:(?:(?:tool|mcp|api|http|internal|server|an)[ _])*(?:[\w.]*error|[\w.]*exception|failed|failure|fatal"
    r"|traceback|timeout|timed out|rate.limit\w*)\b|(?:http\S* )?[45]\d\d(?::| -)? (?:bad|unauth|forbid|not "
    r"|conflict|too |internal|service|gateway|request|unprocess|rate|client error|server error))"
)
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
    is_error = value.get("status") == "error" or value.get("type") == "error" or value.get("isError") is True
    return is_error or bool(value.get("error") or value.get("errors")) or False in _verdicts(value)


def _verdicts(record: dict[str, object]) -> list[bool]:
    return [found for key in ("ok", "success") if isinstance(found := record.get(key), bool)]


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
