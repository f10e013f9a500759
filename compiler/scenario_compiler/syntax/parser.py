"""Feeds tokens to the grammar, one declaration at a time, and carries on after a syntax error."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Diagnostic, Source, Span
from scenario_compiler.syntax import nodes, recovery
from scenario_compiler.syntax.depth import TooDeep, check_depth, too_deep
from scenario_compiler.syntax.grammar import grammar
from scenario_compiler.syntax.lexer import scan
from scenario_compiler.syntax.machine import Machine, Unexpected
from scenario_compiler.syntax.slips import explain
from scenario_compiler.syntax.strings import HOLE_HINT, unclosed_hole
from scenario_compiler.syntax.tokens import SyntaxFault, Token

_MOST_ERRORS = 101  # One more than is shown.
_MOST_REREAD = 500_000  # Characters. A declaration is read again for each error in it.
_TALLEST_STACK = 20 * limits.NESTING  # So that a million `not`s are refused without reading them all.
_JOINS_UP = re.compile(r"\}|(?:and|or|else|elif)\b(?![ \t]*:)")
_JOINS_RECORD = re.compile(r"(?:for|if)\b(?![ \t]*:)")
_YAML_ITEM = re.compile(r"-[ \t]|\w+[ \t]*:")
_DANGLING = frozenset(["=", "+=", "-=", ":", "+", "-", "*", "/", "|", "->", "==", "!=", "and", "or", "if", "else"])
_BEGINS_ITEM = frozenset(["{", "(", ",", ";", "\n"])
_SCREEN_NAME = re.compile(r"""[ \t]+[\w"']""")
_NAMES_SOMETHING = re.compile(r"[ \t]*(?::|[-+*/]?=(?!=))|\.[^\W\d]")


class Parsed(NamedTuple):
    declarations: list[nodes.Declaration]
    diagnostics: list[Diagnostic]


def parse(source: Source) -> Parsed:
    """A field or statement with an error is left out, or failing that its declaration. A `Broken` stands for each."""
    parsed = Parsed([], [])
    position = reread = indent = 0
    skips: dict[int, int] = {}  # From the start of each item that is left out, to its end.
    while position < len(source.text):
        parser, count = _Parser(source, position, depth=0), len(parsed.declarations)
        try:
            for declaration in parser.declarations(skips):
                parsed.declarations.append(declaration)
            break
        except SyntaxFault as raised:
            fault, start = raised, parser.start
        if len(parsed.declarations) > count or not position:
            indent = recovery.margin(source.text, parser.last_start)
        at = max(fault.diagnostic.span.start, parser.reached)
        reread += at - start
        skipped, position = None, len(source.text)
        if len(parsed.diagnostics) + 1 >= _MOST_ERRORS:
            pass
        elif found := recovery.unclosed(source, start, at):
            fault, position = found
        elif reread < _MOST_REREAD and (skipped := parser.broken_item(fault, skips)):
            skips[skipped.start], position = skipped.end, start
        else:
            position = recovery.next_declaration(source, start, max(at, start + 1), indent)
        parsed.diagnostics.append(fault.diagnostic)
        parsed.declarations.append(recovery.broken(skipped or Span(source, start, position), is_whole=not skipped))
    return parsed


