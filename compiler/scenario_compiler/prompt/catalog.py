"""The sizes of large values and the names in their rows. What a binding's episodes share is read once for all."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from scenario_compiler.core.values import Entity, FrozenList, FrozenRecord, Shared, Value, to_json
from scenario_compiler.program.binding import Binding
from scenario_compiler.prompt.clipping import clipped, estimate_tokens

Key = str | int

FEW = 20
"""A collection with no more members than this is a frame around others, and not a table."""
_LARGEST_ROW, _LARGEST_ROW_OF_MANY = 1500, 8000
_LONGEST_NAME, _MOST_WORDS, _MOST_TOKENS = 200, 4, 4000

# Chinese and Japanese have no spaces, so each character is a word. `A-12` and `ann@example.com` are one each.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[-.@][^\W{_UNSPACED}]+)*")


def unwrapped(value: Value) -> Value:
    """A view of shared state as a real list or record: the constant itself, if the episode has not changed it."""
    return value.current() if isinstance(value, Shared) else value


def members(collection: Value) -> Iterable[tuple[Any, Value]]:
    """They may be views."""
    collection = unwrapped(collection)
    return collection.items() if isinstance(collection, dict) else enumerate(collection)


def _scalars(value: Value) -> Iterator[str]:
    """The keys, texts and whole numbers in a value."""
    if isinstance(value, dict):
        yield from value
    if isinstance(value, (list, dict)):
        for _, item in members(value):
            yield from _scalars(item)
    elif isinstance(value, (str, Entity)) or type(value) is int:
        yield str(value)


@lru_cache(maxsize=1 << 14)
def _spellings(name: str) -> list[str]:
    """How a text may name this. A path is also named by its last part."""
    words = _WORD.findall(name.casefold()) if len(name) <= _LONGEST_NAME else []
    return [" ".join(words[:_MOST_WORDS]), *(words[-1:] if "/" in name else [])] if words else []


def names_in(*values: Value) -> set[str]:
    """Each run of a few words in these values, which may be the name of a row."""
    texts = {text for value in values for text in _scalars(value)}
    return set[str]().union(*(_runs(clipped(text, _MOST_TOKENS)) for text in texts))


@lru_cache(maxsize=256)  # Each turn asks again about the turns before it.
def _runs(text: str) -> frozenset[str]:
    words = _WORD.findall(text.replace("\\n", " ").casefold())
    shifted = [words[start:] for start in range(_MOST_WORDS)]
    runs = {run for length in range(1, _MOST_WORDS + 1) for run in zip(*shifted[:length], strict=False)}
    return frozenset(map(" ".join, runs))


def _own_names(key: Key, row: Value) -> set[str]:
    """What a row goes by: its key and its `id`, or in a list also its `name` and its first field."""
    fields = [row.get("id")] if isinstance(row, dict) else []
    if isinstance(key, str):
        fields.append(key)
    elif isinstance(row, dict):
        fields += [row.get("name"), next(iter(row.values()), None)]
    else:
        fields.append(row[0] if isinstance(row, list) and row else row)
    scalars = (field for field in fields if not isinstance(field, (list, dict)))
    return {name for field in scalars for text in _scalars(field) for name in _spellings(text)}


class Index(NamedTuple):
    """The keys of a collection's rows, by name."""

    owners: dict[str, list[Key]]
    holders: dict[str, list[Key]]
    """The rows that have the name anywhere in them."""


class _Entry:
    def __init__(self, value: Value) -> None:
        self.value = value  # Holding it keeps its id from being reused.
        self.index: Index | None = None
        self.inner: list[Key] | None = None

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(to_json(self.value))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for text in set(_scalars(self.value)) for name in _spellings(text))


class Catalog:
    """One episode's view. It keeps what it learns of frozen values, and reads any other afresh."""

    def __init__(self, binding: Binding) -> None:
        self._own: dict[int, _Entry] = {}
        self._shared: dict[int, _Entry] = binding.derived.get("catalog", {})
        if "catalog" not in binding.derived:
            for value in (*binding.values.values(), *binding.initial.values()):
                self._register(value)
            binding.derived["catalog"], self._shared, self._own = self._own, self._own, {}

    def _register(self, value: Value, depth: int = 4) -> None:
        if isinstance(value, (FrozenList, FrozenRecord)) and id(value) not in self._own:
            self._entry(value)
            for _, item in members(value) if depth else ():
                self._register(item, depth - 1)

    def _entry(self, value: Value) -> _Entry:
        value = unwrapped(value)
        if not isinstance(value, (FrozenList, FrozenRecord)):
            return _Entry(value)
        return self._shared.get(id(value)) or self._own.get(id(value)) or self._own.setdefault(id(value), _Entry(value))

    def tokens(self, value: Value) -> int:
        if entry := self._shared.get(id(value)):
            return entry.tokens
        if not isinstance(value, (list, dict)):
            return estimate_tokens(to_json(value))
        value = unwrapped(value)
        if isinstance(value, (FrozenList, FrozenRecord)) and (id(value) in self._shared or len(value) > FEW):
            return self._entry(value).tokens
        # A small record may be one episode's frame around shared megabytes, as the state itself is.
        inner = [item for _, item in members(value) if isinstance(item, (list, dict))]
        rest = {key: 0 if isinstance(item, (list, dict)) else item for key, item in members(value)}
        own = estimate_tokens(to_json(rest if isinstance(value, dict) else list(rest.values())))
        return own + sum(self.tokens(item) - 1 for item in inner)

    def names(self, row: Value) -> frozenset[str]:
        return self._entry(row).names

    def inner(self, collection: Value) -> list[Key]:
        """The members that are too large to be rows, and so are collections themselves."""
        entry = self._entry(collection)
        if entry.inner is None:
            most = _LARGEST_ROW if len(collection) <= FEW else _LARGEST_ROW_OF_MANY
            entry.inner = [
                key for key, item in members(collection) if isinstance(item, (list, dict)) and self.tokens(item) > most
            ]
        return entry.inner

    def index(self, collection: Value, wanted: Set[str], like: Value = None) -> Index:
        """It has at least the `wanted` names. `like` is a shared collection that this one may be a changed copy of."""
        if entry := self._shared.get(id(collection)):
            entry.index = entry.index or self._indexed(collection, members(collection), None)
            return entry.index
        if not (isinstance(like, dict) and isinstance(collection, dict) and id(like) in self._shared):
            return self._indexed(collection, members(collection), wanted)
        changed = {key: row for key, row in members(collection) if like.get(key) is not row}
        index = self._indexed(collection, changed.items(), wanted)
        for found, known in zip(index, self.index(like, wanted), strict=True):
            for name in wanted & known.keys():
                found.setdefault(name, []).extend(
                    key for key in known[name] if key in collection and key not in changed
                )
        return index

    def _indexed(self, collection: Value, rows: Iterable[tuple[Key, Value]], wanted: Set[str] | None) -> Index:
        index, inner = Index({}, {}), set(self.inner(collection))
        for key, row in rows:
            held = frozenset() if key in inner else self.names(row)
            for found, names in zip(index, (_own_names(key, row), held), strict=True):
                for name in names if wanted is None else names & wanted:
                    found.setdefault(name, []).append(key)
        return index
