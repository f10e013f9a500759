"""Makes a world's pages: every URL first, so that any page can link to any other."""

from __future__ import annotations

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
from scenario_compiler.evaluator.world import Page
from scenario_compiler.syntax import nodes
from scenario_compiler.text.slug import slug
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
        each.write()
    return {page.url: page for page in pages.values()}


def _add(pages: dict[str, Page], page: Page, span: Span) -> None:
    first = pages.setdefault(canonical(page.url), page)
    if first is not page:
        both = " and ".join(f"`{p.declaration}`" + (f" for {p.subject}" if p.subject else "") for p in (first, page))
        raise EvaluationError(span, f"two pages have the URL {page.url}: {both}")
    if len(pages) > 2 * limits.ENTITIES:
        raise EvaluationError(span, f"this world is past the limit of {2 * limits.ENTITIES:,} pages")
    if page.subject and not page.subject.url:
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


class _Series:
    """The pages of one `page` declaration."""

    def __init__(self, node: nodes.Page, builder: Builder) -> None:
        self.node = node
        self.builder = builder
        self.keys = {
            field: builder.key ^ key_of("page", node.name.id, field)
            for field in ("for", "url", "title", "date", "text")
        }
        self.fields = {entry.name.id: entry.value for entry in node.entries}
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

    def _url(self, frame: Frame, row: int) -> str:
        # Spaces are escaped as a list of hits escapes them, so that `url(entity)` is found in one.
        url = "%20".join(self._text("url", self._field("url", frame, row)).split())
        if not canonical(url):
            raise EvaluationError(self.fields["url"].span, "a page's `url` is empty")
        return url

    def address(self, pages: dict[str, Page]) -> None:
        frame = self.builder.frame(0, {})
        for row, names in enumerate(self._bindings()):
            frame.locals = dict(names)
            subject = next((value for value in names.values() if isinstance(value, Entity)), None)
            page = Page(self.node.name.id, self._url(frame, row), "", "", None, subject)
            _add(pages, page, self.fields["url"].span)
            self.rows.append(_Row(page, names))

    def write(self) -> None:
        frame = self.builder.frame(0, {})
        for row, (page, frame.locals) in enumerate(self.rows):
            page.title = self._text("title", self._field("title", frame, row))
            if "date" in self.fields and (date := self._field("date", frame, row)) is not None:
                page.date = Date.read(date)
                if page.date is None:
                    raise EvaluationError(
                        self.fields["date"].span, f"a page's `date` must be a date, not {preview(date)}"
                    )
            text = self._field("text", frame, row)
            if isinstance(text, Simulation):
                page.simulation = text
                text = text.fallback or " ".join(f"{_words(fact).rstrip('.')}." for fact in text.facts or [page.title])
            page.text = self._text("text", text)
