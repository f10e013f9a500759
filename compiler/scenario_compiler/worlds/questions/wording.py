"""Puts a planned question into English. It says what is wanted, and never what to look up first."""

from __future__ import annotations

from scenario_compiler.core.values import Entity, Value
from scenario_compiler.worlds import vocabulary
from scenario_compiler.worlds.english import Sort, Words, indefinite, is_occasion, plural
from scenario_compiler.worlds.questions.facts import sort_of
from scenario_compiler.worlds.questions.phrases import Phrase, Phraser, shown
from scenario_compiler.worlds.questions.plans import UNKNOWN, Contest, Opening, Selection, Step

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
_REQUESTS = ["I'm trying to find out {}.", "Can you tell me {}?", "I need to know {}.", "Do you know {}?"]
_TOPICS = ["I'm interested in {}.", "I have a question about {}.", "I've been reading about {}.", "This is about {}."]
_FURTHER = "Then there is {}."
_RIDDLES = ["I'm thinking of {}.", "I once read about {}.", "I've forgotten the name of {}."]
_TABLES = [
    "List every {each}, with {columns}.",
    "I need a table of all the {all}. For each, give {columns}.",
    "I'm comparing all the {all}. For each one, tell me {columns}.",
    "Put together a table of every {each}, showing {columns}.",
]
_COUNTS = [
    "How many {noun} are there {clauses}?",
    "What is the number of {noun} {clauses}?",
    "I need the number of {noun} {clauses}.",
]
_TOTALS = [
    "What is the total {noun}{unit} of all the {group}?",
    "I need the combined {noun}{unit} of all the {group}.",
    "Across all the {group}, what is the total {noun}{unit_last}?",
]
_TALLIES = [
    "In total, how many {counted} do the {group} have?",
    "Across all the {group}, how many {counted} are there?",
]
# The words for the lowest and the highest: of two, then of many.
_EXTREMES = {
    "time": (("the earlier", "the later"), ("the earliest", "the latest")),
    "event": (("first", "later"), ("first", "most recently")),
    "count": (("fewer", "more"), ("the fewest", "the most")),
    "size": (("the smaller", "the larger"), ("the smallest", "the largest")),
    "length": (("the shorter", "the greater"), ("the shortest", "the greatest")),
    "level": (("the lower", "the higher"), ("the lowest", "the highest")),
}
_PAST = {"is": "was", "does": "did"}


