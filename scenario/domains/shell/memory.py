"""What an episode's shell remembers from turn to turn, besides `files`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from scenario.runtime.stores import Store


class Session(NamedTuple):
    """The shell between two command lines."""

    cwd: str
    snapshot: bytes | None = None
    """Its variables, functions and aliases."""
    status: int = 0
    options: str = ""
    """A command that sets its options again."""
    typed: str = ""
    """Keystrokes that make no whole command yet."""


class Marks(NamedTuple):
    """What `files` does not say about the disk."""

    times: Mapping[str, float] = {}
    """When the shell last wrote each path."""
    present: Mapping[str, bool] = {}
    """Whether each folder or system file that the shell has touched exists, where no key of `files` implies it."""


class Memory(Store):
    """It holds plain values and no interpreter, so an idle episode has no thread and no open file."""

    def session(self, cwd: str) -> Session:
        found: Session = self.get("Session") or Session(cwd)
        return found

    @property
    def marks(self) -> Marks:
        found: Marks = self.get("Marks", Marks())
        return found

    def keep(self, value: Session | Marks) -> None:
        self.put(type(value).__name__, value)
