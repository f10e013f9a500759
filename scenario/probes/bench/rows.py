"""Reads AgentWorldBench's rows, our export of them, and chat logs, as observations to predict."""

from __future__ import annotations

import json
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

from scenario.core.chat_logs import LoggedEpisode, episode_in, read_records
from scenario.core.inputs import read_data
from scenario.models.messages import Message
from scenario.runtime.episode import REMINDER
from scenario.runtime.replies import CLOSE, HEADING, OPEN
from scenario_compiler.analysis.domains import DOMAINS
from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.core.patterns import searchable
from scenario_compiler.core.quoting import inert
from scenario_compiler.prompt.sections import bare_prompt
from scenario_compiler.schema.imported import ImportedTool
from scenario_compiler.schema.tool_files import list_tools, read_tool

_LOGS_DOMAIN = "mcp"
_ACTION = "**Action:**"
_UNKNOWN = "(unknown)"
_CALL = re.compile(r"^(?:await )?([\w.]+)\(", re.MULTILINE)


@dataclass(slots=True)
class Row:
    place: str
    episode: str
    """Rows of one episode are not independent."""
    turn: int
    domain: str
    tool: str
    system: str
    history: Sequence[tuple[str, str]]
    """The user's and the assistant's message of each earlier turn."""
    prompt: str
    truth: str
    key: str = ""
    """Names it in a file of results, wherever its own file lies."""

    def messages(self, forgotten: int = 0) -> list[Message]:
        turns = [pair for turn in self.history[forgotten:] for pair in zip(("user", "assistant"), turn, strict=True)]
        said = [("system", self.system), *turns, ("user", self.prompt)]
        return [{"role": role, "content": searchable(text)} for role, text in said if text]


@dataclass
class Reader:
    """`system` and `tools` are for chat logs, which hold the agent's prompt and not the environment's."""

    system: str | None = None
    tools: list[ImportedTool] = field(default_factory=list)
    skip_bad_lines: bool = False
    skipped: list[str] = field(default_factory=list)
    """Each line or call that gave no row, with the cause."""
    _prompts: dict[str, str] = field(default_factory=dict)

    def read(self, paths: Sequence[Path]) -> list[Row]:
        rows: list[Row] = []
        for path in dict.fromkeys(paths):
            records, faults = read_records(path, partial(self._rows_in, path), self.skip_bad_lines)
            if not any(records):
                raise ScenarioError(f"{path} has nothing to predict: no benchmark row, and no tool call with a reply.")
            rows += [row for record in records for row in record]
            self.skipped += [f"{path}, {fault}" for fault in faults]
        seen: Counter[str] = Counter()
        for row in rows:
            digest = blake2b(json.dumps([row.messages(), row.truth]).encode(), digest_size=12).hexdigest()
            seen[digest] += 1
            row.key = f"{digest}-{seen[digest]}"
        return rows

    def _rows_in(self, path: Path, record: Any, place: str) -> list[Row]:
        keys = record.keys() if isinstance(record, dict) else set()
        if "format" in keys and record["format"] == "scenario.trace":
            raise ValueError("it is a trace, so first make rows of it with `scenario export`")
        if keys & {"system_str", "current_prompt", "turn_idx"} or ("prompt" in keys and "response" in keys):
            return [_benchmark_row(record, path, place)]
        return list(self._logged_rows(episode_in(record, place), f"{path}, {place}"))

    def _logged_rows(self, episode: LoggedEpisode, place: str) -> Iterator[Row]:
        system = self._system_for(episode)
        history: list[tuple[str, str]] = []
        for number, call in enumerate(episode.calls, 1):
            if call.reply is None or call.arguments is None:
                cause = "the log has no reply to it" if call.reply is None else "its arguments are no JSON object"
                self.skipped.append(f"{place}, call {number}: {cause}")
                continue
            turn = len(history) + 1
            prompt = f"### Turn {turn}\n{_ACTION}\n{DOMAINS[_LOGS_DOMAIN].action(call.name, call.arguments)}"
            asked = f"{prompt}\n\n{REMINDER}"
            yield Row(place, place, turn, _LOGS_DOMAIN, call.name, system, tuple(history), asked, call.reply)
            history.append((prompt, f"{HEADING}\n{inert(call.reply)}"))

    def _system_for(self, episode: LoggedEpisode) -> str:
        if self.system is not None:
            return self.system
        key = "" if self.tools else json.dumps(episode.tools)
        if key not in self._prompts:
            self._prompts[key] = bare_prompt(DOMAINS[_LOGS_DOMAIN], self.tools or list(_logged_tools(episode)))
        return self._prompts[key]


