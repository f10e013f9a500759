"""A search engine over one world's pages."""

from __future__ import annotations

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from scenario.domains.search.previews import preview
from scenario.domains.search.query import STOP_WORDS, Query, Term, parse, tokens
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.hits import Hit
from scenario_compiler.text.secrets import Secrets
from scenario_compiler.worlds.urls import canonical

# The table holds no text, only terms. They come folded, so SQLite has just to split at spaces and stem.
_TABLE = """CREATE VIRTUAL TABLE pages USING fts5(title, text, content='', tokenize="porter ascii tokenchars '.'")"""
_RANKED = "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY bm25(pages, 6.0, 1.0), rowid LIMIT ? OFFSET ?"
_NAME_TOKENS = 12
_NAMED_PAGES = 3


class Index:
    """Safe to share between threads."""

    def __init__(self, world: World) -> None:
        self._pages = list(world.pages.values())
        self._declared = world.pages
        self._by_url = {canonical(page.url): page for page in reversed(self._pages)}
        self._by_name: dict[str, list[int]] = {}
        for row, page in enumerate(self._pages):
            if page.subject is not None and page.subject.url == page.url:
                self._by_name.setdefault(_name_key(page.subject.name), []).append(row)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        with self._database:
            self._database.execute(_TABLE)
            rows = (
                (row, " ".join(tokens(page.title)), " ".join(tokens(page.text))) for row, page in enumerate(self._pages)
            )
            self._database.executemany("INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)", rows)

    def page(self, url: str) -> Page | None:
        return self._declared.get(url) or self._by_url.get(canonical(url))

    def search(self, query: str, secrets: Secrets | None = None, limit: int = 10) -> list[Hit]:
        parsed = parse(query)
        words = [word for word in parsed.words if word not in STOP_WORDS]
        hits = (_hit(page, words, secrets) for page in self._found(query, parsed))
        return list(islice(filter(None, hits), limit))

    def _found(self, text: str, query: Query) -> Iterator[Page]:
        # A name is looked up as it stands, since it may hold what would be an operator.
        exact = sorted(
            self._by_name.get(_name_key(text), []), key=lambda row: str(self._pages[row].subject) != text.strip()
        )
        first = [self._pages[row] for row in exact]
        if linked := self.page(text):
            first.append(linked)
        filtered = query.sites or query.other_sites
        rest = (page for page in self._matches(query) if not filtered or query.allows(canonical(page.url)))
        seen = set()
        for page in chain(first, rest):
            if page not in seen:
                seen.add(page)
                yield page

    def _matches(self, query: Query) -> Iterator[Page]:
        if not query.words:
            if query.sites:
                unwanted = set(self._ranked(_any(query.excluded))) if query.excluded else set()
                yield from (page for row, page in enumerate(self._pages) if row not in unwanted)
            return
        names = self._names_in(query.words)
        ranked = self._ranked(_expression(query, names))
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

    def _ranked(self, expression: str) -> Iterator[int]:
        """Rows from the best down. They come in growing batches, so that the lock is never held across a `yield`."""
        done, batch = 0, 32
        while True:
            with self._lock:
                rows = self._database.execute(_RANKED, (expression, batch, done)).fetchall()
            yield from (row for (row,) in rows)
            if len(rows) < batch:
                return
            done, batch = done + batch, batch * 32


def _hit(page: Page, words: list[str], secrets: Secrets | None) -> Hit | None:
    topic = f"{page.title} {page.subject or ''}"
    if not secrets:
        return Hit(page.url, page.title, preview(page.text, topic, words, lambda text: True), page.date)
    bare = secrets.filter_hit(Hit(page.url, page.title, "", page.date))
    if bare is None:
        return None
    # With the labels, since a passage may name the row of a table whose hidden cell is in the title.
    labels = f"{page.url}\n{page.title}\n{bare.date or ''}\n"
    snippet = preview(page.text, topic, words, lambda text: not secrets.shown_in(labels + text))
    hit = secrets.filter_hit(replace(bare, snippet=snippet)) or bare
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
