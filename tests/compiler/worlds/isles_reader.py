"""A reader for `std.worlds.isles` that sees a question's text and the pages' text, and no data.

It imports nothing of ours. It gives every answer that some reading of the question allows, so a second one would show.
"""

import re
from datetime import datetime

LINK, DAY, NUM = r"«([^»]+)»", r"(\d+ \w+ \d{4})", r"(\d[\d,]*\d|\d)"


def row(labels):
    return rf"(?m)^(?:- |\| )(?:{labels})(?:: | \| )«?(.+?)»?(?: \|)?$"


# How pages state each field. The first group that matches is the value.
PAGES = {
    "vessel": {
        "builder": rf"(?:built by|yard of|went to|builder,) {LINK}|{LINK} built",
        "launch date": rf"[Ll]aunch[a-z ]* on {DAY}",
        "designer": row("Designer|Designed by"),
        "length": rf"{NUM} metres",
        "gross tonnage": rf"gross tonnage of (?:[\w ]+? is )?{NUM}",
        "berths": row("Berths|Number of berths"),
        "hull colour": row("Hull colour|Colour of hull"),
        "vessel type": r"is an? ([a-z ]+) whose home|An? ([a-z ]+) by type|works as an? ([a-z ]+)\.",
        "home port": rf"home port (?:is|of) {LINK}|{LINK} as her home port",
        "fuel": row("Fuel|Runs on"),
        "owner": rf"(?:owned by|owner of [\w ]+ is) {LINK}|{LINK} \w+ owns",
        "insurer": row("Insurer"),
    },
    "company": {
        "founding date": rf"(?:founded[^.«]* on|dates from) {DAY}",
        "founder": rf"(?:founded|\d{{4}}) by {LINK}|{LINK} founded",
        "legal form": row("Legal form"),
        "industry": r"in the ([a-z ]+) business and|works in ([a-z ]+)\.|main business of .+? is ([a-z ]+),",
        "headquarters": rf"headquarters (?:are )?in {LINK}",
        "bank": row("Bank|Banks with"),
        "chair": rf"(?:chaired by|chair of [^«\n]+? is) {LINK}|{LINK} \w+ chairs",
        "auditor": row("Auditor"),
        "employees": rf"{NUM} employees",
        "revenue": rf"{NUM} US dollars",
    },
    "person": {
        "birthplace": rf"(?:born in|native of|\d{{4}} in) {LINK}",
        "birth date": rf"[Bb]orn (?:in «[^»]+» )?on {DAY}",
        "college": r"(?:studied at|graduate of|study at) ([A-Z][\w ]+)\.",
        "occupation": r"(?:works|employs .+?) as an? ([a-z ]+?)(?: for|\.)|An? ([a-z ]+) by profession",
        "employer": rf"(?:works as [a-z ]+ for|employed by) {LINK}|{LINK} employs",
        "residence": rf"lives in {LINK}",
        "hobby": r"(?:weekends to|fondness for|hours on|taken up|hobby is) ([a-z ]+?)(?:[.,]| as a hobby)",
    },
    "town": {
        "founding date": rf"(?:founded on|is dated) {DAY}",
        "island": r"island of (\w+)",
        "area": rf"{NUM} hectares",
        "mayor": rf"mayor of [^«\n]+? is {LINK}|{LINK} is the \w+ mayor",
        "population": rf"(?:a population of|stands at) {NUM}",
    },
}
PERIOD = rf"(?m)^(?:- From |\| ){DAY}(?:: | \| )«?(.+?)»?(?: \|)?$"
HISTORIES = {"vessel": {str: "owner"}, "company": {str: "chair", int: "employees"}, "town": {int: "population"}}
REGISTERS = {"Vessel": "vessel", "Company": "company", "Person": "person"}
KINDS = {"vessels": "vessel", "companies": "company", "people": "person", "towns": "town"}
KIND, NOUN = "|".join([*KINDS, *KINDS.values()]), "|".join({noun for nouns in PAGES.values() for noun in nouns})
VERBS = {
    "built by": "builder", "designed by": "designer", "owned by": "owner", "insured by": "insurer",
    "audited by": "auditor", "runs? on": "fuel", "banks? with": "bank", "works? in": "industry", "lies? on": "island",
    "headquartered in": "headquarters", "born in(?! the \\d|\\ \\d)": "birthplace", "studied at": "college",
    "works? for": "employer", "lives? in": "residence", "launched": "launch date", "founded": "founding date",
    "born": "birth date",
}  # fmt: skip
# Phrases and questions that name a field without its noun.
PHRASES = {
    "the company that built (.+)": "builder", "the person who designed (.+)": "designer",
    "the company that owns (.+)": "owner", "the town where (.+) is headquartered": "headquarters",
    "the town where (.+) lives": "residence",
}  # fmt: skip
QUESTIONS = {
    "Which company built (.+)": "builder", "Who designed (.+)": "designer", "Which company owns (.+)": "owner",
    "Which company was (.+) owned by": "owner", "Where was (.+) born": "birthplace",
    "Where is (.+) headquartered": "headquarters", "Who does (.+) work for": "employer",
    "Which town does (.+) live in": "residence", "What does (.+) do for a living": "occupation",
    "How many berths does (.+) have": "berths", "How many employees (?:does|did) (.+) have": "employees",
    "(?:When|On what date) was (.+) launched": "launch date", "(?:When|On what date) was (.+) born": "birth date",
    "(?:When|On what date) was (.+) founded": "founding date",
}  # fmt: skip
HEADERS = {
    "built_by": "builder", "designed_by": "designer", "owned_by": "owner", "launched_on": "launch date",
    "founded_on": "founding date", "lives_in": "residence",
}  # fmt: skip
SORTS = {"vessel": "vessel type", "company": "legal form", "person": "occupation"}
ASKS = "(?:What|Who) (?:is|was)|I'm trying to find out|Can you tell me|I need to know|Do you know"
TOPICS = r"I'm interested in|I have a question about|I've been reading about|This is about|Then there is"
RIDDLES = "I'm thinking of|I once read about|I've forgotten the name of|Here is what I know about"
BEST = r"(?:was \w+ (?:first|later|most recently)|(?:has|with) (?:the \w+|more|fewer) [a-z ]+)"
UNIT = r"(?:,? \(?in (?:metres|hectares|US dollars)[,)]?)?"
ASIDES = "Answer|Just|Reply|Give just|Leave out|Include|If the sources"
US_DAY = r"\w+ \d+, \d{4}"
SENTENCE_END = re.compile(r"(?<! [A-Z])(?<!\bSt)[.?](?: |$)")


