"""A reader for `std.worlds.mars` that knows only English: it sees a question's text and pages' text, and no data.

It shares no code with `ask`. Where pages disagree, it believes the newest.
"""

import re
from datetime import datetime

NAME = r"[^\Wa-z\d]\w*(?: [A-Z]\.)?(?: [^\Wa-z\d]\w*)*"
SLOTS = {"NAME": f"({NAME})", "DAY": r"(\d+ \w+ \d{4})", "NUM": r"([\d,]*\d)", "TERM": "([a-z ]+?)"}

# The title of a page, whose group is what it is about, and how such a page states each field.
PAGES = {
    r"(.+) \(ship\) - Marspedia": {
        "kind": "ship",
        "landing date": ["Planitia on DAY", "touched down on DAY"],
        "captain": ["Its captain, NAME", "under Captain NAME"],
        "cargo mass": ["NUM tonnes"],
        "operator": ["operated by NAME", "NAME operates", "its operator, NAME"],
    },
    r"(.+ (?:Dome|Station|Deep)) - Marspedia": {
        "kind": "habitat",
        "founding date": ["founded on DAY"],
        "builder": ["built by NAME", "NAME built it"],
        "reactor power": ["NUM kilowatts"],
        "commander": ["The commander is NAME", "NAME has been its commander"],
    },
    r"About (.+)": {
        "kind": "company",
        "founding date": ["[Ff]ounded on (?:Earth on )?DAY"],
        "headquarters": ["headquarters (?:are )?at NAME"],
        "chief executive": ["[Cc]hief executive (?:is )?NAME"],
    },
    r"(?!Residents of|Roll of|Passenger list)(.+) \| Colonial Registry": {
        "kind": "colonist",
        "ship": ["(?:aboard|arrived on|crossing on) the NAME"],
        "birth date": [f"born in {NAME} on DAY", "Born on DAY", r"\(born DAY"],
        "birthplace": ["born in NAME", r"\d{4} in NAME"],
        "trade": ["Trade: TERM(?:\n| ·|$)", "An? TERM by trade", r"as an? TERM\."],
        "employer": ["Employer: NAME", "works for NAME", "employed by NAME"],
        "home habitat": ["Home habitat: NAME", "lives at NAME", "on record is NAME"],
    },
    r"Final report: (.+)": {
        "kind": "accident",
        "date": ["on DAY"],
        "location": [r"at NAME on \d"],
        "lead investigator": ["led by NAME", "Lead investigator NAME"],
        "cause": [r"cause (?:to be|was) TERM\."],
        "repair cost": ["NUM credits"],
    },
    r"(\d+ council election) - Marspedia": {
        "kind": "election",
        "date": ["on DAY"],
        "winner": ["NAME won the chair", "the winner, NAME"],
        "opponent": ["defeating NAME", "opponent was NAME"],
        "winning votes": ["NUM votes"],
    },
    # Sources that are out of date.
    r"(.+): census of 2063": {"commander": ["its commander, NAME"]},
    r"(?:The |Welcome, )?(.+?)(?: is down safely| lands with .*)?": {"cargo mass": ["cargo at about NUM tonnes"]},
    r".+ claims victory in (.+)": {"winning votes": ["NUM votes"]},
}
NOUNS = "|".join(sorted({field for fields in PAGES.values() for field in fields} - {"kind"}, key=len, reverse=True))
KINDS = "ship|habitat|company|companie|colonist|accident|election"
# Each verb of a question, without its "was", "is" or "did".
LINKS = {
    "arrived on": "ship", "arrive on": "ship", "operated by": "operator", "built by": "builder",
    "born in": "birthplace", "caused by": "cause", "works for": "employer", "work for": "employer",
    "headquartered in": "headquarters",
}  # fmt: skip
DOERS = {"operates": "operator", "built": "builder"}
EVENTS = {
    "landed": "landing date", "land": "landing date", "founded": "founding date", "born": "birth date",
    "held": "date", "took place": "date", "take place": "date",
}  # fmt: skip
IDIOMS = {
    "Where was (.+) born": "birthplace", "What caused (.+)": "cause", "Who does (.+) work for": "employer",
    "Where is (.+) headquartered": "headquarters", "What does (.+) do for a living": "trade", "Who won (.+)": "winner",
    "How many winning votes did (.+) have": "winning votes", "Which ship did (.+) arrive on": "ship",
    "Which company operates (.+)": "operator", "Which company built (.+)": "builder",
}  # fmt: skip
LINK, EVENT, BE = "|".join(LINKS), "|".join(EVENTS), "(?:(?:is|are|was|were) )?"
ASKS = "(?:What|Who) (?:is|are|was)|I'm trying to find out|Can you tell me|I need to know|Do you know"
TOPICS = r"I'm interested in|I have a question about|I've been reading about|This is about|Then there is"
MOST = r"the (?:\w+est|\w+er|most)|more|fewer"
BEST = rf"{BE}(?:{EVENT}) (?:first|later|most recently)|(?:has|had|with) (?:{MOST}) (?:{NOUNS})"
SENTENCE_END = re.compile(r"(?<! [A-Z])[.?] ")


