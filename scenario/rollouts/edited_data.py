"""Finds whether the data files that an earlier run's episodes read are still the same."""

from __future__ import annotations

import os

from scenario.traces.contents import LargeFile, compact, digest_of, pack
from scenario.traces.records import Trace
from scenario.traces.sources import large_files
from scenario_compiler.core.errors import Fault
from scenario_compiler.program.program import Program

_READERS = ("load", "read", "read_tree")


class DataFiles:
    """One scenario's files as they are now. They are read when first needed, so a job's digest cannot hold them."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._digests: dict[str, str] = {}
        self.large = {file.digest: file for file in large_files(program.files, program.files.linked).values()}
        """By digest: the large sources, and the large data files that have been compared."""

    def change_since(self, trace: Trace) -> str | None:
        for key in {**trace.files, **trace.digests}:
            how, _, path = key.partition(":")
            if how.partition(" ")[0] not in _READERS:  # The job's digest covers source.
                continue
            path = self._moved(path, trace.file)
            try:
                now = self._digest(f"{how}:{path}")
            except Fault as fault:
                return f"{path} can no longer be read ({fault.message})"
            if now != (digest_of(compact(trace.files[key])) if key in trace.files else trace.digests[key]):
                return f"{path} has been edited since"
        return None

    def _moved(self, path: str, source: str) -> str:
        """The scenario may have been moved with its data, or be named from another folder."""
        then, now = os.path.dirname(source), os.path.dirname(self._program.source.name)
        if then == now or (os.path.isabs(path) and not os.path.isabs(source)):
            return path
        moved = os.path.normpath(os.path.join(now, os.path.relpath(path, then or ".")))
        is_there = os.path.exists(os.path.join(self._program.files.folder, moved))
        return moved if is_there or not os.path.isabs(path) else path

    def _digest(self, key: str) -> str:
        if key not in self._digests:
            files = self._program.files
            content = files.under(key)
            large: LargeFile | None = large_files(files, [key]).get(key)
            if large:
                self.large[large.digest] = large
            self._digests[key] = large.digest if large else digest_of(compact(pack(content)))
        return self._digests[key]
