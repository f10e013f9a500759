"""The State tab's rows. A large variable is in the page once, and an episode adds only the parts that it changed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from scenario.traces.contents import is_large
from scenario_compiler.prompt.facts import path_text

Keep = Callable[[str], int]
"""Stores a text once, however many episodes have it, and gives its number."""

_ONE_LINE = 100
ABSENT: Any = object()


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _ONE_LINE else json.dumps(value, ensure_ascii=False, indent=2)


def if_small(value: Any) -> str:
    if value is ABSENT:
        return "(none)"
    return "(too large to show for each episode)" if is_large(value) else as_json(value)


class States:
    def __init__(self, keep: Keep) -> None:
        self._keep = keep
        self._large: dict[tuple[str, str], tuple[Any, int]] = {}

    def rows(self, scenario: str, first: dict[str, Any], last: dict[str, Any]) -> Iterator[list[Any]]:
        """Each is a name, and the numbers of its texts at reset and at the end."""
        keep = self._keep
        for name, before in first.items():
            after = last.get(name)
            if not is_large(before):
                yield [name, keep(as_json(before)), keep(if_small(after))]
                continue
            parts, whole = list(_changed((name,), before, after)), self._once(scenario, name, before)
            yield [name, whole, keep("(the parts that changed follow)") if parts else whole]
            yield from ([path, keep(if_small(old)), keep(if_small(new))] for path, old, new in parts)

    def _once(self, scenario: str, name: str, value: Any) -> int:
        if (scenario, name) not in self._large:
            self._large[scenario, name] = value, self._keep(as_json(value))
        shown, number = self._large[scenario, name]
        return number if shown is value or shown == value else self._keep(if_small(value))


def _changed(path: tuple[str | int, ...], before: Any, after: Any) -> Iterator[tuple[str, Any, Any]]:
    """The largest parts that differ and are not large."""
    if before is after or before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict) and is_large(before):
        for key in {**before, **after}:
            yield from _changed((*path, key), before.get(key, ABSENT), after.get(key, ABSENT))
    elif not (isinstance(before, list) and isinstance(after, list) and is_large(before)):
        yield path_text(path), before, after
    elif len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _changed((*path, index), *pair)
    else:
        start, end = in_common(before, after)
        old, new = before[start : len(before) - end], after[start : len(after) - end]
        yield f"{path_text(path)}[{start}:{start + len(old)}]", old, new


def in_common(one: list[Any], other: list[Any]) -> tuple[int, int]:
    """How many items they begin with, and how many of the rest they end with."""
    start = _same_start(one, other)
    return start, _same_start(one[start:][::-1], other[start:][::-1])


def _same_start(one: list[Any], other: list[Any]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))
