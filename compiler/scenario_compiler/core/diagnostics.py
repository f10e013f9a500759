"""Places in source files, and what is said about them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

_SHOWN_WIDTH = 160


@dataclass(frozen=True, eq=False)
class Source:
    """One file's text, with `\\n` line ends."""

    name: str
    text: str
    path: Path | None = None
    """Where a file that ships in a package lies, since its name is only a short one."""

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.text.split("\n")[:-1]:
            starts.append(starts[-1] + len(line) + 1)
        return starts

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def place(self) -> str:
        line, column = self.source.position(self.start)
        return f"{self.source.name}:{line}:{column}"

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def excerpt(self, note: str = "") -> str:
        """The source line, with carets under this span."""
        number, column = self.source.position(self.start)
        line = self.source.line(number)
        skipped = max(0, column - 1 - _SHOWN_WIDTH // 2) if len(line) > _SHOWN_WIDTH else 0
        line, column = line[skipped : skipped + _SHOWN_WIDTH], column - skipped
        before = _printable(line[: column - 1])
        marked = _printable(line[column - 1 : column - 1 + self.end - self.start])
        carets = " " * len(before) + "^" * max(1, len(marked))
        return f"{number:>4} | {_printable(line)}".rstrip() + f"\n     | {carets} {note}".rstrip()


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text.replace("\t", "  "))


class Label(NamedTuple):
    """Another place that bears on a diagnostic, such as the other side of a clash."""

    span: Span
    text: str


@dataclass(frozen=True)
class Diagnostic:
    """An error, warning or note about a place in a file. `str` gives it as the command line shows it.

    Attributes:
        span: The text that it is about. `file`, `line` and `column` say where that starts.
        message: What is wrong.
        hint: How to mend it, or None.
        severity: `"error"`, `"warning"` or `"note"`.
        labels: Other places that bear on it, each with a `span` and a `text`.

    Example:
        >>> import scenario
        >>> try:
        ...     scenario.loads("scenario shop { domain: mpc }", name="shop.scn")
        ... except scenario.CompileError as error:
        ...     found = error.diagnostics[0]
        >>> found.file, found.line, found.column
        ('shop.scn', 1, 25)
    """

    span: Span
    message: str
    hint: str | None = None
    severity: Literal["error", "warning", "note"] = "error"
    labels: tuple[Label, ...] = ()

    @property
    def file(self) -> str:
        """The file's name."""
        return self.span.source.name

    @property
    def line(self) -> int:
        """The line, from 1."""
        return self.span.source.position(self.span.start)[0]

    @property
    def column(self) -> int:
        """The column, from 1, in characters."""
        return self.span.source.position(self.span.start)[1]

    def __str__(self) -> str:
        if self.span.source.text:
            parts = [f"{self.span.place}: {self.severity}: {self.message}", self.span.excerpt()]
        else:
            parts = [f"{self.file}: {self.severity}: {self.message}"]
        for label in self.labels:
            if label.span.source is not self.span.source:
                parts.append(f"  in {label.span.place}")
            parts.append(label.span.excerpt(label.text))
        if self.hint:
            parts.append(f"  hint: {self.hint}")
        return "\n".join(parts)


def whole_file(name: str) -> Span:
    """The place for a fault that belongs to no line."""
    return Span(Source(name, ""), 0, 0)


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the nearest candidate, if one is within a third of the name's length in edits."""
    reach = max(1, len(name) // 3)
    if len(name) > 100:
        return None
    near = [other for other in candidates if abs(len(other) - len(name)) <= reach and other != name]
    edits, best = min(((_edits(name.lower(), other.lower()), other) for other in near), default=(reach + 1, ""))
    return f"did you mean `{best}`?" if edits <= reach and edits < len(name) else None


def _edits(left: str, right: str) -> int:
    """Edit distance, where swapping two neighbours is one edit."""
    rows = [list(range(len(right) + 1))]
    for i, char in enumerate(left, 1):
        row = [i]
        for j, other in enumerate(right, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (char != other))
            if i > 1 and j > 1 and char == right[j - 2] and left[i - 2] == other:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
