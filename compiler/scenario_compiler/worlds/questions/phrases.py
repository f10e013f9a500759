"""English for the parts of a question: an entity, a step from it, and a condition."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal, NamedTuple

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.text.hits import show_date
from scenario_compiler.worlds import vocabulary
from scenario_compiler.worlds.english import Sort, Verb, Words, field_words, indefinite, is_occasion, kind_noun, plural
from scenario_compiler.worlds.questions.facts import Facts, is_number, sort_of
from scenario_compiler.worlds.questions.plans import Condition, Selection, Step

# For each test: its words before a date that is an event's, before another date, and before a number.
_TESTS = {
    "is": ("on", "", ""),
    "such": ("", "", ""),
    "year": ("in", "in", "in"),
    "decade": ("in", "in", "in"),
    "years": ("between", "between", "between"),
    "above": ("after", "after", "over"),
    "below": ("before", "before", "under"),
    "between": ("between", "between", "between"),
}


class Phrase(NamedTuple):
    """Words for an entity. `depth` counts the clauses nested in them."""

    text: str
    depth: int = 0

    @property
    def is_reference(self) -> bool:
        return self.text.startswith(("that ", "this "))


class Clause(NamedTuple):
    """What is said of an entity, without the word that ties it on: `was made by Viros`, `price is 90`, `12 seats`."""

    link: Literal["that", "whose", "with"]
    singular: str
    plural: str


class Phraser:
    def __init__(self, dice: Dice, facts: Facts) -> None:
        self.dice = dice
        self.facts = facts

    def name(self, entity: Entity) -> Phrase:
        noun = self.noun(entity.kind)
        if self.facts.is_ambiguous(entity):
            return Phrase(f"the {noun} {entity.name}")
        # The entity's own page shows whether people say "the Kestrel" or "the Payroll team".
        text = self.facts.page(entity).text if self.facts.has_page(entity) else ""
        before, _, after = text.partition(entity.name)
        if not after or not re.search(r"\b[Tt]he [\[*]*\Z", before[-8:]):
            return Phrase(entity.name)
        return Phrase(
            f"the {entity.name} {noun}" if re.match(rf" {re.escape(noun)}\b", after) else f"the {entity.name}"
        )

    def that(self, kind: Kind, word: str = "that") -> Phrase:
        return Phrase(f"{word} {'person' if self.facts.are_people(kind) else self.noun(kind)}")

    def of(self, step: Step, subject: Phrase, is_inner: bool = False) -> Phrase:
        words, value = self.words(step.entity.kind, step.field), step.value
        # Headquarters have no mayor. The town where they are has.
        verb = (
            field_words("headquartered_in", "other").verb if is_inner and words.noun == "headquarters" else words.verb
        )
        if verb and isinstance(value, Entity):
            noun, (action, _, preposition) = self.noun(value.kind), verb.singular.rpartition(" ")
            if verb.doing:
                return Phrase(f"the {noun} {self.who(value.kind)} {verb.doing} {subject.text}", subject.depth + 2)
            if preposition in ("at", "in"):
                return Phrase(f"the {noun} where {subject.text} {action}", subject.depth + 2)
            link = "" if subject.is_reference else "that "
            return Phrase(f"the {noun} {link}{subject.text} {verb.singular}", subject.depth + 2)
        # A possessive spares the reader "the trade of the captain of that ship".
        is_short = subject.is_reference or (is_inner and len(subject.text) < 24)
        is_person = self.facts.are_people(step.entity.kind)
        if subject.depth == 0 and not subject.text.endswith("s") and (is_short or is_person):
            return Phrase(f"{subject.text}'s {words.noun}", 1)
        return Phrase(f"the {words.noun} of {subject.text}", subject.depth + 1)

    def clauses(self, group: Selection, many: bool = False) -> str:
        clauses = [self.clause(group.kind, condition) for condition in group.conditions]
        if len(clauses) > 1:  # "With 12 seats and that…" does not join.
            one, several = ("had", "had") if is_occasion(group.kind.name) else ("has", "have")
            clauses = [
                Clause("that", f"{one} {it.singular}", f"{several} {it.plural}") if it.link == "with" else it
                for it in clauses
            ]
        return " and ".join(self.relative(group.kind, clause, many) for clause in clauses)

    def relative(self, kind: Kind, clause: Clause, many: bool = False) -> str:
        return (
            f"{self.who(kind) if clause.link == 'that' else clause.link} {clause.plural if many else clause.singular}"
        )

    def statement(self, kind: Kind, clause: Clause, is_plain: bool) -> str:
        """A clause that stands alone. `is_plain` names the kind, where a pronoun could mean something else."""
        is_they = self.facts.are_people(kind) and not is_plain
        subject = self.that(kind, "this").text if is_plain else "they" if is_they else "it"
        if clause.link == "whose":
            return f"""{subject + "'s" if is_plain else "their" if is_they else "its"} {clause.singular}"""
        if clause.link == "with":
            return f"{subject} {'had' if is_occasion(kind.name) else 'have' if is_they else 'has'} {clause.singular}"
        if is_they and clause.singular.startswith("is "):  # One person is "a diver", and not "divers".
            return f"they are {clause.singular.removeprefix('is ')}"
        return f"{subject} {clause.plural if is_they else clause.singular}"

    def clause(self, kind: Kind, condition: Condition) -> Clause:
        words = self.words(kind, condition.field)
        last = condition.via[-1] if condition.via else None
        if last and (last.entity.kind.name, last.field) == (kind.name, condition.field):
            other = self._reached(condition.via[0].entity, condition.via[:-1])
            if words.verb:
                return _does(words.verb, f"the same {self.noun(condition.value.kind)} as {other}")
            return _alike("with", f"the same {words.noun} as {other}")
        value, idiom = self._value(condition, words), self.idiom(vocabulary.CLAUSES, kind, words)
        verb = field_words(idiom, "other").verb if idiom else words.verb
        if verb and condition.test in ("is", "includes", "such"):
            return _does(verb, value)
        is_word = isinstance(condition.value, str) and condition.value.islower()
        if condition.test == "is" and is_word and words.noun in (*vocabulary.SORTS, f"{self.noun(kind)} type"):
            return Clause("that", f"is {indefinite(value)}", f"are {plural(value)}")
        if condition.test == "includes":
            return _alike("whose", words.noun, "include" if words.noun.endswith("s") else "includes", value)
        is_date = self.sort(kind, condition.field) == "date"
        of_event, of_date, of_number = _TESTS[condition.test]
        if words.counted:
            figures, inclusive, _ = value.partition(" (inclusive)")
            return _alike("with", of_number, figures, words.counted + inclusive)
        if words.event:
            return _does(words.event, f"{'in' if condition.test == 'is' and not is_date else of_event} {value}")
        return _alike("whose", words.noun, self.be(kind), of_date if is_date else of_number, value)

    def _reached(self, start: Entity, steps: tuple[Step, ...]) -> str:
        phrase = self.name(start)
        for step in steps:
            phrase = self.of(step, phrase)
        return phrase.text

    def _value(self, condition: Condition, words: Words) -> str:
        if condition.via:
            return self._reached(condition.via[0].entity, condition.via)
        if condition.inner:
            kind = condition.value.kind
            noun = "someone" if self.noun(kind) == "person" else indefinite(self.noun(kind))
            return f"{noun} {self.relative(kind, self.clause(kind, condition.inner))}"
        if isinstance(condition.value, Entity):
            return self.name(condition.value).text
        if condition.test == "decade":
            return f"the {condition.value}s"
        bounds = " and ".join(shown(value) for value in (condition.value, condition.upper) if value is not None)
        return " ".join(filter(None, [bounds, words.unit, "(inclusive)" if condition.upper is not None else ""]))

    def idiom(self, idioms: dict[str, str], kind: Kind, words: Words) -> str | None:
        fits = words.noun not in vocabulary.PERSONAL or self.facts.are_people(kind)
        return idioms.get(words.noun) if fits else None

    def noun(self, kind: Kind) -> str:
        return self.facts.label("en", kind) or kind_noun(kind.name)

    def who(self, kind: Kind) -> str:
        return "who" if self.facts.are_people(kind) else "that"

    def be(self, kind: Kind) -> str:
        return "was" if is_occasion(kind.name) else "is"

    def sort(self, kind: Kind, field: str) -> Sort:
        return sort_of(self.facts.example(kind, field))

    def words(self, kind: Kind, field: str) -> Words:
        words, label = field_words(field, self.sort(kind, field), kind.name), self.facts.label("en", kind, field)
        return replace(words, noun=label, verb=None, event=None) if label else words


def _does(verb: Verb, rest: str) -> Clause:
    return Clause("that", f"{verb.singular} {rest}", f"{verb.plural} {rest}")


def _alike(link: Literal["whose", "with"], *words: str) -> Clause:
    text = " ".join(filter(None, words))
    return Clause(link, text, text)


def shown(value: Value) -> str:
    if isinstance(value, Date):
        return show_date(value)
    return f"{value:,}" if is_number(value) and abs(value) >= 10_000 else str(value)
