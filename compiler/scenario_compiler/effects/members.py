"""Finding places in a JSON reply."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from scenario_compiler.core.values import Value

Path = tuple[str, ...]


def members(value: Value, skipped: Collection[str] = ()) -> Iterator[tuple[Any, Any]]:
    """Each list or record inside a value, with each of its keys, in the order of reading."""
    if isinstance(value, (list, dict)):
        for key in [key for key in value if key not in skipped] if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value, list) or key in value:
                yield from members(value[key], skipped)


def path_to_rows(value: Value, skipped: Collection[str] = ()) -> Path | None:
    """The fields that lead to a reply's rows: its longest list that is in no other. None if it has no list."""
    found = max(_lists(value, (), skipped), key=lambda pair: len(pair[1]), default=None)
    return found[0] if found else None


def _lists(value: Value, path: Path, skipped: Collection[str]) -> Iterator[tuple[Path, list[Value]]]:
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in skipped:
                yield from _lists(item, (*path, key), skipped)


def rows_at(value: Value, path: Path | None) -> list[Value] | None:
    for key in path or ():
        value = value.get(key) if isinstance(value, dict) else None
    return value if path is not None and isinstance(value, list) else None
