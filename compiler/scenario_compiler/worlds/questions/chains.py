"""`ask`: a question with one short answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import isqrt

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.dice import Dice, nth_key
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value, preview
from scenario_compiler.evaluator.world import World
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.english import is_label
from scenario_compiler.worlds.questions.facts import Facts, askable_fields, in_random_order
from scenario_compiler.worlds.questions.openings import OPENINGS, Search, counted
from scenario_compiler.worlds.questions.plans import Contest, Opening, Step
from scenario_compiler.worlds.questions.wording import Writer

KINDS = (*OPENINGS, "count")

_MOST_HOPS = 50
_PATIENCE = 12  # Starting entities.
_WORDINGS = 3
_ANSWER_WORDS = 6


@dataclass(frozen=True)
class _Candidate:
    answer: Value
    evidence: list[Entity]
    write: Callable[[Writer], str]
    is_good: bool = True


def ask(
    dice: Dice, world: World, hops: int = 2, skip: Sequence[str] = (), kinds: Sequence[str] = ("hops",)
) -> dict[str, Value]:
    """A question of one of `kinds`, as `{text, answer, evidence}`."""
    if type(hops) is not int or not 1 <= hops <= _MOST_HOPS:
        raise Fault(f"`hops` must be a whole number from 1 to {_MOST_HOPS}, not {preview(hops)}")
    facts = Facts.of(world)
    fields, kinds = _fields(facts, _texts(skip, "skip")), _checked_kinds(_texts(kinds, "kinds"))
    # Words have dice of their own, so that better wording never changes which question a seed gets.
    choices, words = Dice(dice.bits()), Dice(dice.bits())
    budget = 200_000 + 200 * sum(map(len, facts.kinds))
    for turn, kind in enumerate(choices.shuffled(kinds)):
        # Dice for each kind, so that passing over one that is known to be impossible changes no draw.
        search = Search(Dice(nth_key(choices.position, turn)), facts, hops, fields, budget)
        key = kind, hops, repr(fields)
        if key in facts.impossible:
            continue
        if question := _find(search, kind, Writer(words, facts)):
            return question
        if not search.left_to_chance:
            facts.impossible.add(key)
    raise Fault(
        f"the world `{world.name}` has no {' or '.join(kinds)} question of {hops} hop{'s' * (hops > 1)}",
        "each hop must be stated on an entity's first page, and the answer must be in the text of the last page only; "
        "link more kinds, state more fields, skip fewer, or use fewer `hops`",
    )


def _find(search: Search, kind: str, writer: Writer) -> dict[str, Value] | None:
    """The first good question. Once there is any question, the search for a good one goes only a little further."""
    fallback, patience = None, _PATIENCE
    for start in filter(search.facts.has_page, _starts(search.dice, search.facts.kinds)):
        for candidate in _candidates(search, kind, start):
            if fallback and not candidate.is_good:
                break
            if question := _worded(candidate, writer):
                if candidate.is_good:
                    return question
                fallback = question
            search.left_to_chance = True  # Another wording might not have mentioned the answer.
        patience -= fallback is not None
        if not patience:
            break
    return fallback


def _worded(candidate: _Candidate, writer: Writer) -> dict[str, Value] | None:
    texts = (candidate.write(writer) for _ in range(_WORDINGS))
    text = next((text for text in texts if not mentions(text, candidate.answer)), None)
    return {"text": text, "answer": candidate.answer, "evidence": candidate.evidence} if text else None


def _candidates(search: Search, kind: str, start: Entity) -> Iterator[_Candidate]:
    if kind == "count":
        return _counts(search, start)
    return (candidate for opening in OPENINGS[kind](search, start) for candidate in _chains(search, opening))


def _starts(dice: Dice, kinds: list[Kind]) -> Iterator[Entity]:
    """Every entity once. A kind comes up by the square root of its size, so that small kinds are asked about too."""
    left = [(isqrt(len(kind)), in_random_order(dice, kind)) for kind in kinds if kind]
    while left:
        ticket, at = dice.below(sum(weight for weight, _ in left)), 0
        while ticket >= left[at][0]:
            ticket, at = ticket - left[at][0], at + 1
        if (entity := next(left[at][1], None)) is None:
            del left[at]
        else:
            yield entity


def _chains(search: Search, opening: Opening) -> Iterator[_Candidate]:
    facts = search.facts
    for steps in search.walks(opening.subject, opening.hops, opening.known):
        value = steps[-1].value
        answer = value.name if isinstance(value, Entity) else value
        evidence = [*opening.before, *(step.entity for step in steps)]
        earlier = (text for it in evidence[:-1] for text in (*facts.versions(it), facts.page(it).date or ""))
        if _is_listed(facts, evidence, answer) and not any(mentions(text, answer) for text in earlier):
            is_short = len(str(answer).split()) <= _ANSWER_WORDS
            is_good = is_short and not _is_odd(opening, steps) and not _has_shortcut(facts, opening, steps)
            yield _Candidate(answer, evidence, partial(Writer.chain, opening=opening, steps=steps), is_good)


def _counts(search: Search, start: Entity) -> Iterator[_Candidate]:
    for group in counted(search, start):
        evidence = list(dict.fromkeys([*group.via, *group.members]))
        if _is_listed(search.facts, evidence, len(group.members)):
            earlier = (search.facts.page(entity).text for entity in group.via[:-1])
            has_shortcut = any(mentions(text, group.conditions[0].value) for text in earlier)
            is_good = group.is_natural and len(group.members) > 2 and not has_shortcut
            yield _Candidate(len(group.members), evidence, partial(Writer.count, group=group), is_good)


def _is_listed(facts: Facts, evidence: list[Entity], answer: Value) -> bool:
    """Whether a search still lists each of these pages while the answer is hidden."""
    labels = ((entity.name, entity.url, facts.page(entity).title) for entity in evidence)
    return not any(mentions(text, answer) for texts in labels for text in texts)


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
        known.append(facts.page(step.entity).text)
    return False


def _texts(value: Value, argument: str) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise Fault(f"`{argument}` must be a list of names, not {preview(value)}")
    return list(dict.fromkeys(items))


def _checked_kinds(kinds: list[str]) -> list[str]:
    known = f"the kinds are {', '.join(KINDS)}"
    for kind in kinds:
        if kind not in KINDS:
            raise Fault(f"there is no kind of question called `{kind}`", did_you_mean(kind, KINDS) or known)
    if not kinds:
        raise Fault("`kinds` is empty", known)
    return kinds


def _fields(facts: Facts, skip: list[str]) -> dict[str, list[str]]:
    known = [name for kind in facts.kinds for field in kind.fields for name in (field, f"{kind.name}.{field}")]
    for name in skip:
        if name not in known:
            raise Fault(f"no entity has a field `{name}` to skip", did_you_mean(name, known))
    return {
        kind.name: [field for field in askable_fields(kind) if field not in skip and f"{kind.name}.{field}" not in skip]
        for kind in facts.kinds
    }
