"""Built-ins that read the author's files, relative to the file that names them, and the shell's."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Record, builtin
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.values import Value
from scenario_compiler.data.entries import entry_of
from scenario_compiler.evaluator.frame import Frame

reading = builtin("Data")


@reading
def load(frame: Frame, place: Span, path: str, *, encoding: str | None = None) -> Value:
    """The data in a JSON, JSON Lines, YAML, CSV or TSV file."""
    return frame.host.data("load", path, place, encoding)


@reading
def read(frame: Frame, place: Span, path: str, *, encoding: str | None = None) -> str:
    """A file's text. Give an `encoding` if it is not UTF-8, UTF-16 or Windows-1252."""
    return str(frame.host.data("read", path, place, encoding))


@reading
def read_tree(frame: Frame, place: Span, folder: str, *, encoding: str | None = None) -> Record:
    """A record from the path of each file under a folder to its text."""
    tree: Record = frame.host.data("read_tree", folder, place, encoding)
    return tree


@reading
def file(frame: Frame, files: Record, path: str) -> Value:
    """A shell's file as `{text, size, mode, owner}`, or `null`. `owner` is `null` unless the file names one."""
    if path not in files:
        return None
    entry = entry_of(path, files[path], "")
    frame.make_text(len(entry.data))
    return {"text": entry.text, "size": entry.size, "mode": f"{entry.mode:03o}", "owner": entry.owner or None}
