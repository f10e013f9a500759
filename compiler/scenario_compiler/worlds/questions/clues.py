"""Vague clues: each fits many entities, and only together do they fit one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.english import is_label
from scenario_compiler.worlds.questions.facts import can_rank, in_random_order, is_number, items_of
from scenario_compiler.worlds.questions.openings import Search, having
from scenario_compiler.worlds.questions.plans import Condition, Opening, Selection
from scenario_compiler.worlds.questions.selections import round_between

_LEAST_FITTING = 3  # A clue that fits fewer entities is as good as a name.
_MOST_FITTING = 0.6
_MOST_CLUES = 6
_ORDERS_TRIED = 8
_READABLE = 40  # A kind this small can be read through, with no word to search for.
_NEAR_MISSES = 10


@dataclass(frozen=True)
class _Clue:
    condition: Condition
    fitting: frozenset[Entity]


def vaguely(search: Search, start: Entity) -> Iterator[Opening]:
    search.left_to_chance = True
    clues = [clue for field in search.fields_of(start.kind) if (clue := _clue(search, start, field))]
    for _ in range(_ORDERS_TRIED if len(clues) >= search.level.clues else 0):
        chosen = _enough(search.dice.shuffled(clues))
        if _is_fair(search, start.kind, [clue.condition for clue in chosen]):
            # Those that speak of another entity come last, so that "it" is never in doubt.
            conditions = tuple(sorted((clue.condition for clue in chosen), key=lambda it: it.test == "such"))
            others = tuple(it.value for it in conditions if it.test == "such")
            yield Opening(start, search.hops, Selection(start.kind, conditions, [start], is_vague=True), others)
            return


def fitting_nobody(search: Search, opening: Opening) -> Iterator[Opening]:
    """The same clues, with one changed so that no entity fits them all."""
    group = opening.by
    assert isinstance(group, Selection)
    for at, old in search.dice.shuffled(list(enumerate(group.conditions))):
        for other in islice(in_random_order(search.dice, group.kind), _NEAR_MISSES):
            if clue := _clue(search, other, old.field):
                conditions = (*group.conditions[:at], clue.condition, *group.conditions[at + 1 :])
                if clue.condition.test == old.test and not any(
                    all(condition.holds(entity) for condition in conditions) for entity in clue.fitting
                ):
                    yield replace(opening, by=replace(group, conditions=conditions, members=[]))
                    return


def _enough(clues: list[_Clue]) -> list[_Clue]:
    """Clues that fit one entity, of which none could be left out. It is empty if even all of them fit several."""
    if len(_fitting(clues)) > 1:
        return []
    for clue in list(clues):
        rest = [other for other in clues if other is not clue]
        clues = rest if rest and len(_fitting(rest)) == 1 else clues
    return clues


def _fitting(clues: list[_Clue]) -> frozenset[Entity]:
    return frozenset.intersection(*(clue.fitting for clue in clues))


def _is_fair(search: Search, kind: Kind, conditions: list[Condition]) -> bool:
    tests = [condition.test for condition in conditions]
    can_search = len(kind) <= _READABLE or "is" in tests or "includes" in tests
    return search.level.clues <= len(tests) <= _MOST_CLUES and tests.count("such") <= 2 and can_search


def _clue(search: Search, entity: Entity, field: str, is_inner: bool = False) -> _Clue | None:
    kind = entity.kind
    # A reader must be able to rule out every other entity.
    if not search.facts.always_states(kind, field) or not items_of(entity.field(field)):
        return None
    condition = _condition(search, entity, field, is_inner)
    fitting = frozenset(filter(condition.holds, kind)) if condition else frozenset()
    return (
        _Clue(condition, fitting) if condition and _LEAST_FITTING <= len(fitting) <= _MOST_FITTING * len(kind) else None
    )


def _condition(search: Search, entity: Entity, field: str, is_inner: bool) -> Condition | None:
    value = entity.field(field)
    if can_rank([value]):
        return window(search, entity, field)
    item = search.dice.choice(items_of(value))
    if not isinstance(item, Entity) or (search.level.names and not is_inner):
        return having(search.facts, entity.kind, field, item).conditions[0]
    if is_inner or item is not value or item.kind is entity.kind:
        return None
    inner = (_clue(search, item, other, is_inner=True) for other in search.fields_of(item.kind))
    return next((Condition(field, "such", item, inner=clue.condition) for clue in inner if clue), None)


def window(search: Search, entity: Entity, field: str) -> Condition | None:
    """A round range that holds the entity's number or date, and those of a good part of its kind."""
    values, value = search.facts.ranked(entity.kind, field), entity.field(field)
    if not values or value is None or is_label(field):
        return None
    if isinstance(value, Date):
        return _period(search, field, value.calendar.year, values[-1].calendar.year - values[0].calendar.year)
    assert is_number(value)
    at, reach = values.index(value), max(2, len(values) // 5)
    lower = _bound(values, range(at - search.dice.below(reach), 0, -1), reach // 2)
    upper = _bound(values, range(at + 1 + search.dice.below(reach), len(values)), reach // 2)
    if lower is None or upper is None:
        return None if lower == upper else Condition(field, *(("below", upper) if lower is None else ("above", lower)))
    return Condition(field, "between", lower, upper)


def _period(search: Search, field: str, year: int, span: int) -> Condition:
    if span >= 30:
        length = 10 if span < 120 else 50
        first = year - year % length
        return (
            Condition(field, "decade", first, first + 9)
            if length == 10
            else Condition(field, "years", first, first + 49)
        )
    if span < 8:
        return Condition(field, "year", year)
    first = year - search.dice.below(3)
    return Condition(field, "years", first, first + 2)


def _bound(values: list[Value], edges: range, width: int) -> Value:
    """A round number near the first of `edges`, which are gaps between sorted values."""
    if len(edges) <= width:
        return None
    for step in (width, *range(width + 1, len(edges))):
        low, high = sorted((edges[0], edges[step]))
        bound = round_between(values[low - 1], values[high])
        if bound is not None and (type(bound) is int or type(values[high]) is float):
            return bound
    return None
