"""What a reader can learn from a world: which fields its pages state, and which entities share a value."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.folds import fold_characters
from scenario_compiler.text.mentions import Reading, needles

T = TypeVar("T")

_SAMPLE = 16


class Facts:
    """Answers are worked out on first use and kept with the world, whose size bounds them."""

    def __init__(self, world: World) -> None:
        self.kinds = list(world.kinds.values())
        self.impossible: set[Hashable] = set()  # Searches that found nothing, and never will.
        self._pages = world.pages
        self._known: dict[Hashable, Any] = {}

    @staticmethod
    def of(world: World) -> Facts:
        facts: Facts = world.derived.get("facts") or world.derived.setdefault("facts", Facts(world))
        return facts

    def page(self, entity: Entity) -> Page:
        return self._pages[entity.url]

    def versions(self, entity: Entity) -> list[str]:
        """What its first page may say. One that a model writes is sure to have its facts, but not its fallback's."""
        page = self.page(entity)
        return [page.text, to_text(page.simulation.facts)] if page.simulation else [page.text]

    def has_page(self, entity: Entity) -> bool:
        page = self._pages.get(entity.url)
        return page is not None and page.subject is entity

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        known: T = self._known[key]
        return known

    def states(self, entity: Entity, field: str) -> bool:
        """Whether the entity's first page gives its present value of `field`."""
        return self.remember((entity, field), lambda: self._states(entity, field))

    def stated_fields(self, kind: Kind) -> list[str]:
        """The fields that at least one page of a kind states."""
        stated = (field for field in askable_fields(kind) if any(self._states(entity, field) for entity in kind))
        return self.remember(("stated", kind.name), lambda: list(stated))

    def example(self, kind: Kind, field: str) -> Value:
        """The first value of a field that is neither null nor empty."""
        values = (value for entity in kind if (value := entity.field(field)) not in (None, "", []))
        return self.remember(("example", kind.name, field), lambda: next(values, None))

    def groups(self, kind: Kind, field: str) -> dict[Hashable, list[Entity]]:
        """The entities by their value of `field`, or by each item of it."""
        return self.remember(("groups", kind.name, field), lambda: grouped(kind, field))

    def sharing(self, kind: Kind, field: str, value: Value) -> list[Entity]:
        return self.groups(kind, field).get(reader_key(value), [])

    def is_ambiguous(self, entity: Entity) -> bool:
        """Whether another kind has an entity of this name."""
        return any(self.sharing(kind, "name", entity) for kind in self.kinds if kind is not entity.kind)

    def _mentions(self, entity: Entity, value: Value) -> bool:
        if not self.has_page(entity) or len(items_of(value)) != (len(value) if isinstance(value, list) else 1):
            return False
        wanted = needles(value)
        return bool(wanted) and all(all(map(Reading(text).has, wanted)) for text in self.versions(entity))

    def _states(self, entity: Entity, field: str) -> bool:
        kind = entity.kind
        return self._mentions(entity, entity.field(field)) and (
            self.remember(("usual", kind.name, field), lambda: self._is_usually_stated(kind, field))
            or _is_telling(entity, field)
        )

    def _is_usually_stated(self, kind: Kind, field: str) -> bool:
        """A page can hold a `3` by chance. Pages that state a field hold their own value more often than another's."""
        filled = [entity for entity in kind if entity.field(field) not in (None, "", [])]
        sample = [(entity, entity.field(field)) for entity in Dice(0).sample(filled, min(_SAMPLE, len(filled)))]
        own = _share([self._mentions(entity, value) for entity, value in sample])
        pairs = pairwise(sample) if len(sample) >= _SAMPLE // 2 else ()
        chance = _share([self._mentions(entity, other) for (entity, value), (_, other) in pairs if other != value])
        return (own == 1 and chance < 1) or own - chance > 0.5


def grouped(entities: Sequence[Entity], field: str) -> dict[Hashable, list[Entity]]:
    groups: dict[Hashable, list[Entity]] = {}
    for entity in entities:
        for key in dict.fromkeys(map(reader_key, items_of(entity.field(field)))):
            groups.setdefault(key, []).append(entity)
    return groups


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
