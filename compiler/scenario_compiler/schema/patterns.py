"""A schema's regular expressions. They are written for JavaScript, and they run on the agent's text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.patterns import compile_pattern, searchable

_SECONDS = 2  # For one search that backtracks. Text that takes longer does not match.
_ESCAPE = re.compile(r"\\u\{(?P<code>[0-9a-fA-F]{1,6})\}|\\k<(?P<group>\w+)>|\\.")


@lru_cache(maxsize=4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """RE2 where it can read the pattern, since its time is linear. Raises `ValueError` if the pattern is not valid."""
    with suppress(Fault):
        linear = compile_pattern(pattern)
        return lambda text: linear.search(searchable(text)) is not None
    import regex

    try:
        compiled = regex.compile(_ESCAPE.sub(_respelled, pattern))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None

    def matches(text: str) -> bool:
        try:
            return compiled.search(text, timeout=_SECONDS) is not None
        except TimeoutError:
            return False

    return matches


def _respelled(escape: re.Match[str]) -> str:
    if escape["code"]:
        return f"\\U{escape['code']:0>8}"
    return f"(?P={escape['group']})" if escape["group"] else escape[0]


@cache
def with_our_patterns(cls: Any) -> Any:
    """A `jsonschema` validator class in which each keyword that runs a pattern uses `matcher`."""
    from jsonschema import ValidationError
    from jsonschema.validators import extend

    def pattern(validator: Any, expression: str, instance: Any, schema: Any) -> Iterator[Any]:
        if isinstance(instance, str) and not matcher(expression)(instance):
            yield ValidationError(f"{instance!r} does not match {expression!r}")

    def pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[Any]:
        for expression, field in patterns.items() if isinstance(instance, dict) else ():
            for key in filter(matcher(expression), instance):
                yield from validator.descend(instance[key], field, path=key, schema_path=expression)

    def additional_properties(validator: Any, rest: Any, instance: Any, schema: Any) -> Iterator[Any]:
        if isinstance(instance, dict) and "patternProperties" in schema:
            matched = [
                key for expression in schema["patternProperties"] for key in filter(matcher(expression), instance)
            ]
            schema = {"properties": dict.fromkeys([*schema.get("properties", ()), *matched])}
        yield from cls.VALIDATORS["additionalProperties"](validator, rest, instance, schema)

    ours = {"pattern": pattern, "patternProperties": pattern_properties, "additionalProperties": additional_properties}
    return extend(cls, ours)  # type: ignore[no-untyped-call]
