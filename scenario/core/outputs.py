"""Writes a file whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from scenario_compiler.core.errors import ScenarioError

_TRACE = re.compile(rb'"format"\s*:\s*"scenario\.trace"')


@contextmanager
def written_whole(path: Path | None) -> Iterator[TextIO]:
    """A file that takes the place of `path` only if the block ends well. With no path, standard output."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    target = Path(os.path.realpath(path))
    is_special = path.exists() and not path.is_file()  # A pipe or a device must be written to, not replaced.
    draft = path if is_special else target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "w", encoding="utf-8", newline="\n") as file:
            yield file
        if not is_special:
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ScenarioError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if not is_special and os.path.lexists(draft):
            draft.unlink()


def write_new(path: Path, text: str) -> None:
    """Only the call that creates the file writes it, and a write that fails leaves none."""
    created = False
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
        with open(path, "x", encoding="utf-8", newline="\n") as file:
            created = True
            file.write(text)
    except FileExistsError as error:
        raise ScenarioError(f"{error.filename} already exists, and was left as it is.") from None
    except OSError as error:
        if created:
            path.unlink()
        raise ScenarioError(f"Cannot write {path}: {error.strerror}.") from None


def check_writable(path: Path | None, *inputs: Path | None, takes_traces: bool = False) -> None:
    """Refuses, before any work is done, a path that cannot be written, is one of the inputs, or holds traces.

    With `takes_traces`, the caller has its own rule for a file of traces.
    """
    if path is None or str(path) == "-":
        return
    if path.is_dir():
        raise ScenarioError(f"Cannot write {path}: it is a folder.")
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise ScenarioError(f"Cannot write {path}: it is also an input.")
    nearest = next(folder for folder in Path(os.path.abspath(path)).parents if folder.exists())
    if not nearest.is_dir() or not os.access(path if path.exists() else nearest, os.W_OK):
        raise ScenarioError(f"Cannot write {path}: {nearest} is not a folder that can be written to.")
    if not takes_traces and first_traces(path):
        raise ScenarioError(f"Cannot write {path}: it holds traces. Choose another file, or remove that one first.")


def first_traces(path: Path) -> list[bytes]:
    """The first two lines of a file of traces, and none of any other file."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return []
    with open(path, "rb") as file:
        lines = list(islice(filter(bytes.strip, file), 2))
    return lines if lines and _TRACE.search(lines[0]) else []
