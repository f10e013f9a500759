"""Reads traces from JSON Lines files."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scenario.traces.contents import LargeFile, compact
from scenario.traces.inner import contents_of, sharing
from scenario.traces.lines import Holder, holders
from scenario.traces.records import FORMAT, VERSION, Trace
from scenario.traces.sharing import Shared
from scenario.traces.sources import Programs
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.json_text import parse_float

BOM = b"\xef\xbb\xbf"
_FIRST_BYTES = f'{{"format":"{FORMAT}"'.encode()


def is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def is_torn(line: bytes) -> bool:
    """Whether it begins as our lines do, and breaks off."""
    return _FIRST_BYTES.startswith(line.strip()[: len(_FIRST_BYTES)]) and not is_json(line)


def parse_trace(line: bytes | str, place: str) -> Trace:
    """The line alone, which may lack its large files."""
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
    record.pop("holds", None)
    record.setdefault("version", 1)
    try:
        return Trace.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        raise ScenarioError(
            f"{place}: this trace is damaged at `{'.'.join(map(str, first['loc']))}`: {first['msg']}."
        ) from None


class Reader:
    """Makes whole traces of one file's lines. It keeps one copy of each large file, which those traces share."""

    def __init__(self, path: Path | None = None) -> None:
        self.large: dict[str, LargeFile] = {}
        """By digest."""
        self._path = path
        self._programs = Programs()
        self._holders: dict[str, Holder] | None = None

    def trace(self, line: bytes | str, place: str) -> Trace:
        return self.completed(parse_trace(line, place))

    def completed(self, trace: Trace) -> Trace:
        self._shelve(trace)
        found = {key: large for key, digest in trace.digests.items() if (large := self._find(digest))}
        for key, large in found.items():
            if key == f"source:{trace.file}":
                trace.source = large.packed
            else:
                trace.files[key] = large.packed
        return sharing(trace, Shared(found, self._programs))

    def _shelve(self, trace: Trace) -> None:
        """By the digest of what is there, so that a file which was edited in its line cannot pass for the old one."""
        contents: dict[str, Any] = contents_of(trace)
        for key in trace.digests.keys() & contents.keys():
            large = LargeFile(compact(contents[key]))
            trace.digests[key] = self.large.setdefault(large.digest, large).digest

    def _find(self, digest: str) -> LargeFile | None:
        """In a file that has been sorted or shuffled, a later line may hold it."""
        if digest not in self.large and self._path and self._path.is_file():
            with open(self._path, "rb") as file:
                if self._holders is None:
                    self._holders = {held: holder for holder in holders(file) for held in holder.digests}
                if holder := self._holders.pop(digest, None):
                    file.seek(holder.start)
                    with contextlib.suppress(ScenarioError):  # It is reported when the reading gets there.
                        self._shelve(parse_trace(file.readline(), ""))
        return self.large.get(digest)


def read_traces(path: str | os.PathLike[str]) -> Iterator[Trace]:
    """Reads a JSON Lines file of traces, one at a time.

    Args:
        path: A file from this release or an earlier one.

    Yields:
        Each trace, in the file's order. It is whole, unless its line was cut from another file: see `Trace.lacks`.

    Raises:
        ScenarioError: The file cannot be read, or a line is damaged, is no trace, or is in a newer format. It is raised
            when the reading gets there, and names the line.

    Example:
        >>> import scenario
        >>> summary = scenario.rollout("examples/refund_desk.scn", [7], out="traces.jsonl")
        >>> [(trace.seed, trace.reward) for trace in scenario.read_traces("traces.jsonl")]
        [(7, 1.0)]
    """
    reader = Reader(Path(path).absolute())
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(file, 1):
                if line.removeprefix(BOM).strip():
                    yield reader.trace(line, f"{os.fspath(path)}:{number}")
    except OSError as error:
        raise ScenarioError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from None
