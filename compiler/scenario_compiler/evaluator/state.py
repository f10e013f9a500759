"""An episode's hidden state. Within a block, names refer to it as in Python; between blocks it is a JSON tree.

Large values are not copied: the episode has views of them (`views.py`). Small ones are plain lists and records.
"""

from __future__ import annotations

from collections.abc import Iterable
from operator import itemgetter
from typing import Any, TypeAlias

from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault, PastLimit
from scenario_compiler.core.values import SCALARS, FrozenList, Value, memo_of, plain, thaw
from scenario_compiler.evaluator.changes import Change, Path, Revision, differences, revision, same
from scenario_compiler.evaluator.journal import Journal
from scenario_compiler.evaluator.views import ABSENT, ListView, RecordView, View, view_of

__all__ = ["Change", "Container", "Path", "State"]

Container: TypeAlias = "dict[str, Value] | list[Value]"

COPIED_ITEMS = 48
"""A constant with no more items than this is copied, which makes it quicker to read."""
REVISED_ITEMS = 8
"""A list or record shorter than this is recorded whole when it is replaced."""


def _members(container: Container) -> Iterable[tuple[Any, Value]]:
    return container.items() if isinstance(container, dict) else enumerate(container)


def _peek(container: Any, key: Any) -> Value:
    if type(container) is dict:
        return container.get(key, ABSENT)
    return container[key] if type(container) is list else container.peek(key)


def _is_small(constant: Container) -> bool:
    room, pending = COPIED_ITEMS, [constant]
    for container in pending:
        room -= len(container)
        if room < 0:
            return False
        for item in container.values() if isinstance(container, dict) else container:
            if type(item) not in SCALARS and isinstance(item, (list, dict)):
                pending.append(item)
    return True


class _Writes:
    """What one block has done to one list or record."""

    __slots__ = ("container", "removed", "slots")

    def __init__(self, container: Container) -> None:
        self.container = container
        self.slots: dict[Any, tuple[int, Value]] = {}  # When each was first written, and what it held until then.
        self.removed: list[int] = []  # Each index is as it was at that removal.

    def shift(self, index: int) -> None:
        _, old = self.slots.pop(index, (0, None))
        if old is not ABSENT:
            self.removed.append(index)
        self.slots = {at - (at > index): slot for at, slot in self.slots.items()}


