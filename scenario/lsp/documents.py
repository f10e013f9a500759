"""The open files, what the checks make of them, and places as the protocol counts them."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls import uris

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.checks.passes import analyse
from scenario_compiler.core.diagnostics import Diagnostic, Source, Span
from scenario_compiler.core.errors import Fault
from scenario_compiler.data.files import Files, normalised, source_from_text
from scenario_compiler.syntax import nodes

# The codec and the bytes in a unit, for each way that a client may count columns.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class _EditorFiles(Files):
    """An open file is read from the editor, saved or not."""

    def __init__(self, texts: dict[str, str]) -> None:
        super().__init__()
        self._texts = texts

    def source(self, path: str) -> Source:
        if path in self._texts:
            return source_from_text(path, self._texts[path])
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe would block the server, and `/dev/stdin` is its connection.
            raise Fault(f"cannot read {path}: it is not a plain file")
        return super().source(path)


class Document:
    """One version of an open file."""

    def __init__(self, workspace: Workspace, path: str, text: str) -> None:
        self.workspace = workspace
        self.source = Source(path, normalised(text))
        self.text = self.source.text

    @cached_property
    def analysis(self) -> Analysis:
        files = _EditorFiles(self.workspace.texts)
        try:
            source_from_text(self.source.name, self.text)
        except Fault as fault:
            analysis = analyse(Source(self.source.name, ""), files)
            analysis.report.extend([Diagnostic(Span(self.source, 0, 0), fault.message, fault.hint)])
            return analysis
        return analyse(self.source, files)

    @cached_property
    def declarations(self) -> list[nodes.Declaration]:
        """Those written in this file."""
        return [node for node in self.analysis.main.written if not isinstance(node, nodes.Include)]

    @cached_property
    def includes(self) -> list[nodes.Include]:
        return [node for node in self.analysis.main.written if isinstance(node, nodes.Include)]

    def offset(self, position: types.Position) -> int:
        lines = self.text.split("\n", position.line + 1)
        if position.line >= len(lines):
            return len(self.text)
        codec, size = _UNITS[self.workspace.encoding]
        line, width, column = lines[position.line], 0, 0
        while column < len(line) and width < position.character:
            width += len(line[column].encode(codec, "surrogatepass")) // size
            column += 1
        return sum(map(len, lines[: position.line])) + position.line + column


class Workspace:
    def __init__(self) -> None:
        self.encoding = "utf-16"
        self.texts: dict[str, str] = {}  # By path.
        self.uris: dict[str, str] = {}  # By path, as the client spells them.
        self._documents: dict[str, Document] = {}

    @staticmethod
    def _path(uri: str) -> str:
        """A buffer that has no file yet is taken to be in the working folder."""
        path = uris.to_fs_path(uri) if uri.startswith("file:") else None
        return os.path.abspath(path or uri.replace("/", "_"))

    def put(self, uri: str, text: str) -> None:
        # A byte order mark that the client counts must keep its column.
        self.texts[self._path(uri)] = f" {text[1:]}" if text.startswith("\ufeff") else text
        self.uris[self._path(uri)] = uri
        self.forget()

    def close(self, uri: str) -> None:
        self.texts.pop(self._path(uri), None)
        self.uris.pop(self._path(uri), None)
        self.forget()

    def forget(self) -> None:
        """Any file may import the one that changed."""
        self._documents.clear()

    def document(self, uri: str) -> Document:
        path = self._path(uri)
        if path not in self.texts:
            return Document(self, path, "")
        if path not in self._documents:
            self._documents[path] = Document(self, path, self.texts[path])
        return self._documents[path]

    def range(self, span: Span) -> types.Range:
        return types.Range(self._position(span.source, span.start), self._position(span.source, span.end))

    def _position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        codec, size = _UNITS[self.encoding]
        before = source.text[offset - column + 1 : offset]
        return types.Position(line - 1, len(before.encode(codec, "surrogatepass")) // size)

    def location(self, span: Span) -> types.Location:
        name = span.source.name
        path = span.source.path or Path(name)  # A user's files have absolute names here.
        return types.Location(self.uris.get(name) or path.as_uri(), self.range(span))
