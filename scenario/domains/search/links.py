"""The links that the agent has seen on the pages that it opened."""

from __future__ import annotations

from scenario.runtime.stores import Store
from scenario_compiler.worlds.links import Link, links_in
from scenario_compiler.worlds.urls import canonical


class SeenLinks(Store):
    """By canonical URL, and by the address as it was written. A relative address means what it did where last seen."""

    def read(self, url: str, text: str) -> None:
        for link in links_in(text, url):
            for address in dict.fromkeys([link.written, link.url]):
                self.put(_key(address), link)

    def link(self, url: str) -> Link | None:
        link: Link | None = self.get(_key(url))
        return link


def _key(address: str) -> str:
    return canonical(address) or address  # Nothing is left of `/`.
