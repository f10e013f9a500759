"""The LALR tables of `grammar/scenario.lark`, built once a process."""

from __future__ import annotations

import os
import sys
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from lark import Lark
from lark import __version__ as lark_version

from scenario_compiler.core.resources import resource
from scenario_compiler.syntax.builder import Builder


class Grammar(NamedTuple):
    lark: Lark
    terminals: dict[str, str]
    """The terminal of each keyword and symbol."""


def _cache_file(text: str) -> str:
    """Building the tables takes longer than all the rest of a command. Lark checks the file, and rebuilds a bad one.

    It is a pickle, so it goes in the user's own folder, not in the shared one that Lark would choose.
    """
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "scenario")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(folder / f"grammar-{crc32(f'{text}{lark_version}{sys.version_info[:2]}'.encode()):08x}.lark")


@cache
def grammar() -> Grammar:
    text = resource("grammar", "scenario.lark").read_text(encoding="utf-8")
    build = partial(Lark, text, parser="lalr", lexer="basic", transformer=Builder(), keep_all_tokens=True)
    try:
        lark = build(cache=_cache_file(text))
    except (OSError, RuntimeError):  # There is no home folder, or it is read-only.
        lark = build()
    return Grammar(lark, {terminal.pattern.value: terminal.name for terminal in lark.terminals})