def read_value(text):
    """A date as ISO text, a number without its commas or unit, and anything else as it is."""
    for form in ("%d %B %Y", "%B %d, %Y"):
        try:
            return datetime.strptime(text, form).date().isoformat()
        except ValueError:
            pass
    number = re.fullmatch(r"([\d,.]+)(?: (?:tonnes|kilowatts|credits))?", text)
    return round(float(number[1].replace(",", "")), 3) if number else text


def statements(title, text):
    """Each (subject, field, value) that a page or a preview states."""
    for heading, fields in PAGES.items():
        if subject := re.fullmatch(heading, title):
            for field, wordings in fields.items():
                if field == "kind":
                    yield subject[1], field, wordings
                    continue
                patterns = (re.sub("|".join(SLOTS), lambda slot: SLOTS[slot[0]], wording) for wording in wordings)
                if found := next(filter(None, (re.search(pattern, text) for pattern in patterns)), None):
                    yield subject[1], field, read_value(found[1])


class Notes:
    """What has been read so far."""

    def __init__(self):
        self.facts = {}

    def read(self, title, date, text):
        for subject, field, value in statements(title, text):
            known = self.facts.setdefault(subject, {})
            known[field] = max(known.get(field, ("", None)), (date, value), key=lambda dated: dated[0])

    def get(self, subject, field):
        return self.facts.get(subject, {}).get(field, (None, None))[1]

    def every(self, kind):
        return [subject for subject in self.facts if self.get(subject, "kind") == kind.replace("companie", "company")]


