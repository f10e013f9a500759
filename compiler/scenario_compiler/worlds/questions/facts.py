"""What a reader can learn from a world: which fields its pages state, and which entities share a value."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.dates import read_iso_date
from scenario_compiler.text.folds import fold_characters
from scenario_compiler.text.mentions import Reading, mentions, needles
from scenario_compiler.worlds import vocabulary
from scenario_compiler.worlds.english import Sort, kind_noun
from scenario_compiler.worlds.histories import history_field
from scenario_compiler.worlds.names import is_person_name
from scenario_compiler.worlds.sources import Sources

if TYPE_CHECKING:
    from scenario_compiler.worlds.questions.plans import Step

T = TypeVar("T")

_SAMPLE = 16


class Facts:
    """Answers are worked out on first use and kept with the world, whose size bounds them."""

    def __init__(self, world: World) -> None:
        self.kinds = list(world.kinds.values())
        self.impossible: set[Hashable] = set()  # Searches that found nothing, and never will.
        self._pages = world.pages
        self._labels = world.labels
        self._sources = Sources.of(world)
        self._known: dict[Hashable, Any] = {}

    @staticmethod
    def of(world: World) -> Facts:
        facts: Facts = world.derived.get("facts") or world.derived.setdefault("facts", Facts(world))
        return facts

    def page(self, entity: Entity) -> Page:
        return self._pages[entity.url]

    def route(self, step: Step) -> list[Page]:
        """The pages to open, in order, to read a stated field."""
        if not self._sources.declares(step.entity.kind):
            return [self.page(step.entity)]
        stating = self._sources.stating(step.entity, history_field(step.field) if step.on else step.field)
        return self._sources.route(stating[0])

    def pages(self, steps: Iterable[Step]) -> list[Page]:
        return list(dict.fromkeys(page for step in steps for page in self.route(step)))

    def label(self, language: str, kind: Kind, field: str = "") -> str:
        """The world's own word for a kind or a field, if it has one."""
        labels = self._labels.get(language, {})
        return labels.get(f"{kind.name}.{field}", labels.get(field, "")) if field else labels.get(kind.name, "")

    def are_people(self, kind: Kind) -> bool:
        return kind_noun(kind.name).split()[-1] in vocabulary.PEOPLE or all(is_person_name(it.name) for it in kind[:8])

    def is_person(self, value: Value) -> bool:
        return (
            self.are_people(value.kind)
            if isinstance(value, Entity)
            else isinstance(value, str) and is_person_name(value)
        )

    @staticmethod
    def versions(page: Page) -> list[str]:
        """What a page may say. One that a model writes is sure to have its facts, but not its fallback's."""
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
        """Whether a page gives the entity's present value: one that declares it with `fact`, or else its first."""
        return self.remember((entity, field), lambda: self._states(entity, field))

    def always_states(self, kind: Kind, field: str) -> bool:
        """Whether a reader can learn this field of every entity that has a value."""
        stated = (entity.field(field) in (None, "", []) or self.states(entity, field) for entity in kind)
        return self.remember(("always", kind.name, field), lambda: all(stated))

    def is_silent(self, entity: Entity, field: str) -> bool:
        """Whether no page gives the entity any value of `field`."""
        value = entity.field(field)
        if value is None:
            return self.has_page(entity)
        # Without `fact`, a page may state a value in words that `mentions` does not know.
        if not self._sources.declares(entity.kind) or self.states(entity, field) or not is_single(value):
            return False
        return not any(mentions(f"{page.title}\n{page.text}", value) for page in self._sources.about(entity))

    def has_gaps(self, kind: Kind, field: str) -> bool:
        return self.remember(("gaps", kind.name, field), lambda: any(self.is_silent(entity, field) for entity in kind))

    def ranked(self, kind: Kind, field: str) -> list[Value]:
        """A field's values in ascending order, if they are all numbers or all dates."""

        def rank() -> list[Value]:
            values = [value for entity in kind if (value := entity.field(field)) is not None]
            return sorted(values) if can_rank(values) else []

        return self.remember(("ranked", kind.name, field), rank)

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

    def neighbours(self, entity: Entity, kind: Kind) -> list[Entity]:
        """The entities of a kind that this one names in any field, or that name it."""
        named = [item for value in entity.cells.values() if value is not kind for item in items_of(value)]
        links = [field for field in kind.fields if isinstance(self.example(kind, field), Entity)]
        naming = [other for field in links for other in self.sharing(kind, field, entity)]
        return list(dict.fromkeys(it for it in [*named, *naming] if isinstance(it, Entity) and it.kind is kind))

    def listing(self, value: Value, members: list[Entity]) -> Page | None:
        """A page that has the value in its title, and names all these entities."""
        pages = (page for page in self._pages.values() if all(entity.name in page.text for entity in members))
        return next(
            (
                it
                for it in pages
                if it.listed and it.reliable and mentions(it.title, value) and not mentions(it.title, len(members))
            ),
            None,
        )

    def is_ambiguous(self, entity: Entity) -> bool:
        """Whether another kind has an entity of this name."""
        return any(self.sharing(kind, "name", entity) for kind in self.kinds if kind is not entity.kind)

    def _mentions(self, entity: Entity, value: Value) -> bool:
        if not self.has_page(entity) or len(items_of(value)) != (len(value) if isinstance(value, list) else 1):
            return False
        wanted = needles(value)
        return bool(wanted) and all(all(map(Reading(text).has, wanted)) for text in self.versions(self.page(entity)))

    def _states(self, entity: Entity, field: str) -> bool:
        kind = entity.kind
        if self._sources.declares(kind):
            return self.has_page(entity) and bool(self._sources.stating(entity, field))
        if field.startswith("_"):  # A history.
            return self.has_page(entity) and all(
                mentions(it, entity.field(field)) for it in self.versions(self.page(entity))
            )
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


def sort_of(value: Value) -> Sort:
    if isinstance(value, str) and read_iso_date(value):
        return "date"
    return "number" if is_number(value) else "list" if isinstance(value, list) else "other"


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