class _Parser:
    """Decides what the grammar cannot: which newlines count, and which words are keywords here."""

    def __init__(self, source: Source, start: int, depth: int) -> None:
        self.source = source
        self.depth = depth
        self.terminals = grammar().terminals
        self.start = self.item_start = start
        self.last_start = -1  # Of the last declaration that was read, or else of the first that was begun.
        self.reached = start  # The start of the last token that was read.
        self._begin()

    def _begin(self) -> None:
        self.machine = Machine()
        self.open: list[tuple[Token, bool]] = []  # Each open bracket, and whether it holds a value, not a block.
        self.items: dict[int, int] = {}  # Where the current field or statement begins, for each depth of brackets.
        self.previous: Token | None = None
        self.tokens = 0

    def declarations(self, skips: dict[int, int]) -> Iterator[nodes.Declaration]:
        for token in scan(self.source, self.start, self._hole, skips):
            if token.type == "NL" and not self._ends_something(token):
                self.start = token.span.end if self.previous is None else self.start
            elif token.type == "END" or (token.type == "NL" and not self.open):
                if self.previous is not None:
                    self.reached = token.span.start
                    yield self._finish(token)
                    self.last_start = self.start
                if token.type == "END":
                    return
                self.start = token.span.end
                self._begin()
            else:
                if self.previous is None:
                    self.start = token.span.start
                    self.last_start = self.start if self.last_start < 0 else self.last_start
                self._feed(token)
            if token.type == "NL" and self._is_between_items and self.open[-1][0].value == "{":
                self.items[len(self.open)] = token.span.end

    @property
    def _is_between_items(self) -> bool:
        return bool(self.open and self.previous and self.previous.type in ("LBRACE", "COMMA", "SEMICOLON", "NL"))

    def broken_item(self, fault: SyntaxFault, skips: dict[int, int]) -> Span | None:
        """The innermost field or statement that holds the fault, and can be left out."""
        for _, start in () if isinstance(fault, TooDeep) else sorted(self.items.items(), reverse=True):
            if start not in skips and self.source.text[start : start + 1] not in "}":
                end = recovery.end_of_item(self.source, start, fault.diagnostic.span.start)
                if end is not None:
                    return Span(self.source, start, end)
        return None

    def _hole(self, brace: int) -> tuple[nodes.Expr, int]:
        span = Span(self.source, brace, brace + 1)
        inner = _Parser(self.source, brace, self._deeper(span))
        inner._feed(Token("HOLE", "{", span))
        try:
            for token in scan(self.source, brace + 1, inner._hole, {}):
                if token.type == "END" or (not inner.open and token.span.text in ("}", ":", "!")):
                    value = inner._shift(Token("$END", token.value, token.span))
                    self.tokens += inner.tokens
                    return value, token.span.start
                if token.type != "NL" or (inner.open and inner._ends_something(token)):
                    inner._feed(token)
        except TooDeep:
            raise
        except SyntaxFault as fault:
            found = fault.diagnostic
            # Past the end of the line, what was read as code is the rest of the file.
            if "never closed" in found.message or self.source.text.find("\n", brace, found.span.start) >= 0:
                raise unclosed_hole(span) from None
            raise SyntaxFault(found.span, found.message.replace("the end of the line", "`}`"), HOLE_HINT) from None
        raise AssertionError("a scan has no end")

    def _deeper(self, span: Span) -> int:
        depth = self.depth + len(self.open) + 1
        if depth > limits.NESTING:
            raise too_deep(span)
        return depth

    def _ends_something(self, newline: Token) -> bool:
        text, following = self.source.text, newline.span.end
        if self.previous is None or (self.open and self.open[-1][0].value != "{"):
            return False
        last = self.previous.span.text if self.previous.type not in ("NAME", "STRING", "FSTRING") else ""
        if last == "," or self._is_between_items or _JOINS_UP.match(text, following):
            return False
        if self.open and self.open[-1][1] and _JOINS_RECORD.match(text, following):
            return False
        if last == ":" and _YAML_ITEM.match(text, following):
            return True
        # An operator left hanging goes on to the next line, if that is indented under it.
        item_start = self.item_start if self.open else self.start
        return last not in _DANGLING or recovery.margin(text, following) <= recovery.margin(text, item_start)

    def _feed(self, token: Token) -> None:
        if token.type == "SYMBOL":
            token.type = self.terminals[token.value]
            self._bracket(token)
        elif token.type == "NAME" and token.value in self.terminals and self._is_keyword(token):
            token.type = self.terminals[token.value]
        elif token.type == "STRING" and "DOC" in self.machine.accepted:
            token.type = "DOC"
        if self.previous is None or self.previous.type in ("NL", "LBRACE", "COMMA"):
            self.item_start = token.span.start
        self.reached = token.span.start
        self.tokens += 1
        self._shift(token)
        if len(self.machine.states) > _TALLEST_STACK:
            raise too_deep(token.span)
        if token.type in ("RPAR", "RSQB", "RBRACE"):
            self.items.pop(len(self.open), None)
            self.open.pop()
        self.previous = token

    def _bracket(self, token: Token) -> None:
        if token.value in ("(", "[", "{"):
            self._deeper(token.span)
            self.open.append((token, "NUMBER" in self.machine.accepted))

    def _is_keyword(self, word: Token) -> bool:
        accepted = self.machine.accepted
        if self.terminals[word.value] not in accepted:
            return False
        if "NAME" not in accepted:
            return True
        text, end = self.source.text, word.span.end
        if word.value == "retry" and text[end : end + 1] in ("(", ".", "["):
            return False
        if word.value == "show":
            return bool(_SCREEN_NAME.match(text, end))
        begins_item = self.previous is not None and self.previous.span.text[:1] in _BEGINS_ITEM
        return not (begins_item and _NAMES_SOMETHING.match(text, end))

    def _shift(self, token: Token) -> Any:
        try:
            return self.machine.feed(token)
        except Unexpected as error:
            brackets = [bracket for bracket, _ in self.open if bracket is not token]
            raise explain(token, self.previous, brackets, error.usable, self.terminals) from None

    def _finish(self, last: Token) -> Any:
        node = self._shift(Token("$END", last.value, last.span))
        if self.tokens > limits.NESTING:
            check_depth(node)
        return node
