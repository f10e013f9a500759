"""Conditions that select a given number of entities."""

from __future__ import annotations

import datetime
import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.english import is_label
from scenario_compiler.worlds.questions.facts import (
    Facts,
    can_rank,
    grouped,
    in_random_order,
    is_number,
    items_of,
    reader_key,
)
from scenario_compiler.worlds.questions.openings import having
from scenario_compiler.worlds.questions.plans import Condition, Selection

# Search cannot filter by a range, so the reader goes through the whole group that a range narrows.
_READABLE = 3


@dataclass
class Selector:
    dice: Dice
    facts: Facts
    kind: Kind
    sizes: list[int]
    """In ascending order."""
    columns: list[str]
    spare: int
    """How many of `columns` a condition may use up."""

    def selections(self) -> Iterator[Selection]:
        """Every selection of one of `sizes`. Those that people would ask for, and a search can find, come first."""
        whole = Selection(self.kind, (), self.kind)
        found = chain(
            *self.dice.shuffled(self._searchable(natural=True)),
            self._by_year(whole),
            [whole],
            *self._searchable(natural=False),
            self._by_range(whole, natural=False),
        )
        wanted = set(self.sizes)
        return (group for group in found if len(group.members) in wanted)

    def _searchable(self, natural: bool) -> list[Iterator[Selection]]:
        return [self._by_value(self.sizes, natural), self._by_two_values(natural), self._by_value_and_range(natural)]

    def _categories(self, natural: bool, *tested: str) -> list[str]:
        """The fields to test for a value. To people, an exact weight or day is no category."""
        fields = self._fields(*tested)
        return [field for field in fields if not natural or not can_rank([self.facts.example(self.kind, field)])]

    def _fields(self, *tested: str) -> list[str]:
        """The fields that a condition may test besides these, in random order."""
        fields = (field for field in self.facts.stated_fields(self.kind) if field not in tested)
        return self.dice.shuffled([it for it in fields if sum(map(self.columns.count, (it, *tested))) <= self.spare])

    def _by_value(self, sizes: Iterable[int], natural: bool) -> Iterator[Selection]:
        for field in self._categories(natural):
            yield from self._of_sizes(sizes, (field,), self._groups(field))

    def _by_two_values(self, natural: bool) -> Iterator[Selection]:
        for first in self._categories(natural):
            for second in self._categories(natural, first):
                yield from self._of_sizes(self.sizes, (first, second), self._overlaps(first, second))

    def _by_value_and_range(self, natural: bool) -> Iterator[Selection]:
        for group in self._by_value(range(self.sizes[0] + 1, _READABLE * self.sizes[-1] + 1), natural):
            yield from self._by_range(group, natural)

    def _by_year(self, group: Selection) -> Iterator[Selection]:
        for field, ranked, values in self._rankings(group):
            years = range(int(values[0][:4]), int(values[-1][:4]) + 1) if isinstance(values[0], Date) else range(0)
            for year in in_random_order(self.dice, years):
                start, end = bisect_left(values, f"{year:04}"), bisect_left(values, f"{year:04}.")
                if end - start <= self.sizes[-1]:
                    yield _narrowed(group, Condition(field, "year", year), ranked[start:end])

    def _by_range(self, group: Selection, natural: bool) -> Iterator[Selection]:
        for field, ranked, values in self._rankings(group):
            if natural and is_label(field):
                continue
            sizes = [size for size in self.dice.shuffled(self.sizes) if size < len(values)]
            ends = ((at, size) for size in sizes for at in self.dice.shuffled([0, len(values) - size]))
            middles = ((at, size) for size in sizes for at in in_random_order(self.dice, range(1, len(values) - size)))
            # A whole kind has few ends, and so would give the same few questions.
            for start, size in chain(ends, middles) if group.conditions else chain(middles, ends):
                if condition := _window(field, values, start, start + size):
                    yield _narrowed(group, condition, ranked[start : start + size])

    def _of_sizes(self, sizes: Iterable[int], key: tuple[str, ...], groups: Iterator[Selection]) -> Iterator[Selection]:
        """Those of `groups` that have one of `sizes`. They are made only the first time that `key` is seen."""
        by_size = self.facts.remember(("sizes", self.kind.name, key), lambda: _by_size(groups))
        return in_random_order(self.dice, list(chain.from_iterable(by_size.get(size, ()) for size in sizes)))

    def _groups(self, field: str) -> Iterator[Selection]:
        for key, members in self.facts.groups(self.kind, field).items():
            yield having(self.facts, self.kind, field, _value_of(members[0], field, key))

    def _overlaps(self, first: str, second: str) -> Iterator[Selection]:
        """The groups that need both conditions."""
        seconds = self.facts.groups(self.kind, second)
        for group in self._groups(first):
            for key, members in grouped(group.members, second).items():
                if len(members) < min(len(group.members), len(seconds[key])) and len(members) > 1:
                    other = having(self.facts, self.kind, second, _value_of(members[0], second, key))
                    yield Selection(self.kind, group.conditions + other.conditions, members)

    def _rankings(self, group: Selection) -> Iterator[tuple[str, list[Entity], list[Value]]]:
        for field in self._fields(*(condition.field for condition in group.conditions)):
            rank = partial(_ranked, group.members, field)
            ranked, values = rank() if group.conditions else self.facts.remember(("ranks", self.kind.name, field), rank)
            if ranked:
                yield field, ranked, values


def _by_size(groups: Iterator[Selection]) -> dict[int, list[Selection]]:
    by_size: dict[int, list[Selection]] = {}
    for group in groups:
        by_size.setdefault(len(group.members), []).append(group)
    return by_size


def _value_of(entity: Entity, field: str, key: Hashable) -> Value:
    return next(item for item in items_of(entity.field(field)) if reader_key(item) == key)


def _ranked(entities: list[Entity], field: str) -> tuple[list[Entity], list[Value]]:
    known = [entity for entity in entities if entity.field(field) is not None]
    if not can_rank([entity.field(field) for entity in known]):
        return [], []
    known.sort(key=lambda entity: entity.field(field))
    return known, [entity.field(field) for entity in known]


def _narrowed(group: Selection, condition: Condition, members: Iterable[Entity]) -> Selection:
    return Selection(group.kind, (*group.conditions, condition), sorted(members, key=lambda entity: entity.index))


def _window(field: str, values: list[Value], start: int, end: int) -> Condition | None:
    """The condition that holds for just `values[start:end]`, if no tie lies across an edge."""
    if any(0 < edge < len(values) and values[edge - 1] == values[edge] for edge in (start, end)):
        return None
    if start == 0:
        return Condition(field, "below", round_between(values[end - 1], values[end]) or values[end])
    if end == len(values):
        return Condition(field, "above", round_between(values[start - 1], values[start]) or values[start - 1])
    lower = round_between(values[start - 1], values[start]) or values[start]
    return Condition(field, "between", lower, round_between(values[end - 1], values[end]) or values[end - 1])


def round_between(low: Value, high: Value) -> Value:
    """The value strictly between two that a person would pick, or None."""
    return next((value for value in _round_values(low, high) if low < value < high), None)


def _round_values(low: Value, high: Value) -> Iterator[Value]:
    if is_number(low):
        if max(abs(low), abs(high)) < 1e15:
            for power in range(15, -4, -1):
                for unit in (5 * 10**power, 10**power):
                    yield round((math.floor(low / unit) + 1) * unit, 3)
        return
    day = high.calendar
    yield from map(Date.of, (day.replace(month=1, day=1), day.replace(day=1), low.calendar + datetime.timedelta(1)))
