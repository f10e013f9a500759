"""Splits source text into words, numbers, strings, symbols and newlines."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from scenario_compiler.core.diagnostics import Source, Span
from scenario_compiler.syntax.strings import HoleParser, read_string
from scenario_compiler.syntax.tokens import SyntaxFault, Token

_TOKEN = re.compile(
    r"""[^\S\n]*+(?:\#[^\n]*+)?+(?:
        (?P<QUOTE>(?:[rR][fF]?|[fF][rR]?)?["'])
      | (?P<NAME>[^\W\d]\w*)
      | (?P<SYMBOL>\*\*|//|\.\.|->|[-+*/=!<>]=|\.(?![0-9])|[-+*/%=<>()\[\]{},:;|?])
      | (?P<NL>\n(?:\s++|\#[^\n]*+)*+)
      | (?P<NUMBER>0[xob]\w+|(?:[0-9][0-9_]*(?:\.[0-9][0-9_]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\w*)
      | (?P<JOIN>\\\n)
      | (?P<END>\Z)
      | (?P<STRAY>.)
    )""",
    re.VERBOSE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def scan(source: Source, position: int, parse_hole: HoleParser, skips: dict[int, int]) -> Iterator[Token]:
    """The tokens from `position` on, less the lines from each key of `skips` to its value. The last, `END`, repeats."""
    text = source.text
    while True:
        match = _TOKEN.match(text, position)
        assert match and match.lastgroup
        kind = match.lastgroup
        start, position = match.span(kind)
        if kind == "QUOTE":
            token = read_string(source, start, position - 1, parse_hole)
            position = token.span.end
            yield token
        elif kind == "NUMBER":
            span = Span(source, start, position)
            yield Token(kind, _number(span), span)
        elif kind == "NL":
            while position in skips:
                position = skips[position]
            yield Token(kind, "\n", Span(source, start, position))
        elif kind != "JOIN":
            yield Token(kind, match[kind], Span(source, start, position))


def _number(span: Span) -> int | float:
    text = span.text
    if len(text) > 400:
        raise SyntaxFault(span, "this number is past the limit of 400 digits")
    try:
        number = int(text, 0) if text[:2] in ("0x", "0o", "0b") or not set(".eE") & set(text) else float(text)
    except ValueError:
        hint = f'if it is text, write "{text}"'
        if date := _DATE.search(span.source.text, max(0, span.start - 8), span.start + 10):
            hint = f'a date is written `date("{date[0]}")`'
        raise SyntaxFault(span, f"`{text}` is not a number", hint) from None
    if isinstance(number, float) and math.isinf(number):
        raise SyntaxFault(span, f"`{text}` is too large for a float")
    return number
