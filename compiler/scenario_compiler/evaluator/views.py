"""An episode's views of lists and records that all episodes share. A view holds only what its episode has changed.

A view passes `isinstance(view, dict)` or `isinstance(view, list)`, but inherits from neither. C code reads a subclass's
own storage and skips its methods, which would give a wrong result with no error. Given a view, it must either call the
methods or raise `TypeError`.
"""

from __future__ import annotations

import operator
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping
from itertools import chain, filterfalse, pairwise
from typing import Any, Self, cast

from scenario_compiler.core.values import SCALARS, Shared, Value
from scenario_compiler.evaluator.journal import Journal

ABSENT: Any = object()


class Edits:
    """`own`, `children` and `gone` go by the base's keys or indexes, which no deletion moves."""

    __slots__ = ("children", "gone", "own", "tail")

    def __init__(self, gone: Any, tail: Any) -> None:
        self.own: dict[Any, Value] = {}  # What was written over the base's items.
        self.children: dict[Any, View] = {}  # Views of the base's items, in which something was written.
        self.gone = gone
        self.tail = tail  # What was added after the base's items.


class View(Shared):
    __slots__ = ("__weakref__", "key", "parent", "readers", "seen")

    def __init__(
        self, base: Any, readers: list[View], parent: weakref.ref[View] | None = None, key: Any = None
    ) -> None:
        self.base = base
        self.readers = readers  # The episode's views that have a `seen`.
        self.parent = parent  # Weak, so that an episode is freed without the garbage collector.
        self.key = key
        self.edits: Edits | None = None
        self.seen: dict[Any, View] | None = None  # Items read in this turn, so that two names for one are one object.

    def _child(self, key: Any, value: Value) -> Value:
        is_record = isinstance(value, dict)
        if not is_record and not isinstance(value, list):
            return value
        seen = self.seen
        if seen is None:
            seen = self.seen = {}
            self.readers.append(self)
        elif key in seen:
            return seen[key]
        cls = RecordView if is_record else ListView
        child = seen[key] = cls(value, self.readers, weakref.ref(self), key)
        return child

    def open(self) -> Edits:
        """Its edits. From now on it outlasts the turn, and so do the views that lead to it."""
        if self.edits is None:
            self.edits = Edits({}, {}) if type(self) is RecordView else Edits([], [])
            if self.parent and (parent := self.parent()) is not None:
                parent.open().children[self.key] = self
        return self.edits

    def clone(self, readers: list[View], copy: Callable[[Value, Any, Any], Value]) -> Self:
        """An independent view. `copy` is given each item that is not the base's, the new view, and its key there."""
        twin = type(self)(self.base, readers)
        if self.edits:
            edits = twin.edits = Edits(self.edits.gone.copy(), self.edits.tail.copy())
            for key in self.edited():
                if (item := self.peek(key)) is not ABSENT:
                    holder, slot = twin.slot(edits, key)
                    holder[slot] = copy(item, twin, key)
        return twin

    def written(self) -> Iterator[Value]:
        for key in self.edited():
            item = self.peek(key)
            if isinstance(item, View) and item.base is self.original(key):
                yield from item.written()
            elif item is not ABSENT:
                yield item

    def put(self, journal: Journal, key: Any, value: Value) -> None:
        journal.put(*self.slot(self.open(), key), value)

    def edited(self) -> Iterable[Any]:
        """The keys or positions whose items may not be the base's."""
        raise NotImplementedError

    def peek(self, key: Any) -> Value:
        """An item for reading only, with no view made of it, or `ABSENT`."""
        raise NotImplementedError

    def original(self, key: Any) -> Value:
        """The base's item that stood at a key or position, or `ABSENT`."""
        raise NotImplementedError

    def slot(self, edits: Edits, key: Any) -> tuple[Any, Any]:
        """Where a write to a key or position goes."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return alike(self, other, operator.eq)

    def __repr__(self) -> str:
        return repr(self.current())

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return self.__class__, (self.__class__(self),)  # type: ignore[call-arg]


class RecordView(View):
    __slots__ = ()
    __class__ = dict  # type: ignore[assignment]

    def __getitem__(self, key: str) -> Value:
        if self.edits is None:
            value = self.base[key]
        else:
            value = self.peek(key)
            if value is ABSENT:
                raise KeyError(key)
            if value is not self.base.get(key):
                return value
        return value if type(value) in SCALARS else self._child(key, value)

    def peek(self, key: str) -> Value:
        if edits := self.edits:
            if key in edits.tail:
                return edits.tail[key]
            if key in edits.gone:
                return ABSENT
            if key in edits.own:
                return edits.own[key]
            if key in edits.children:
                return edits.children[key]
        return self.base.get(key, ABSENT)

    def original(self, key: str) -> Value:
        return self.base.get(key, ABSENT)

    def slot(self, edits: Edits, key: str) -> tuple[Any, Any]:
        return edits.own if key in self.base and key not in edits.gone else edits.tail, key

    def remove(self, journal: Journal, key: str) -> None:
        edits = self.open()
        if key in edits.tail:
            journal.remove(edits.tail, key)
        else:
            journal.put(edits.gone, key, None)

    def edited(self) -> Iterable[str]:
        edits = self.edits
        return {**edits.gone, **edits.children, **edits.own, **edits.tail} if edits else ()

    def current(self) -> Any:
        edits = self.edits
        if edits is None:
            return self.base
        record = {**self.base, **edits.children, **edits.own}
        for key in edits.gone:
            del record[key]
        record.update(edits.tail)
        return record

    def __len__(self) -> int:
        edits = self.edits
        return len(self.base) - len(edits.gone) + len(edits.tail) if edits else len(self.base)

    def __contains__(self, key: str) -> bool:
        return key in self.base if self.edits is None else self.peek(key) is not ABSENT

    def __iter__(self) -> Iterator[str]:
        edits = self.edits
        return chain(filterfalse(edits.gone.__contains__, self.base), edits.tail) if edits else iter(self.base)

    def __reversed__(self) -> Iterator[str]:
        return reversed(list(self))

    def get(self, key: str, default: Value = None) -> Value:
        return self[key] if key in self else default  # noqa: SIM401

    def keys(self) -> KeysView[str]:
        return KeysView(cast(Mapping[str, Value], self))

    def items(self) -> ItemsView[str, Value]:
        return ItemsView(cast(Mapping[str, Value], self))

    def values(self) -> list[Value]:
        return [self[key] for key in self]

    def copy(self) -> dict[str, Value]:
        return {key: self[key] for key in self}

    def __or__(self, other: dict[str, Value]) -> dict[str, Value]:
        return {**self, **other}

    def __ror__(self, other: dict[str, Value]) -> dict[str, Value]:
        return {**other, **self}


def _ordering(operation: Callable[[Any, Any], bool]) -> Callable[[ListView, Value], bool]:
    return lambda view, other: operation(view.current(), other)


class ListView(View):
    """`edits.gone` is sorted."""

    __slots__ = ()
    __class__ = list  # type: ignore[assignment]

    @property
    def gone(self) -> list[int]:
        return self.edits.gone if self.edits else []

    @property
    def kept(self) -> int:
        """How many of the base's items remain. The tail comes after them."""
        return len(self.base) - len(self.gone)

    def base_index(self, position: int) -> int:
        gone = self.gone
        return position + bisect_right(range(len(gone)), position, key=lambda n: gone[n] - n) if gone else position

    def position(self, index: int) -> int | None:
        """Where an item of the base now is, unless it was removed."""
        gone = self.gone
        before = bisect_left(gone, index)
        return None if before < len(gone) and gone[before] == index else index - before

    def __getitem__(self, position: Any) -> Value:
        if isinstance(position, slice):
            return [self[at] for at in range(len(self))[position]]
        if self.edits is None:
            value = self.base[position]
            index = position % len(self.base)
        else:
            position = range(len(self))[position]
            index, value = self.base_index(position), self.peek(position)
            if index >= len(self.base) or value is not self.base[index]:
                return value
        return value if type(value) in SCALARS else self._child(index, value)

    def peek(self, key: int) -> Value:
        edits = self.edits
        if edits is None:
            return self.base[key]
        if key >= self.kept:
            return edits.tail[key - self.kept]
        index = self.base_index(key)
        return edits.own[index] if index in edits.own else edits.children.get(index, self.base[index])

    def original(self, key: int) -> Value:
        return self.base[self.base_index(key)] if key < self.kept else ABSENT

    def slot(self, edits: Edits, key: int) -> tuple[Any, Any]:
        return (edits.own, self.base_index(key)) if key < self.kept else (edits.tail, key - self.kept)

    def remove(self, journal: Journal, key: int) -> None:
        edits = self.open()
        if key < self.kept:
            index = self.base_index(key)
            journal.insert(edits.gone, index - key, index)
        else:
            journal.remove(edits.tail, key - self.kept)

    def edited(self) -> Iterable[int]:
        if self.edits is None:
            return ()
        positions = map(self.position, sorted({*self.edits.own, *self.edits.children}))
        return [*(at for at in positions if at is not None), *range(self.kept, len(self))]

    def current(self) -> Any:
        edits = self.edits
        if edits is None:
            return self.base
        items = list(self.base)
        for index, item in chain(edits.children.items(), edits.own.items()):
            items[index] = item
        runs = [items[after + 1 : before] for after, before in pairwise([-1, *edits.gone, len(items)])]
        return list(chain(*runs, edits.tail))

    def __len__(self) -> int:
        edits = self.edits
        return len(self.base) - len(edits.gone) + len(edits.tail) if edits else len(self.base)

    def __iter__(self) -> Iterator[Value]:
        edits = self.edits or _NO_EDITS
        gone, own, children = set(edits.gone), edits.own, edits.children
        for index, value in enumerate(self.base):
            if index in gone:
                continue
            if index in own:
                yield own[index]
            elif type(value) in SCALARS:
                yield value
            else:
                yield children[index] if index in children else self._child(index, value)
        yield from edits.tail

    def __contains__(self, item: Value) -> bool:
        return item in self.current()

    def index(self, item: Value) -> int:
        return int(self.current().index(item))

    def count(self, item: Value) -> int:
        return int(self.current().count(item))

    def copy(self) -> list[Value]:
        return list(self)

    def __add__(self, other: list[Value]) -> list[Value]:
        return [*self, *other]

    def __radd__(self, other: list[Value]) -> list[Value]:
        return [*other, *self]

    def __mul__(self, times: int) -> list[Value]:
        return list(self) * times

    __rmul__ = __mul__
    __lt__, __le__ = _ordering(operator.lt), _ordering(operator.le)
    __gt__, __ge__ = _ordering(operator.gt), _ordering(operator.ge)


