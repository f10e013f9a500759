"""Words a syntax error, and names the slips of people who know Python or YAML."""

from __future__ import annotations

import re

from scenario_compiler.diagnostics import Label, Span, did_you_mean
from scenario_compiler.syntax.tokens import SyntaxFault, Token

DECLARATION_WORDS = (
    *("scenario", "import", "include", "param", "let", "fn", "extern", "type", "require", "hidden", "track"),
    *("invariant", "rule", "tool", "tools", "example", "world", "perturb", "event", "user", "task", "reward"),
    *("solution", "test"),
)

# A pattern for the line of the error, and the hint that it earns. The first that matches is used.
_SLIPS = [
    (r"^\s*def\b", "write `fn name(a, b) = expression`, or `tool name(a: str) { … }`"),
    (r"^\s*(if|elif|else|for|retry)\b.*:\s*(#.*)?$", "a block goes in braces, with no colon: `if x { … }`"),
    (r"\blambda\b", 'there is no `lambda`: declare a `fn`, or sort with `by="field"`'),
    (r"^\s*while\b", "there is no `while`: use `for`, or `retry N { … }` in a script"),
    (r"&&|\|\|", "write `and` and `or`"),
    (r"^\s*(//|/\*)", "a comment begins with `#`"),
    (r"[“”‘’]", "use straight quotes"),
]


def explain(
    token: Token, previous: Token | None, brackets: list[Token], expected: set[str], terminals: dict[str, str]
) -> SyntaxFault:
    """The error for a token that the grammar has no use for."""
    source = token.span.source
    at_end = token.type in ("NL", "$END") and token.span.text[:1] in ("", "\n")
    span = Span(source, previous.span.end, previous.span.end + 1) if at_end and previous else token.span
    line = source.line(source.position(span.start)[0])[:500]
    hint = next((hint for pattern, hint in _SLIPS if re.search(pattern, line)), None)
    if previous is None:
        hint = hint or did_you_mean(token.span.text, DECLARATION_WORDS)
        return SyntaxFault(span, f"expected a declaration, found `{token.span.text[:40]}`", hint)
    if token.type == "$END" and brackets:
        return SyntaxFault(brackets[-1].span, f"this `{brackets[-1].value}` is never closed")
    found = "the end of the line" if at_end else f"`{token.span.text[:40]}`"
    labels: tuple[Label, ...] = ()
    if brackets and brackets[-1].value != "{" and "\n" in source.text[brackets[-1].span.end : span.start]:
        labels = (Label(brackets[-1].span, "this is still open"),)
    return SyntaxFault(span, f"expected {_wanted(expected, brackets, terminals)}, found {found}", hint, labels)


def _wanted(expected: set[str], brackets: list[Token], terminals: dict[str, str]) -> str:
    if "FSTRING" in expected:
        return "a value"
    if "NUMBER" in expected:
        return "a type"
    if "PLUS" in expected:
        # After a whole expression almost anything may follow, so name what would close it.
        closer = {"(": "`,` or `)`", "[": "`,` or `]`"}.get(brackets[-1].value) if brackets else None
        return closer or "an operator or the end of the line"
    words = {name: f"`{text}`" for text, name in terminals.items()}
    words |= {"NAME": "a name", "STRING": "a string", "NL": "the end of the line", "$END": "the end of the line"}
    return " or ".join(sorted({words[name] for name in expected if name in words}))
