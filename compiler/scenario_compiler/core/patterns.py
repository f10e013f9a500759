"""Regular expressions by RE2, whose time is linear in the text, whoever wrote the text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from scenario_compiler.core.errors import Fault


@lru_cache(maxsize=512)
def compile_pattern(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(searchable(pattern), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise Fault(
            f"this pattern is not valid: {reason}", "patterns are RE2: no look-around or back-references"
        ) from None


def searchable(text: str) -> str:
    """`text` without lone surrogates, which no UTF-8 reader takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
