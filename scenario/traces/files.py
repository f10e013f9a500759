"""Reads traces from JSON Lines files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from pydantic import ValidationError

from scenario.traces.records import FORMAT, VERSION, Trace
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.json_text import parse_float


def parse_trace(line: bytes | str, place: str) -> Trace:
    try:
        record = json.loads(line, parse_float=parse_float, parse_constant=parse_float)
    except (ValueError, RecursionError) as error:
        hint = "A trace file has one record a line, and a killed run can leave its last line torn."
        raise ScenarioError(f"{place}: this line is not JSON ({error}). {hint}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ScenarioError(f'{place}: this is not a trace: it lacks "format": "{FORMAT}".')
    if isinstance(record.get("version"), int) and record["version"] > VERSION:
        raise ScenarioError(
            f"{place}: this trace has version {record['version']}, and this release reads up to {VERSION}: upgrade."
        )
    try:
        return Trace.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        raise ScenarioError(
            f"{place}: this trace is damaged at `{'.'.join(map(str, first['loc']))}`: {first['msg']}."
        ) from None


def read_traces(path: str | os.PathLike[str]) -> Iterator[Trace]:
    """Reads a JSON Lines file of traces, one at a time.

    Args:
        path: A file from this release or an earlier one.

    Yields:
        Each trace, in the file's order.

    Raises:
        ScenarioError: The file cannot be read, or a line is damaged, is no trace, or is in a newer format. It is raised
            when the reading gets there, and names the line.

    Example:
        >>> import scenario
        >>> summary = scenario.rollout("examples/refund_desk.scn", [7], out="traces.jsonl")
        >>> [(trace.seed, trace.reward) for trace in scenario.read_traces("traces.jsonl")]
        [(7, 1.0)]
    """
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(file, 1):
                if line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield parse_trace(line, f"{os.fspath(path)}:{number}")
    except OSError as error:
        raise ScenarioError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None
