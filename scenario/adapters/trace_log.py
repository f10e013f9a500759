"""Adds traces to a JSON Lines file as episodes end."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from scenario.core.outputs import check_writable
from scenario.traces.files import parse_trace
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from scenario.traces.records import Trace

__all__: list[str] = []

_lock = threading.Lock()


class TraceLog:
    """What the file already holds is kept. Each record is one write, so several processes can share the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) == "-":
            raise ScenarioError("Traces contain hidden state, so they must go to a file: give a path.")
        self.path = Path(path).absolute()
        check_writable(self.path)
        if self.path.is_file():
            with self.path.open("rb") as file:
                first = file.readline()
            if first.strip():
                parse_trace(first, f"Cannot add to {path}:1")

    def add(self, trace: Trace) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _lock, self.path.open("ab") as file:
                file.write(("\n" * self._is_torn() + trace.to_json() + "\n").encode())
        except OSError as error:
            raise ScenarioError(f"Cannot write {self.path}: {error.strerror}.") from None

    def _is_torn(self) -> bool:
        if not self.path.is_file() or not self.path.stat().st_size:
            return False
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
