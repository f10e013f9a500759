"""Changes to the state: how two values differ, and what a list of changes comes to."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from scenario_compiler.core.values import Entity, Value, plain
from scenario_compiler.evaluator.views import ABSENT, ListView, View, alike

Path: TypeAlias = tuple[str | int, ...]


class Change(NamedTuple):
    """Changes apply in order. Removing a list's item moves the later ones up, and writing at its length appends."""

    path: Path
    value: Value
    """Plain data."""
    removed: bool = False

    @property
    def shifts(self) -> bool:
        return self.removed and isinstance(self.path[-1], int)


def same(left: Value, right: Value) -> bool:
    """Equality as JSON data: 1 equals 1.0, true does not equal 1, and the order of keys does not count."""
    if left is right:
        return True
    if isinstance(left, (dict, list)):
        return alike(left, right, same)
    if isinstance(left, Entity) and isinstance(right, Entity):
        return left.name == right.name
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def differences(old: Value, new: Value, path: Path = ()) -> Iterator[Change]:
    """The changes that turn `old` into `new`. Where `new` is a view of `old`, only its edits are looked at."""
    is_view = isinstance(new, View) and new.base is old
    if isinstance(new, View) and not is_view:
        new = new.current()
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        record: Any = new
        for key in record.edited() if is_view else {**old, **new}:
            item = record.peek(key) if is_view else new.get(key, ABSENT)
            yield from differences(old.get(key, ABSENT), item, (*path, key))
    elif is_view and isinstance(new, ListView):
        yield from (Change((*path, index), None, True) for index in reversed(new.gone))
        for at in new.edited():
            yield from differences(new.original(at), new.peek(at), (*path, at))
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for at, item in enumerate(new):
            yield from differences(old[at] if at < len(old) else ABSENT, item, (*path, at))
    elif not same(old, new):
        yield Change(path, None, True) if new is ABSENT else Change(path, plain(new))


class Revision(NamedTuple):
    """How to make one list or record from another: remove these keys in order, then write those."""

    removed: list[Any]
    written: list[Any]


def revision(old: Value, new: Value, stale: Container[int]) -> Revision | None:
    """How `new` was made from the very items of `old`, as by a filter or a `+`. None if that is no shorter than `new`.

    `stale` has the ids of the items that have been changed in place.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        kept = [key for key in old if key in new]
        if kept != list(new)[: len(kept)]:
            return None
        removed: list[Any] = [key for key in old if key not in new]
        written: list[Any] = [key for key, item in new.items() if item is not old.get(key, ABSENT) or id(item) in stale]
    elif isinstance(old, list) and isinstance(new, list):
        before, after = list(old), list(new)
        removed = [] if len(before) == len(after) and before[0] is after[0] else _dropped(before, after)[::-1]
        dropped = set(removed)
        left = [item for at, item in enumerate(before) if at not in dropped]
        written = [at for at, item in enumerate(after) if at >= len(left) or item is not left[at] or id(item) in stale]
    else:
        return None
    return Revision(removed, written) if len(removed) + len(written) <= len(new) // 2 else None


def _dropped(before: list[Value], after: list[Value]) -> list[int]:
    """The indexes to take out of `before`, so that `after` starts with what is left."""
    dropped: list[int] = []
    for at, item in enumerate(before):
        if at - len(dropped) >= len(after) or item is not after[at - len(dropped)]:
            dropped.append(at)
    return dropped


def latest(changes: Sequence[Change]) -> list[Change]:
    """The changes that no later one has overwritten."""
    kept: list[Change] = []
    written: set[Path] = set()
    for change in reversed(changes):
        path = change.path
        if any(path[:length] in written for length in range(1, len(path) + (not change.shifts))):
            continue
        kept.append(change)
        if change.shifts:  # Before it, the list's indexes meant other items.
            written = {other for other in written if other[: len(path) - 1] != path[:-1]}
        else:
            written.add(path)
    return kept[::-1]


def apply(state: dict[str, Value], path: Sequence[Any], value: Value, removed: bool) -> None:
    """Makes a change to plain data. Raises `LookupError` or `TypeError` if the data has no such place."""
    holder: Any = state
    for step in path[:-1]:
        holder = holder[step]
    key = path[-1]
    if removed:
        if isinstance(holder, list) or key in holder:  # A key may be made and removed within one block.
            del holder[key]
    elif isinstance(holder, list) and key == len(holder):
        holder.append(plain(value))
    else:
        holder[key] = plain(value)
