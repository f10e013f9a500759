"""Puts a planned question into words."""

from __future__ import annotations

import re
from typing import NamedTuple

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.values import Date, Entity, Kind, Value
from scenario_compiler.text.dates import read_iso_date
from scenario_compiler.text.hits import show_date
from scenario_compiler.worlds import vocabulary
from scenario_compiler.worlds.english import Sort, Words, field_words, is_occasion, kind_noun, plural
from scenario_compiler.worlds.names import is_person_name
from scenario_compiler.worlds.questions.facts import Facts, is_number
from scenario_compiler.worlds.questions.plans import Condition, Contest, Opening, Selection, Step

_FORMS = {
    "name": ["Answer with the name only.", "Just give the full name.", "Reply with the full name and nothing else."],
    "date": [
        "Give just the date, as YYYY-MM-DD.",
        "Answer with the date only (YYYY-MM-DD).",
        "Just the full date, please.",
    ],
    "number": ["Answer with the number only.", "Just the number, please.", "Reply with the number and nothing else."],
    "text": [
        'Reply with just the term that the source uses, with no "a" or "the".',
        "Answer with the bare term, in the source's own words.",
    ],
}
_REQUESTS = ["I'm trying to find out {}.", "Can you find {}?", "I need to know {}.", "Please look up {}."]
_POINTERS = ["Find {}.", "Look up {}.", "I'm interested in {}."]
_NEXT = ["Then find {}.", "From there, find {}."]
_TABLES = [
    "List every {each}, with {columns}.",
    "I need a table of all the {all}. For each, give {columns}.",
    "Find all the {all}. For each one, tell me {columns}.",
    "Put together a table of every {each}, showing {columns}.",
]
_COUNTS = [
    "How many {noun} are there {clauses}?",
    "Count the {noun} {clauses}.",
    "I need the number of {noun} {clauses}.",
]
# For each test: its words before a date that is an event's, before another date, and before a number.
_TESTS = {
    "is": ("on", "", ""),
    "year": ("in", "in", "in"),
    "above": ("after", "after", "over"),
    "below": ("before", "before", "under"),
    "between": ("between", "between", "between"),
}
# The words for the lowest and the highest: of two, then of many.
_EXTREMES = {
    "time": (("the earlier", "the later"), ("the earliest", "the latest")),
    "event": (("first", "later"), ("first", "most recently")),
    "count": (("fewer", "more"), ("the fewest", "the most")),
    "size": (("the smaller", "the larger"), ("the smallest", "the largest")),
    "level": (("the lower", "the higher"), ("the lowest", "the highest")),
}


class Phrase(NamedTuple):
    """Words for an entity. `depth` counts the clauses nested in them."""

    text: str
    depth: int = 0


