"""Feeds tokens to the grammar, one declaration at a time, and carries on after a syntax error."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from lark.exceptions import UnexpectedToken

from scenario_compiler import limits
from scenario_compiler.diagnostics import Diagnostic, Source, Span
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.grammar import grammar
from scenario_compiler.syntax.lexer import scan
from scenario_compiler.syntax.slips import DECLARATION_WORDS, explain
from scenario_compiler.syntax.tokens import SyntaxFault, Token

_MOST_ERRORS = 100
_JOINS_UP = re.compile(r"\}|(?:and|or|else|elif)\b(?![ \t]*:)")
_JOINS_RECORD = re.compile(r"(?:for|if)\b(?![ \t]*:)")
_DANGLING = frozenset(["=", "+=", "-=", ":", "+", "-", "*", "/", "|", "->", "==", "!=", "and", "or", "if", "else"])
_BEGINS_ITEM = frozenset(["{", "(", ",", ";", "\n"])
_NAMES_SOMETHING = re.compile(r"[ \t]*(?::|[-+*/]?=(?!=))")
_DECLARATION_START = rf"(?:{'|'.join(DECLARATION_WORDS)})\b(?![ \t]*[:=(.,\[])"


class Parsed(NamedTuple):
    declarations: list[nodes.Declaration]
    diagnostics: list[Diagnostic]


def parse(source: Source) -> Parsed:
    parsed = Parsed([], [])
    position = 0
    while position < len(source.text) and len(parsed.diagnostics) < _MOST_ERRORS:
        parser = _Parser(source, position, depth=0)
        try:
            for declaration in parser.declarations():
                parsed.declarations.append(declaration)
            break
        except SyntaxFault as fault:
            parsed.diagnostics.append(fault.diagnostic)
            position = _next_declaration(source, parser.start, fault.diagnostic.span.start)
            parsed.declarations.append(_broken(Span(source, parser.start, position)))
    return parsed


def _indent(text: str, offset: int) -> int:
    start = text.rfind("\n", 0, offset) + 1
    line = text[start : min(offset, start + 200)]
    return len(line) - len(line.lstrip())


def _next_declaration(source: Source, start: int, fault: int) -> int:
    """Where to go on: the first line from the fault's on that begins a declaration, indented no deeper."""
    text = source.text
    line = re.compile(rf"^[ \t]{{0,{_indent(text, start)}}}(?={_DECLARATION_START})", re.MULTILINE)
    found = line.search(text, max(start + 1, text.rfind("\n", 0, fault) + 1))
    return found.end() if found else len(text)


def _broken(span: Span) -> nodes.Broken:
    words = re.findall(r"[^\W\d]\w*", span.text)
    return nodes.Broken(span, words[0] if words else "", words[1:])


