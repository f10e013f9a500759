"""The LALR tables of `grammar/scenario.lark`, built once a process."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from lark import Lark

from scenario_compiler.resources import resource
from scenario_compiler.syntax.builder import Builder


class Grammar(NamedTuple):
    lark: Lark
    terminals: dict[str, str]
    """The terminal of each keyword and symbol."""

    def begin(self) -> Any:
        """A fresh parser, to be fed a token at a time."""
        return self.lark.parse_interactive("").parser_state


@cache
def grammar() -> Grammar:
    text = resource("grammar", "scenario.lark").read_text(encoding="utf-8")
    lark = Lark(text, parser="lalr", lexer="basic", transformer=Builder(), keep_all_tokens=True)
    return Grammar(lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals})