class Writer:
    def __init__(self, dice: Dice, facts: Facts) -> None:
        self.dice = dice
        self.facts = facts

    def chain(self, opening: Opening, steps: tuple[Step, ...]) -> str:
        sentences, subject = self._opening(opening)
        deepest, follows_order = 1 + self.dice.below(2), isinstance(opening.by, Contest)
        for step in steps:
            is_last = step is steps[-1]
            if subject.depth >= deepest + (not sentences and is_last and self.dice.below(2)):
                pointers = [_NEXT[len(sentences) > 1]] if follows_order else _POINTERS
                sentences.append(self.dice.choice(pointers).format(subject.text))
                subject, follows_order = self._that(step.entity.kind), True
            if not is_last:
                subject = self._of(step, subject, is_inner=True)
        question = self._question(steps[-1], subject, alone=not sentences)
        return " ".join([*sentences, question, self._form(steps[-1].value)])

    def count(self, group: Selection) -> str:
        noun = plural(kind_noun(group.kind.name))
        question = self.dice.choice(_COUNTS).format(noun=noun, clauses=self._clauses(group, many=True))
        # Whoever the question starts from is easily left out of the count.
        counted = [self._name(entity).text for entity in group.via[:1] if entity in group.members]
        return " ".join([question, *(f"Include {name}." for name in counted), self._form(0)])

    def table(self, group: Selection, columns: list[str]) -> str:
        noun = kind_noun(group.kind.name)
        request = self.dice.choice(_TABLES).format(
            each=f"{noun} {self._clauses(group)}".strip(),
            all=f"{plural(noun)} {self._clauses(group, many=True)}".strip(),
            columns=_listed([self._column(group.members[0], field) for field in columns]),
        )
        sorts = {self._sort(group.kind, field) for field in columns}
        notes = [
            note
            for sort, note in (("date", "dates as YYYY-MM-DD"), ("number", "numbers without units"))
            if sort in sorts
        ]
        form = f"Answer with a Markdown table that has the columns {' | '.join(['name', *columns])}."
        return " ".join([request, form, *([f"Write {_listed(notes)}."] if notes else [])])

    def _column(self, entity: Entity, field: str) -> str:
        words, value = self._words(entity.kind, field), entity.field(field)
        if not words.verb or not isinstance(value, Entity):
            return f"the {words.measure}"
        noun, is_person = kind_noun(value.kind.name), self._is_person(entity.kind)
        if words.verb.doing:
            return f"the {noun} {self._who(value.kind)} {words.verb.doing} {'them' if is_person else 'it'}"
        return f"the {noun} they {words.verb.plural}" if is_person else f"the {noun} it {words.verb.singular}"

    def _opening(self, opening: Opening) -> tuple[list[str], Phrase]:
        kind, by = opening.subject.kind, opening.by
        if by is None:
            return [], self._name(opening.subject)
        if isinstance(by, Contest):
            return [self._contest(by)], self._that(kind)
        noun, clauses = kind_noun(kind.name), self._clauses(by)
        if self.dice.below(3) == 0:
            return [f"There is only one {noun} {clauses}."], self._that(kind)
        return [], Phrase(f"the {noun} {clauses}", 1 + len(by.conditions) + len(by.via))

    def _contest(self, contest: Contest) -> str:
        kind = contest.rivals[0].kind
        noun, words = kind_noun(kind.name), self._words(kind, contest.field)
        scale = _scale(words, self._sort(kind, contest.field))
        extreme = _EXTREMES[scale][contest.among is not None][contest.highest]
        best = f"with {extreme} {words.counted or words.noun}"
        if words.event:
            best = f"{self._who(kind)} {words.event.singular} {extreme}"
        if contest.among:
            rivals = f"all the {plural(noun)} {self._clauses(contest.among, many=True)}".strip()
            return self.dice.choice([f"Of {rivals}, take the one {best}.", f"Among {rivals}, find the one {best}."])
        pair = " and ".join(self._name(rival).text for rival in contest.rivals)
        return self.dice.choice([f"Of {pair}, take the one {best}.", f"Compare {pair}, and pick the one {best}."])

    def _question(self, step: Step, subject: Phrase, alone: bool) -> str:
        kind, value = step.entity.kind, step.value
        words, style = self._words(kind, step.field), self.dice.below(4)
        if words.event and (style or words.noun.startswith('"')):
            when = self.dice.choice(["When", "On what date"]) if isinstance(value, str) else "In what year"
            return f"{when} {words.event.helper} {subject.text} {words.event.rest}?"
        is_person = isinstance(value, Entity) and self._is_person(value.kind)
        if words.verb:
            what = "Who" if is_person else f"Which {kind_noun(value.kind.name)}" if isinstance(value, Entity) else ""
            if words.verb.doing:
                return f"{what or 'Who'} {words.verb.doing} {subject.text}?"
            return f"{what or 'What'} {words.verb.helper} {subject.text} {words.verb.rest}?"
        if words.counted:
            return f"How many {words.counted} {'did' if is_occasion(kind.name) else 'does'} {subject.text} have?"
        unit = f", in {words.unit}" if words.unit else ""
        if style and (idiom := self._idiom(vocabulary.QUESTIONS, kind, words)):
            return f"{idiom.format(subject.text)}{unit}?"
        wanted = self._of(step, subject).text + unit
        if style == 0 and alone:
            return self.dice.choice(_REQUESTS).format(wanted)
        return f"{'Who' if is_person else 'What'} {self._be(kind)} {wanted}?"

    def _idiom(self, idioms: dict[str, str], kind: Kind, words: Words) -> str | None:
        return idioms.get(words.noun) if words.noun not in vocabulary.PERSONAL or self._is_person(kind) else None

    def _form(self, answer: Value) -> str:
        is_name = isinstance(answer, Entity) or (isinstance(answer, str) and answer.istitle())
        form = self.dice.choice(_FORMS.get("name" if is_name else _sort_of(answer), _FORMS["text"]))
        # `exact` would refuse "the Payroll team" for "Payroll".
        extra = self._name(answer).text.replace(answer.name, "", 1).split() if isinstance(answer, Entity) else []
        quoted = [f'"{word}"' for word in extra]
        return f"{form} Leave out {_listed(quoted)}." if quoted else form

    def _of(self, step: Step, subject: Phrase, is_inner: bool = False) -> Phrase:
        words, value = self._words(step.entity.kind, step.field), step.value
        if words.verb and isinstance(value, Entity):
            noun = kind_noun(value.kind.name)
            if words.verb.doing:
                return Phrase(
                    f"the {noun} {self._who(value.kind)} {words.verb.doing} {subject.text}", subject.depth + 2
                )
            link = "" if subject.text.startswith("that ") else "that "
            return Phrase(f"the {noun} {link}{subject.text} {words.verb.singular}", subject.depth + 2)
        # A possessive spares the reader "the trade of the captain of that ship".
        is_short = subject.text.startswith("that ") or (is_inner and len(subject.text) < 24)
        if subject.depth == 0 and not subject.text.endswith("s") and (is_short or self._is_person(step.entity.kind)):
            return Phrase(f"{subject.text}'s {words.noun}", 1)
        return Phrase(f"the {words.noun} of {subject.text}", subject.depth + 1)

    def _clauses(self, group: Selection, many: bool = False) -> str:
        return " and ".join(self._clause(group.kind, condition, many) for condition in group.conditions)

    def _clause(self, kind: Kind, condition: Condition, many: bool) -> str:
        words, value = self._words(kind, condition.field), self._value(condition, self._words(kind, condition.field))
        last = condition.via[-1] if condition.via else None
        if last and (last.entity.kind.name, last.field) == (kind.name, condition.field):
            return self._same_as(kind, condition, many)
        idiom = self._idiom(vocabulary.CLAUSES, kind, words)
        verb = field_words(idiom, "other").verb if idiom else words.verb
        if verb and condition.test in ("is", "includes"):
            return f"{self._who(kind)} {verb.plural if many else verb.singular} {value}"
        if condition.test == "includes":
            return f"whose {words.noun} {'include' if words.noun.endswith('s') else 'includes'} {value}"
        is_date = self._sort(kind, condition.field) == "date"
        of_event, of_date, of_number = _TESTS[condition.test]
        if words.counted:
            return " ".join(filter(None, ["with", of_number, value, words.counted]))
        if words.event:
            link = "in" if condition.test == "is" and not is_date else of_event
            return f"{self._who(kind)} {words.event.plural if many else words.event.singular} {link} {value}"
        return " ".join(filter(None, ["whose", words.noun, self._be(kind), of_date if is_date else of_number, value]))

    def _same_as(self, kind: Kind, condition: Condition, many: bool) -> str:
        words, other = self._words(kind, condition.field), self._reached(condition.via[0].entity, condition.via[:-1])
        if words.verb:
            verb, noun = words.verb.plural if many else words.verb.singular, kind_noun(condition.value.kind.name)
            return f"{self._who(kind)} {verb} the same {noun} as {other}"
        return f"with the same {words.noun} as {other}"

    def _reached(self, start: Entity, steps: tuple[Step, ...]) -> str:
        phrase = self._name(start)
        for step in steps:
            phrase = self._of(step, phrase)
        return phrase.text

    def _value(self, condition: Condition, words: Words) -> str:
        if condition.via:
            return self._reached(condition.via[0].entity, condition.via)
        if isinstance(condition.value, Entity):
            return self._name(condition.value).text
        shown = " and ".join(_shown(value) for value in (condition.value, condition.upper) if value is not None)
        return " ".join(filter(None, [shown, words.unit, "(inclusive)" if condition.test == "between" else ""]))

    def _name(self, entity: Entity) -> Phrase:
        if self.facts.is_ambiguous(entity):
            return Phrase(f"the {kind_noun(entity.kind.name)} {entity.name}")
        # The entity's own page shows whether people say "the Kestrel" or "the Payroll team".
        text = self.facts.page(entity).text if self.facts.has_page(entity) else ""
        before, _, after = text.partition(entity.name)
        if not after or not re.search(r"\b[Tt]he \Z", before[-5:]):
            return Phrase(entity.name)
        noun = kind_noun(entity.kind.name)
        return Phrase(
            f"the {entity.name} {noun}" if re.match(rf" {re.escape(noun)}\b", after) else f"the {entity.name}"
        )

    def _that(self, kind: Kind) -> Phrase:
        return Phrase(f"that {'person' if self._is_person(kind) else kind_noun(kind.name)}")

    def _who(self, kind: Kind) -> str:
        return "who" if self._is_person(kind) else "that"

    def _be(self, kind: Kind) -> str:
        return "was" if is_occasion(kind.name) else "is"

    def _is_person(self, kind: Kind) -> bool:
        sample = kind[:8]
        return kind_noun(kind.name).split()[-1] in vocabulary.PEOPLE or all(is_person_name(it.name) for it in sample)

    def _sort(self, kind: Kind, field: str) -> Sort:
        return _sort_of(self.facts.example(kind, field))

    def _words(self, kind: Kind, field: str) -> Words:
        return field_words(field, self._sort(kind, field), kind.name)


def _sort_of(value: Value) -> Sort:
    if isinstance(value, str) and read_iso_date(value):
        return "date"
    return "number" if is_number(value) else "list" if isinstance(value, list) else "other"


def _scale(words: Words, sort: Sort) -> str:
    scales = {
        "event": words.event,
        "time": sort == "date" or words.noun.endswith("year"),
        "count": words.counted,
        "size": words.noun.rpartition(" ")[2] in vocabulary.SIZES,
    }
    return next((scale for scale, fits in scales.items() if fits), "level")


def _shown(value: Value) -> str:
    if isinstance(value, Date):
        return show_date(value)
    return f"{value:,}" if is_number(value) and abs(value) >= 10_000 else str(value)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
