"""Turns traces into the lines of a file. The first line that uses a large file holds it, and later ones name it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from scenario.traces.contents import LARGE, compact, digest_of
from scenario.traces.inner import contents_of, shared_by, stores_initial

if TYPE_CHECKING:
    from scenario.traces.records import Trace

# The last field of a line, so that a line which has it was written whole, and is found with no parsing.
_HOLDS = b',"holds":['
_HOLDS_TO_END = re.compile(rb',"holds":\[((?:"[0-9a-f]{64}",?)+)\]\}\s*')


class Line(NamedTuple):
    """A trace as JSON, before it is known which large files its line must hold."""

    start: str
    """All but its files, with no closing brace."""
    own: str
    """The key of the scenario's own source, which goes in `source` and not in `files`."""
    texts: dict[str, str]
    """Each file's JSON, by its key."""
    digests: dict[str, str]
    """Of the large ones."""

    def without(self, held: Container[str]) -> Line:
        texts = {key: text for key, text in self.texts.items() if self.digests.get(key, "") not in held}
        return self._replace(texts=texts)

    @property
    def holds(self) -> list[str]:
        return [digest for key, digest in self.digests.items() if key in self.texts]

    def text(self) -> str:
        files = ",".join(f"{compact(key)}:{text}" for key, text in self.texts.items() if key != self.own)
        fields = [self.start, *([f'"source":{self.texts[self.own]}'] if self.own in self.texts else [])]
        fields += [f'"files":{{{files}}}', f'"digests":{compact(self.digests)}']
        return ",".join([*fields, *([f'"holds":{compact(self.holds)}'] if self.holds else [])]) + "}"


def line_of(trace: Trace) -> Line:
    unstored = set() if stores_initial(trace) else {"initial"}
    start = compact(trace.model_dump(exclude={"source", "files", "digests", "holds", *unstored}))[:-1]
    contents = contents_of(trace)
    texts, digests = {}, {key: digest for key, digest in trace.digests.items() if key not in contents}
    for key, packed in contents.items():
        large = shared_by(trace).file(key, packed)
        texts[key] = large.text if large else compact(packed)
        if trace.version > 1 and len(texts[key]) > LARGE:
            digests[key] = large.digest if large else digest_of(texts[key])
    return Line(start, f"source:{trace.file}", texts, digests)


class Writer:
    """Words the lines of one file, in their order. Every trace that goes to a file goes through one."""

    def __init__(self, held: Iterable[str] = ()) -> None:
        self.held = set(held)
        """The digests of the large files in the lines so far."""

    def text(self, line: Line) -> str:
        """With its newline."""
        line = line.without(self.held)
        self.held.update(line.holds)
        return f"{line.text()}\n"


class Holder(NamedTuple):
    """A line that holds large files."""

    start: int
    end: int
    tail: bytes
    digests: list[str]


def holders(file: BinaryIO) -> Iterator[Holder]:
    """From the file's position to its end."""
    start = file.tell()
    for raw in file:
        if found := _HOLDS_TO_END.fullmatch(raw, max(raw.rfind(_HOLDS), 0)):
            yield Holder(start, start + len(raw), found[0], found[1].decode().replace('"', "").split(","))
        start += len(raw)
