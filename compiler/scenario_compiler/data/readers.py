"""`load`, `read` and `read_tree`."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.quoting import unfenced
from scenario_compiler.core.values import Value
from scenario_compiler.data.encodings import BadData, NotText, decode

# The module and function that read each suffix. They are imported on first use.
_READERS = {
    ".json": ("json_files", "read_json"),
    ".jsonl": ("json_files", "read_json_lines"),
    ".ndjson": ("json_files", "read_json_lines"),
    ".yaml": ("yaml_files", "read_yaml"),
    ".yml": ("yaml_files", "read_yaml"),
    ".csv": ("tables", "read_csv"),
    ".tsv": ("tables", "read_tsv"),
}
_LITTER = {".git", ".hg", ".svn", ".DS_Store", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv"}
_TOO_BIG = f"it is past the limit of {limits.DATA_FILE_BYTES // limits.MIB} MiB"


def load(path: Path, encoding: str | None = None) -> Value:
    """The value in a JSON, JSON Lines, YAML, CSV or TSV file."""
    if path.suffix.lower() not in _READERS:
        hint = f"load reads {', '.join(_READERS)}; read(path) gives any file's text"
        raise Fault(f"cannot load {path}: its name does not end in a known format", hint)
    module, function = _READERS[path.suffix.lower()]
    reader = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    with _naming(path):
        return reader(_pasted(decode(_read_bytes(path), encoding)))


def read(path: Path, encoding: str | None = None) -> str:
    """The text of a file."""
    with _naming(path):
        return decode(_read_bytes(path), encoding)


def read_tree(folder: Path, encoding: str | None = None) -> dict[str, str]:
    """The text of each file under `folder`, by its path from there, in order. Binary files and caches are left out."""
    tree: dict[str, str] = {}
    size = 0
    with _naming(folder):
        for name, path in sorted((path.relative_to(folder).as_posix(), path) for path in _walk(folder)):
            with _naming(path):
                data = _read_bytes(path)
                try:
                    tree[name] = decode(data, encoding)
                except NotText:
                    continue
            size += len(data)
            if size > limits.DATA_FILE_BYTES:
                raise BadData("", _TOO_BIG)
    return tree


def _pasted(text: str) -> str:
    """Data pasted from a chat or a README, without the code fence around it. Its lines keep their numbers."""
    inside = unfenced(text)
    return text if inside is text else "\n" * (1 + text.count("\n", 0, text.index("```"))) + inside


def _walk(folder: Path) -> Iterator[Path]:
    def stop(error: OSError) -> None:
        raise error

    root = folder.resolve()
    for parent, folders, files in os.walk(folder, onerror=stop):
        folders[:] = [name for name in folders if name not in _LITTER]
        for path in (Path(parent, name) for name in (*folders, *files) if name not in _LITTER):
            if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(root)):
                cause = f"{path.relative_to(folder).as_posix()} is a link that does not lead to a file in the folder"
                raise BadData("", cause, "replace the link with a copy of its target")
            if path.is_file():
                yield path


def _read_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise BadData("", "it is a folder" if path.is_dir() else "it is not a regular file")
    if size > limits.DATA_FILE_BYTES:
        raise BadData("", _TOO_BIG)
    return path.read_bytes()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turns what goes wrong with a file into a `Fault` that names it."""
    try:
        yield
    except BadData as error:
        place = f", {error.place}" if error.place else ""
        raise Fault(f"cannot read {path}{place}: {error}", error.hint) from None
    except FileNotFoundError:
        raise Fault(f"cannot read {path}: it does not exist", "a path is relative to the .scn file it is in") from None
    except OSError as error:
        raise Fault(f"cannot read {path}: {(error.strerror or str(error)).lower()}") from None
    except ValueError as error:
        raise Fault(f"cannot read {path}: {error}") from None
