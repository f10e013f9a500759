"""The part of large state that a request needs: each collection's shape, and the rows that matter to it."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from scenario_compiler.core.quoting import code, inert_json
from scenario_compiler.core.values import Entity, Value, plain
from scenario_compiler.evaluator.state import Path
from scenario_compiler.program.instance import Instance
from scenario_compiler.prompt.catalog import FEW, Catalog, members, names_in, unwrapped
from scenario_compiler.prompt.clipping import clipped, estimate_tokens
from scenario_compiler.prompt.facts import path_text, stated
from scenario_compiler.schema.validation import json_type

if TYPE_CHECKING:
    from scenario_compiler.text.secrets import Secrets

ABSENT = object()
_SMALL = 60  # Tokens. Such a value takes no more than its shape would.
_LONGEST_SHAPE, _MOST_SHAPES = 250, 40
_LARGEST_CLUE = 4000  # A drawn constant with more tokens is data, and would name every row.
_COMMON = 50  # A name that more rows have tells nothing.


class Row(NamedTuple):
    path: Path
    value: Value
    """Plain data, or a shape's words."""
    tokens: int
    """The most that its line may take."""
    is_shape: bool = False
    is_clipped: bool = False

    def line(self, secrets: Secrets | None = None) -> str:
        """Empty if it would give a secret away. Secrets go before the clip, which could leave half of one."""
        name = path_text(self.path)
        if self.is_shape:
            text = f"- {code(name)} {self.value}"
            return "" if secrets and secrets.shown_in(text) else clipped(text, self.tokens)
        safe = (secrets.remove_from_value({name: self.value}) or {}) if secrets else {name: self.value}
        if name not in safe:
            return ""
        value = safe[name]
        text = stated(self.path, value) if isinstance(value, str) else f"- {code(name)} = {inert_json(value)}"
        return clipped(text, self.tokens)


def _row(path: Path, value: Value, most: int, is_shape: bool = False) -> Row:
    row = Row(path, plain(value), sys.maxsize, is_shape)
    size = estimate_tokens(row.line())
    return row._replace(tokens=min(most, size), is_clipped=size > most)


def cost(rows: Sequence[Row]) -> int:
    return sum(row.tokens + 1 for row in rows)


def value_at(value: Value, path: Path) -> Value:
    """Or `ABSENT`."""
    for key in path:
        in_list = isinstance(value, list) and isinstance(key, int) and key < len(value)
        if not (in_list or (isinstance(value, dict) and key in value)):
            return ABSENT
        value = value[key]
    return value


