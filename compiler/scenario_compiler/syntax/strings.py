"""Reads a string literal: its quotes, escapes, margin and {holes}."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from scenario_compiler.core.diagnostics import Source, Span
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.tokens import SyntaxFault, Token

HoleParser: TypeAlias = Callable[[int], tuple[nodes.Expr, int]]
"""Parses the expression after the `{` at an offset, and gives the offset of the `}`, `:` or `!` that ends it."""

Parts: TypeAlias = list[str | nodes.Hole]

HOLE_HINT = "in an f-string, `{` begins an expression; write `{{` and `}}` for braces that are text"
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|N\{[^}]{0,100}\}|.)", re.DOTALL)
_ESCAPES = dict(zip("\n\\'\"abfnrtv", ["", *"\\'\"\a\b\f\n\r\t\v"], strict=True))
_CONVERSION = re.compile(r"!([rs])(?=[:}])")
_SPEC_TEXT = re.compile(r"[^{}\n\"']*")


@cache
def _text_pattern(quote: str, formatted: bool) -> re.Pattern[str]:
    """Matches up to the closing quote, or to the next hole."""
    mark = quote[0]
    stops = mark + ("\\n" if len(quote) == 1 else "") + ("{}" if formatted else "")
    options = [rf"[^\\{stops}]++", r"\\[^{}]?" if formatted else r"\\(?s:.)"]
    options += [r"\{\{|\}\}"] if formatted else []
    options += [f"{mark}(?!{mark}{mark})"] if len(quote) == 3 else []
    return re.compile(f"(?:{'|'.join(options)})*+")


def read_string(source: Source, start: int, opening: int, parse_hole: HoleParser) -> Token:
    """Reads the string whose prefix is at `start` and whose first quote is at `opening`."""
    text = source.text
    prefix = text[start:opening].lower()
    formatted = "f" in prefix
    quote = text[opening] * (3 if text.startswith(text[opening] * 3, opening) else 1)
    pattern = _text_pattern(quote, formatted)
    parts: Parts = []
    position = opening + len(quote)
    while True:
        match = pattern.match(text, position)
        assert match
        parts.append(match[0].replace("{{", "{").replace("}}", "}") if formatted else match[0])
        position = match.end()
        if text.startswith(quote, position):
            break
        if text.startswith("}", position):
            raise SyntaxFault(Span(source, position, position + 1), "this `}` is unmatched", "write `}}` for a brace")
        if not text.startswith("{", position):
            hint = None if len(quote) == 3 else 'a string of several lines goes in """three quotes"""'
            raise SyntaxFault(Span(source, start, opening + len(quote)), "this string is never closed", hint)
        hole = _read_hole(source, position, parse_hole, in_spec=False)
        parts.append(hole)
        position = hole.span.end

    span = Span(source, start, position + len(quote))
    if len(quote) == 3:
        parts = _dedent(parts)
    if "r" not in prefix:
        parts = [_unescape(part, span) if isinstance(part, str) else part for part in parts]
    if formatted:
        return Token("FSTRING", nodes.FString(span, [part for part in parts if part != ""]), span)
    return Token("STRING", parts[0], span)


def unclosed_hole(brace: Span) -> SyntaxFault:
    return SyntaxFault(brace, "this `{` in an f-string is never closed", HOLE_HINT)


def _read_hole(source: Source, start: int, parse_hole: HoleParser, in_spec: bool) -> nodes.Hole:
    text = source.text
    value, position = parse_hole(start)
    conversion = spec = None
    if found := _CONVERSION.match(text, position):
        conversion, position = found[1], found.end()
    if text.startswith(":", position) and not in_spec:
        spec = _read_spec(source, position + 1, parse_hole)
        position = spec.span.end
    if not text.startswith("}", position):
        raise unclosed_hole(Span(source, start, start + 1))
    return nodes.Hole(Span(source, start, position + 1), value, conversion, spec)


def _read_spec(source: Source, start: int, parse_hole: HoleParser) -> nodes.FString:
    parts: Parts = []
    position = start
    while True:
        match = _SPEC_TEXT.match(source.text, position)
        assert match
        parts += [match[0]] if match[0] else []
        position = match.end()
        if not source.text.startswith("{", position):
            return nodes.FString(Span(source, start, position), parts)
        hole = _read_hole(source, position, parse_hole, in_spec=True)
        parts.append(hole)
        position = hole.span.end


def _dedent(parts: Parts) -> Parts:
    """Drops the common margin and a blank first and last line. What holes put in later is not touched."""
    outline = "".join(part if isinstance(part, str) else "{}" for part in parts)
    lines = outline.split("\n")[1:]
    margin = _margin([line for line in lines if line.strip(" \t")])
    parts = [
        re.sub(r"\n[ \t]+(?=\n)", "\n", part).replace("\n" + margin, "\n") if isinstance(part, str) else part
        for part in parts
    ]
    parts[-1] = re.sub(r"\n[ \t]*\Z", "", str(parts[-1]))
    parts[0] = re.sub(r"\A[ \t]*\n", "", str(parts[0]))
    return parts


def _margin(lines: list[str]) -> str:
    first, last = min(lines, default=""), max(lines, default="")
    width = 0
    while width < len(first) and first[width] in " \t" and first[width] == last[width]:
        width += 1
    return first[:width]


def _unescape(text: str, span: Span) -> str:
    if "\\" not in text:
        return text
    try:
        # Through UTF-16, so that a surrogate pair pasted from JSON becomes its character.
        return _ESCAPE.sub(_escaped, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except (ValueError, KeyError, OverflowError):
        hint = 'write r"…" to keep backslashes as they are'
        raise SyntaxFault(span, "this string has an invalid escape sequence", hint) from None


def _escaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "xuU":
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    if code.startswith("N{"):
        return unicodedata.lookup(code[2:-1])
    return _ESCAPES.get(code, match[0])
