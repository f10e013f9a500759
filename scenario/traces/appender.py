"""Adds traces to a file that other threads and processes may be adding to, any of which may be killed."""

from __future__ import annotations

import contextlib
import mmap
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from scenario.traces.files import is_torn
from scenario.traces.lines import Holder, Line, Writer, holders
from scenario_compiler.core.errors import ScenarioError

_WAIT_SECONDS = 30
_threads = threading.Lock()


class Appender:
    """It asks the file itself which large files it holds, so the file may also be moved or emptied between two adds."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._holders: dict[str, Holder] = {}
        self._searched = 0
        self._stream = Writer()

    def add(self, line: Line) -> None:
        with _threads:
            if self._path.exists() and not self._path.is_file():  # A pipe or a device cannot be read back.
                with open(self._path, "ab") as stream:
                    stream.write(self._stream.text(line).encode())
                return
            with open(self._path, "a+b") as file, _turn_at(file, self._path) as is_alone:
                _end_last_line(file, is_alone)
                file.write(Writer(self._held(file, set(line.digests.values()))).text(line).encode())
                file.flush()

    def _held(self, file: BinaryIO, wanted: set[str]) -> set[str]:
        known = [self._holders[digest] for digest in wanted & self._holders.keys()]
        if not all(_is_in(file, holder) for holder in known) or file.seek(0, os.SEEK_END) < self._searched:
            self._holders, self._searched = {}, 0
        if unknown := wanted - self._holders.keys():
            file.seek(self._searched)
            self._holders |= {digest: holder for holder in holders(file) for digest in holder.digests}
            self._searched = file.tell()
        return wanted - (unknown - self._holders.keys())


def _is_in(file: BinaryIO, holder: Holder) -> bool:
    file.seek(holder.end - len(holder.tail))
    return file.read(len(holder.tail)) == holder.tail


def _end_last_line(file: BinaryIO, is_alone: bool) -> None:
    """Takes out what a killed writer left of its line, since a reader would stop there."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
        last = mapped[mapped.rfind(b"\n") + 1 :]
    if is_alone and is_torn(last):
        file.truncate(size - len(last))
    else:
        file.write(b"\n")
        file.flush()


@contextlib.contextmanager
def _turn_at(file: BinaryIO, path: Path) -> Iterator[bool]:
    """Gives whether other processes are kept out. The system frees the lock of one that is killed."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:  # A rollout keeps its file to itself until it ends.
                raise ScenarioError(f"Another process keeps {path} locked: choose another file.") from None
            time.sleep(0.002)
        except OSError:  # Some network file systems have no locks.
            yield False
            return
    try:
        yield True
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)  # Closing would not do, if this process has forked meanwhile.
