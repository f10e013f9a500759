"""The file of a rollout: made unless it exists, locked against a second run, and written a record at a time."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from scenario.traces.lines import Line, Writer
from scenario_compiler.core.errors import ScenarioError

Write: TypeAlias = Callable[[list[Line]], None]


def is_stream(path: Path) -> bool:
    return str(path) == "-" or (path.exists() and not path.is_file())


def refuse_existing(path: Path) -> None:
    if not is_stream(path) and path.exists() and path.stat().st_size:
        raise ScenarioError(f"{path} exists: add --resume to continue it, or --overwrite to replace it.")


@contextlib.contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ScenarioError(f"Cannot write {path}: {error.strerror}.") from None


@contextlib.contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Open for appending, with no buffer. What it holds is left as it is."""
    with contextlib.ExitStack() as stack:
        with _reported(path):
            if str(path) == "-":
                file: BinaryIO = sys.stdout.buffer
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(open(path, "ab", buffering=0))
        if not is_stream(path):
            _lock(file, path)
        yield file
        if not is_stream(path) and not file.closed:
            with _reported(path):
                os.fsync(file.fileno())


def _lock(file: BinaryIO, path: Path) -> None:
    """The system frees the lock when the process ends, however it ends."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ScenarioError(f"Another rollout is writing {path}: wait for it, or choose another file.") from None
    except OSError:
        return  # Some network file systems have no locks.


def writer(file: BinaryIO, path: Path, held: Iterable[str] = ()) -> Write:
    """`held` has the digests of the large files that the file holds already."""
    wording = Writer(held)

    def write(lines: list[Line]) -> None:
        left = memoryview("".join(map(wording.text, lines)).encode())
        with _reported(path):
            while left:
                left = left[file.write(left) :]
            file.flush()

    return write
