"""Makes a world's pages: every URL first, so that any page can link to any other."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from scenario_compiler.analysis.symbols import Local
from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.dice import key_of, nth_key
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Date, Entity, Value, describe, preview, to_text
from scenario_compiler.evaluator.expressions import cost
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.outcomes import Simulation
from scenario_compiler.evaluator.world import Fact, Page
from scenario_compiler.syntax import nodes
from scenario_compiler.text.slug import slug
from scenario_compiler.worlds import parts, statements
from scenario_compiler.worlds.english import kind_noun
from scenario_compiler.worlds.urls import canonical

if TYPE_CHECKING:
    from scenario_compiler.worlds.build import Builder


def build_pages(node: nodes.World, builder: Builder) -> dict[str, Page]:
    pages: dict[str, Page] = {}  # By canonical URL, until the end.
    series = [_Series(page, builder) for page in node.pages]
    for each in series:
        each.address(pages)
    for kind in builder.kinds.values():
        for entity in kind:
            if not entity.url:
                _add(pages, _plain_page(node.name.id, entity, pages), node.span)
    for each in series:
        each.write(pages)
    return {page.url: page for page in pages.values()}


def _add(pages: dict[str, Page], page: Page, span: Span) -> None:
    first = pages.setdefault(canonical(page.url), page)
    if first is not page:
        both = " and ".join(f"`{p.declaration}`" + (f" for {p.subject}" if p.subject else "") for p in (first, page))
        raise EvaluationError(span, f"two pages have the URL {page.url}: {both}")
    if len(pages) > 2 * limits.ENTITIES:
        raise EvaluationError(span, f"this world is past the limit of {2 * limits.ENTITIES:,} pages")
    if page.subject and not page.subject.url and page.listed and page.reliable:
        page.subject.url = page.url


def _words(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and value:
        return ", ".join(map(_words, value))
    return "none" if value in (None, "", []) else to_text(value)


def _label(field: str) -> str:
    words = kind_noun(field)
    return words[:1].upper() + words[1:]


def _plain_page(world: str, entity: Entity, taken: dict[str, Page]) -> Page:
    url = f"https://{slug(world)}.example/{slug(entity.kind.name)}/{slug(entity.name)}"
    if canonical(url) in taken or url.endswith("/"):
        url += f"~{entity.index}"
    fields = [field for field in entity.kind.shown_fields if field != "name"]
    lines = [f"{_label(field)}: {_words(entity.cells[field]).rstrip('.')}." for field in fields]
    text = "\n".join([f"{entity.name} ({kind_noun(entity.kind.name)})", *lines])
    return Page(entity.kind.name, url, entity.name, text, None, entity)


class _Row(NamedTuple):
    page: Page
    names: dict[Local, Value]
    is_outdated: bool


class _Series:
    """The pages of one `page` declaration."""

    def __init__(self, node: nodes.Page, builder: Builder) -> None:
        self.node = node
        self.builder = builder
        self.fields = {entry.name.id: entry.value for entry in node.entries}
        self.keys = {field: builder.key ^ key_of("page", node.name.id, field) for field in ("for", *self.fields)}
        self.rows: list[_Row] = []
        self._seen: dict[str, dict[Value, None]] = {field: {} for field in self.fields}

    def _bindings(self) -> list[dict[Local, Value]]:
        if not self.node.clauses:
            return [{}]
        passes = self.builder.compiler.passes(self.node.clauses, cost(self.node.clauses[-1]))
        found: list[dict[Local, Value]] = []
        own = [
            self.builder.compiler.local(name)
            for clause in self.node.clauses
            for name in clause.pattern.find(nodes.Name)
        ]

        def collect(frame: Frame) -> None:
            found.extend({local: frame.locals[local] for local in own} for _ in passes(frame))

        self.builder.run(collect, self.builder.frame(self.keys["for"], {}), self.node)
        return found

    def _field(self, name: str, frame: Frame, row: int) -> Value:
        frame.position, frame.seen = nth_key(self.keys[name], row), self._seen[name]
        return self.builder.run(self.builder.compiler.expression(self.fields[name]), frame, self.fields[name])

    def _text(self, name: str, value: Value) -> str:
        if not isinstance(value, (str, Entity)):
            raise EvaluationError(self.fields[name].span, f"a page's `{name}` must be text, not {describe(value)}")
        return str(value)

    def _optional(self, name: str, frame: Frame, row: int, default: Value = None) -> Value:
        return self._field(name, frame, row) if name in self.fields else default

    def _refuse(self, name: str, message: str, hint: str | None = None) -> EvaluationError:
        return EvaluationError(self.fields[name].span, message, hint)

    def _url(self, name: str, value: Value) -> str:
        # Spaces are escaped as a list of hits escapes them, so that `url(entity)` is found in one.
        url = "%20".join(self._text(name, value).split())
        if not canonical(url):
            raise self._refuse(name, f"a page's `{name}` is empty" if name == "url" else "a mirror's URL is empty")
        return url

    def address(self, pages: dict[str, Page]) -> None:
        frame = self.builder.frame(0, {})
        for row, names in enumerate(self._bindings()):
            frame.locals = dict(names)
            subject = next((value for value in names.values() if isinstance(value, Entity)), None)
            page = Page(self.node.name.id, self._url("url", self._field("url", frame, row)), "", "", None, subject)
            page.listed = bool(self._optional("listed", frame, row, True))
            is_outdated = bool(self._optional("outdated", frame, row))
            page.reliable = not (is_outdated or self._optional("unreliable", frame, row))
            _add(pages, page, self.fields["url"].span)
            self.rows.append(_Row(page, names, is_outdated))

    def write(self, pages: dict[str, Page]) -> None:
        frame = self.builder.frame(0, {})
        for row, (page, frame.locals, is_outdated) in enumerate(self.rows):
            page.title = self._text("title", self._field("title", frame, row))
            if (date := self._optional("date", frame, row)) is not None:
                page.date = Date.read(date)
                if page.date is None:
                    raise self._refuse("date", f"a page's `date` must be a date, not {preview(date)}")
            elif is_outdated:
                raise self._refuse("outdated", "an outdated page needs a `date`", "a reader tells by it which is newer")
            stated = frame.context[statements.CONTEXT] = statements.Statements()
            text = self._field("text", frame, row)
            del frame.context[statements.CONTEXT]
            if isinstance(text, Simulation):
                if stated.facts:
                    raise self._refuse("text", "`fact` cannot be used in a page that a model writes", "use `facts=[…]`")
                page.simulation = text
                text = text.fallback or " ".join(f"{_words(fact).rstrip('.')}." for fact in text.facts or [page.title])
            pieces = [stated.take(piece) for piece in self._cut(page, self._text("text", text), frame, row)]
            mirrors = [replace(page, url=url) for url in self._mirrors(frame, row)]
            for extra in [*_fill(page, pieces), *mirrors, *(part for it in mirrors for part in _fill(it, pieces))]:
                _add(pages, extra, self.node.span)

    def _cut(self, page: Page, text: str, frame: Frame, row: int) -> list[str]:
        words = self._optional("part_words", frame, row)
        if words is None:
            return [text]
        if type(words) is not int or words < 1:
            raise self._refuse("part_words", f"`part_words` needs a whole number from 1, not {preview(words)}")
        if page.simulation:
            raise self._refuse("part_words", "a page that a model writes cannot come in parts")
        return parts.cut(text, words)

    def _mirrors(self, frame: Frame, row: int) -> list[str]:
        urls = self._optional("mirrors", frame, row, [])
        if not isinstance(urls, list) or not all(isinstance(url, str) for url in urls):
            raise self._refuse("mirrors", f"`mirrors` needs a list of URLs, not {preview(urls)}")
        return [self._url("mirrors", url) for url in urls]


def _fill(page: Page, pieces: list[tuple[str, tuple[Fact, ...]]]) -> list[Page]:
    """Gives the page its first part, and returns the others as new pages."""
    count = len(pieces)
    later = [
        replace(page, url=parts.part_url(page.url, number), title=f"{page.title} (page {number})")
        for number in range(2, count + 1)
    ]
    for number, (part, (text, facts)) in enumerate(zip([page, *later], pieces, strict=True), 1):
        part.text, part.facts = f"{text}\n\n{parts.footer(page.url, number, count)}" if later else text, facts
    return later
