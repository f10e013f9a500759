"""What a reader can learn from a world: which fields its pages state, and which entities share a value."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

from scenario_compiler.dice import Dice
from scenario_compiler.text.folding import fold_characters
from scenario_compiler.text.mentions import Reading, needles
from scenario_compiler.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.model import Page, World

T = TypeVar("T")

_SAMPLE = 16


class Facts:
    """Answers are worked out on first use and kept with the world, whose size bounds them."""

    def __init__(self, world: World) -> None:
        self.kinds = list(world.kinds.values())
        self._pages = world.pages
        self._stated: dict[tuple[Entity, str], bool] = {}
        self._usually_stated: dict[tuple[str, str], bool] = {}
        self._groups: dict[tuple[str, str], dict[Hashable, list[Entity]]] = {}
        self._examples: dict[tuple[str, str], Value] = {}

    @staticmethod
    def of(world: World) -> Facts:
        facts: Facts = world.derived.get("facts") or world.derived.setdefault("facts", Facts(world))
        return facts

    def page(self, entity: Entity) -> Page:
        return self._pages[entity.url]

    def has_page(self, entity: Entity) -> bool:
        page = self._pages.get(entity.url)
        return page is not None and page.subject is entity

    def states(self, entity: Entity, field: str) -> bool:
        """Whether the entity's first page gives its present value of `field`."""
        key = entity, field
        if key not in self._stated:
            self._stated[key] = self._mentions(entity, entity.field(field)) and (
                self._is_usually_stated(entity.kind, field) or _is_telling(entity, field)
            )
        return self._stated[key]

    def example(self, kind: Kind, field: str) -> Value:
        """The first value of a field that is neither null nor empty."""
        key = kind.name, field
        if key not in self._examples:
            values = (entity.field(field) for entity in kind)
            self._examples[key] = next((value for value in values if value not in (None, "", [])), None)
        return self._examples[key]

    def groups(self, kind: Kind, field: str) -> dict[Hashable, list[Entity]]:
        """The entities by their value of `field`, or by each item of it."""
        key = kind.name, field
        if key not in self._groups:
            groups: dict[Hashable, list[Entity]] = {}
            for entity in kind:
                for same in dict.fromkeys(map(reader_key, items_of(entity.field(field)))):
                    groups.setdefault(same, []).append(entity)
            self._groups[key] = groups
        return self._groups[key]

    def sharing(self, kind: Kind, field: str, value: Value) -> list[Entity]:
        return self.groups(kind, field).get(reader_key(value), [])

    def is_ambiguous(self, entity: Entity) -> bool:
        """Whether another kind has an entity of this name."""
        return any(self.sharing(kind, "name", entity) for kind in self.kinds if kind is not entity.kind)

    def _mentions(self, entity: Entity, value: Value) -> bool:
        if not self.has_page(entity) or len(items_of(value)) != (len(value) if isinstance(value, list) else 1):
            return False
        wanted = needles(value)
        return bool(wanted) and all(map(Reading(self.page(entity).text).has, wanted))

    def _is_usually_stated(self, kind: Kind, field: str) -> bool:
        """A page can hold a `3` by chance. Pages that state a field hold their own value more often than another's."""
        key = kind.name, field
        if key not in self._usually_stated:
            spaced = kind[:: max(1, len(kind) // _SAMPLE)]
            sample = [(entity, entity.field(field)) for entity in spaced if items_of(entity.field(field))]
            own = _share([self._mentions(entity, value) for entity, value in sample])
            swapped = zip(sample, sample[1:] + sample[:1], strict=True) if len(sample) >= _SAMPLE // 2 else ()
            chance = _share(
                [self._mentions(entity, other) for (entity, value), (_, other) in swapped if other != value]
            )
            self._usually_stated[key] = (own == 1 and chance < 1) or own - chance > 0.5
        return self._usually_stated[key]


def _share(flags: list[bool]) -> float:
    return sum(flags) / max(1, len(flags))


def _is_telling(entity: Entity, field: str) -> bool:
    """Whether a mention of this value could hardly be an accident, or be there for another field's sake."""
    value = entity.field(field)
    if not isinstance(value, Entity | Date) and not (isinstance(value, str) and " " in value):
        return False
    others = (entity.field(other) for other in entity.kind.fields if other != field)
    return not any(value in items_of(other) for other in others)


def askable_fields(kind: Kind) -> list[str]:
    return [field for field in kind.shown_fields if field != "name"]


def is_single(value: Value) -> bool:
    """Whether a value is one thing that a page can name."""
    return isinstance(value, str | Entity) or is_number(value)


def is_number(value: Value) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def can_rank(values: Sequence[Value]) -> bool:
    return all(map(is_number, values)) or all(isinstance(value, Date) for value in values)


def items_of(value: Value) -> list[Value]:
    return [item for item in (value if isinstance(value, list) else [value]) if is_single(item)]


def reader_key(value: Value) -> Hashable:
    """Equal for values that a reader would take for the same."""
    return fold_characters(str(value)).strip() if isinstance(value, str | Entity) else value


def in_random_order(dice: Dice, items: Sequence[T]) -> Iterator[T]:
    """A shuffle that costs only as much as is taken from it."""
    moved: dict[int, int] = {}
    for taken in range(len(items)):
        at = taken + dice.below(len(items) - taken)
        yield items[moved.get(at, at)]
        moved[at] = moved.get(taken, taken)
