"""Reads recorded episodes: chat messages as OpenAI's and Anthropic's APIs write them, one episode a line."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from scenario.core.inputs import read_text
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.json_text import parse_json

T = TypeVar("T")

_MESSAGE_KEYS = ("messages", "traj", "trajectory", "conversation", "input")
_WRAPPERS = ("request", "body")
_CALL_BLOCKS = ("tool_use", "mcp_tool_use", "function_call")
_RESULT_BLOCKS = ("tool_result", "mcp_tool_result", "function_call_output")
_UNSAID_BLOCKS = ("thinking", "redacted_thinking", "reasoning", *_CALL_BLOCKS, *_RESULT_BLOCKS)


@dataclass(slots=True)
class LoggedCall:
    name: str
    arguments: dict[str, Any] | None
    """None if the agent wrote something that is no JSON object."""
    message: int
    """The place of its message in the episode. Parallel calls share one."""
    id: Any = None
    reply: str | None = None
    """None if the log has no reply to it."""
    marked_failed: bool = False
    """The log itself says that it failed, as Anthropic's `is_error` does."""


@dataclass(slots=True)
class LoggedEpisode:
    place: str
    """Such as "line 3"."""
    system: str = ""
    opening: str = ""
    """What the user said before the first call."""
    calls: list[LoggedCall] = field(default_factory=list)
    tools: list[Any] = field(default_factory=list)
    """The tools' definitions as the log has them, if it does."""


class ChatLog(NamedTuple):
    episodes: list[LoggedEpisode]
    faults: list[str]
    """For each line that was skipped, its number and the cause."""


def read_chat_log(path: Path, skip_bad_lines: bool = False) -> ChatLog:
    """Raises `ScenarioError` for a file that cannot be read, has a bad line, or holds no tool call."""
    log = ChatLog(*read_records(path, episode_in, skip_bad_lines))
    if not log.episodes:
        raise ScenarioError(f"{path} is empty: it has no episode, and so no tool call.")
    if not any(episode.calls for episode in log.episodes):
        raise ScenarioError(f"{path} has no tool call: no message has OpenAI's `tool_calls` or Anthropic's `tool_use`.")
    return log


def read_records(path: Path, read: Callable[[Any, str], T], skip_bad_lines: bool) -> tuple[list[T], list[str]]:
    """What `read` makes of each record and its place, then the faults. It raises `ValueError` for a bad record."""
    found: list[T] = []
    faults: list[str] = []
    for place, written in _records(read_text(path)):
        try:
            found.append(read(parse_json(written) if isinstance(written, str) else written, place))
        except json.JSONDecodeError as error:
            faults.append(
                f"{place}: it is torn, or is not JSON ({error.msg.removesuffix(' at')}, column {error.colno})"
            )
        except ValueError as error:
            faults.append(f"{place}: {error}")
    if faults and not (skip_bad_lines and found):
        more = f" {len(faults) - 1:,} more cannot be read either." * (len(faults) > 1)
        hint = " Mend it, or pass --skip-bad-lines." * bool(found)
        raise ScenarioError(f"Cannot read {path}, {faults[0]}.{more}{hint}")
    return found, faults


