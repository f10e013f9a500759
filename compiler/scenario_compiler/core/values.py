"""The language's values: JSON values, dates and entities."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, cast

from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault, PastLimit

Value: TypeAlias = Any

SCALARS = frozenset({str, int, float, bool, type(None)})
_REMEMBERED = 32  # A constant with this many items remembers what is worked out from it.


class Date(str):
    """A date is its ISO 8601 text, so it prints, compares and serialises as that."""

    __slots__ = ()

    @classmethod
    def of(cls, day: datetime.date) -> Date:
        return cls(day.isoformat())

    @classmethod
    def read(cls, value: Value) -> Date | None:
        """The date that a value is the ISO 8601 text of, if any."""
        try:
            return cls.of(datetime.date.fromisoformat(value)) if isinstance(value, str) else None
        except ValueError:
            return None

    @property
    def calendar(self) -> datetime.date:
        return datetime.date.fromisoformat(self)


class FrozenList(list[Value]):
    """A list inside a constant. Statements refuse to change it, so episodes can share it."""

    __slots__ = ("memo",)
    memo: dict[Any, Any]


class FrozenRecord(dict[str, Value]):
    """A record inside a constant. Statements refuse to change it, so episodes can share it."""

    __slots__ = ("memo",)
    memo: dict[Any, Any]


def memo_of(value: Value) -> dict[Any, Any] | None:
    """Where to keep what is worked out from a large constant. Any other value has no such place."""
    return getattr(value, "memo", None) if len(value) >= _REMEMBERED else None


def _memo_made(constant: Value) -> dict[Any, Any]:
    """The same for a constant of any size, such as a row that episodes keep coming back to."""
    if not hasattr(constant, "memo"):
        constant.memo = {}
    memo: dict[Any, Any] = constant.memo
    return memo


class Shared:
    """A constant with one episode's changes laid over it. `evaluator/views.py` has its two kinds."""

    __slots__ = ("base", "edits")
    base: Any
    edits: Any
    """None until something is written in it."""

    def current(self) -> Any:
        """A real list or record of its items, for reading only."""
        raise NotImplementedError

    def written(self) -> Iterator[Value]:
        """The values that have been put in it, at any depth."""
        raise NotImplementedError


class Kind(FrozenList):
    """The entities of one kind, in row order."""

    __slots__ = ("fields", "indexes", "name", "resolve")

    def __init__(self, name: str, fields: list[str], resolve: Callable[[Entity, str], Value] | None = None) -> None:
        self.name = name
        self.fields = fields
        self.resolve = resolve  # Computes a missing cell, while the world is being built.
        self.indexes: dict[str, dict[Value, list[Entity]]] = {}

    @property
    def shown_fields(self) -> list[str]:
        """The fields that are not scaffolding."""
        return [field for field in self.fields if not field.startswith("_")]


class Entity:
    """One row of a kind. It prints as its name, and equals its name."""

    __slots__ = ("cells", "index", "kind", "url")

    def __init__(self, kind: Kind, index: int, cells: dict[str, Value]) -> None:
        self.kind = kind
        self.index = index
        self.cells = cells
        self.url = ""  # Of its first page, once the world has pages.

    def field(self, name: str) -> Value:
        if name in self.cells:
            return self.cells[name]
        if self.kind.resolve is None or name not in self.kind.fields:
            raise KeyError(name)
        return self.kind.resolve(self, name)

    @property
    def name(self) -> str:
        return str(self.field("name"))

    def record(self) -> dict[str, Value]:
        """Its fields that are not scaffolding."""
        return {name: self.field(name) for name in self.kind.shown_fields}

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.cells.get('name', self.index)}>"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and other == self.name)

    # By identity: a name may not be drawn yet when its entity is first indexed.
    __hash__ = object.__hash__


class Opaque:
    """A value that is not data, such as an effect. It can be passed around, but not printed or stored in state."""

    __slots__ = ()
    noun = "an effect"


def freeze(value: Value) -> Value:
    """`value` as a constant, sharing the parts that already are."""
    cls = type(value)
    frozen: FrozenList | FrozenRecord
    if cls is dict:
        frozen = FrozenRecord(value)
        for key, item in value.items():
            if type(item) not in SCALARS:
                frozen[key] = freeze(item)
    elif cls is list:
        frozen = FrozenList([item if type(item) in SCALARS else freeze(item) for item in value])
    else:
        return freeze(value.current()) if issubclass(cls, Shared) else value
    if len(frozen) >= _REMEMBERED:
        frozen.memo = {}
    return frozen


def thaw(value: Value) -> Value:
    """A copy of `value` that statements may change."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, Shared):
        value = value.current()
    if isinstance(value, dict):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list):
        return [thaw(item) for item in value]
    return value


def plain(value: Value) -> Value:
    """A copy of `value` made of JSON's own types."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, Shared):
        value = value.current()
    if isinstance(value, dict):
        return {key: item if type(item) in SCALARS else plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) in SCALARS else plain(item) for item in value]
    if isinstance(value, Date | Entity):
        return str(value)
    if isinstance(value, Opaque):
        raise Fault(f"{value.noun} is not data, so it cannot be shown or stored")
    return value


