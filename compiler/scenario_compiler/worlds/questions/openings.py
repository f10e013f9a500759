"""The ways to pick out an entity. Each generator gives all that it can make from one starting entity."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from itertools import combinations, islice

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value
from scenario_compiler.worlds.questions.facts import Facts, can_rank, in_random_order, is_single, items_of, reader_key
from scenario_compiler.worlds.questions.levels import Level
from scenario_compiler.worlds.questions.plans import Condition, Contest, Opening, Selection, Step

# A group must be small enough to read through in an episode.
RANKED = range(3, 11)
COUNTED = range(2, 16)
_RIVALS_TRIED = 20


@dataclasses.dataclass
class Search:
    """One call's search for a question."""

    dice: Dice
    facts: Facts
    hops: int
    fields: dict[str, list[str]]
    """What may be asked about, by kind."""
    budget: int
    level: Level
    ranked: set[int] = dataclasses.field(default_factory=set)
    """The ids of the groups whose superlatives have been tried."""
    left_to_chance: bool = False
    """Whether other dice might find what these did not."""

    def fields_of(self, kind: Kind) -> list[str]:
        self.budget -= 1
        if self.budget < 0:
            raise Fault(f"the search for a question of {self.hops} hops is past its limit of steps", "use fewer `hops`")
        return self.dice.shuffled(self.fields.get(kind.name, []))

    def walks(self, entity: Entity, length: int, seen: tuple[Entity, ...] = ()) -> Iterator[tuple[Step, ...]]:
        """Every way to read `length` fields in turn, each on the page of the entity that the last one named."""
        seen = (*seen, entity)
        for field in self.fields_of(entity.kind):
            value = entity.field(field)
            if length == 1:
                if is_single(value) and self.facts.states(entity, field):
                    yield (Step(entity, field),)
            elif isinstance(value, Entity) and value not in seen and self.facts.states(entity, field):
                yield from ((Step(entity, field), *rest) for rest in self.walks(value, length - 1, seen))

    def ways(
        self, start: Entity, length: int, seen: tuple[Entity, ...] = ()
    ) -> Iterator[tuple[tuple[Step, ...], Entity]]:
        """Every entity that lies `length` steps from `start` and has not been met on the way, with those steps."""
        for way in self.walks(start, length, seen) if length else [()]:
            end = way[-1].value if way else start
            if isinstance(end, Entity) and end not in (*seen, *(step.entity for step in way)):
                yield way, end

    def all_state(self, entities: list[Entity], field: str) -> bool:
        return all(self.facts.states(entity, field) for entity in entities)

    def groups_of(self, entity: Entity) -> Iterator[Selection]:
        """For each value on an entity's page, the entities that share it."""
        for field in self.fields_of(entity.kind):
            if self.facts.states(entity, field):
                for value in self.dice.shuffled(items_of(entity.field(field))):
                    yield having(self.facts, entity.kind, field, value)

    def groups_pointing_at(self, start: Entity, length: int, sizes: range) -> Iterator[Selection]:
        """The groups whose pages all name the entity that lies `length` steps from `start`."""
        for via in self.walks(start, length) if length else [()]:
            target = via[-1].value if via else start
            if not isinstance(target, Entity):
                continue
            for kind in self.dice.shuffled(self.facts.kinds):
                for field in self.fields_of(kind):
                    if any(isinstance(item, Entity) for item in items_of(self.facts.example(kind, field))):
                        group = having(self.facts, kind, field, target, via)
                        if len(group.members) in sizes and self.all_state(group.members, field):
                            yield group

    def contests(self, rivals: list[Entity], among: Selection | None) -> Iterator[Opening]:
        for field in self.fields_of(rivals[0].kind):
            values = [rival.field(field) for rival in rivals]
            if not can_rank(values) or not self.all_state(rivals, field):
                continue
            for highest in self.dice.shuffled([True, False]):
                best = max(values) if highest else min(values)
                if values.count(best) == 1:
                    winner = rivals[values.index(best)]
                    losers = tuple(rival for rival in rivals if rival is not winner)
                    yield Opening(winner, self.hops, Contest(rivals, field, highest, among), losers)


def having(facts: Facts, kind: Kind, field: str, value: Value, via: tuple[Step, ...] = ()) -> Selection:
    is_list = isinstance(facts.example(kind, field), list)
    condition = Condition(field, "includes" if is_list else "is", value, via=via)
    return Selection(kind, (condition,), facts.sharing(kind, field, value))


def both(first: Selection, second: Selection) -> Selection:
    """The entities in two groups that `having` made."""
    small, large = sorted((first, second), key=lambda group: len(group.members))
    field, key = large.conditions[0].field, reader_key(large.conditions[0].value)
    members = [entity for entity in small.members if key in map(reader_key, items_of(entity.field(field)))]
    return Selection(first.kind, first.conditions + second.conditions, members)


def _named(search: Search, start: Entity) -> Iterator[Opening]:
    yield Opening(start, search.hops)


def _reverse(search: Search, start: Entity) -> Iterator[Opening]:
    for length in search.dice.shuffled(range(min(search.hops, 3))):
        for group in search.groups_pointing_at(start, length, range(1, 2)):
            if group.members[0] not in (start, *group.via):
                yield Opening(group.members[0], search.hops - length, group, tuple(group.via))


def _described(search: Search, start: Entity) -> Iterator[Opening]:
    groups = list(search.groups_of(start))
    shared = [group for group in groups if len(group.members) > 1]
    # Two facts that only fit together come first. One relation alone is a `reverse` question.
    pairs = (both(first, second) for first, second in combinations(shared, 2))
    alone = (group for group in groups if not isinstance(group.conditions[0].value, Entity))
    for candidates in (pairs, alone):
        yield from (Opening(start, search.hops, group) for group in candidates if len(group.members) == 1)


def _compared(search: Search, start: Entity) -> Iterator[Opening]:
    kind = start.kind
    if not any(can_rank([search.facts.example(kind, field)]) for field in search.fields[kind.name]):
        return
    search.left_to_chance |= len(kind) > _RIVALS_TRIED
    for rival in islice(in_random_order(search.dice, start.kind), _RIVALS_TRIED):
        if rival is not start:
            yield from search.contests([start, rival], None)


def _ranked(search: Search, start: Entity) -> Iterator[Opening]:
    for group in search.dice.shuffled([*search.groups_of(start), Selection(start.kind, (), start.kind)]):
        if len(group.members) in RANKED and id(group.members) not in search.ranked:
            search.ranked.add(id(group.members))
            if all(search.all_state(group.members, condition.field) for condition in group.conditions):
                yield from search.contests(group.members, group)


def counted(search: Search, start: Entity, sizes: range = COUNTED) -> Iterator[Selection]:
    if search.hops > 1:
        yield from search.groups_pointing_at(start, search.hops - 1, sizes)
        return
    for group in search.groups_of(start):
        if len(group.members) in sizes and search.all_state(group.members, group.conditions[0].field):
            yield group


OPENINGS: dict[str, Callable[[Search, Entity], Iterator[Opening]]] = {
    "hops": _named,
    "reverse": _reverse,
    "description": _described,
    "comparison": _compared,
    "superlative": _ranked,
}
