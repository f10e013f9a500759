"""Collects the diagnostics of one run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from scenario_compiler.core.diagnostics import Diagnostic, Label, Span, did_you_mean
from scenario_compiler.syntax import nodes

MOST_SHOWN = 100  # Of each severity.
_MOST_COMPARED = 20_000  # A suggestion is a search of every name, which a file of nothing but errors cannot afford.
_MOST_LISTED = 20


class Report:
    def __init__(self) -> None:
        self._found: dict[tuple[str, int, str], Diagnostic] = {}
        self._counts: Counter[str] = Counter()
        self._comparisons = _MOST_COMPARED
        self._cut: dict[str, Diagnostic] = {}

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            key, severity = (diagnostic.file, diagnostic.span.start, diagnostic.message), diagnostic.severity
            if key in self._found or severity in self._cut:
                continue
            if self._counts[severity] < MOST_SHOWN:
                self._counts[severity] += 1
                self._found[key] = diagnostic
            else:
                message = f"there are more {severity}s, but one run shows only the first {MOST_SHOWN}"
                self._cut[severity] = Diagnostic(diagnostic.span, message, severity="note")

    def error(self, span: Span, message: str, hint: str | None = None, labels: tuple[Label, ...] = ()) -> None:
        self.extend([Diagnostic(span, message, hint, labels=labels)])

    def warning(self, span: Span, message: str, hint: str | None = None, labels: tuple[Label, ...] = ()) -> None:
        self.extend([Diagnostic(span, message, hint, "warning", labels)])

    def note(self, span: Span, message: str, hint: str | None = None) -> None:
        self.extend([Diagnostic(span, message, hint, "note")])

    def duplicate(self, noun: str, second: nodes.Name, first: nodes.Name) -> None:
        self.error(
            second.span, f"{noun} `{second.id}` is declared twice", None, (Label(first.span, "first declared here"),)
        )

    def suggestion(self, name: str, known: Iterable[str]) -> str | None:
        candidates = list(islice(known, self._comparisons // (1 + len(name) // 8) ** 2))
        self._comparisons -= len(candidates) * (1 + len(name) // 8) ** 2
        return did_you_mean(name, candidates)

    def unknown(self, noun: str, name: nodes.Name, known: Iterable[str], otherwise: str | None = None) -> None:
        self.error(name.span, f"unknown {noun} `{name.id[:80]}`", self.suggestion(name.id, known) or otherwise)

    def distinct(self, noun: str, names: Iterable[nodes.Name]) -> None:
        first: dict[str, nodes.Name] = {}
        for name in names:
            if first.setdefault(name.id, name) is not name:
                self.duplicate(noun, name, first[name.id])

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [*(self._found[key] for key in sorted(self._found, key=lambda key: key[:2])), *self._cut.values()]

    @property
    def failed(self) -> bool:
        return self._counts["error"] > 0

    @property
    def is_full(self) -> bool:
        """No more errors will be shown, so there is no use in looking for them."""
        return "error" in self._cut


def listed(names: Iterable[str]) -> str:
    first = [f"`{name}`" for name in islice(names, _MOST_LISTED + 1)]
    return ", ".join(first if len(first) <= _MOST_LISTED else [*first[:_MOST_LISTED], "…"])