class _Parser:
    """Decides what the grammar cannot: which newlines count, and which words are keywords here."""

    def __init__(self, source: Source, start: int, depth: int) -> None:
        self.source = source
        self.depth = depth
        self.terminals = grammar().terminals
        self.start = self.item_start = start
        self._begin()

    def _begin(self) -> None:
        self.state = grammar().begin()
        self.open: list[tuple[Token, bool]] = []  # Each open bracket, and whether it holds a value, not a block.
        self.previous: Token | None = None

    def declarations(self) -> Iterator[nodes.Declaration]:
        for token in scan(self.source, self.start, self._hole):
            if token.type == "NL" and not self._ends_something(token):
                if self.previous is None:
                    self.start = token.span.end
            elif token.type == "END" or (token.type == "NL" and not self.open):
                if self.previous is not None:
                    yield self._finish(token)
                if token.type == "END":
                    return
                self.start = token.span.end
                self._begin()
            else:
                if self.previous is None:
                    self.start = token.span.start
                self._feed(token)

    def _hole(self, brace: int) -> tuple[nodes.Expr, int]:
        span = Span(self.source, brace, brace + 1)
        inner = _Parser(self.source, brace, self._deeper(span, 4))
        inner._feed(Token("HOLE", "{", span))
        try:
            for token in scan(self.source, brace + 1, inner._hole):
                if token.type == "END" or (not inner.open and token.span.text in ("}", ":", "!")):
                    return inner._finish(token), token.span.start
                if token.type != "NL" or (inner.open and inner._ends_something(token)):
                    inner._feed(token)
        except SyntaxFault as fault:
            found = fault.diagnostic
            if "limit" in found.message:
                raise
            hint = "in an f-string, `{` begins an expression; write `{{` and `}}` for braces that are text"
            raise SyntaxFault(found.span, found.message, hint) from None
        raise AssertionError("a scan has no end")

    def _deeper(self, span: Span, levels: int) -> int:
        depth = self.depth + len(self.open) + levels
        if depth > limits.NESTING:
            raise _too_deep(span)
        return depth

    @property
    def _accepted(self) -> Container[str]:
        accepted: Container[str] = self.state.parse_conf.states[self.state.state_stack[-1]]
        return accepted

    def _ends_something(self, newline: Token) -> bool:
        text, following = self.source.text, newline.span.end
        if self.previous is None or (self.open and self.open[-1][0].value != "{"):
            return False
        last = self.previous.span.text if self.previous.type not in ("NAME", "STRING", "FSTRING") else ""
        if last in ("{", ",", ";") or _JOINS_UP.match(text, following):
            return False
        if self.open and self.open[-1][1] and _JOINS_RECORD.match(text, following):
            return False
        # An operator left hanging goes on to the next line, if that is indented under it.
        item_start = self.item_start if self.open else self.start
        return last not in _DANGLING or _indent(text, following) <= _indent(text, item_start)

    def _feed(self, token: Token) -> None:
        if token.type == "SYMBOL":
            token.type = self.terminals[token.value]
            self._bracket(token)
        elif token.type == "NAME" and token.value in self.terminals and self._is_keyword(token):
            token.type = self.terminals[token.value]
        elif token.type == "STRING" and "DOC" in self._accepted:
            token.type = "DOC"
        if self.previous is None or self.previous.type in ("NL", "LBRACE", "COMMA"):
            self.item_start = token.span.start
        self._shift(token, is_end=False)
        if token.type in ("RPAR", "RSQB", "RBRACE"):
            self.open.pop()
        self.previous = token

    def _bracket(self, token: Token) -> None:
        if token.value in ("(", "[", "{"):
            self._deeper(token.span, 1)
            self.open.append((token, "NUMBER" in self._accepted))

    def _is_keyword(self, word: Token) -> bool:
        accepted = self._accepted
        if self.terminals[word.value] not in accepted:
            return False
        if "NAME" not in accepted:
            return True
        text, end = self.source.text, word.span.end
        if word.value == "retry" and text[end : end + 1] in ("(", ".", "["):
            return False
        begins_item = self.previous is not None and self.previous.span.text[:1] in _BEGINS_ITEM
        return not (begins_item and _NAMES_SOMETHING.match(text, end))

    def _shift(self, token: Token, is_end: bool) -> Any:
        try:
            return self.state.feed_token(token, is_end)
        except UnexpectedToken as error:
            brackets = [bracket for bracket, _ in self.open if bracket is not token]
            raise explain(token, self.previous, brackets, set(error.expected), self.terminals) from None

    def _finish(self, last: Token) -> Any:
        node = self._shift(Token("$END", last.value, last.span), is_end=True)
        if last.span.start - self.start > limits.NESTING:
            _check_depth(node)
        return node


def _check_depth(root: nodes.Node) -> None:
    """Later passes recurse, and a chain such as `a.b.c…` or `not not …` is deep with no bracket."""
    level = [root]
    for _ in range(2 * limits.NESTING + 10):
        level = [child for node in level for child in node.children()]
        if not level:
            return
    raise _too_deep(level[0].span)


def _too_deep(span: Span) -> SyntaxFault:
    return SyntaxFault(span, f"this is past the nesting limit of {limits.NESTING}", "name some parts with `let`")