_NO_EDITS = Edits([], [])


def view_of(constant: Value, readers: list[View]) -> View:
    return (RecordView if isinstance(constant, dict) else ListView)(constant, readers)


def _as_view(container: Value) -> Any:
    return container if isinstance(container, View) else view_of(container, [])


def alike(left: Value, right: Value, same: Callable[[Value, Value], bool]) -> bool:
    """Whether two lists, or two records, have items that are the `same`. What both still share is not looked at."""
    if not isinstance(right, dict if isinstance(left, dict) else list) or len(left) != len(right):
        return False
    left, right = _as_view(left), _as_view(right)
    if left.base is not right.base:
        left, right = left.current(), right.current()
        if isinstance(left, list):
            return all(a is b or same(a, b) for a, b in zip(left, right, strict=True))
        return all(key in right and (item is right[key] or same(item, right[key])) for key, item in left.items())
    keys = chain({*left.edited(), *right.edited()}, _out_of_step(left, right) if type(left) is ListView else ())
    return all(same(left.peek(key), right.peek(key)) for key in keys)


def _out_of_step(left: ListView, right: ListView) -> Iterator[int]:
    """The positions at which two views of one list hold different items of it."""
    both = min(left.kept, right.kept)
    cuts = {index - n for view in (left, right) for n, index in enumerate(view.gone)}
    for start, stop in pairwise([*sorted(cut for cut in cuts if cut < both), both]):
        if left.base_index(start) != right.base_index(start):
            yield from range(start, stop)