def value_of(text):
    for form in ("%d %B %Y", "%B %d, %Y"):
        try:
            return datetime.strptime(text, form).date().isoformat()
        except ValueError:
            pass
    number = re.fullmatch(r"([\d,]+(\.\d+)?)(?: metres| hectares| US dollars)?", text)
    return (float if number[2] else int)(number[1].replace(",", "")) if number else text


class Reader:
    def __init__(self, pages):
        """`pages` are `(title, date, text)`. The task says to go by the most recent, and all of 2031 is recent."""
        pages = [(title, date, re.sub(r"\[([^\]]*)\]\([^)]*\)", r"«\1»", text)) for title, date, text in pages]
        self.kinds, self.facts, self.histories, self.that = {}, {}, {}, []
        for title, _, text in pages:
            if "egister of" in title:
                kind = REGISTERS[re.search(r"(?m)^\| (\w+) \|", text)[1]]
                self.kinds |= dict.fromkeys(re.findall(rf"(?m)^\| {LINK}", text), kind)
            for town in re.findall(rf"(?:home port (?:is|of)|headquarters in|lives in) {LINK}", text):
                self.kinds[town] = "town"
        for title, date, text in pages:
            names = [name for name in self.kinds if name in title.rpartition(" - ")[0]]
            if names and date >= "2031":
                self._read(max(names, key=len), text)

    def _read(self, name, text):
        for field, pattern in PAGES[self.kinds[name]].items():
            for found in re.finditer(pattern, text):
                value = value_of(next(filter(None, found.groups())))
                assert self.facts.setdefault((name, field), value) == value, f"two values: {name}, {field}"
        for day, value in re.findall(PERIOD, text):
            field = HISTORIES[self.kinds[name]][type(value_of(value))]
            self.histories.setdefault((name, field), {})[value_of(day)] = value_of(value)

    def answers(self, question):
        sentences = [it for it in SENTENCE_END.split(question) if it and not re.match(ASIDES, it)]
        *before, last = sentences
        if before and (found := re.fullmatch(rf"(?:{RIDDLES}) an? ({KIND}):? (.+)", before[0])):
            self.that = self._select(found[1], [*found[2].split("; "), *before[1:]])
        else:
            for text in before:
                text = text.replace("There is only one", "This is about the")
                self.that = list(self._things(re.fullmatch(rf"(?:{TOPICS}) (.+)", text)[1]))
        if before and not self.that:
            return {"unknown"}
        return {"unknown" if it is None else it for it in self._asked(last)}

    def table(self, question):
        ending = r"(?:, (?:with|showing) the .*)?$"
        kind, clauses = re.search(
            rf"(?:every|all the) ({KIND})\b ?(.*?){ending}", SENTENCE_END.split(question)[0]
        ).groups()
        headers = re.search(r"columns name \| ([^.]+)", question)[1].split(" | ")
        nouns = {it: HEADERS.get(it) or re.sub(" (m|usd|hectares)$", "", it.replace("_", " ")) for it in headers}
        return [
            {"name": name} | {it: self.facts[name, nouns[it]] for it in headers} for name in self._group(kind, clauses)
        ]

    def _asked(self, text):
        counts = rf"(?:How many|What is the number of|I need the number of) ({KIND})(?: are there)? (.+)"
        if found := re.fullmatch(counts, text):
            return [len(self._group(found[1], found[2]))]
        for pattern in (
            rf"(?:What is the total|I need the combined) (?P<noun>{NOUN}){UNIT} of all the (?P<kind>\w+) (?P<who>.+)",
            rf"Across all the (?P<kind>\w+) (?P<who>.+), (?:what is the total|how many) (?P<noun>{NOUN}).*",
            rf"In total, how many (?P<noun>{NOUN}) do the (?P<kind>\w+) (?P<who>.+) have",
        ):
            if found := re.fullmatch(pattern, text):
                return [sum(self.facts[name, found["noun"]] for name in self._group(found["kind"], found["who"]))]
        day = (
            re.search(rf"^As of ({US_DAY}), | (?:on|as of) ({US_DAY})$", text)
            if " was " in text or " did " in text
            else None
        )
        if day and not re.search(r"(?:that|who) was \w+ on [^ ]+ \d+, \d+$", text):
            text = text.replace(day[0], "")
            cells = self._cells(text[0].upper() + text[1:])
            periods = (self.histories[cell] for cell in cells)
            return [it[max(since for since in it if since <= value_of(day[1] or day[2]))] for it in periods]
        return map(self.facts.get, self._cells(text))

    def _cells(self, question):
        for pattern, field in QUESTIONS.items():
            if found := re.fullmatch(pattern, question):
                return [(name, field) for name in self._things(found[1])]
        return list(self._fields(re.fullmatch(rf"(?:{ASKS}) (?:who )?(.+?){UNIT}(?: is)?", question)[1]))

    def _fields(self, text):
        """Each entity and field that a phrase could stand for."""
        parses = [(found[1], field) for it, field in PHRASES.items() if (found := re.fullmatch(it, text))]
        if found := re.fullmatch(rf"the ({NOUN}) of (.+)", text):
            parses.append((found[2], found[1]))
        if found := re.fullmatch(rf"(.+)'s ({NOUN})", text):
            parses.append((found[1], found[2]))
        for inner, field in parses:
            yield from ((name, field) for name in self._things(inner) if field in PAGES.get(self.kinds.get(name), ()))

    def _things(self, text):
        if re.fullmatch(r"th(?:at|is) \w+", text):
            yield from self.that
        elif (name := re.sub(rf"^the (?:(?:{KIND}) )?", "", text)) in self.kinds:
            yield name
        elif found := re.fullmatch(rf"whichever of (.+) and (.+?) ({BEST})", text):
            yield from self._best([*self._things(found[1]), *self._things(found[2])], found[3])
        elif found := re.fullmatch(rf"the ({KIND}) (?:that |who )?({BEST}), among those (.+)", text):
            yield from self._best(self._group(found[1], found[3]), found[2])
        elif cells := list(self._fields(text)):
            yield from map(self.facts.get, cells)
        elif found := re.fullmatch(rf"the ({KIND}) ((?:whose|who|that|with) .+)", text):
            yield from self._group(found[1], found[2])

    def _best(self, names, words):
        named = re.search(rf"(?:{NOUN})$", words)
        field = named[0] if named else VERBS[words.split()[1]]
        pick = max if re.search(r"high|large|late|great|recently|\bmo(re|st)\b", words) else min
        best = pick(self.facts[name, field] for name in names)
        return [name for name in names if self.facts[name, field] == best]

    def _group(self, kind, clauses):
        return self._select(kind, re.split(" and (?=who|that|with)", clauses) if clauses else [])

    def _select(self, kind, clauses):
        kind = KINDS.get(kind, kind)
        tests = [self._test(kind, clause) for clause in clauses]
        names = (name for name, its in self.kinds.items() if its == kind)
        return [
            it
            for it in names
            if all((it, field) in self.facts and test(self.facts[it, field]) for field, test in tests)
        ]

    def _test(self, kind, clause):
        """A field, and a test of its value."""
        clause = re.sub(r"^(?:[Tt]his \w+'s|[Ii]ts|[Tt]heir|whose) ", "whose ", clause)
        clause = re.sub(r"^(?:[Tt]his \w+|[Ii]t|[Tt]hey|that|who) ", "", clause)
        if found := re.fullmatch(rf"(?:with|has|have) the same ({NOUN}) as (.+)", clause):
            return found[1], [self.facts[name, found[1]] for name in self._things(found[2])].__contains__
        if found := re.fullmatch(r"(?:with|has|have) (.+) (berths|employees)(.*)", clause):
            return found[2], self._value_test(found[2], found[1] + found[3])
        if found := re.fullmatch(rf"whose ({NOUN}) is (.+)", clause):
            return found[1], self._value_test(found[1], found[2])
        for verb, field in VERBS.items():
            if found := re.fullmatch(rf"(?:is |are |was |were )?{verb} (.+)", clause):
                return field, self._value_test(field, found[1])
        sort = re.fullmatch(r"(?:is an?|are an?|are) ([a-z ]+)", clause)[1]
        return SORTS[kind], lambda value: sort in (value, f"{value}s", f"{value[:-1]}ies")

    def _value_test(self, field, text):
        if found := re.fullmatch(r"the same \w+ as (.+)", text):
            return [self.facts[name, field] for name in self._things(found[1])].__contains__
        if found := re.fullmatch(rf"(?:an? ({KIND})|someone) (.+)", text):
            return self._select(found[1] or "person", [found[2]]).__contains__
        if found := re.fullmatch(r"in (?:the (\d{3})0s|(\d{4}))", text):
            return lambda value: value.startswith(found[1] or found[2])
        if found := re.fullmatch(r"between (.+) and (.+) \(inclusive\)", text):
            low, high = value_of(found[1]), value_of(found[2])
            is_year = field.endswith("date") and isinstance(low, int)
            return lambda value: low <= (int(value[:4]) if is_year else value) <= high
        if found := re.fullmatch(r"(after|over|before|under) (.+)", text):
            bound = value_of(found[2])
            return lambda value: value > bound if found[1] in ("after", "over") else value < bound
        return (list(self._things(text)) or [value_of(text.removeprefix("on "))]).__contains__
