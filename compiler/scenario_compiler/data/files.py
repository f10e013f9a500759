"""The files that a scenario names. Each is read once, and kept, so that a trace or a pickle can carry it."""

from __future__ import annotations

import codecs
import os
from pathlib import Path
from typing import TypeAlias

from scenario_compiler import data
from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Source, Span
from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.core.values import Value, freeze
from scenario_compiler.data.encodings import codec_name

Root: TypeAlias = str | os.PathLike[str] | None


def normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def source_from_text(name: str, text: str) -> Source:
    if len(text) > limits.SOURCE_BYTES or len(text.encode("utf-8", "replace")) > limits.SOURCE_BYTES:
        raise _too_long()
    return Source(name, normalised(text))


def _too_long() -> Fault:
    return Fault(
        f"the source is past the limit of {limits.SOURCE_BYTES // limits.MIB} MiB", "keep data in files to `load`"
    )


def read_source(path: str) -> str:
    try:
        with open(path, "rb") as file:
            raw = file.read(limits.SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Fault(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(raw) > limits.SOURCE_BYTES:
        raise _too_long()
    try:
        return raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Fault(f"line {line} of {path} is not UTF-8", "save the file as UTF-8") from None


class Files:
    """`contents` maps "HOW:PATH" to what was read. Stored traces hold these keys.

    HOW is `source`, `load`, `read` or `read_tree`, and then the encoding if the author gave one: "read cp1250:a.txt".
    """

    def __init__(self, contents: dict[str, Value] | None = None, sealed: bool = False, root: Root = None) -> None:
        self.contents = contents if contents is not None else {}
        # Fixed now, so that a later change of directory does not move the files.
        self.folder = os.getcwd()
        self.sealed = sealed  # Reads nothing more: source that came in a trace must not reach this machine's files.
        self.root = None if root is None else _real_folder(root)  # No file outside it is read.
        self.linked: dict[str, None] = {}  # The keys that compiling read. A `Host` has those that its code read.

    def source(self, path: str) -> Source:
        key = f"source:{path}"
        if key not in self.contents:
            self.contents[key] = normalised(read_source(self._on_disk(path)))
        self.linked[key] = None
        return Source(path, self.contents[key])

    def data(self, how: str, name: str, named_at: Span, encoding: str | None = None) -> Value:
        """A file that compiling needs, and so every episode."""
        key = data_key(how, name, named_at, encoding)
        content = self.under(key)
        self.linked[key] = None
        return content

    def under(self, key: str) -> Value:
        if key not in self.contents:
            reader, _, path = key.partition(":")
            how, _, codec = reader.partition(" ")
            self.contents.setdefault(key, freeze(getattr(data, how)(Path(self._on_disk(path)), codec or None)))
        return self.contents[key]

    def _on_disk(self, path: str) -> str:
        if self.sealed:
            raise Fault(f"the trace does not hold {path}")
        found = path if self.folder == os.getcwd() else os.path.join(self.folder, path)
        if self.root and ("\0" in found or not Path(os.path.realpath(found)).is_relative_to(self.root)):
            hint = "a file, and any link on the way to it, must lead to a place inside that folder"
            raise Fault(f"cannot read {path}: it is outside the root folder {self.root}", hint)
        return found


def _real_folder(root: str | os.PathLike[str]) -> Path:
    if not isinstance(root, str | os.PathLike) or not os.path.isdir(root):
        raise ScenarioError(f"The root must be a folder, and {str(root)!r} is not one.")
    return Path(os.path.realpath(root))


def data_key(how: str, name: str, named_at: Span, encoding: str | None) -> str:
    reader = how if encoding is None else f"{how} {codec_name(encoding)}"
    return f"{reader}:{beside(named_at, name)}"


def beside(place: Span, name: str) -> str:
    """The path of a file that the source names at `place`."""
    return os.path.normpath(os.path.join(os.path.dirname(place.source.name), name))
