"""A question before it is put into words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from scenario_compiler.core.values import Date, Entity, Kind, Value


class Step(NamedTuple):
    """Reading one field on one entity's page."""

    entity: Entity
    field: str

    @property
    def value(self) -> Value:
        return self.entity.field(self.field)


@dataclass(frozen=True)
class Condition:
    field: str
    test: Literal["is", "includes", "year", "above", "below", "between"]
    value: Value
    upper: Value = None
    via: tuple[Step, ...] = ()
    """How the question leads to `value`, when it does not name it."""


@dataclass(frozen=True)
class Selection:
    """Every entity of a kind that meets all the conditions."""

    kind: Kind
    conditions: tuple[Condition, ...]
    members: list[Entity]

    @property
    def is_natural(self) -> bool:
        """People group things by maker or by town, and seldom by an exact weight or day."""
        return not any(it.test == "is" and isinstance(it.value, int | float | Date) for it in self.conditions)

    @property
    def via(self) -> list[Entity]:
        return [step.entity for condition in self.conditions for step in condition.via]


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
    def known(self) -> tuple[Entity, ...]:
        """The entities that a step must not lead back to."""
        group = self.by.among if isinstance(self.by, Contest) else self.by
        values = [condition.value for condition in group.conditions] if group else []
        return (*self.before, *(value for value in values if isinstance(value, Entity)))
