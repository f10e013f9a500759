"""A built world. It is shared between episodes and never changes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from scenario_compiler.core.values import Date, Entity, Kind, Opaque

if TYPE_CHECKING:
    from scenario_compiler.evaluator.outcomes import Simulation

Fact: TypeAlias = tuple[Entity, str]
"""An entity's present value of a field."""


@dataclass(slots=True, eq=False)
class Page:
    declaration: str
    url: str
    title: str
    text: str
    """As written. For a page that the model writes: its facts, plainly stated."""
    date: Date | None = None
    subject: Entity | None = None
    """The entity that the page was made for. It is that entity's first page when `subject.url == url`."""
    simulation: Simulation | None = None
    facts: tuple[Fact, ...] = ()
    """What its text declares with `fact`. Each part of a long page, and each mirror, is a page of its own."""
    listed: bool = True
    """Whether a search finds it."""
    reliable: bool = True
    """False if it is declared as out of date or unreliable."""
    baked: str | None = None
    """What a model once wrote for it. Questions rest on `text`, so baking changes none of them."""

    @property
    def shown(self) -> str:
        """The text that is indexed, and served with no model."""
        return self.text if self.baked is None else self.baked


@dataclass(eq=False)
class World(Opaque):
    name: str
    variant: int
    lore: str
    narrate: bool
    kinds: dict[str, Kind]
    pages: dict[str, Page]
    """By URL, in the order of declaration."""
    derived: dict[str, Any] = field(default_factory=dict)
    """What others compute from the world once, such as its search index. It lives as long as the world."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language, then by `Kind`, `Kind.field` or `field`."""

    noun = "a world"