class English(Phraser):
    no_answer = f'If the sources give no answer, reply "{UNKNOWN}".'

    def chain(self, opening: Opening, steps: tuple[Step, ...]) -> str:
        sentences, subject = self._opening(opening)
        deepest = 1 + self.dice.below(2)
        for step in steps:
            is_last = step is steps[-1]
            # A second sentence of introduction reads badly, so a phrase may then grow longer.
            slack = 4 if sentences else is_last and self.dice.below(2)
            if subject.depth >= deepest + slack or (step.on and subject.depth):
                sentences.append((_FURTHER if sentences else self.dice.choice(_TOPICS)).format(subject.text))
                subject = self.that(step.entity.kind)
            if not is_last:
                subject = self.of(step, subject, is_inner=True)
        last = steps[-1]
        question = (
            self._question_of_the_past(last, subject) if last.on else self._question(last, subject, not sentences)
        )
        return " ".join([*sentences, question, self._form(last.value)])

    def count(self, group: Selection) -> str:
        noun = plural(self.noun(group.kind))
        question = self.dice.choice(_COUNTS).format(noun=noun, clauses=self.clauses(group, many=True))
        return " ".join([question, *self._included(group), self._form(0)])

    def total(self, group: Selection, field: str) -> str:
        words = self.words(group.kind, field)
        question = self.dice.choice(_TALLIES if words.counted else _TOTALS).format(
            group=self._all(group),
            counted=words.counted,
            noun=words.noun,
            unit=words.unit and f", in {words.unit},",
            unit_last=words.unit and f", in {words.unit}",
        )
        return " ".join([question, *self._included(group), self._form(0)])

    def table(self, group: Selection, columns: list[str]) -> str:
        request = self.dice.choice(_TABLES).format(
            each=f"{self.noun(group.kind)} {self.clauses(group)}".strip(),
            all=self._all(group),
            columns=_listed([self._column(group.members[0], field) for field in columns]),
        )
        sorts = {self.sort(group.kind, field) for field in columns}
        notes = [
            note
            for sort, note in (("date", "dates as YYYY-MM-DD"), ("number", "numbers without units"))
            if sort in sorts
        ]
        form = f"Answer with a Markdown table that has the columns {' | '.join(['name', *columns])}."
        return " ".join([request, form, *([f"Write {_listed(notes)}."] if notes else [])])

    def _all(self, group: Selection) -> str:
        return f"{plural(self.noun(group.kind))} {self.clauses(group, many=True)}".strip()

    def _included(self, group: Selection) -> list[str]:
        """Whoever the question starts from is easily left out."""
        return [f"Include {self.name(entity).text}." for entity in group.via[:1] if entity in group.members]

    def _column(self, entity: Entity, field: str) -> str:
        words, value = self.words(entity.kind, field), entity.field(field)
        if not words.verb or not isinstance(value, Entity):
            return f"the {words.measure}"
        noun, is_person = self.noun(value.kind), self.facts.are_people(entity.kind)
        if words.verb.doing:
            return f"the {noun} {self.who(value.kind)} {words.verb.doing} {'them' if is_person else 'it'}"
        return f"the {noun} they {words.verb.plural}" if is_person else f"the {noun} it {words.verb.singular}"

    def _opening(self, opening: Opening) -> tuple[list[str], Phrase]:
        kind, by = opening.subject.kind, opening.by
        if by is None:
            return [], self.name(opening.subject)
        if isinstance(by, Contest):
            return [self.dice.choice(_TOPICS).format(self._winner(by))], self.that(kind)
        if by.is_vague:
            return self._riddle(by), self.that(kind, "this")
        noun, clauses = self.noun(kind), self.clauses(by)
        if self.dice.below(3) == 0:
            return [f"There is only one {noun} {clauses}."], self.that(kind)
        return [], Phrase(f"the {noun} {clauses}", 1 + len(by.conditions) + len(by.via))

    def _riddle(self, group: Selection) -> list[str]:
        """A sentence or a part for each clue, since an "and" after "a company that…" could go with either."""
        kind, conditions = group.kind, group.conditions
        one, clauses = indefinite(self.noun(kind)), [self.clause(kind, condition) for condition in conditions]
        said = [
            self.statement(kind, clause, is_plain=bool(at and conditions[at - 1].inner))
            for at, clause in enumerate(clauses)
        ]
        if self.dice.below(3) == 0:
            return [f"Here is what I know about {one}: {'; '.join(said)}."]
        first = self.dice.choice(_RIDDLES).format(f"{one} {self.relative(kind, clauses[0])}")
        return [first, *(f"{text[0].upper()}{text[1:]}." for text in said[1:])]

    def _winner(self, contest: Contest) -> str:
        kind = contest.rivals[0].kind
        words = self.words(kind, contest.field)
        extreme = _EXTREMES[_scale(words, self.sort(kind, contest.field))][contest.among is not None][contest.highest]
        feature = f"{extreme} {words.counted or words.noun}"
        if not contest.among:
            has = "had" if is_occasion(kind.name) else "has"
            pair = " and ".join(self.name(rival).text for rival in contest.rivals)
            return f"whichever of {pair} " + (
                f"{words.event.singular} {extreme}" if words.event else f"{has} {feature}"
            )
        best = f"{self.who(kind)} {words.event.singular} {extreme}" if words.event else f"with {feature}"
        rivals = f", among those {self.clauses(contest.among, many=True)}" if contest.among.conditions else ""
        return f"the {self.noun(kind)} {best}{rivals}"

    def _question(self, step: Step, subject: Phrase, alone: bool) -> str:
        kind, value = step.entity.kind, step.value
        words, style = self.words(kind, step.field), self.dice.below(4)
        if words.event and (style or words.noun.startswith('"')):
            when = self.dice.choice(["When", "On what date"]) if isinstance(value, str) else "In what year"
            return f"{when} {words.event.helper} {subject.text} {words.event.rest}?"
        if words.verb:
            if words.verb.doing:
                return f"{self._which(words, value) or 'Who'} {words.verb.doing} {subject.text}?"
            return f"{self._which(words, value) or 'What'} {words.verb.helper} {subject.text} {words.verb.rest}?"
        if words.counted:
            return f"How many {words.counted} {'did' if is_occasion(kind.name) else 'does'} {subject.text} have?"
        unit = f", in {words.unit}" if words.unit else ""
        if style and (idiom := self.idiom(vocabulary.QUESTIONS, kind, words)):
            return f"{idiom.format(subject.text)}{unit}?"
        wanted, what = self.of(step, subject).text + unit, self._what(words, value)
        if style == 0 and alone:
            return self.dice.choice(_REQUESTS).format(f"who {wanted} {self.be(kind)}" if what == "Who" else wanted)
        return f"{what} {self.be(kind)} {wanted}?"

    def _question_of_the_past(self, step: Step, subject: Phrase) -> str:
        words, value = self.words(step.entity.kind, step.field), step.value
        if words.verb:
            helper = _PAST.get(words.verb.helper, words.verb.helper)
            asked = f"{self._which(words, value) or 'What'} {helper} {subject.text} {words.verb.rest}"
        elif words.counted:
            asked = f"How many {words.counted} did {subject.text} have"
        else:
            unit = f" (in {words.unit})" if words.unit else ""
            asked = f"{self._what(words, value)} was {self.of(step, subject).text}{unit}"
        day, inner = shown(step.on), asked[0].lower() + asked[1:]
        return self.dice.choice([f"{asked} on {day}?", f"{asked} as of {day}?", f"As of {day}, {inner}?"])

    def _what(self, words: Words, value: Value) -> str:
        is_role = sort_of(value) == "other" and words.noun.rpartition(" ")[2] in vocabulary.ROLES
        return "Who" if is_role or self.facts.is_person(value) else "What"

    def _which(self, words: Words, value: Value) -> str:
        if self._what(words, value) == "Who":
            return "Who"
        return f"Which {self.noun(value.kind)}" if isinstance(value, Entity) else ""

    def _form(self, answer: Value) -> str:
        is_name = isinstance(answer, Entity) or (isinstance(answer, str) and answer.istitle())
        form = self.dice.choice(_FORMS.get("name" if is_name else sort_of(answer), _FORMS["text"]))
        # `exact` would refuse "the Payroll team" for "Payroll".
        extra = self.name(answer).text.replace(answer.name, "", 1).split() if isinstance(answer, Entity) else []
        quoted = [f'"{word}"' for word in extra]
        return f"{form} Leave out {_listed(quoted)}." if quoted else form


def _scale(words: Words, sort: Sort) -> str:
    scales = {
        "event": words.event,
        "time": sort == "date" or words.noun.endswith("year"),
        "count": words.counted,
        "size": words.noun.rpartition(" ")[2] in vocabulary.SIZES,
        "length": words.noun.endswith(("length", "distance")),
    }
    return next((scale for scale, fits in scales.items() if fits), "level")


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
