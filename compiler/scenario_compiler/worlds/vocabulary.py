"""The little that questions need to know about English words. A word that is missing here only reads more stiffly."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = _words("about after against at by for from in into of on to under with")
PARTICIPLES = _words(
    "begun born bought built chosen drawn flown found held kept known led made paid run sent sold won written"
)
# Participles of a state that goes on: "is owned by", but "was made by".
LASTING = _words(
    "assigned attached audited based chaired funded headed headquartered housed insured kept known led listed "
    "located maintained managed married operated owned powered registered run sold sponsored stationed stored "
    "supervised used"
)
ACTIVE = {
    "arrived": "arrive", "died": "die", "graduated": "graduate", "happened": "happen", "landed": "land",
    "lived": "live", "moved": "move", "occurred": "occur", "served": "serve", "studied": "study", "worked": "work",
}  # fmt: skip
# The active form of "X by", where it is not the participle itself, as it is in "built by".
DOERS = {
    "audited": "audits", "insured": "insures",
    "chaired": "chairs", "chosen": "chose", "drawn": "drew", "flown": "flew", "funded": "funds", "headed": "heads",
    "kept": "keeps", "known": "knows", "led": "leads", "maintained": "maintains", "managed": "manages",
    "operated": "operates", "owned": "owns", "powered": "powers", "run": "runs", "sold": "sells", "begun": "began",
    "sponsored": "sponsors", "supervised": "supervises", "used": "uses", "written": "wrote",
}  # fmt: skip
RELATIONS = {"born in": "birthplace", "hq": "headquarters", "boss": "manager"}
# How people ask for these, and how they pick things out by them.
QUESTIONS = {
    "author": "Who wrote {}", "birthplace": "Where was {} born", "cause": "What caused {}",
    "employer": "Who does {} work for", "headquarters": "Where is {} headquartered", "maker": "Who makes {}",
    "manufacturer": "Who makes {}", "occupation": "What does {} do for a living",
    "office": "Which office is {} based in", "price": "How much does {} cost", "team": "Which team is {} in",
    "trade": "What does {} do for a living", "weight": "How much does {} weigh", "winner": "Who won {}",
}  # fmt: skip
CLAUSES = {
    "author": "written_by", "birthplace": "was_born_in", "cause": "caused_by", "employer": "works_for",
    "headquarters": "headquartered_in", "maker": "made_by", "manufacturer": "made_by", "manager": "reports_to",
    "office": "based_in", "team": "belongs_to", "auditor": "audited_by", "bank": "banks_with", "college": "studied_at",
    "fuel": "runs_on", "industry": "works_in", "insurer": "insured_by", "island": "lies_on",
}  # fmt: skip
# Fields that say what an entity is: "a tug", "an accountant".
SORTS = ("legal form", "occupation", "profession", "type")
# The nouns of these two tables that fit only a person.
PERSONAL = _words("employer manager occupation office team trade")

# The names of a date field; its noun; its past tense; and, if the verb is active, its base form.
_EVENTS = [
    ("founded founding foundation", "founding", "founded", ""),
    ("established", "founding", "established", ""),
    ("born birth dob birthdate", "birth", "born", ""),
    ("died death", "death", "died", "die"),
    ("arrived arrival", "arrival", "arrived", "arrive"),
    ("departed departure", "departure", "departed", "depart"),
    ("landed landing", "landing", "landed", "land"),
    ("launched launch", "launch", "launched", ""),
    ("released release", "release", "released", ""),
    ("announced announcement", "announcement", "announced", ""),
    ("published publication", "publication", "published", ""),
    ("opened opening", "opening", "opened", "open"),
    ("closed closing", "closing", "closed", "close"),
    ("started start", "start", "started", "start"),
    ("ended end", "end", "ended", "end"),
    ("joined join joining", "joining", "joined", "join"),
    ("hired hire", "hire", "hired", ""),
    ("created creation", "creation", "created", ""),
    ("completed completion", "completion", "completed", ""),
    ("built", "construction", "built", ""),
    ("signed signing", "signing", "signed", ""),
    ("held polling", "", "held", ""),
    ("happened occurred", "incident", "happened", "happen"),
]
EVENTS = {name: (noun, past, base) for names, noun, past, base in _EVENTS for name in names.split()}
YEARS = _words("born built died established founded launched opened published released")
TIMES = _words("anniversary birthday day deadline")

# The last word of a field's name: the unit as it is written, and what it measures.
_UNITS = [
    ("usd dollars", "US dollars", ""), ("eur euros", "euros", ""), ("gbp", "pounds sterling", ""),
    ("credits", "credits", ""), ("percent pct", "percent", ""),
    ("g grams", "grams", "weight"), ("kg kilograms", "kilograms", "weight"), ("tonnes", "tonnes", "mass"),
    ("mm", "millimetres", "size"), ("cm", "centimetres", "size"), ("inches", "inches", "size"),
    ("m metres meters", "metres", "length"), ("km", "kilometres", "distance"), ("miles", "miles", "distance"),
    ("hectares", "hectares", "area"),
    ("watts", "watts", "power"), ("kw kilowatts", "kilowatts", "power"), ("mw megawatts", "megawatts", "power"),
    ("mah", "mAh", "capacity"), ("kwh", "kWh", "capacity"), ("litres liters", "litres", "capacity"),
    ("mb", "MB", "size"), ("gb", "GB", "size"), ("mhz", "MHz", "speed"), ("ghz", "GHz", "speed"),
    ("megapixels", "megapixels", "resolution"), ("nm", "nanometres", "size"),
    ("ms", "milliseconds", "time"), ("seconds", "seconds", "time"), ("minutes", "minutes", "time"),
    ("hours", "hours", "time"), ("days", "days", "time"), ("months", "months", "period"),
]  # fmt: skip
UNITS = {name: (unit, quantity) for names, unit, quantity in _UNITS for name in names.split()}
QUANTITIES = _words(
    "altitude area capacity depth diameter distance downtime duration earnings elevation height latency length life "
    "mass memory output power radius range resolution sales size speed storage term thickness time volume weight "
    "width"
)
SIZES = _words("area budget capacity mass population size tonnage volume")
AMOUNTS = _words(
    "amount area budget capacity cost distance downtime duration earnings income length mass output population power "
    "price profit revenue salary sales tonnage value volume weight"
)
# Numbers that name a thing and measure nothing.
LABELS = _words("code extension id isbn number phone pin postcode zip")

SPELLINGS = {word.lower(): word for word in _words("API CEO CFO CPU CTO GDP GPU HQ ID ISBN OS RAM SKU URL")}
PLURALS = {
    "ox": "oxen", "die": "dice", "quiz": "quizzes", "axis": "axes", "genus": "genera", "corpus": "corpora",
    "louse": "lice", "larva": "larvae", "alga": "algae", "vertebra": "vertebrae", "alumna": "alumnae",
    "nebula": "nebulae", "chateau": "chateaux",
}  # fmt: skip
UNCHANGED = _words(
    "bison chassis cod deer elk equipment moose news offspring personnel salmon software staff swine trout"
)
# Singular nouns that end as plurals do.
SINGULARS = _words("alias atlas bias canvas gas lens thermos")
# The first pattern that fits the end of a noun is replaced.
PLURAL_ENDINGS = [
    ("(craft|fish|sheep|ics|ware)", r"\1"),
    ("person", "people"),
    ("child", "children"),
    ("^(human|german|roman|shaman|talisman|caiman|ottoman)", r"\1s"),
    ("man", "men"),
    ("mouse", "mice"),
    ("^goose", "geese"),
    ("foot", "feet"),
    ("tooth", "teeth"),
    ("(kni|wi|^li)fe", r"\1ves"),
    ("(cal|hal|el|wol|lea|loa|thie|shea|scar|whar|dwar|hoo)f", r"\1ves"),
    ("sis", "ses"),
    ("(alumn|cact|fung|nucle|radi|stimul|^loc|bacill)us", r"\1i"),
    ("(criteri|phenomen|automat)on", r"\1a"),
    ("(bacteri|curricul|^dat|errat|^strat|memorand|addend|spectr|^ov)um", r"\1a"),
    ("(matr|append|vert|cod|vort)[ie]x", r"\1ices"),
    ("(hero|potato|tomato|echo|veto|torpedo|embargo|volcano|cargo|mosquito|tornado|domino|buffalo)", r"\1es"),
    ("(arch(?<=monarch)|arch(?<=triarch)|oligarch|stomach|epoch|loch|tech)", r"\1s"),
    ("([^aeiou]|qu)y", r"\1ies"),
    ("(s|x|z|ch|sh)", r"\1es"),
]
PEOPLE = _words(
    "actor artist astronaut athlete author candidate character citizen colonist customer designer director doctor "
    "employee engineer executive founder manager member officer patient people person pilot player professor "
    "researcher resident scientist student teacher user worker writer"
)
# Fields whose value is a person, whatever the name looks like.
ROLES = _words(
    "architect auditor captain CEO chair chairman chairwoman coach commander employer founder insurer "
    "investigator mayor president skipper"
)
# Kinds of thing that are over, and are spoken of in the past tense.
OCCASIONS = _words(
    "accident battle crash election event expedition flight game incident landing launch match meeting mission "
    "outage race recall storm tournament trial voyage war"
)
