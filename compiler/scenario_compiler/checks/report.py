"""Collects the diagnostics of one run."""

from __future__ import annotations

from collections.abc import Iterable

from scenario_compiler.diagnostics import Diagnostic, Label, Span, did_you_mean
from scenario_compiler.syntax import nodes

_MOST_HINTED = 200  # A suggestion is a search of every name, which a file of nothing but errors cannot afford.


class Report:
    def __init__(self) -> None:
        self._found: dict[tuple[str, int, str], Diagnostic] = {}

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self._found.setdefault((diagnostic.file, diagnostic.span.start, diagnostic.message), diagnostic)

    def error(self, span: Span, message: str, hint: str | None = None, labels: tuple[Label, ...] = ()) -> None:
        self.extend([Diagnostic(span, message, hint, labels=labels)])

    def warning(self, span: Span, message: str, hint: str | None = None) -> None:
        self.extend([Diagnostic(span, message, hint, "warning")])

    def note(self, span: Span, message: str, hint: str | None = None) -> None:
        self.extend([Diagnostic(span, message, hint, "note")])

    def duplicate(self, noun: str, second: nodes.Name, first: nodes.Name) -> None:
        self.error(
            second.span, f"{noun} `{second.id}` is declared twice", None, (Label(first.span, "first declared here"),)
        )

    def unknown(self, noun: str, name: nodes.Name, known: Iterable[str], otherwise: str | None = None) -> None:
        hint = did_you_mean(name.id, known) if len(self._found) < _MOST_HINTED else None
        self.error(name.span, f"unknown {noun} `{name.id}`", hint or otherwise)

    def distinct(self, noun: str, names: Iterable[nodes.Name]) -> None:
        first: dict[str, nodes.Name] = {}
        for name in names:
            if first.setdefault(name.id, name) is not name:
                self.duplicate(noun, name, first[name.id])

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [self._found[key] for key in sorted(self._found, key=lambda key: key[:2])]

    @property
    def failed(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self._found.values())


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
