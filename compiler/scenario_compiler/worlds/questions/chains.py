"""`ask`: a question with one short answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isqrt

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.dice import Dice, nth_key
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value, preview
from scenario_compiler.evaluator.world import World
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.questions.candidates import MAKERS, Maker, lookalikes
from scenario_compiler.worlds.questions.facts import Facts, askable_fields, in_random_order
from scenario_compiler.worlds.questions.languages import Writer, writer_of
from scenario_compiler.worlds.questions.levels import Level, level_of
from scenario_compiler.worlds.questions.openings import Search
from scenario_compiler.worlds.questions.plans import Candidate

KINDS = tuple(MAKERS)

_MOST_HOPS = 50
_PATIENCE = 12  # Starting entities.
_WORDINGS = 3
_UNANSWERABLE_ONE_IN = 10


def ask(
    dice: Dice,
    world: World,
    hops: int | None = None,
    skip: Sequence[str] = (),
    kinds: Sequence[str] | None = None,
    difficulty: int | None = None,
    language: str = "en",
) -> dict[str, Value]:
    """A question of one of `kinds`. `difficulty` decides the `hops` and `kinds` that are not given."""
    level = level_of(difficulty)
    hops = level.hops if hops is None else hops
    if type(hops) is not int or not 1 <= hops <= _MOST_HOPS:
        raise Fault(f"`hops` must be a whole number from 1 to {_MOST_HOPS}, not {preview(hops)}")
    facts = Facts.of(world)
    fields = _fields(facts, _texts(skip, "skip"))
    if kinds is not None:
        level = level._replace(kinds=tuple(_checked_kinds(_texts(kinds, "kinds"))), unanswerable=False)
    # Words have dice of their own, so that better wording never changes which question a seed gets.
    choices, writer = Dice(dice.bits()), writer_of(language, Dice(dice.bits()), facts)
    # Every question of the call says this, or the sentence would mark those that have no answer.
    note = f"{' ' * writer.no_answer.isascii()}{writer.no_answer}" * (
        level.unanswerable or "unanswerable" in level.kinds
    )
    budget = 200_000 + 200 * sum(map(len, facts.kinds))
    for turn, maker in enumerate(_in_turn(choices, level)):
        # Dice for each kind, so that passing over one that is known to be impossible changes no draw.
        search = Search(Dice(nth_key(choices.position, turn)), facts, hops, fields, budget, level)
        key = maker, hops, repr(fields), difficulty
        if key in facts.impossible:
            continue
        if question := _find(search, maker, writer):
            return question | {"text": question["text"] + note}
        if not search.left_to_chance:
            facts.impossible.add(key)
    easier = "a lower `difficulty`" if difficulty else "fewer `hops`"
    raise Fault(
        f"the world `{world.name}` has no {' or '.join(level.kinds)} question of {hops} hop{'s' * (hops > 1)}",
        "each hop must be stated on an entity's first page, and the answer must be in the text of the last page only; "
        f"link more kinds, state more fields, skip fewer, or use {easier}",
    )


def _in_turn(dice: Dice, level: Level) -> list[Maker]:
    """The kinds in the order in which they are tried."""
    ticket = dice.below(_UNANSWERABLE_ONE_IN) if level.unanswerable else None
    first = [MAKERS["unanswerable"]] if ticket == 0 else [lookalikes] if ticket == 1 else []
    return first + [MAKERS[kind] for kind in dice.shuffled(level.kinds)]


def _find(search: Search, maker: Maker, writer: Writer) -> dict[str, Value] | None:
    """The first good question. Once there is any question, the search for a good one goes only a little further."""
    fallback, patience = None, _PATIENCE
    for start in filter(search.facts.has_page, _starts(search.dice, search.facts.kinds)):
        for candidate in maker(search, start):
            if fallback and not candidate.is_good:
                break
            if text := _worded(candidate, writer):
                if candidate.is_good:
                    return candidate.record(text, search.facts)
                fallback = candidate.record(text, search.facts)
            search.left_to_chance = True  # Another wording might not have mentioned the answer.
        patience -= fallback is not None
        if not patience:
            break
    return fallback


def _worded(candidate: Candidate, writer: Writer) -> str | None:
    texts = (candidate.write(writer) for _ in range(_WORDINGS))
    return next((text for text in texts if not mentions(text, candidate.answer)), None)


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