class Excerpts:
    """`values` are always variables by name. A clue is a set of names, and earlier clues matter more."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.catalog = Catalog(instance.binding)

    def of_task(self) -> list[set[str]]:
        """The clues in the task, in what the user knows and in the constants that the seed drew."""
        instance = self.instance
        drawn = [value for name, value in instance.values.items() if name not in instance.binding.values]
        told = [
            instance.task("prompt"),
            *(instance.field(instance.program.user, name) for name in ("knows", "persona")),
        ]
        return [names_in(*told, instance.task("answer"), *filter(self._is_clue, drawn))]

    def _is_clue(self, value: Value) -> bool:
        def is_small(value: Value, left: list[int]) -> bool:  # Bounded, and not by JSON: a constant may hold effects.
            left[0] -= len(value) // 3 + 1 if isinstance(value, str) else 2
            items = members(value) if isinstance(value, (list, dict)) else ()
            return left[0] > 0 and all(is_small(item, left) for _, item in items)

        return is_small(value, [_LARGEST_CLUE])

    def too_large(self, values: Mapping[str, Value], room: int) -> list[str]:
        """The variables to show in part. The smallest stay whole, in up to a third of the room."""
        sizes = {name: self.catalog.tokens(value) for name, value in values.items()}
        left = room if sum(sizes.values()) <= room * 3 // 4 else room // 3
        for name in sorted(sizes, key=sizes.__getitem__):
            left -= sizes[name]
            if left >= 0 or sizes[name] <= _SMALL:
                del sizes[name]
        return list(sizes)

    def excerpt(
        self, values: Mapping[str, Value], clues: Sequence[Set[str]], changed: Sequence[Path], room: int
    ) -> tuple[list[str], list[Row]]:
        """The variables that are shown in part, and their shapes and rows. The others count towards `room`."""
        partial = self.too_large(values, room)
        whole = {name: value for name, value in values.items() if name not in partial}
        room -= sum(estimate_tokens(stated((name,), plain(value))) + 1 for name, value in whole.items())
        large = {name: values[name] for name in partial}
        shapes = self.shapes(large)
        clues = [*clues, names_in(*filter(self._is_clue, whole.values()))]
        return partial, shapes + self.rows(large, clues, changed, room - cost(shapes), samples=True)

    def _collections(self, values: Mapping[str, Value]) -> Iterator[tuple[Path, Value, Path]]:
        """Outermost first, each with the path at which it was first met: a constant may hold a variable's start."""
        pending: list[tuple[Path, Value]] = [
            ((n,), unwrapped(v)) for n, v in values.items() if isinstance(v, (list, dict))
        ]
        met: dict[int, Path] = {}
        for path, collection in pending:
            first = met.setdefault(id(collection), path)
            yield path, collection, first
            if first == path:
                pending += [((*path, key), unwrapped(collection[key])) for key in self.catalog.inner(collection)]

    def shapes(self, values: Mapping[str, Value], is_anew: bool = False) -> list[Row]:
        """`is_anew` says that they replace what the model knew of these variables."""
        lead = "has changed, and now " if is_anew else ""
        return [
            _row(
                path,
                lead + _shape(value) if first == path else f"starts as {code(path_text(first))} does.",
                _LONGEST_SHAPE,
                True,
            )
            for path, value, first in islice(self._collections(values), len(values) + _MOST_SHAPES)
        ]

    def rows(
        self,
        values: Mapping[str, Value],
        clues: Sequence[Set[str]],
        changed: Sequence[Path],
        room: int,
        is_known: Callable[[Path, Value], bool] = lambda path, value: False,
        samples: bool = False,
    ) -> list[Row]:
        """As many as fit, most needed first. Only text and rows that are named outright are ever shortened."""
        found = list(self._collections(values))
        collections = {path: value for path, value, first in found if first == path}
        named, likely, possible = self._named(collections, clues)
        altered = [_row_path(path, collections) for path in reversed(changed) if path[0] in values]
        texts: list[Path] = [(name,) for name, value in values.items() if isinstance(value, str)]
        needed = dict.fromkeys([*named, *texts, *(path for path in altered if path not in collections)])
        rows: dict[Path, Row | None] = {path: None for path, _, first in found if first != path}
        most = max(room // 2, _SMALL)

        def is_row(path: Path) -> bool:
            return all(path != other for other, _, _ in found)

        def add(paths: Sequence[Path]) -> None:
            nonlocal room
            for path in paths:
                value = value_at(values, path)
                if room < 10 or value is ABSENT or any(path[:n] in rows for n in range(1, len(path) + 1)):
                    continue
                size = self.catalog.tokens(value)
                if is_known(path, value):
                    rows[path] = None
                elif size < min(room, most) or (path in needed and is_row(path) and room > _SMALL):
                    is_huge = size > most
                    row = _row(path, value, min(room - 1, most) if is_huge else room + 1)
                    if row.tokens < room:
                        rows[path], room = row, room - row.tokens - 1

        add([*needed, *likely])
        add(self._referred(collections, [value_at(values, path) for path in rows if is_row(path)]))
        add(possible)
        for path, collection in collections.items() if samples else ():
            some = islice(members(collection), FEW if self.catalog.inner(collection) else 1)
            if not any(other[: len(path)] == path for other in rows) or self.catalog.inner(collection):
                add([(*path, key) for key, _ in some if (*path, key) not in collections])
        return [row for row in rows.values() if row]

    def _named(self, collections: dict[Path, Value], clues: Sequence[Set[str]]) -> tuple[list[Path], ...]:
        """The rows that a clue names outright, those that alone have some name in it, and those that share some."""
        wanted: set[str] = set().union(*clues)
        named: dict[Path, tuple[int, int, str]] = {}
        scores: Counter[Path] = Counter()
        for path, collection in collections.items():
            owners, holders = self.catalog.index(collection, wanted, value_at(self.instance.initial, path))
            for name in wanted & owners.keys():
                rank = next(number for number, clue in enumerate(clues) if name in clue)
                for key in owners[name] if len(owners[name]) <= _COMMON else ():
                    # Small rows come first, so that one large row does not cost several.
                    order = rank + len(clues) * (len(owners[name]) > 1), self.catalog.tokens(collection[key]), str(key)
                    named[*path, key] = min(order, named.get((*path, key), order))
            for name in wanted & holders.keys():
                for key in holders[name] if len(holders[name]) <= _COMMON else ():
                    scores[*path, key] += 1000 // len(holders[name])
        ranked = sorted(scores, key=lambda path: (-scores[path], path_text(path)))
        return (
            sorted(named, key=named.__getitem__),
            [path for path in ranked if scores[path] >= 1000],
            [path for path in ranked if 100 <= scores[path] < 1000][:FEW],
        )

    def _referred(self, collections: dict[Path, Value], rows: list[Value]) -> list[Path]:
        return self._named(collections, [self.catalog.names(row) for row in rows])[0] if rows else []


def _row_path(path: Path, collections: Mapping[Path, Value]) -> Path:
    """The row that a changed value is in."""
    return next((path[:n] for n in range(1, len(path)) if path[:n] not in collections), path)


def _type(value: Value) -> str:
    return "string" if isinstance(value, Entity) else json_type(value)


def _shape(collection: Value) -> str:
    kind = "a record of {:,} entries" if isinstance(collection, dict) else "a list of {:,} items"
    words = f"is {kind.format(len(collection))}, shown only in part."
    some = dict(islice(members(collection), FEW))
    if isinstance(collection, dict) and len(collection) <= FEW:
        return f"{words} Its keys: {inert_json(list(some))}"
    fields = {name: _type(item) for row in some.values() if isinstance(row, dict) for name, item in row.items()}
    if fields:
        return f"{words} Their fields: {inert_json(dict(islice(fields.items(), 2 * FEW)))}"
    return f"{words} Their type: {' or '.join(sorted(set(map(_type, some.values()))))}." if some else words
