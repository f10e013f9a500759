"""Changes to lists and records that can be undone, at a cost that does not depend on their size."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

_ABSENT, _LENGTH, _INSERT, _DELETE = object(), object(), object(), object()


class Journal:
    __slots__ = ("_entries", "_orders")

    def __init__(self) -> None:
        self._entries: list[tuple[Any, Any, Any]] = []
        # A key put back after a deletion would come last. So a record that has lost a key gets a log of its keys.
        self._orders: dict[int, tuple[dict[Any, Any], list[Any]]] = {}

    def put(self, container: Any, key: Any, value: Any) -> None:
        old = container[key] if type(container) is list else container.get(key, _ABSENT)
        self._entries.append((container, key, old))
        container[key] = value
        if old is _ABSENT and id(container) in self._orders:
            self.extend(self._orders[id(container)][1], [key])

    def extend(self, items: list[Any], more: Iterable[Any]) -> None:
        self._entries.append((items, _LENGTH, len(items)))
        items.extend(more)

    def insert(self, items: list[Any], index: int, item: Any) -> None:
        self._entries.append((items, _DELETE, index))
        items.insert(index, item)

    def remove(self, container: Any, key: Any) -> None:
        if type(container) is list:
            self._entries.append((container, _INSERT, (key, container.pop(key))))
            return
        if id(container) not in self._orders:
            self.put(self._orders, id(container), (container, list(container)))
        self._entries.append((container, key, container.pop(key)))

    def mark(self) -> int:
        return len(self._entries)

    def commit(self) -> None:
        self._entries.clear()

    def undo(self, mark: int = 0) -> None:
        reordered: dict[int, tuple[dict[Any, Any], list[Any]]] = {}
        while len(self._entries) > mark:
            container, key, old = self._entries.pop()
            if key is _LENGTH:
                del container[old:]
            elif key is _INSERT:
                container.insert(*old)
            elif key is _DELETE:
                del container[old]
            elif old is _ABSENT:
                del container[key]
            else:
                if id(container) in self._orders and key not in container:
                    reordered[id(container)] = self._orders[id(container)]
                container[key] = old
        for record, log in reordered.values():
            for key in log:
                if key in record:
                    record[key] = record.pop(key)
