"""Built-ins on lists and records."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from scenario_compiler.analysis.builtins import Items, Record, Stream, builtin
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Shared, Value, describe
from scenario_compiler.evaluator import operators
from scenario_compiler.evaluator.frame import Frame

collection = builtin("Collections")
NOTHING: Any = object()


@collection
def len_(frame: Frame, value: Value) -> int:
    """The number of items in a list, fields in a record or characters in a text."""
    if not isinstance(value, (list, dict, str)):
        raise Fault(f"{describe(value)} has no length")
    return len(value)


def _keys(frame: Frame, items: Items, by: str | None) -> Items:
    frame.spend(len(items))
    return items if by is None else [operators.field(item, by) for item in items]


def _sort_keys(frame: Frame, items: Items, by: str | None) -> Items:
    return [key.name if isinstance(key, Entity) else frame.weigh(key) for key in _keys(frame, items, by)]


def _unordered(keys: Items) -> Fault:
    kinds = " and ".join(sorted({describe(key) for key in keys}))
    return Fault(f"cannot put {kinds} in order", 'sort records with `by="field"`' if "record" in kinds else None)


@collection
def sum_(frame: Frame, items: Items, start: Value = 0, *, by: str | None = None) -> Value:
    """The sum of the items. With `by`, the sum of that field of each item."""
    # Python's own `sum` rounds differently from one version to the next.
    for item in _keys(frame, items, by):
        start = operators.add(frame, start, item)
    return start


def _extreme(frame: Frame, pick: Callable[..., int], given: tuple[Value, ...], by: str | None, default: Value) -> Value:
    items = operators.items_of(frame, given[0]) if len(given) == 1 else list(given)
    if not items:
        if default is NOTHING:
            raise Fault(f"`{pick.__name__}` of nothing has no value", "pass `default=` for the empty case")
        return default
    keys = _sort_keys(frame, items, by)
    try:
        return items[pick(range(len(items)), key=keys.__getitem__)]
    except TypeError:
        raise _unordered(keys) from None


@collection
def min_(frame: Frame, *items: Value, by: str | None = None, default: Value = NOTHING) -> Value:
    """The smallest item of a list, or the smallest argument. With `by`, items are compared by that field."""
    return _extreme(frame, min, items, by, default)


@collection
def max_(frame: Frame, *items: Value, by: str | None = None, default: Value = NOTHING) -> Value:
    """The largest item of a list, or the largest argument. With `by`, items are compared by that field."""
    return _extreme(frame, max, items, by, default)


@collection
def sorted_(frame: Frame, items: Items, *, by: str | None = None, reverse: bool = False) -> Items:
    """A sorted copy of the list. The sort is stable, and entities are sorted by name."""
    keys = _sort_keys(frame, items, by)
    try:
        return [items[at] for at in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]
    except TypeError:
        raise _unordered(keys) from None


@collection
def any_(frame: Frame, items: Stream) -> bool:
    """Whether some item is true."""
    frame.spend(len(items) // 16 if isinstance(items, list) else 0)
    return any(items)


@collection
def all_(frame: Frame, items: Stream) -> bool:
    """Whether every item is true."""
    frame.spend(len(items) // 16 if isinstance(items, list) else 0)
    return all(items)


@collection
def range_(frame: Frame, start: int, stop: int | None = None, step: int = 1) -> Items:
    """A list of ints that excludes `stop`, as in Python. To include the end, write `a..b`."""
    if step == 0:
        raise Fault("the step of a range cannot be 0")
    start, stop = (0, start) if stop is None else (start, stop)
    frame.make_items(-((start - stop) // step))
    return list(range(start, stop, step))


@collection
def enumerate_(frame: Frame, items: Items, start: int = 0) -> Items:
    """A list of `[index, item]` pairs."""
    frame.make_items(3 * len(items))
    return [[number, item] for number, item in enumerate(items, start)]


@collection
def zip_(frame: Frame, *lists: Items) -> Items:
    """Groups the lists' items by position, and stops at the end of the shortest list."""
    frame.make_items((1 + len(lists)) * min(map(len, lists), default=0))
    return [list(row) for row in zip(*lists, strict=False)]


@collection
def reversed_(frame: Frame, items: Items) -> Items:
    """The items in reverse order."""
    frame.make_items(len(items))
    return items[::-1]


@collection
def keys(frame: Frame, record: Record) -> Items:
    """A record's keys."""
    frame.make_items(len(record))
    return list(record)


@collection
def values(frame: Frame, record: Record) -> Items:
    """A record's values."""
    frame.make_items(len(record))
    return list(record.values())


@collection
def items(frame: Frame, record: Record) -> Items:
    """A record's `[key, value]` pairs."""
    frame.make_items(3 * len(record))
    return [[key, value] for key, value in record.items()]


@collection
def get(frame: Frame, record: Value, key: Value, default: Value = None) -> Value:
    """A record's field or a list's item. Returns `default` if it is missing or `record` is null."""
    if record is None or key is None:
        return default
    if isinstance(record, dict):
        return record.get(operators.record_key(key), default)
    if isinstance(record, list):
        return record[key] if isinstance(key, int) and -len(record) <= key < len(record) else default
    if isinstance(record, Entity):
        return record.field(key) if key in record.kind.fields else default
    raise Fault(f"`get` needs a record, a list or null, not {describe(record)}")


@collection
def where(frame: Frame, rows: Items, /, **fields: Value) -> Items:
    """The rows whose fields equal the given values. For a kind of entity, the lookup uses an index."""
    for name, wanted in fields.items():
        if isinstance(rows, Kind) and not isinstance(wanted, (list, dict)):
            rows = _indexed(rows, name, wanted)
            frame.spend(len(rows) // 16)
        else:
            frame.spend(len(rows))
            rows = _matching(frame, rows, name, wanted)
    return rows


def _matching(frame: Frame, rows: Items, name: str, wanted: Value) -> Items:
    """Of shared state, only the rows that match become views."""
    looked_at = rows.current() if isinstance(rows, Shared) else rows
    return [rows[at] for at, row in enumerate(looked_at) if operators.equal(frame, operators.field(row, name), wanted)]


def _indexed(kind: Kind, name: str, wanted: Value) -> Items:
    if name not in kind.indexes:
        index: dict[Value, list[Entity]] = {}
        for entity in kind:
            cell = operators.field(entity, name)
            if not isinstance(cell, (list, dict)):
                index.setdefault(cell, []).append(entity)
        kind.indexes[name] = index
    index = kind.indexes[name]
    if wanted in index:
        return list(index[wanted])
    if isinstance(wanted, Entity):
        holds_text = isinstance(next((cell for cell in index if cell is not None), None), str)
        return list(index.get(wanted.name, ())) if holds_text else []
    if isinstance(wanted, str):
        # An entity equals its name, but is indexed by identity.
        if f"{name}:name" not in kind.indexes:
            kind.indexes[f"{name}:name"] = {cell.name: rows for cell, rows in index.items() if isinstance(cell, Entity)}
        return list(kind.indexes[f"{name}:name"].get(wanted, ()))
    return []
