"""Where the file tools find the repository: in `files` as plain text, or on the shell's disk."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Protocol

from scenario.domains.shell.disk import READ
from scenario.domains.shell.image import disk_of
from scenario.domains.swe.paths import find, folders, normal_path
from scenario.runtime.turn import Turn
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import describe, to_text


class Refused(Exception):
    """A file cannot be written there."""


class Workspace(Protocol):
    def text(self, path: str) -> str | None:
        """None if there is no such file."""

    def names(self, folder: str) -> set[str] | None:
        """What a folder holds, with a slash after each folder's name. None if there is no such folder."""

    def is_folder(self, path: str) -> bool: ...

    def write(self, path: str, text: str) -> bool:
        """Gives whether the file was there before."""

    def paths(self) -> Iterator[str]:
        """Of all the repository's files."""


def workspace_of(turn: Turn) -> Workspace:
    return _OnDisk(turn) if turn.episode.instance.shell else _Plain(turn)


class _Plain:
    def __init__(self, turn: Turn) -> None:
        self.state = turn.episode.state
        self.files = self.state.values["files"]
        if not isinstance(self.files, dict):
            span = turn.episode.instance.program.analysis.main.symbols["files"].name.span
            raise EvaluationError(span, f"`files` must be a record from path to text, not {describe(self.files)}")

    def _key(self, path: str) -> str | None:
        return path if path in self.files else next(find(self.files, "at", normal_path(path)), None)

    def text(self, path: str) -> str | None:
        key = self._key(path)
        return None if key is None else to_text(self.files[key])

    def names(self, folder: str) -> set[str] | None:
        normal = normal_path(folder)
        inside = [normal_path(key).removeprefix(f"{normal}/") for key in find(self.files, "under", normal)]
        return {"".join(path.partition("/")[:2]) for path in inside} if inside or not normal else None

    def is_folder(self, path: str) -> bool:
        return next(find(self.files, "under", normal_path(path)), None) is not None

    def write(self, path: str, text: str) -> bool:
        files, key, normal = self.files, self._key(path), normal_path(path)
        if key is None:
            if not normal or path.endswith("/") or self.is_folder(path):
                raise Refused(f"{path} is a directory, not a file.")
            if normal.split("/")[0] == "..":
                raise Refused(f"{path} is outside the repository.")
            above = (other for folder in folders(normal) if folder for other in find(files, "at", folder))
            if parent := next(above, None):
                raise Refused(f"{parent} is a file, not a directory.")
        is_rooted = key is None and any(find(files, "rooted", ""))
        self.state.put(files, key or ("/" * is_rooted + normal), text)
        return key is not None

    def paths(self) -> Iterator[str]:
        yield from self.files


class _OnDisk:
    """Paths mean what they do to a shell in the repository's root. Its permissions apply, as an `OSError`."""

    def __init__(self, turn: Turn) -> None:
        self.disk = disk_of(turn)
        self.root = self.disk.tree.settings.cwd

    def _path(self, path: str) -> str:
        return self.disk.resolve(path or ".", self.root)

    def _kind(self, path: str) -> str | None:
        entry = self.disk.find(self._path(path))
        return entry.kind if entry else None

    def text(self, path: str) -> str | None:
        return self.disk.read(self._path(path)).decode(errors="replace") if self._kind(path) == "file" else None

    def names(self, folder: str) -> set[str] | None:
        if not self.is_folder(folder):
            return None
        return {name + "/" * (entry.kind == "folder") for name, entry in self.disk.read_folder(self._path(folder))}

    def is_folder(self, path: str) -> bool:
        return self._kind(path) == "folder"

    def write(self, path: str, text: str) -> bool:
        kind, place = self._kind(path), self._path(path)
        if kind == "folder" or path.endswith("/"):
            raise Refused(f"{path} is a directory, not a file.")
        self.disk.make_folder(posixpath.dirname(place), with_parents=True)
        self.disk.write(place, text.encode(errors="replace"))
        self.disk.tree.flush()
        return kind is not None

    def paths(self) -> Iterator[str]:
        for path, entry in self.disk.walk(self._path(".")):
            if entry.kind == "file" and self.disk.exists(path) and self.disk.allows(entry, READ):
                yield posixpath.relpath(path, self._path("."))
