"""A world's pages as a search sees them under `withhold`: without the words that state the withheld facts.

The search ranks and previews these, so neither the hits nor their order depend on what was taken out.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from scenario.domains.search.previews import GAP
from scenario_compiler.builtins.worlds import Withhold
from scenario_compiler.core.values import Entity, Value
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.mentions import Needle, Reading, needles
from scenario_compiler.worlds.questions.facts import Facts

# A heading, a line of a list or table, or a paragraph.
_ROW = r"[ \t]*(?:[-*] |\||[0-9]+\. )"
_BLOCK = re.compile(rf"^(?:(?P<heading>#+ .*)|(?P<row>{_ROW}.*)|.+(?:\n(?!{_ROW}|#+ ).+)*)", re.MULTILINE)
_LINK = re.compile(r"\[[^\[\]\n]*\]\([^()\s]*\)")
_MOST_PARTNERS = 64  # Of more than these, an agent cannot rule out all but one in an episode.


@dataclass
class _Topic:
    """What is withheld about one subject."""

    name: list[Needle]
    values: list[Needle] = field(default_factory=list)
    unlisted: list[Needle] = field(default_factory=list)
    """The values that no ranking may tie to it. The others are only kept out of previews."""
    answers: list[Needle] = field(default_factory=list)
    """The unlisted values that are its own, and no decoys."""

    def within(self, page: Reading) -> _Topic:
        """With only the values that a page has."""
        values = list(filter(page.has, self.values))
        kept = set(map(id, values))
        unlisted, answers = ([it for it in found if id(it) in kept] for found in (self.unlisted, self.answers))
        return _Topic(self.name, values, unlisted, answers)


class Blind:
    def __init__(self, world: World, effect: Withhold, naming: Callable[[Value], Iterable[Page]]) -> None:
        """`naming` gives the pages that may name a subject."""
        self.secrets = effect.secrets
        self.ranked: dict[Page, str] = {}
        """The text to rank a page by, where that is not its own."""
        self._shown: dict[Page, Page | None] = {}
        topics: dict[Page, list[_Topic]] = {}
        for subject, topic in _topics(Facts.of(world), effect).items():
            for page in naming(subject):
                topics.setdefault(page, []).append(topic)
        for page, found in topics.items():
            self._cover(page, found)

    def shown(self, page: Page) -> Page | None:
        """The page to make a hit from, or None if its very title or URL states a withheld fact."""
        return self._shown.get(page, page)

    def _cover(self, page: Page, topics: list[_Topic]) -> None:
        labels = f"{page.url}\n{page.title}\n{page.subject or ''}"
        whole = Reading(f"{labels}\n{page.date or ''}\n{page.shown}")
        topics = [found for topic in topics if (found := topic.within(whole)).values]
        if not topics:
            return
        context = Reading(labels)
        answers = [value for topic in topics if topic.answers and _has(context, topic.name) for value in topic.answers]
        if answers and _has(Reading(f"{page.url}\n{page.title}"), answers):
            self._shown[page] = None
            return
        text = _without(page.shown, context, [(topic.name, topic.values) for topic in topics])
        is_dated = page.date and not _has(Reading(page.date), [value for topic in topics for value in topic.values])
        self._shown[page] = replace(page, text=text, date=page.date if is_dated else None)
        if any(len(topic.unlisted) < len(topic.values) for topic in topics):
            text = _without(page.shown, context, [(topic.name, topic.unlisted) for topic in topics])
        if text != page.shown:
            self.ranked[page] = text


def with_partners(world: World, effect: Withhold) -> Withhold:
    """The effect that a blind is made from. Questions about one field of different entities may have the same."""
    partners = list(_partners(Facts.of(world), effect))
    return Withhold.of(dict.fromkeys([*partners, *effect.facts]), effect.clues) if partners else effect


def _topics(facts: Facts, effect: Withhold) -> dict[Value, _Topic]:
    topics: dict[Value, _Topic] = {}
    for subject, value in effect.facts:
        topic = topics.setdefault(subject, _Topic(needles(subject)))
        topic.values += (own := needles(value))
        if not effect.is_clue(subject, value):
            topic.answers += own
            # A ship's captain came on that ship. If only the captain's page stopped saying so, that would tell.
            decoys = needles([other for other in _related(facts, subject, value) if not effect.is_clue(subject, other)])
            topic.values += decoys
            topic.unlisted += own + decoys
    return topics


def _partners(facts: Facts, effect: Withhold) -> Iterator[tuple[Entity, Entity]]:
    """Where each factory has its own manager, the one manager without a factory would tell. So all such pairs go.

    Their decoys go with them. Otherwise the gaps would single out those who came on the captain's ship.
    """
    columns = {
        (subject.kind.name, name): subject.kind
        for subject, value in effect.facts
        if isinstance(subject, Entity) and isinstance(value, Entity)
        for name, cell in subject.cells.items()
        if cell is value
    }
    for (_, name), kind in columns.items():
        if len(kind) <= _MOST_PARTNERS and len(facts.groups(kind, name)) == len(kind):
            pairs = ((entity, entity.field(name)) for entity in kind)
            yield from (pair for pair in pairs if isinstance(pair[1], Entity) and not effect.is_clue(*pair))


def _related(facts: Facts, subject: Value, value: Value) -> list[Entity]:
    """The other entities of the value's kind that the subject has anything to do with."""
    if not isinstance(subject, Entity) or not isinstance(value, Entity):
        return []
    return [other for other in facts.neighbours(subject, value.kind) if other not in (subject, value)]


def _has(reading: Reading, wanted: list[Needle]) -> bool:
    return any(map(reading.has, wanted))


def _without(text: str, labels: Reading, pairs: list[tuple[list[Needle], list[Needle]]]) -> str:
    """`text` with a gap for each value where its subject is spoken of, and for each subject under its value."""
    pieces, done = [], 0
    for block, reading, above, prose in _blocks(text):
        cut: list[Needle] = []
        for name, values in pairs:
            is_named, is_its_page = _has(reading, name), _has(labels, name)
            # On the value's own page, it is the subject that goes.
            if is_named or is_its_page or any(_has(context, name) for context in (*above, *prose)):
                cut += values if is_its_page else [it for it in values if not labels.has(it)]
            if is_named and any(_has(context, values) for context in (labels, *above)):
                cut += name
        if cut and (spans := reading.spans(cut)):
            pieces += [text[done : block.start()], _gapped(block[0], spans)]
            done = block.end()
    return "".join([*pieces, text[done:]])


def _blocks(text: str) -> Iterator[tuple[re.Match[str], Reading, list[Reading], list[Reading]]]:
    """Each block, with what it stands under, and with the earlier prose whose subject a pronoun could stand for."""
    heading: list[Reading] = []
    prose: list[Reading] = []
    for block in _BLOCK.finditer(text):
        reading = Reading(block[0])
        if block["row"]:
            yield block, reading, heading + prose[-1:], []
        elif block["heading"]:
            yield block, reading, [], []
            heading = [reading]
        else:
            yield block, reading, heading, prose
            prose = [*prose, reading]


def _gapped(text: str, spans: list[tuple[int, int]]) -> str:
    """A link goes whole, since its address may spell the value too."""
    links = [link.span() for link in _LINK.finditer(text)]
    touched = [link for link in links if any(start < link[1] and link[0] < end for start, end in spans)]
    pieces, done = [], 0
    for start, end in sorted([*spans, *touched]):
        if start >= done:
            pieces += [text[done:start], GAP]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
