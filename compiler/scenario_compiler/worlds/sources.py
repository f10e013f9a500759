"""Which pages state a fact, and how a reader gets to them."""

from __future__ import annotations

from collections import deque
from functools import cached_property

from scenario_compiler.core.values import Entity, Kind
from scenario_compiler.evaluator.world import Fact, Page, World
from scenario_compiler.worlds.links import links_in
from scenario_compiler.worlds.urls import canonical


class Sources:
    """It knows only what pages declare with `fact`, so no stale copy, namesake or chance number misleads it."""

    def __init__(self, world: World) -> None:
        self._pages = list(world.pages.values())
        self._stating: dict[Fact, list[Page]] = {}
        self._about: dict[Entity | None, list[Page]] = {}
        for page in self._pages:
            self._about.setdefault(page.subject, []).append(page)
            for fact in page.facts if page.reliable else ():
                self._stating.setdefault(fact, []).append(page)
        self._kinds = {entity.kind.name for entity, _ in self._stating}

    @staticmethod
    def of(world: World) -> Sources:
        sources: Sources = world.derived.get("sources") or world.derived.setdefault("sources", Sources(world))
        return sources

    def declares(self, kind: Kind) -> bool:
        """Whether any page uses `fact` for this kind."""
        return kind.name in self._kinds

    def about(self, entity: Entity) -> list[Page]:
        return self._about.get(entity, [])

    def stating(self, entity: Entity, field: str) -> list[Page]:
        """The reliable pages that state the present value and can be reached, the entity's own first."""
        pages = [page for page in self._stating.get((entity, field), ()) if page.listed or page in self._referrers]
        return sorted(pages, key=lambda page: page.subject is not entity)

    def route(self, page: Page) -> list[Page]:
        """The fewest pages to open, from one that a search finds to this one. It is empty if there is no way."""
        route = [page]
        while not route[0].listed:
            if route[0] not in self._referrers:
                return []
            route.insert(0, self._referrers[route[0]])
        return route

    @cached_property
    def _referrers(self) -> dict[Page, Page]:
        """For each unlisted page that links lead to, the page before it on a shortest way there."""
        unlisted = {canonical(page.url): page for page in self._pages if not page.listed}
        subjects = {page.subject for page in unlisted.values()}
        referrers: dict[Page, Page] = {}
        # The link is most often on another page about the same entity, and that is where a reader would look.
        listed = (page for page in self._pages if page.listed)
        pending = deque(sorted(listed, key=lambda page: (not page.reliable, page.subject not in subjects)))
        while pending and unlisted:
            page = pending.popleft()
            for link in links_in(page.text, page.url):
                if found := unlisted.pop(canonical(link.url), None):
                    referrers[found] = page
                    pending.append(found)
        return referrers
