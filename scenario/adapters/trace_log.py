"""Adds traces to a JSON Lines file as episodes end."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from scenario.core.outputs import check_writable
from scenario.traces.appender import Appender
from scenario.traces.files import is_torn, parse_trace
from scenario.traces.lines import line_of
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.traces.records import Trace

__all__: list[str] = []


class TraceLog:
    """What the file already holds is kept. Several threads and processes can share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) == "-":
            raise ScenarioError("Traces contain hidden state, so they must go to a file: give a path.")
        self.path = Path(path).absolute()
        check_writable(self.path, takes_traces=True)
        self._appender = Appender(self.path)
        if self.path.is_file():
            with self.path.open("rb") as file:
                number, first = next(((n, line) for n, line in enumerate(file, 1) if line.strip()), (0, b""))
            if first and not is_torn(first):
                parse_trace(first, f"Cannot add to {path}:{number}")

    def add(self, trace: Trace) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._appender.add(line_of(trace))
        except OSError as error:
            raise ScenarioError(f"Cannot write {self.path}: {error.strerror}.") from None
