"""What the lexer gives to the parser."""

from __future__ import annotations

from typing import Any

from scenario_compiler.core.diagnostics import Diagnostic, Label, Span


class Token:
    __slots__ = ("span", "type", "value")

    def __init__(self, type: str, value: Any, span: Span) -> None:
        self.type = type
        self.value = value
        self.span = span


class SyntaxFault(Exception):
    """Ends the parse of one declaration."""

    def __init__(self, span: Span, message: str, hint: str | None = None, labels: tuple[Label, ...] = ()) -> None:
        self.diagnostic = Diagnostic(span, message, hint, labels=labels)
