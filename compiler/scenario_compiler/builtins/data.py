"""Built-ins that read the author's files, relative to the file that names them."""

from __future__ import annotations

from scenario_compiler.analysis.builtins import Record, builtin
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.values import Value
from scenario_compiler.evaluator.frame import Frame

reading = builtin("Data")


@reading
def load(frame: Frame, place: Span, path: str) -> Value:
    """The data in a JSON, JSON Lines, YAML, CSV or TSV file."""
    return frame.host.files.data("load", path, place)


@reading
def read(frame: Frame, place: Span, path: str) -> str:
    """A file's text."""
    return str(frame.host.files.data("read", path, place))


@reading
def read_tree(frame: Frame, place: Span, folder: str) -> Record:
    """A record from the path of each file under a folder to its text."""
    tree: Record = frame.host.files.data("read_tree", folder, place)
    return tree
