"""A question before it is put into words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.worlds.histories import value_on
from scenario_compiler.worlds.questions.facts import Facts, items_of, reader_key

if TYPE_CHECKING:
    from scenario_compiler.worlds.questions.languages import Writer

UNKNOWN = "unknown"
"""The answer to a question that the world does not answer."""


class Fact(NamedTuple):
    subject: Value
    field: str
    value: Value


class Step(NamedTuple):
    """Reading one field on one entity's page."""

    entity: Entity
    field: str
    on: Date | None = None
    """The day whose value is wanted, if not today's."""

    @property
    def value(self) -> Value:
        return value_on(self.entity, self.field, self.on) if self.on else self.entity.field(self.field)

    @property
    def fact(self) -> Fact:
        return Fact(self.entity, self.field, self.value)


@dataclass(frozen=True)
class Condition:
    field: str
    test: Literal["is", "includes", "such", "year", "decade", "years", "above", "below", "between"]
    value: Value
    upper: Value = None
    via: tuple[Step, ...] = ()
    """How the question leads to `value`, when it does not name it."""
    inner: Condition | None = None
    """For `such`: what the question says of `value`, in place of its name."""

    def holds(self, entity: Entity) -> bool:
        own = entity.field(self.field)
        if self.inner:
            return isinstance(own, Entity) and own.kind is self.value.kind and self.inner.holds(own)
        if self.test in ("is", "includes") or own is None:
            return reader_key(self.value) in map(reader_key, items_of(own))
        if self.test in ("above", "below"):
            return bool(own > self.value if self.test == "above" else own < self.value)
        figure = own if self.test == "between" else own.calendar.year
        return bool(self.value <= figure <= (self.value if self.upper is None else self.upper))


@dataclass(frozen=True)
class Selection:
    """Every entity of a kind that meets all the conditions."""

    kind: Kind
    conditions: tuple[Condition, ...]
    members: list[Entity]
    is_vague: bool = False
    """Whether the conditions are clues, of which none says much alone."""

    @property
    def is_natural(self) -> bool:
        """People group things by maker or by town, and seldom by an exact weight or day."""
        return not any(it.test == "is" and isinstance(it.value, int | float | Date) for it in self.conditions)

    @property
    def via(self) -> list[Entity]:
        return [step.entity for condition in self.conditions for step in condition.via]

    @property
    def evidence(self) -> list[Entity]:
        return list(dict.fromkeys([*self.via, *self.members]))

    @property
    def reads(self) -> list[Step]:
        """What shows that each member meets the conditions."""
        return [
            *(step for condition in self.conditions for step in condition.via),
            *(Step(member, condition.field) for member in self.members for condition in self.conditions),
            *(Step(it.value, it.inner.field) for it in self.conditions if it.inner),
        ]

    @property
    def facts(self) -> list[Fact]:
        """The values by which a search finds the members."""
        return [
            Fact(member, it.field, it.value if it.test == "includes" else member.field(it.field))
            for member in self.members
            for it in self.conditions
        ]


@dataclass(frozen=True)
class Contest:
    """The entity with the highest or lowest value of a field."""

    rivals: list[Entity]
    field: str
    highest: bool
    among: Selection | None = None
    """With none, the question names the rivals."""


@dataclass(frozen=True)
class Opening:
    """How a question picks out the entity that it starts from: by name, unless `by` says otherwise."""

    subject: Entity
    hops: int
    """The pages left to read, counting the subject's."""
    by: Selection | Contest | None = None
    before: tuple[Entity, ...] = ()
    """The pages to read before the subject's."""

    @property
    def group(self) -> Selection | None:
        return self.by.among if isinstance(self.by, Contest) else self.by

    @property
    def known(self) -> tuple[Entity, ...]:
        """The entities that a step must not lead back to."""
        values = [condition.value for condition in self.group.conditions] if self.group else []
        return (*self.before, *(value for value in values if isinstance(value, Entity)))

    @property
    def reads(self) -> list[Step]:
        """What shows that the subject is the one meant."""
        compared = [Step(rival, self.by.field) for rival in self.by.rivals] if isinstance(self.by, Contest) else []
        return [*(self.group.reads if self.group else ()), *compared]

    @property
    def clues(self) -> list[Fact]:
        return self.group.facts if self.group else []


@dataclass(frozen=True)
class Candidate:
    """A question that lacks only its words."""

    answer: Value
    evidence: list[Entity]
    write: Callable[[Writer], str]
    reads: list[Step]
    facts: list[Fact]
    """What gives the answer away."""
    clues: list[Fact]
    is_good: bool = True

    def record(self, text: str, facts: Facts) -> dict[str, Value]:
        """The question as a scenario has it."""
        place = {entity: at for at, entity in enumerate(self.evidence)}
        reads = sorted(self.reads, key=lambda step: place.get(step.entity, -1))
        unread = self.evidence[-1:] if not reads or reads[-1].entity is not self.evidence[-1] else []
        return {
            "text": text,
            "answer": self.answer,
            "evidence": self.evidence,
            "pages": list(dict.fromkeys([*(page.url for page in facts.pages(reads)), *(it.url for it in unread)])),
            "facts": [fact._asdict() for fact in dict.fromkeys(self.facts)],
            "clues": [fact._asdict() for fact in dict.fromkeys(self.clues)],
        }
