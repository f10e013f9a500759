"""What recorded episodes show of their tools: the schemas, and a few calls to demonstrate them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from scenario.core.chat_logs import LoggedCall, LoggedEpisode
from scenario.drafts.failures import ERROR_TEXT, cured_calls, has_failed
from scenario.drafts.shapes import arguments_schema, either, reply_options
from scenario_compiler.core.values import to_json
from scenario_compiler.effects.base import parsed
from scenario_compiler.schema.imported import ImportedTool
from scenario_compiler.schema.validation import JsonSchema, Validator

_NOT_DATA = r"^\s*(?:[^\s{\[]|$)"
_NOTHING = re.compile(r"^\s*$|\b(?:no|not|none|null|nothing|empty)\b", re.IGNORECASE)
_MOST_REPLIES, _MOST_ERRORS = 8, 3
_LONGEST_EXAMPLE, _ALL_EXAMPLES = 2_500, 7_000  # In characters.


def calls_by_tool(episodes: Iterable[LoggedEpisode]) -> dict[str, list[LoggedCall]]:
    calls: dict[str, list[LoggedCall]] = {}
    for call in (call for episode in episodes for call in episode.calls):
        calls.setdefault(call.name, []).append(call)
    return calls


def observed_tool(name: str, calls: Sequence[LoggedCall], defined: ImportedTool | None) -> ImportedTool:
    """A definition keeps all that it says, and gains a return type if it has none."""
    if defined is None:
        # A call that failed may have failed for its arguments.
        sound = [call for call in calls if not has_failed(call)] or calls
        defined = ImportedTool(
            name, "", arguments_schema([c.arguments for c in sound if c.arguments is not None]), None
        )
    return defined if defined.returns else defined._replace(returns=_returns(calls))


def _returns(calls: Sequence[LoggedCall]) -> JsonSchema | None:
    replies = [call.reply for call in calls if call.reply is not None and not has_failed(call)]
    if not replies:
        return None
    structured = [value for value in map(parsed, replies) if value is not None]
    texts = [reply for reply in replies if parsed(reply) is None]
    # Text with many lines may be a file or a program's output, which could be any JSON the next time.
    if not structured or (len(texts) > len(structured) and any("\n" in text.strip() for text in texts)):
        return {"type": "string", "pattern": _NOT_DATA} if _is_never_data(replies) else {"type": "string"}
    errors = [call.reply or "" for call in calls if has_failed(call)]
    records = [value for value in map(parsed, errors) if value is not None]
    # `{"error": …}` fits any tool, and marks the call as failed only where it is not part of the type.
    records = [value for value in records if not (isinstance(value, dict) and value.get("error"))]
    texts += [error for error in errors if parsed(error) is None]
    return either([*reply_options(structured), *reply_options(records), _text_option(texts)])


def _is_never_data(replies: list[str]) -> bool:
    """Several one-line answers. A tool that only ever said "No results" may have a list to give the next time."""
    if any("\n" in reply.strip() or reply.lstrip().startswith(("{", "[")) for reply in replies):
        return False
    return sum(not _NOTHING.search(reply) for reply in replies) > 1


def _text_option(texts: list[str]) -> JsonSchema:
    """Any tool may fail, and say so in words. Other text is allowed only where some was seen."""
    pattern = ERROR_TEXT + r"|^\s*$" * any(not text.strip() for text in texts)
    option = {"type": "string", "pattern": pattern}
    fits = Validator(option)
    return {"type": "string"} if any(map(fits.complaint, texts)) else option


def demonstrations(episodes: Sequence[LoggedEpisode], tools: dict[str, ImportedTool]) -> list[LoggedCall]:
    """A few errors that are part of how the tools work, and a short reply of each of the most used tools."""
    passing = {id(call) for episode in episodes for call in cured_calls(episode)}
    used = sorted(calls_by_tool(episodes).items(), key=lambda pair: -len(pair[1]))
    replies: list[LoggedCall] = []
    errors: list[LoggedCall] = []
    for name, calls in used:
        if name not in tools:
            continue
        schema = Validator(tools[name].parameters)
        shown = sorted((c for c in calls if c.reply and c.arguments is not None and id(c) not in passing), key=_size)
        for kept, failed in ((replies, False), (errors, True)):
            fitting = [call for call in shown if has_failed(call) == failed and _is_readable(call)]
            # The shortest reply is often an empty list, which shows nothing.
            fitting = fitting[len(fitting) // 4 :]
            kept += next(([call] for call in fitting if not schema.complaint(call.arguments)), [])
    chosen: list[LoggedCall] = []
    for call in errors[:_MOST_ERRORS] + replies[:_MOST_REPLIES]:
        if sum(map(_size, [*chosen, call])) <= _ALL_EXAMPLES:
            chosen.append(call)
    return sorted(chosen, key=has_failed)


def _is_readable(call: LoggedCall) -> bool:
    """That also keeps its arguments within the limits on source code, for nesting and for digits."""
    arguments = to_json(call.arguments)
    is_plain = arguments.count("[") + arguments.count("{") < 30 and not re.search(r"\d{100}", arguments)
    return is_plain and _size(call) <= _LONGEST_EXAMPLE


def _size(call: LoggedCall) -> int:
    return len(call.reply or "") + len(to_json(call.arguments))