def _records(text: str) -> Iterator[tuple[str, Any]]:
    """Each line's text. A file that is one JSON value gives that episode, or each of its list of episodes."""
    try:
        whole = parse_json(text.strip())
    except ValueError:
        # Only `\n` ends a line: U+2028 may stand inside a string.
        yield from ((f"line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
        return
    if isinstance(whole, list) and not any(isinstance(item, dict) and "role" in item for item in whole):
        yield from ((f"episode {number}", item) for number, item in enumerate(whole, 1))
    else:
        yield "line 1", whole


def episode_in(record: Any, place: str) -> LoggedEpisode:
    """Raises `ValueError`, with the cause, for a record that is no episode."""
    if not isinstance(record, dict):
        record = {"messages": record}
    record = next((record[key] for key in _WRAPPERS if isinstance(record.get(key), dict)), {}) | record
    messages = next((found for key in _MESSAGE_KEYS if isinstance(found := _decoded(record.get(key)), list)), None)
    if messages is None:
        raise ValueError('it has no list of messages, as in {"messages": […]}')
    tools = _decoded(record.get("tools") or record.get("functions"))
    episode = LoggedEpisode(place, _text(record.get("system")), tools=tools if isinstance(tools, list) else [])
    waiting: list[LoggedCall] = []
    for number, message in enumerate(messages):
        if not isinstance(message, dict) or not message.keys() & {"role", "type"}:
            raise ValueError(f"its message {number + 1} has no `role`")
        _read_message(message, number, episode, waiting)
    return episode


def _read_message(message: dict[str, Any], number: int, episode: LoggedEpisode, waiting: list[LoggedCall]) -> None:
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function"):
        _answer(message, waiting)
        return
    # In OpenAI's Responses API, a call or a result is an item beside the messages.
    blocks = [message, *(block for block in _listed(content) if isinstance(block, dict))]
    for block in blocks:
        if block.get("type") in _RESULT_BLOCKS:
            _answer(block, waiting)
    written = [block for block in blocks if block.get("type") in _CALL_BLOCKS]
    written = written or _listed(_decoded(message.get("tool_calls") or message.get("function_call")))
    if role is None and waiting:
        number = waiting[-1].message
    elif written:  # A call that the agent went on without has no reply, unless its id is given one.
        waiting[:] = [call for call in waiting if call.id is not None]
    calls = [_call(call, number) for call in written]
    episode.calls += calls
    waiting += calls
    if role in ("system", "developer") and not episode.calls:
        episode.system = "\n\n".join(filter(None, [episode.system, _text(content)]))
    elif role in ("user", "human") and not episode.calls:
        episode.opening = "\n\n".join(filter(None, [episode.opening, _text(content).strip()]))


def _call(written: Any, message: int) -> LoggedCall:
    inner = written.get("function", written) if isinstance(written, dict) else None
    if not isinstance(inner, dict) or not isinstance(inner.get("name"), str) or not inner["name"]:
        raise ValueError(f"its message {message + 1} has a tool call with no name")
    given: Any = next((inner[key] for key in ("arguments", "input", "args") if inner.get(key) not in (None, "")), {})
    arguments = _decoded(_decoded(given))  # Some loggers encode the API's text once more.
    identity = written.get("call_id", written.get("id"))
    return LoggedCall(inner["name"], arguments if isinstance(arguments, dict) else None, message, identity)


def _answer(result: dict[str, Any], waiting: list[LoggedCall]) -> None:
    """Gives the reply to the call with its id. With no id, it goes to the first call of that tool, or the first."""
    identity = next((result[key] for key in ("tool_call_id", "tool_use_id", "call_id") if key in result), None)
    if identity is None:
        identity = next((call.id for call in waiting if call.id == result.get("id")), None)
    fitting = [call for call in waiting if identity is None or call.id in (identity, None)]
    # Ids are often numbered afresh in each message, so the latest message's calls come first.
    fitting.sort(key=lambda call: (-call.message, call.name != result.get("name", call.name)))
    if not fitting:
        return
    call = fitting[0]
    waiting[:] = [other for other in waiting if other is not call]
    call.reply = _text(result.get("content", result.get("output")))
    call.marked_failed = any(result.get(key) is True for key in ("is_error", "isError", "error"))
    call.marked_failed |= result.get("status") == "error"


def _text(content: Any) -> str:
    """Content as the reader saw it. A logger may have stored a JSON reply as data."""
    if content is None or isinstance(content, str):
        return content or ""
    if content and isinstance(content, list) and all(map(_is_block, content)):
        said = [block for block in content if block["type"] not in _UNSAID_BLOCKS]
        return "\n".join(str(block.get("text", f"[{block['type']}]")) for block in said)
    return json.dumps(content, ensure_ascii=False)


def _is_block(item: Any) -> bool:
    """A reply that is a list of records may have a field `type` too."""
    kind = item.get("type") if isinstance(item, dict) else None
    if kind in ("text", "input_text", "output_text"):
        return "text" in item
    is_media = kind in ("image", "image_url", "input_image", "document", "input_audio", "audio", "resource")
    return kind in _UNSAID_BLOCKS or (is_media and bool(item.keys() & {kind, "source", "image_url", "data"}))


def _decoded(value: Any) -> Any:
    """Data sets keep nested values as JSON text."""
    with suppress(ValueError):
        return parse_json(value) if isinstance(value, str) else value
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []
