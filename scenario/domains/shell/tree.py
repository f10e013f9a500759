"""Hidden `files` as a tree of folders, laid over those of a bare system. Writes wait here until `flush`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from scenario.domains.shell.memory import Marks, Memory
from scenario.runtime.turn import Turn
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import describe, memo_of
from scenario_compiler.data.entries import Entry, entry_of, value_of
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.views import RecordView
from scenario_compiler.program.shell import ShellSettings


def absolute(path: str, cwd: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(cwd, path)).lstrip("/")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def child_of(folder: str, name: str) -> str:
    return f"/{name}" if folder == "/" else f"{folder}/{name}"


class Index:
    """Keys by their absolute paths, and the names in each folder that they imply."""

    def __init__(self, keys: Iterable[str] = (), cwd: str = "/") -> None:
        self.keys: dict[str, str] = {}
        self.folders: dict[str, set[str]] = {}
        self.entries: dict[tuple[str, str], Entry] = {}  # Of the values that have been read, by key and user.
        for key in keys:
            self.add(absolute(key, cwd), key)

    def add(self, path: str, key: str) -> None:
        self.keys[path] = key
        while path != "/":
            folder, _, name = path.rpartition("/")
            path = folder or "/"
            is_known = path in self.folders
            self.folders.setdefault(path, set()).add(name)
            if is_known:
                break


class Image:
    """The files of a system before the scenario adds its own."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries
        self.index = Index(entries)


class Tree:
    """Every path here is absolute and has no link in it. `Disk` checks what may be done."""

    def __init__(self, turn: Turn, settings: ShellSettings, image: Image) -> None:
        self.turn = turn
        self.settings = settings
        self.image = image
        self._memory = turn.store(Memory)
        self._first = self._index_at_reset()
        self.reload()

    @property
    def _place(self) -> Span:
        return self.turn.episode.instance.program.analysis.main.symbols["files"].name.span

    def _record(self, files: Any) -> Any:
        if not isinstance(files, dict):
            raise EvaluationError(self._place, f"`files` must be a record from path to file, not {describe(files)}")
        return files

    def _index_at_reset(self) -> Index:
        episode, cwd = self.turn.episode, self.settings.cwd
        files = self._record(episode.instance.initial["files"])
        memo = memo_of(files)
        kept = episode.prompts if memo is None else memo
        if f"tree {cwd}" not in kept:
            kept[f"tree {cwd}"] = Index(files, cwd)
        index: Index = kept[f"tree {cwd}"]
        return index

    def reload(self) -> None:
        """Reads `files` afresh, at the cost of the keys that the episode has added."""
        episode = self.turn.episode
        self.files = files = self._record(episode.state.values["files"])
        added: Iterable[str] = files
        if isinstance(files, RecordView) and files.base is episode.instance.initial["files"]:
            added = files.edits.tail if files.edits else ()
        self._later = Index(added, self.settings.cwd)
        self._marks = self._memory.marks
        self._made = Index(path for path, is_there in self._marks.present.items() if is_there)
        self._known: dict[str, Entry | None] = {}
        self._written: dict[str, Entry | None] = {}
        self._used: int | None = None

    def key(self, path: str) -> str | None:
        key = self._later.keys.get(path) or self._first.keys.get(path)
        return key if key is not None and key in self.files else None

    def get(self, path: str) -> Entry | None:
        if path not in self._known:
            entry = self._stored(path)
            if entry and path in self._marks.times:
                entry = entry._replace(modified=self._marks.times[path])
            self._known[path] = entry
        return self._known[path]

    def _stored(self, path: str) -> Entry | None:
        if key := self.key(path):
            return self._entry(key)
        is_there = True if path in self._later.folders else self._marks.present.get(path)
        if is_there is False:
            return None
        if path in self.image.entries:
            return self.image.entries[path]
        return Entry("folder", 0o755, self.settings.user) if is_there or path in self._first.folders else None

    def _entry(self, key: str) -> Entry:
        """A value that is as it was at reset is read once, for all the episodes that share it."""
        user, first = self.settings.user, self.turn.episode.instance.initial["files"]
        value = self.files.peek(key) if isinstance(self.files, RecordView) else self.files[key]
        shared = self._first.entries if value is first.get(key) else {}
        if (key, user) not in shared:
            try:
                shared[key, user] = entry_of(key, value, user)
            except Fault as fault:
                raise placed(fault, self._place) from None
        return shared[key, user]

    def names(self, folder: str) -> list[str]:
        indexes = self.image.index, self._first, self._later, self._made
        names = set().union(*(index.folders.get(folder, ()) for index in indexes))
        return sorted(name for name in names if self.get(child_of(folder, name)))

    def named(self, names: set[str]) -> list[tuple[str, Entry]]:
        """The scenario's files that have one of these names, in any folder."""
        paths = {*self._first.keys, *self._later.keys, *self._written}
        return [
            (path, e) for path in sorted(p for p in paths if p.rpartition("/")[2] in names) if (e := self.get(path))
        ]

    def put(self, path: str, entry: Entry | None) -> None:
        if self._used is not None:
            self._used += _bytes_of(entry) - _bytes_of(self.get(path))
        self._known[path] = self._written[path] = entry
        if entry:
            self._made.add(path, path)

    @property
    def used(self) -> int:
        """The bytes in the scenario's files."""
        if self._used is None:
            paths = {*self._first.keys, *self._later.keys, *self._written}
            self._used = sum(_bytes_of(self.get(path)) for path in paths if path in self._written or self.key(path))
        return self._used

    def flush(self) -> None:
        """Puts the net changes in the state, so that a temporary file leaves no trace."""
        if not self._written:
            return
        times, present = dict(self._marks.times), dict(self._marks.present)
        filled = {parent_of(path) for path, entry in self._written.items() if entry}
        for path, entry in self._written.items():
            key = self.key(path)
            if entry is None:
                times.pop(path, None)
                self._forget(path, key, present)
                continue
            if entry.modified is not None:
                times[path] = entry.modified
            if entry.kind == "folder":
                present[path] = True
            else:
                present.pop(path, None)
            self._store(path, key, entry, is_implied=path in filled)
        self._memory.keep(Marks(times, present))
        self.turn.settle(self._place)
        self.reload()

    def _forget(self, path: str, key: str | None, present: dict[str, bool]) -> None:
        if key:
            self.turn.episode.state.remove(self.files, key)
        present.pop(path, None)
        if path in self._first.folders or path in self.image.entries:
            present[path] = False
        while (path := parent_of(path)) != "/" and self.get(path):  # A folder outlasts its last file.
            present[path] = True

    def _store(self, path: str, key: str | None, entry: Entry, is_implied: bool) -> None:
        state, is_folder = self.turn.episode.state, entry.kind == "folder"
        if key and key.endswith("/") != is_folder:
            state.remove(self.files, key)
            key = None
        value = value_of(entry, self.settings.user, self.files[key] if key else None)
        if key is None and is_folder and value == "" and (is_implied or self.names(path)):
            return
        if key is None or self.files[key] != value:
            state.put(self.files, key or self._new_key(path) + "/" * is_folder, value)

    def _new_key(self, path: str) -> str:
        is_relative = self.turn.call.domain.repository
        return path.removeprefix(child_of(self.settings.cwd, "")) if is_relative else path


def _bytes_of(entry: Entry | None) -> int:
    return entry.size if entry and entry.kind == "file" else 0
