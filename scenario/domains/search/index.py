"""A search engine over one world's pages."""

from __future__ import annotations

import sqlite3
import threading
import weakref
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from scenario.domains.search.blinds import Blind, with_partners
from scenario.domains.search.previews import preview
from scenario.domains.search.query import STOP_WORDS, Query, Term, parse, tokens
from scenario_compiler.builtins.worlds import Withhold
from scenario_compiler.core.values import Value, to_text
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.hits import Hit
from scenario_compiler.text.secrets import Secrets
from scenario_compiler.worlds.links import without_links
from scenario_compiler.worlds.urls import canonical

# The table holds no text, only terms. They come folded, so SQLite has just to split at spaces and stem.
_TABLE = """CREATE VIRTUAL TABLE pages USING fts5(title, text, content='', tokenize="porter ascii tokenchars '.'")"""
_RANKED = "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY bm25(pages, 6.0, 1.0), rowid LIMIT ? OFFSET ?"
_NAMING = "SELECT rowid FROM pages WHERE pages MATCH ?"
_ADD = "INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)"
_REMOVE = "INSERT INTO pages(pages, rowid, title, text) VALUES ('delete', ?, ?, ?)"
_BLINDS_KEPT = 64
_NAME_TOKENS = 12
_NAMED_PAGES = 3


class Index:
    """Safe to share between threads."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._blinds: dict[Hashable, Blind] = {}
        self._drawn: Blind | None = None
        self._pages = [page for page in world.pages.values() if page.listed]
        self._declared = world.pages
        self._by_url = {canonical(page.url): page for page in reversed(world.pages.values())}
        self._by_name: dict[str, list[int]] = {}
        for row, page in enumerate(self._pages):
            if page.subject is not None and page.subject.url == page.url:
                self._by_name.setdefault(_name_key(page.subject.name), []).append(row)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        with self._database:
            self._database.execute(_TABLE)
            self._database.executemany(_ADD, (_terms(row, page, page.shown) for row, page in enumerate(self._pages)))

    def page(self, url: str) -> Page | None:
        return self._declared.get(url) or self._by_url.get(canonical(url))

    def search(
        self, query: str, secrets: Secrets | None = None, limit: int = 10, blind: Blind | None = None
    ) -> list[Hit]:
        parsed = parse(query)
        words = [word for word in parsed.words if word not in STOP_WORDS]
        found = self._found(query, parsed, blind)
        hits = (
            _hit(page, words, secrets, blind) for page in (filter(None, map(blind.shown, found)) if blind else found)
        )
        return list(islice(filter(None, hits), limit))

    def blind(self, effect: Withhold) -> Blind:
        """What a search sees under this effect. Every turn of an episode, and of its group, asks for the same."""
        effect = with_partners(self._world, effect)
        blind = self._blinds.get(effect.key) or Blind(self._world, effect, self._naming)
        with self._lock:
            self._blinds.pop(effect.key, None)
            self._blinds[effect.key] = blind
            if len(self._blinds) > _BLINDS_KEPT:
                del self._blinds[next(iter(self._blinds))]
        return blind

    def _naming(self, subject: Value) -> list[Page]:
        """The pages about a subject, and those that have its name."""
        name = tuple(tokens(to_text(subject)))
        with self._lock:
            self._draw(None)
            rows = self._database.execute(_NAMING, (_any([name]),)).fetchall() if name else []
        return list(dict.fromkeys([*self._by_subject.get(subject, ()), *(self._pages[row] for (row,) in rows)]))

    @cached_property
    def _by_subject(self) -> dict[Value, list[Page]]:
        pages: dict[Value, list[Page]] = {}
        for page in self._pages:
            pages.setdefault(page.subject, []).append(page)
        return pages

    @cached_property
    def _rows(self) -> dict[Page, int]:
        return {page: row for row, page in enumerate(self._pages)}

    def _draw(self, blind: Blind | None) -> None:
        """Swaps a blind's texts into the table, in a transaction that stays open until a search needs another."""
        if blind is not self._drawn:
            self._database.rollback()
            self._drawn = None
            for page, text in blind.ranked.items() if blind else ():
                self._database.execute(_REMOVE, _terms(self._rows[page], page, page.shown))
                self._database.execute(_ADD, _terms(self._rows[page], page, text))
            self._drawn = blind

    def _found(self, text: str, query: Query, blind: Blind | None) -> Iterator[Page]:
        # A name is looked up as it stands, since it may hold what would be an operator.
        exact = sorted(
            self._by_name.get(_name_key(text), []), key=lambda row: str(self._pages[row].subject) != text.strip()
        )
        first = [self._pages[row] for row in exact]
        if (linked := self.page(text)) and linked.listed:
            first.append(linked)
        filtered = query.sites or query.other_sites
        rest = (page for page in self._matches(query, blind) if not filtered or query.allows(canonical(page.url)))
        seen = set()
        for page in chain(first, rest):
            if page not in seen:
                seen.add(page)
                yield page

    def _matches(self, query: Query, blind: Blind | None) -> Iterator[Page]:
        if not query.words:
            if query.sites:
                unwanted = set(self._ranked(_any(query.excluded), blind)) if query.excluded else set()
                yield from (page for row, page in enumerate(self._pages) if row not in unwanted)
            return
        names = self._names_in(query.words)
        ranked = self._ranked(_expression(query, names), blind)
        named = [row for name in names for row in self._by_name[" ".join(name)]][:_NAMED_PAGES]
        if named and not (query.required or query.in_title or query.excluded):
            # The pages of the entities that a query names come first, or next to one that fits the whole query better.
            is_name = tuple(query.words) in names
            ranked = chain(islice(ranked, 0 if is_name else 1), named, ranked)
        elif named:
            best = list(islice(ranked, 50))
            ranked = chain((row for row in named if row in best and tuple(query.words) in names), best, ranked)
        yield from (self._pages[row] for row in ranked)

    def _names_in(self, words: list[str]) -> list[Term]:
        """The longest names of entities that stand in a query."""
        names, at = [], 0
        while at < len(words):
            spans = (words[at : at + length] for length in range(min(_NAME_TOKENS, len(words) - at), 0, -1))
            name = next((span for span in spans if " ".join(span) in self._by_name), [])
            if not STOP_WORDS.issuperset(name):
                names.append(tuple(name))
            at += len(name) or 1
        return list(dict.fromkeys(names))

    def _ranked(self, expression: str, blind: Blind | None) -> Iterator[int]:
        """Rows from the best down. They come in growing batches, so that the lock is never held across a `yield`."""
        done, batch = 0, 32
        while True:
            with self._lock:
                self._draw(blind)
                rows = self._database.execute(_RANKED, (expression, batch, done)).fetchall()
            yield from (row for (row,) in rows)
            if len(rows) < batch:
                return
            done, batch = done + batch, batch * 32


