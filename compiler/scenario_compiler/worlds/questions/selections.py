"""Conditions that select a given number of entities."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Iterator
from itertools import chain, combinations

from scenario_compiler.dice import Dice
from scenario_compiler.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.questions.facts import Facts, can_rank, in_random_order, is_number, items_of, reader_key
from scenario_compiler.worlds.questions.openings import having
from scenario_compiler.worlds.questions.plans import Condition, Selection

# Search cannot filter by a range, so the reader goes through the whole group that a range narrows.
_READABLE = 3


def selections(dice: Dice, facts: Facts, kind: Kind, fields: list[str], sizes: list[int]) -> Iterator[Selection]:
    """Every selection of one of `sizes`. Those that a keyword search can find come first."""
    if not sizes:
        return iter(())
    maker = _Maker(dice, facts, kind, fields, sizes)
    whole = Selection(kind, (), kind)
    searchable = [maker.by_value(), maker.by_value(), maker.by_two_values(), maker.by_value_and_range()]
    found = chain(*dice.shuffled(searchable), maker.by_year(whole), [whole], maker.by_range(whole))
    wanted = set(sizes)
    return (group for group in found if len(group.members) in wanted)


class _Maker:
    def __init__(self, dice: Dice, facts: Facts, kind: Kind, fields: list[str], sizes: list[int]) -> None:
        self.dice, self.facts, self.kind, self.fields, self.sizes = dice, facts, kind, fields, sizes

    def by_value(self) -> Iterator[Selection]:
        for field in self.dice.shuffled(self.fields):
            yield from self._groups(field)

    def by_two_values(self) -> Iterator[Selection]:
        for first, second in self.dice.shuffled(list(combinations(self.fields, 2))):
            for group in self._groups(first):
                for value, members in self.dice.shuffled(_split(group.members, second)):
                    other = having(self.facts, self.kind, second, value)
                    if len(members) < min(len(group.members), len(other.members)):
                        yield Selection(self.kind, group.conditions + other.conditions, members)

    def by_value_and_range(self) -> Iterator[Selection]:
        for group in self.by_value():
            if self.sizes[0] < len(group.members) <= _READABLE * self.sizes[-1]:
                yield from self.by_range(group)

    def by_year(self, group: Selection) -> Iterator[Selection]:
        for field, ranked in self._rankings(group):
            years: dict[int, list[Entity]] = {}
            for entity in ranked if isinstance(ranked[0].field(field), Date) else ():
                years.setdefault(int(entity.field(field)[:4]), []).append(entity)
            for year in self.dice.shuffled(list(years)):
                yield _narrowed(group, Condition(field, "year", year), years[year])

    def by_range(self, group: Selection) -> Iterator[Selection]:
        for field, ranked in self._rankings(group):
            values = [entity.field(field) for entity in ranked]
            sizes = [size for size in self.dice.shuffled(self.sizes) if size < len(values)]
            ends = (start for size in sizes for start in self.dice.shuffled([(0, size), (len(values) - size, size)]))
            middles = ((at, size) for size in sizes for at in in_random_order(self.dice, range(1, len(values) - size)))
            # A whole kind has few ends, and so would give the same few questions.
            for start, size in chain(ends, middles) if group.conditions else chain(middles, ends):
                if condition := _window(field, values, start, start + size):
                    yield _narrowed(group, condition, ranked[start : start + size])

    def _groups(self, field: str) -> Iterator[Selection]:
        groups = self.facts.groups(self.kind, field)
        for key in in_random_order(self.dice, list(groups)):
            if len(groups[key]) >= self.sizes[0]:
                value = next(item for item in items_of(groups[key][0].field(field)) if reader_key(item) == key)
                yield having(self.facts, self.kind, field, value)

    def _rankings(self, group: Selection) -> Iterator[tuple[str, list[Entity]]]:
        tested = {condition.field for condition in group.conditions}
        for field in self.dice.shuffled([field for field in self.fields if field not in tested]):
            known = [entity for entity in group.members if entity.field(field) is not None]
            if known and can_rank([entity.field(field) for entity in known]):
                yield field, sorted(known, key=lambda entity: entity.field(field))


def _split(entities: list[Entity], field: str) -> list[tuple[Value, list[Entity]]]:
    parts: dict[object, tuple[Value, list[Entity]]] = {}
    for entity in entities:
        for key, value in {reader_key(item): item for item in items_of(entity.field(field))}.items():
            parts.setdefault(key, (value, []))[1].append(entity)
    return list(parts.values())


def _narrowed(group: Selection, condition: Condition, members: Iterable[Entity]) -> Selection:
    return Selection(group.kind, (*group.conditions, condition), sorted(members, key=lambda entity: entity.index))


def _window(field: str, values: list[Value], start: int, end: int) -> Condition | None:
    """The condition that holds for just `values[start:end]`, if no tie lies across an edge."""
    if any(0 < edge < len(values) and values[edge - 1] == values[edge] for edge in (start, end)):
        return None
    if start == 0:
        return Condition(field, "below", _round_between(values[end - 1], values[end]) or values[end])
    if end == len(values):
        return Condition(field, "above", _round_between(values[start - 1], values[start]) or values[start - 1])
    lower = _round_between(values[start - 1], values[start]) or values[start]
    return Condition(field, "between", lower, _round_between(values[end - 1], values[end]) or values[end - 1])


def _round_between(low: Value, high: Value) -> Value:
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
