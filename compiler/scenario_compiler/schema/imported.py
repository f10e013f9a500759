"""A tool that comes from a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scenario_compiler.core.errors import Fault
from scenario_compiler.schema.validation import JsonSchema

SUBMIT = "submit"


class ImportedTool(NamedTuple):
    name: str
    description: str
    parameters: JsonSchema
    returns: JsonSchema | None
    read_only: bool = False
    may_answer_in_text: bool = False  # MCP's `outputSchema` is of a result's structured part, not of its text.


class ListedTool(NamedTuple):
    """Only its name has been read, so that one which cannot be imported can still be left out."""

    name: str
    place: str
    read: Callable[[], ImportedTool]


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the subject before a fault such as "has no name"."""
    try:
        yield
    except Fault as fault:
        raise Fault(f"{place} {fault.message}", fault.hint) from None