def check_data(value: Value) -> None:
    """Refuses what `plain` would. A large constant is looked through once."""
    if not isinstance(value, (list, dict)):
        plain(value)
        return
    memo = memo_of(value)
    if memo and "is data" in memo:
        return
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) not in SCALARS:
            check_data(item)
    if memo is not None:
        memo["is data"] = True


def leaves(value: Value) -> Iterator[Value]:
    """All that `value` holds, at any depth, that is neither a list nor a record."""
    if isinstance(value, Shared):
        value = value.current()
    if isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def measure(value: Value, constants: bool = True, most: int | None = None) -> int:
    """How many items `value` holds when written out. Past the limits on a value, a `Fault`.

    A small value can name one list many times over, so this goes before any walk of a value that code has built.
    With `constants` false, the parts that are already frozen are not counted. `most` is another limit on items.
    """
    return _extent([value], constants, limits.NESTING, most or limits.VALUE_ITEMS)[0]


def _extent(level: list[Value], constants: bool, room: int, most: int) -> tuple[int, int, int]:
    """The items, characters and depth of some values. A view counts as its base and all that was written over it."""
    items = chars = deepest = 0
    for depth in range(room + 1):
        deeper: list[Value] = []
        for item in level:
            cls = type(item)
            if cls is str or cls is Date:
                chars += len(item)
                continue
            if cls in SCALARS:
                continue
            if cls is not dict and cls is not list:
                if not constants or not isinstance(item, (list, dict)):
                    continue
                if is_view := issubclass(cls, Shared):
                    view = cast(Shared, item)
                    written = list(view.written())
                    deeper += written
                    items, item = items + len(written), view.base
                if (memo := _memo_made(item) if is_view else memo_of(item)) is not None:
                    if "extent" not in memo:
                        memo["extent"] = _extent([item.copy()], True, room - depth, most)
                    more_items, more_chars, more_depth = memo["extent"]
                    items, chars, deepest = items + more_items, chars + more_chars, max(deepest, depth + more_depth)
                    item = ()
            items += len(item)
            if items > most:
                raise PastLimit(f"this value is past the size limit of {most:,} items")
            if isinstance(item, dict):
                chars += sum(map(len, item))
                deeper += item.values()
            else:
                deeper += item
        if chars > limits.TEXT_CHARS:
            raise PastLimit(f"this value is past the size limit of {limits.TEXT_CHARS:,} characters")
        if deepest > room:
            break
        if not deeper:
            return items, chars, max(depth, deepest)
        level = deeper
    raise PastLimit(f"this value is past the nesting limit of {limits.NESTING}")


def _encodable(value: Value) -> Value:
    return value.current() if isinstance(value, Shared) else plain(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_encodable, check_circular=False)


def to_json(value: Value, indent: int | None = None) -> str:
    if indent is None:
        return _ENCODER.encode(value)
    return _indented(value, "\n", " " * indent)


def _indented(value: Value, margin: str, step: str) -> str:
    """As `json.dumps(indent=…)`, which is pure Python and leaves a cycle for the garbage collector at each call."""
    if not value or not isinstance(value, (list, dict)):
        return _ENCODER.encode(value)
    inner = margin + step
    if isinstance(value, list):
        return f"[{inner}{f',{inner}'.join([_indented(item, inner, step) for item in value])}{margin}]"
    fields = [f"{_ENCODER.encode(key)}: {_indented(item, inner, step)}" for key, item in value.items()]
    return f"{{{inner}{f',{inner}'.join(fields)}{margin}}}"


def to_text(value: Value) -> str:
    """Text as it is, an entity as its name, and anything else as JSON."""
    if type(value) is dict:
        measure(value)
        return _ENCODER.encode(value)
    if isinstance(value, (str, Entity)):
        return str(value)
    if isinstance(value, Shared) and value.edits is None:
        value = value.base
    # All episodes then share the text of a row that none has changed. A list could be `history`, which grows.
    memo = _memo_made(value) if type(value) is FrozenRecord else {}
    if "text" not in memo:
        if isinstance(value, (list, dict)):
            measure(value)
        memo["text"] = to_json(value)
    text: str = memo["text"]
    return text


def describe(value: Value) -> str:
    """The kind of a value, for messages."""
    if isinstance(value, Opaque):
        return value.noun
    return next((noun for cls, noun in _NOUNS if isinstance(value, cls)), "null")


_NOUNS: list[tuple[type, str]] = [
    (bool, "a bool"),
    (int, "an int"),
    (float, "a float"),
    (Date, "a date"),
    (str, "text"),
    (list, "a list"),
    (dict, "a record"),
    (Entity, "an entity"),
]


def preview(value: Value, width: int = 80) -> str:
    """A short JSON rendering of a value, for messages."""
    try:
        measure(value)
        text = to_json(value)
    except Fault:
        return describe(value)
    return text if len(text) <= width else text[: width - 1] + "…"
