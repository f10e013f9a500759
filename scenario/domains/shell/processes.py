"""One run of a program: what it is given, and what comes of it."""

from __future__ import annotations

import shlex
from typing import NamedTuple


class Process(NamedTuple):
    name: str
    argv: list[str]
    stdin: str | None
    """None if it is the terminal."""
    cwd: str
    env: dict[str, str]

    @property
    def line(self) -> str:
        return shlex.join([self.name, *self.argv])


class Output(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    code: int = 0