def _terms(row: int, page: Page, text: str) -> tuple[int, str, str]:
    return row, " ".join(tokens(page.title)), " ".join(tokens(without_links(text)))


def _hit(page: Page, words: list[str], secrets: Secrets | None, blind: Blind | None) -> Hit | None:
    topic = f"{page.title} {page.subject or ''}"
    guards = [guard for guard in (secrets, blind and blind.secrets) if guard]
    if not guards and not blind:
        return Hit(page.url, page.title, preview(page.shown, topic, words, lambda text: True), page.date)
    labelled = Hit(page.url, page.title, "", page.date)
    bare = secrets.filter_hit(labelled) if secrets else labelled
    if bare is None:
        return None
    # With the labels, since a passage may name the row of a table whose hidden cell is in the title.
    labels = f"{page.url}\n{page.title}\n{bare.date or ''}\n"
    snippet = preview(page.shown, topic, words, lambda text: not any(it.shown_in(labels + text) for it in guards))
    hit = replace(bare, snippet=snippet)
    for guard in guards:
        hit = guard.filter_hit(hit) or bare
    # An empty preview would mark the page that has the secret.
    return hit if hit.snippet else replace(hit, snippet=hit.title)


def _name_key(name: str) -> str:
    return " ".join(tokens(name[:500])) or name.strip()


def _expression(query: Query, names: list[Term]) -> str:
    """FTS5's spelling of a query. Tokens hold no quotes, so nothing that the agent wrote can act as syntax."""
    phrases = [_any(query.required)] if query.any_phrase and query.required else [_any([it]) for it in query.required]
    needed = phrases + [f"title : {_any([term])}" for term in query.in_title]
    wanted = query.wanted + [name for name in names if len(name) > 1]
    # The phrases are repeated among the wanted terms, so that those rank a page without being needed.
    expression = " AND ".join([*needed, _any(wanted + query.required + query.in_title)])
    return f"({expression}) NOT {_any(query.excluded)}" if query.excluded else expression


def _any(terms: list[Term]) -> str:
    return "(" + " OR ".join(f'"{" ".join(term)}"' for term in terms) + ")"