class Solver:
    def __init__(self, notes):
        self.notes = notes
        self.that = None

    def answer(self, question):
        for sentence in SENTENCE_END.split(question):
            if (found := self._sentence(sentence)) is not None:
                return found[0] if not isinstance(found[0], float) else f"{found[0]:.0f}"
        raise ValueError(f"no question in: {question}")

    def table(self, question):
        sentence = SENTENCE_END.split(question)[0]
        kind, clauses = re.search(rf"(?:every|all the) ({KINDS})s?(.*?)(?:, (?:with|showing) .*)?$", sentence).groups()
        headers = re.search(r"columns (name \| [^.]+)", question)[1].split(" | ")
        rows = [[name, *(self._cell(name, header) for header in headers[1:])] for name in self._select(kind, clauses)]
        return "\n".join(f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *rows])

    def _cell(self, name, header):
        words = header.replace("_", " ")
        value = self.notes.get(name, LINKS.get(words) or re.sub("^accident |^polling | credits$", "", words))
        return f"{value:.0f}" if isinstance(value, float) else value

    def _sentence(self, text):
        """The answer in a tuple, if this sentence asks for it. Otherwise it sets what "that" stands for."""
        get = self.notes.get
        if found := re.fullmatch(
            rf"(?:How many|What is the number of|I need the number of) ({KINDS})s(?: are there)?( .*)", text
        ):
            return (str(len(self._select(found[1], found[2]))),)
        if found := re.fullmatch(rf"(?:When|On what date) (?:was|did) (.+) ({EVENT})", text):
            return (get(self._thing(found[1]), EVENTS[found[2]]),)
        for idiom, field in IDIOMS.items():
            if found := re.fullmatch(idiom, text):
                return (get(self._thing(found[1]), field),)
        if found := re.fullmatch(rf"(?:{ASKS}) (?:who )?(.+?)(?:, in \w+| is| was)?", text):
            return (self._thing(found[1]),)
        if found := re.fullmatch(rf"(?:{TOPICS}) (.+)", text.replace("There is only one", "This is about the")):
            self.that = self._thing(found[1])
        return None

    def _thing(self, text):
        get = self.notes.get
        if re.fullmatch(r"that \w+", text):
            return self.that
        if found := re.fullmatch(rf"whichever of (.+) and (.+?) ({BEST})", text):
            return self._best([self._thing(found[1]), self._thing(found[2])], found[3])
        if found := re.fullmatch(rf"the ({KINDS}) (?:that |who )?({BEST})(?:, among those (.+))?", text):
            return self._best(self._select(found[1], found[3] or ""), found[2])
        if found := re.fullmatch(rf"the ({NOUNS}) of (.+)", text):
            return get(self._thing(found[2]), found[1])
        if found := re.fullmatch(r"the ship (?:that (?=[^a-z]|the )|(?=that ))(.+) arrived on", text):
            return get(self._thing(found[1]), "ship")
        if found := re.fullmatch(r"the habitat where (.+) is headquartered", text):
            return get(self._thing(found[1]), "headquarters")
        if found := re.fullmatch(r"the company that (operates|built) (.+)", text):
            return get(self._thing(found[2]), DOERS[found[1]])
        if found := re.fullmatch(rf"the ({KINDS})( (?:whose|who|that|with) .+)", text):
            (only,) = self._select(found[1], found[2])
            return only
        if found := re.fullmatch(rf"(.+)'s ({NOUNS})", text):
            return get(self._thing(found[1]), found[2])
        return read_value(re.sub(rf"^the (?:(?:{KINDS}) )?", "", text))

    def _best(self, names, test):
        named = re.fullmatch(rf"(?:with|has|had) (?:the )?\w+ ({NOUNS})", test)
        field = named[1] if named else EVENTS[re.search(rf"\b({EVENT})\b", test)[1]]
        values = [self.notes.get(name, field) for name in names]
        best = (max if re.search(r"high|large|late|recently|\bmo(re|st)\b", test) else min)(values)
        assert values.count(best) == 1, "a tie"
        return names[values.index(best)]

    def _select(self, kind, clauses):
        tests = [self._test(clause) for clause in re.split(" and (?=who|that|with)", clauses.strip()) if clause]
        return [
            name for name in self.notes.every(kind) if all(test(self.notes.get(name, field)) for field, test in tests)
        ]

    def _test(self, clause):
        """A field, and a test of its value."""
        clause = re.sub("^that had ", "with ", clause)
        if found := re.fullmatch(rf"(?:with the same ({NOUNS})|\w+ {BE}({LINK}) the same \w+) as (.+)", clause):
            field = found[1] or LINKS[found[2]]
            return field, self.notes.get(self._thing(found[3]), field).__eq__
        clause = re.sub("^with (.+) winning votes(.*)$", r"whose winning votes are \1\2", clause)
        found = re.fullmatch(rf"(?:whose ({NOUNS}) {BE}|\w+ {BE}(?:({LINK})|({EVENT})) )(.+)", clause)
        field, rest = found[1] or LINKS.get(found[2]) or EVENTS[found[3]], found[4].removeprefix("on ")
        word, _, bound = rest.partition(" ")
        if word == "between":
            low, high = map(read_value, bound.removesuffix(" (inclusive)").split(" and "))
            return field, lambda value: low <= value <= high
        if word == "in":
            return field, lambda value: value.startswith(bound)
        if word in ("after", "over", "before", "under"):
            return field, read_value(bound).__lt__ if word in ("after", "over") else read_value(bound).__gt__
        return field, self._thing(rest).__eq__
