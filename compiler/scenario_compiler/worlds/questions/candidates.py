"""Each kind of question. A generator gives all that it can make from one starting entity."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import pairwise
from operator import methodcaller

from scenario_compiler.core.values import Date, Entity, Value
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.english import adds_up, is_label
from scenario_compiler.worlds.histories import history_field, history_of
from scenario_compiler.worlds.questions.clues import fitting_nobody, vaguely, window
from scenario_compiler.worlds.questions.facts import Facts, can_rank, is_single
from scenario_compiler.worlds.questions.openings import OPENINGS, RANKED, Search, counted
from scenario_compiler.worlds.questions.plans import UNKNOWN, Candidate, Contest, Fact, Opening, Selection, Step

Maker = Callable[[Search, Entity], Iterator[Candidate]]

_ANSWER_WORDS = 6
_SIFTED = range(5, 21)  # The groups that a range narrows. The agent reads about every member.


def _opened(
    openings: Callable[[Search, Entity], Iterator[Opening]], search: Search, start: Entity
) -> Iterator[Candidate]:
    for opening in openings(search, start):
        yield from _chains(search, opening, search.walks(opening.subject, opening.hops, opening.known))


def _chains(search: Search, opening: Opening, walks: Iterable[tuple[Step, ...]]) -> Iterator[Candidate]:
    facts = search.facts
    for steps in walks:
        last, reads = steps[-1], [*opening.reads, *steps]
        answer = last.value.name if isinstance(last.value, Entity) else last.value
        evidence = list(dict.fromkeys([*opening.before, *(step.entity for step in steps)]))
        pages = [*map(facts.page, evidence[:-1]), *facts.pages(it for it in reads if it.entity is not last.entity)]
        earlier = (text for page in dict.fromkeys(pages) for text in (*facts.versions(page), page.date or ""))
        if _is_guessable(search, opening, steps) or not _is_listed(facts, evidence, reads, answer):
            continue
        if not any(mentions(text, answer) for text in earlier):
            is_short = len(str(answer).split()) <= _ANSWER_WORDS
            is_good = is_short and not _is_odd(opening, steps) and not _has_shortcut(facts, opening, steps)
            write = methodcaller("chain", opening, steps)
            yield Candidate(answer, evidence, write, reads, _withheld(opening, steps), opening.clues, is_good)


def _withheld(opening: Opening, steps: tuple[Step, ...]) -> list[Fact]:
    last, contest = steps[-1], opening.by
    found = [last.fact]
    if last.on:
        found += [Fact(last.entity, last.field, period.value) for period in history_of(last.entity, last.field)]
    if isinstance(contest, Contest):
        # If the losers' previews showed what the winner's does not, they would point to the winner.
        fields = [contest.field, *[last.field] * (len(steps) == 1)]
        found += [Step(rival, field).fact for rival in contest.rivals for field in fields]
    return [fact for fact in found if is_single(fact.value)]


def _as_of(search: Search, start: Entity) -> Iterator[Candidate]:
    for way, entity in search.ways(start, search.hops - 1):
        # "The chair of its owner in 2019" could mean the owner then or now.
        if any(history_of(step.entity, step.field) for step in way):
            continue
        for field in search.fields_of(entity.kind):
            periods = list(pairwise(history_of(entity, field)))
            for period, following in search.dice.shuffled(periods):
                days = (following.since.calendar - period.since.calendar).days
                if days > 2 and is_single(period.value) and search.facts.states(entity, history_field(field)):
                    # Never on the day of a change, which both values could claim.
                    day = Date.of(period.since.calendar + timedelta(1 + search.dice.below(days - 2)))
                    if period.value != entity.field(field):
                        yield from _chains(search, Opening(start, search.hops), [(*way, Step(entity, field, day))])


def _unanswerable(search: Search, start: Entity) -> Iterator[Candidate]:
    """These read like other questions: the sources lack one fact, or nobody fits the clues."""
    for opening in _doubtful_openings(search, start):
        if not opening.by or search.dice.below(2):
            yield from _unstated(search, opening)
        for empty in fitting_nobody(search, opening) if opening.by else ():
            for near in _chains(search, empty, search.walks(start, search.hops, empty.known)):
                yield replace(near, answer=UNKNOWN, evidence=[*empty.before, start], reads=empty.reads)


def _unstated(search: Search, opening: Opening) -> Iterator[Candidate]:
    facts = search.facts
    for way, entity in search.ways(opening.subject, opening.hops - 1, opening.known):
        for field in search.fields_of(entity.kind):
            if facts.is_silent(entity, field) and not _asks_for_a_clue(opening, (*way, Step(entity, field))):
                # The question takes its words from an entity for which it would have an answer.
                answered = (it for it in entity.kind if is_single(it.field(field)) and facts.states(it, field))
                if other := next(answered, None):
                    evidence = list(dict.fromkeys([*opening.before, *(step.entity for step in way), entity]))
                    write = methodcaller("chain", opening, (*way, Step(other, field)))
                    yield Candidate(UNKNOWN, evidence, write, [*opening.reads, *way], [], opening.clues)


def lookalikes(search: Search, start: Entity) -> Iterator[Candidate]:
    """Questions about a field that some entities lack, but with an answer. Without them, the field would tell."""
    lenient = replace(search, level=search.level._replace(answers=0))
    for opening in _doubtful_openings(search, start):
        walks = search.walks(start, search.hops, opening.known)
        yield from _chains(
            lenient, opening, (it for it in walks if search.facts.has_gaps(it[-1].entity.kind, it[-1].field))
        )


def _doubtful_openings(search: Search, start: Entity) -> Iterable[Opening]:
    return [Opening(start, search.hops)] if search.level.names else vaguely(search, start)


def _counts(search: Search, start: Entity) -> Iterator[Candidate]:
    facts = search.facts
    for group in counted(search, start):
        count, (condition,) = len(group.members), group.conditions
        if _is_listed(facts, group.evidence, group.reads, count):
            withheld = [*group.facts, Fact(condition.value, "count", count)]
            # With a page that lists them, a search need not lead to the members one by one, and so count them.
            listing = facts.listing(condition.value, group.members)
            clues = [] if listing else group.facts
            is_good = count > 2 and _is_good(facts, group)
            yield Candidate(count, group.evidence, methodcaller("count", group), group.reads, withheld, clues, is_good)


def _sums(search: Search, start: Entity) -> Iterator[Candidate]:
    for group in counted(search, start, RANKED):
        for field in search.fields_of(group.kind):
            parts = [Step(member, field) for member in group.members]
            if adds_up(field) and all(type(part.value) is int for part in parts) and field != group.conditions[0].field:
                yield from _worked_out(search, group, parts, sum(it.value for it in parts), ("total", group, field))


def _ranges(search: Search, start: Entity) -> Iterator[Candidate]:
    search.left_to_chance = True
    for group in counted(search, start, _SIFTED):
        if any(entity in group.members for entity in group.via):
            continue
        for field in search.fields_of(group.kind):
            parts = [Step(member, field) for member in group.members]
            if field == group.conditions[0].field or not can_rank([part.value for part in parts]):
                continue
            if condition := window(search, search.dice.choice(group.members), field):
                members = list(filter(condition.holds, group.members))
                if 1 < len(members) < len(parts):
                    narrowed = Selection(group.kind, (condition, *group.conditions), members)
                    yield from _worked_out(search, group, parts, len(members), ("count", narrowed))


def _worked_out(
    search: Search, group: Selection, parts: list[Step], answer: int, wording: tuple[Value, ...]
) -> Iterator[Candidate]:
    """A question whose answer takes one figure of each member of a group."""
    facts, reads = search.facts, [*group.reads, *parts]
    if search.all_state(group.members, parts[0].field) and _is_listed(facts, group.evidence, reads, answer):
        withheld = [part.fact for part in parts]
        if all(_is_listed(facts, [part.entity], [part], part.value) for part in parts):
            write = methodcaller(*wording)
            yield Candidate(answer, group.evidence, write, reads, withheld, group.facts, _is_good(facts, group))


def _is_good(facts: Facts, group: Selection) -> bool:
    earlier = (facts.page(entity).text for entity in group.via[:-1])
    return group.is_natural and not any(mentions(text, group.conditions[0].value) for text in earlier)


def _is_listed(facts: Facts, evidence: list[Entity], reads: list[Step], answer: Value) -> bool:
    """Whether a search still lists each of these pages while the answer is hidden."""
    pages = dict.fromkeys([*map(facts.page, evidence), *facts.pages(reads)])
    labels = [*(entity.name for entity in evidence), *(text for page in pages for text in (page.url, page.title))]
    return not any(mentions(text, answer) for text in labels)


def _is_guessable(search: Search, opening: Opening, steps: tuple[Step, ...]) -> bool:
    least, last = search.level.answers, steps[-1]
    return _asks_for_a_clue(opening, steps) or (
        least > 0 and len(search.facts.groups(last.entity.kind, last.field)) < least
    )


def _asks_for_a_clue(opening: Opening, steps: tuple[Step, ...]) -> bool:
    group = opening.group
    return bool(group and group.is_vague and any(it.field == steps[0].field for it in group.conditions))


def _is_odd(opening: Opening, steps: tuple[Step, ...]) -> bool:
    """Whether a contest is one that nobody would think of, or asks for the very figure that decides it."""
    contest = opening.by
    if not isinstance(contest, Contest):
        return False
    return (
        steps[0].field == contest.field
        or is_label(contest.field)
        or not (contest.among is None or contest.among.is_natural)
    )


def _has_shortcut(facts: Facts, opening: Opening, steps: tuple[Step, ...]) -> bool:
    """Whether a reader could pass over a page, because what it leads to is named sooner."""
    known = [opening.subject.name, *(facts.page(entity).text for entity in opening.before)]
    for step, following in pairwise(steps):
        if any(mentions(text, following.entity) for text in known):
            return True
        known.append(facts.route(step)[-1].text)
    return False


MAKERS: dict[str, Maker] = {
    **{kind: partial(_opened, openings) for kind, openings in OPENINGS.items()},
    "count": _counts,
    "clues": partial(_opened, vaguely),
    "sum": _sums,
    "range": _ranges,
    "as_of": _as_of,
    "unanswerable": _unanswerable,
}