def tools_in(path: Path) -> list[ImportedTool]:
    try:
        return [read_tool(tool) for tool in list_tools(read_data(path), str(path))]
    except Fault as fault:
        raise ScenarioError(f"Cannot use the tools of {path}: {fault.message}.") from None


def sample(rows: list[Row], count: int | None) -> list[Row]:
    """The same rows for every model, in their order. A larger sample holds a smaller one, so it can resume it."""
    order = list(range(len(rows)))
    random.Random(0).shuffle(order)
    return [rows[index] for index in sorted(order[:count])]


def _logged_tools(episode: LoggedEpisode) -> Iterator[ImportedTool]:
    for entry in episode.tools:
        with suppress(Fault):  # A provider's own tool has no schema to show.
            yield from map(read_tool, list_tools([entry], "the logs"))


def _benchmark_row(record: dict[str, Any], path: Path, place: str) -> Row:
    prompts, responses = _texts(record, "prompt"), _texts(record, "response")
    if len(prompts) != len(responses):
        raise ValueError(f"its `prompt` has {len(prompts)} turns, and its `response` has {len(responses)}")
    turn = record.get("turn_idx", len(prompts))
    if type(turn) not in (int, float) or turn % 1 or turn < 1:  # A data frame may write 2 as 2.0.
        raise ValueError("its `turn_idx` is not a whole number from 1")
    turn = int(turn)
    system, last = record.get("system_str") or "", min(turn, len(prompts)) - 1
    prompt = record.get("current_prompt") or prompts[last]
    if not isinstance(system, str) or not isinstance(prompt, str):
        raise ValueError("its `system_str` and its `current_prompt` must be text")
    if turn > len(prompts) and _without_request(prompt) != _without_request(prompts[last]):
        raise ValueError(f"its `turn_idx` is {turn}, but its `response` ends with turn {len(responses)}")
    history = [
        (_without_request(asked), f"{HEADING}\n{_observation(answer)}")
        for asked, answer in zip(prompts[:last], responses[:last], strict=True)
    ]
    tool, domain = _tool_in(prompt), str(record.get("task") or _UNKNOWN).rpartition("/")[2]
    episode = f"{path}, {domain}, {record.get('id', place)}"
    asked = prompt if _without_request(prompt) != prompt else f"{prompt}\n\n{REMINDER}"
    return Row(f"{path}, {place}", episode, turn, domain, tool, system, history, asked, _observation(responses[last]))


def _tool_in(prompt: str) -> str:
    """An action is a record, a list of keystrokes, or code."""
    action = re.sub(r"^\s*(```.*\n\s*)?", "", prompt.partition(_ACTION)[2])
    try:
        value = json.JSONDecoder().raw_decode(action)[0]
    except (ValueError, RecursionError):
        return found[1] if (found := _CALL.search(action)) else _UNKNOWN
    if isinstance(value, list):
        value = value[0] if value else {"keystrokes": ""}
    if not isinstance(value, dict):
        return _UNKNOWN
    return "keystrokes" if "keystrokes" in value else str(value.get("name") or value.get("action_type") or _UNKNOWN)


def _texts(record: dict[str, Any], key: str) -> list[str]:
    texts = [record[key]] if isinstance(record.get(key), str) else record.get(key)
    if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"its `{key}` is not a list of texts, one for each turn")
    return texts


def _without_request(prompt: str) -> str:
    """Less a last paragraph that asks for the tags. Only the current turn may have one."""
    before, _, last = prompt.rstrip().rpartition("\n\n")
    return before if before and OPEN in last and _ACTION not in last and "```" not in last else prompt


def _observation(response: str) -> str:
    text = response.strip()
    if text.startswith(HEADING):
        response = response.lstrip().removeprefix(HEADING).lstrip(" ").removeprefix("\n")
        text = response.strip()
    if text.startswith(OPEN) and text.endswith(CLOSE):
        return _observation(text[len(OPEN) : -len(CLOSE)].strip("\n"))
    return response
