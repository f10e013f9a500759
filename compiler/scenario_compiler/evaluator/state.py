"""An episode's hidden state. Within a block, names refer to it as in Python; between blocks it is a JSON tree."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Opaque, Value, plain, thaw
from scenario_compiler.evaluator.journal import Journal

Container: TypeAlias = "dict[str, Value] | list[Value]"
Path: TypeAlias = tuple[str | int, ...]

_WHOLE = object()


class Change(NamedTuple):
    path: Path
    value: Value
    """Plain data."""
    removed: bool = False


def _members(container: Container) -> Iterable[tuple[Any, Value]]:
    return container.items() if isinstance(container, dict) else enumerate(container)


class State:
    __slots__ = ("_homes", "_touched", "journal", "values")

    def __init__(self, initial: dict[str, Value]) -> None:
        self.journal = Journal()
        # Where each list and record sits, so that a change made through a local can be named without a search.
        self._homes: dict[int, tuple[Container, Container, Any]] = {}
        self._touched: list[tuple[Container, Any]] = []
        self.values: dict[str, Value] = self._planted(initial)

    def _planted(self, value: Any) -> Any:
        copy: Any = dict(value) if isinstance(value, dict) else list(value)
        for key, item in _members(value):
            if isinstance(item, (list, dict)):
                child = copy[key] = self._planted(item)
                self._homes[id(child)] = child, copy, key
        return copy

    # Changes. The caller has measured each value.

    def put(self, container: Container, key: Any, value: Value) -> None:
        self.journal.put(container, key, self._storable(value, container))
        self._touched.append((container, key))

    def extend(self, items: list[Value], more: list[Value]) -> None:
        if len(items) + len(more) > limits.VALUE_ITEMS:
            raise Fault(f"this value is past the size limit of {limits.VALUE_ITEMS:,} items")
        start = len(items)
        self.journal.extend(items, [self._storable(item, items) for item in more])
        self._touched += [(items, index) for index in range(start, len(items))]

    def remove(self, container: Container, key: Any) -> None:
        self.journal.remove(container, key)
        self._touched.append((container, _WHOLE if isinstance(container, list) else key))

    def _storable(self, value: Value, destination: Container) -> Value:
        """`value`, with a copy in place of each constant in it."""
        if value is destination:
            raise Fault("a value cannot be stored inside itself")
        if type(value) in (list, dict):
            for key, item in _members(value):
                stored = self._storable(item, destination)
                if stored is not item:
                    value[key] = stored
            return value
        return value if isinstance(value, Opaque) else thaw(value)

    def undo(self, mark: int = 0) -> None:
        self.journal.undo(mark)
        self._touched.clear()

    def settle(self) -> list[Change]:
        """Ends a block: parts what is now in two places, and gives what changed, parents first."""
        if not self._touched:
            return []
        touched, self._touched = self._touched, []
        shifted = {id(container) for container, key in touched if key is _WHOLE}
        places: dict[Path, tuple[Container, Any]] = {}
        for container, key in touched:
            if id(container) in shifted and id(container) in self._homes:
                _, container, key = self._homes[id(container)]
            path = self._path(container) if id(container) not in shifted else None
            if path is not None:
                places.setdefault((*path, key), (container, key))
        outermost = {
            path: place for path, place in places.items() if not any(path[:n] in places for n in range(1, len(path)))
        }
        return [self._change(path, *place) for path, place in outermost.items()]

    def _change(self, path: Path, container: Any, key: Any) -> Change:
        if isinstance(container, dict) and key not in container:
            return Change(path, None, removed=True)
        self._adopt(container, key, len(path))
        return Change(path, plain(container[key]))

    def _adopt(self, parent: Any, key: Any, depth: int) -> None:
        child = parent[key]
        if not isinstance(child, (list, dict)):
            return
        if depth > limits.NESTING:
            raise Fault(f"the state is past the nesting limit of {limits.NESTING}")
        home = self._homes.get(id(child))
        if home is None or home[1] is not parent or home[2] != key:
            if home is not None and self._path(child) is not None:
                child = thaw(child)
                self.journal.put(parent, key, child)
            self.journal.put(self._homes, id(child), (child, parent, key))
        for inner, _ in _members(child):
            self._adopt(child, inner, depth + 1)

    def _path(self, container: Any) -> Path | None:
        """Where a list or record is, or None if it is no longer where it was when the last block ended."""
        path: list[Any] = []
        while container is not self.values:
            if id(container) not in self._homes or len(path) > limits.NESTING:
                return None
            _, parent, key = self._homes[id(container)]
            there = parent.get(key) if isinstance(parent, dict) else parent[key] if key < len(parent) else None
            if there is not container:
                return None
            path.append(key)
            container = parent
        return tuple(reversed(path))