class State:
    __slots__ = ("_count", "_homes", "_readers", "_writes", "journal", "values")

    def __init__(self, initial: dict[str, Value]) -> None:
        """`initial` has constants, which are shared, or another state's values, whose changed parts are copied."""
        self.journal = Journal()
        # Where each list and record was put, so that a change made through a local can be named without a search.
        self._homes: dict[int, tuple[Container, Container, Any]] = {}
        self._readers: list[View] = []
        self._writes: dict[int, _Writes] = {}
        self._count = 0
        self.values: dict[str, Value] = {}
        for name, value in initial.items():
            self.values[name] = self._planted(value, self.values, name, 1)

    def same_as(self, other: State) -> bool:
        """Whether two states are equal as JSON data, at the cost of what either has changed."""
        return same(self.values, other.values)

    def changes_since(self, initial: dict[str, Value]) -> list[Change]:
        """The net changes since the state was `initial`, which is its instance's. It costs what has changed."""
        return list(differences(initial, self.values))

    def release(self) -> None:
        """Drops the views that were only read. Call it between turns, when no code holds a part of the state."""
        for view in self._readers:
            view.seen = None
        self._readers.clear()

    def _planted(self, value: Any, parent: Any, key: Any, depth: int, is_small: bool = False) -> Any:
        """A copy of `value` that knows its place. It shares only constants."""
        if type(value) in SCALARS or not isinstance(value, (list, dict)):
            return value
        if depth > limits.NESTING:
            raise PastLimit(f"the state is past the nesting limit of {limits.NESTING}")
        copy: Any
        is_constant = type(value) not in (list, dict)
        if isinstance(value, View):
            copy = value.clone(self._readers, lambda item, twin, at: self._planted(item, twin, at, depth + 1))
        elif is_constant and not is_small and not _is_small(value):
            copy = view_of(value, self._readers)
        else:
            copy = dict(value) if isinstance(value, dict) else list(value)
            for at, item in _members(value):
                if type(item) not in SCALARS:
                    copy[at] = self._planted(item, copy, at, depth + 1, is_constant)
        self._homes[id(copy)] = copy, parent, key
        return copy

    # Changes. The caller has measured each value.

    def put(self, container: Container, key: Any, value: Value) -> None:
        if type(value) not in SCALARS:
            value = self._storable(value, container)
        self._note(container, key)
        self._set(container, key, value)

    def extend(self, items: list[Value], more: list[Value]) -> None:
        if len(items) + len(more) > limits.VALUE_ITEMS:
            raise PastLimit(f"this value is past the size limit of {limits.VALUE_ITEMS:,} items")
        start, slots = len(items), self._writes_to(items).slots
        self._append(items, [self._storable(item, items) for item in more])
        for index in range(start, len(items)):
            self._count += 1
            slots[index] = self._count, ABSENT

    def remove(self, container: Container, key: Any) -> None:
        if isinstance(container, list):
            self._writes_to(container).shift(key)
        else:
            self._note(container, key)
        self._delete(container, key)

    def undo(self, mark: int = 0) -> None:
        self.journal.undo(mark)
        self._writes.clear()

    def _set(self, container: Any, key: Any, value: Value) -> None:
        if type(container) in (dict, list):
            self.journal.put(container, key, value)
        else:
            container.put(self.journal, key, value)

    def _append(self, items: Any, more: list[Value]) -> None:
        self.journal.extend(items if type(items) is list else items.open().tail, more)

    def _delete(self, container: Any, key: Any) -> None:
        if type(container) in (dict, list):
            self.journal.remove(container, key)
        else:
            container.remove(self.journal, key)

    def _writes_to(self, container: Container) -> _Writes:
        writes = self._writes.get(id(container))
        if writes is None:
            writes = self._writes[id(container)] = _Writes(container)
        return writes

    def _note(self, container: Any, key: Any) -> None:
        slots = self._writes_to(container).slots
        if key not in slots:
            self._count += 1
            slots[key] = self._count, container.get(key, ABSENT) if isinstance(container, dict) else container[key]

    def _storable(self, value: Value, destination: Any) -> Value:
        """`value`, with something that can be changed in place of each constant in it."""
        if type(value) in SCALARS or not isinstance(value, (list, dict)):
            return value
        if value is destination:
            raise Fault("a value cannot be stored inside itself")
        if type(value) in (list, dict):
            for key, item in _members(value):
                stored = self._storable(item, destination)
                if stored is not item:
                    value[key] = stored
        elif isinstance(value, View):
            if isinstance(destination, View):
                destination.open()  # If it is inside `value`, it is now among the edits.
            for key in value.edited():
                self._storable(value.peek(key), destination)
        elif _is_small(value):
            return thaw(value)
        else:
            may_grow = isinstance(value, list) and memo_of(value) is None  # As `history` does.
            return view_of(FrozenList(value) if may_grow else value, self._readers)
        return value

    # The end of a block

    def settle(self) -> list[Change]:
        """Ends a block: parts what is now in two places, and gives what changed, in an order that can be applied."""
        if not self._writes:
            return []
        removals: list[Change] = []
        slots: list[tuple[int, Path, Container, Any, Value]] = []
        for writes in self._writes.values():
            path = self._path(writes.container)
            if path is not None:
                for index in writes.removed:
                    removals.append(Change((*path, index), None, True))
                for key, (order, old) in writes.slots.items():
                    slots.append((order, (*path, key), writes.container, key, old))
        # Paths have the indexes of the end of the block, so removals go first, and those of outer lists before others.
        changes = sorted(removals, key=lambda change: len(change.path)) if removals else removals
        slots.sort(key=itemgetter(0))
        plans = [
            None if type(old) in SCALARS else self._revision(old, _peek(container, key))
            for _, _, container, key, old in slots
        ]
        for (_, path, container, key, old), plan in zip(slots, plans, strict=True):
            new = _peek(container, key)
            if new is ABSENT:
                changes.append(Change(path, None, True))
            elif type(new) in SCALARS:
                changes.append(Change(path, new))
            elif plan:
                copy = self._planted(old, container, key, len(path))
                changes += self._revise(copy, new, plan, path)
                self._set(container, key, copy)
            else:
                self._set(container, key, self._planted(new, container, key, len(path)))
                changes.append(Change(path, plain(new)))
        self._writes.clear()
        return changes

    def _revision(self, old: Value, new: Value) -> Revision | None:
        if type(new) not in (list, dict) or not isinstance(old, (list, dict)):
            return None
        if len(old) < REVISED_ITEMS or id(old) in self._writes:
            return None
        stale: set[int] = set()
        for writes in self._writes.values():
            container: Any = writes.container
            while container is not None and id(container) not in stale:
                stale.add(id(container))
                container = self._home(container)[0]
        return revision(old, new, stale)

    def _revise(self, copy: Any, new: Any, plan: Revision, path: Path) -> list[Change]:
        """Makes `copy` equal to `new`. So `xs = xs + [x]` keeps sharing `xs`, and is recorded as one item."""
        for key in plan.removed:
            self._delete(copy, key)
        for key in plan.written:
            item = self._planted(new[key], copy, key, len(path) + 1)
            if isinstance(copy, list) and key == len(copy):
                self._append(copy, [item])
            else:
                self._set(copy, key, item)
        removals = [Change((*path, key), None, True) for key in plan.removed]
        return removals + [Change((*path, key), plain(new[key])) for key in plan.written]

    def _home(self, container: Any) -> tuple[Any, Any]:
        """What held a list or record when it was put in the state, and its key then."""
        if home := self._homes.get(id(container)):
            return home[1:]
        if type(container) in (RecordView, ListView) and container.parent:
            return container.parent(), container.key
        return None, None

    def _path(self, container: Any) -> Path | None:
        """Where a list or record is, or None if this block has moved it or written over its place."""
        path: Path = ()
        while container is not self.values:
            parent, key = self._home(container)
            if parent is None:
                return None
            writes = self._writes.get(id(parent))
            written = writes.slots if writes else ()
            if isinstance(parent, dict):
                if key in written or _peek(parent, key) is not container:
                    return None
            else:
                places: Iterable[int]
                if id(container) in self._homes:  # Items only ever move towards the start.
                    places = range(min(key, len(parent) - 1), -1, -1)
                else:
                    places = () if (place := parent.position(key)) is None else (place,)
                key = next((at for at in places if _peek(parent, at) is container and at not in written), None)
                if key is None:
                    return None
            path = (key, *path)
            container = parent
        return path
