"""Puts a draft's files on disk. It replaces none."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scenario.core.outputs import check_writable, write_new
from scenario_compiler.core.errors import ScenarioError


def check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise ScenarioError(f"{path} already exists, and was left as it is.")
    check_writable(path)


def missing_files(folder: Path, files: Mapping[str, str]) -> dict[Path, str]:
    """Those still to write. One that is there with the same text, as an earlier draft left it, is used again."""
    missing = {}
    for name, text in files.items():
        path = folder / name
        if not (path.is_file() and path.read_bytes() == text.encode()):
            check_free(path)
            missing[path] = text
    return missing


def write_all(files: Mapping[Path, str]) -> None:
    """All of them, or none."""
    written: list[Path] = []
    try:
        for path, text in files.items():
            write_new(path, text)
            written.append(path)
    except BaseException:
        for path in written:
            path.unlink()
        raise


@contextmanager
def scratch_folder(files: Mapping[str, str]) -> Iterator[Path]:
    """A root that holds these files and nothing else of the user's."""
    with TemporaryDirectory(prefix="scenario-draft-") as made:
        folder = Path(made).resolve()
        write_all({folder / name: text for name, text in files.items()})
        yield folder
