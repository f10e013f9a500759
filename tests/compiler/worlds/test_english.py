import inflect
import pytest

from scenario_compiler.worlds.english import adds_up, field_words, indefinite, kind_noun, plural


@pytest.mark.parametrize(
    ("field", "sort", "words"),
    [
        ("home_habitat", "other", "home habitat"),
        ("leadDesigner", "other", "lead designer"),
        ("Postal Code", "other", "postal code"),
        ("ceo", "other", "CEO"),
        ("指挥官", "other", "指挥官"),
        ("price_usd", "number", "price in US dollars"),
        ("reactor_kilowatts", "number", "reactor power in kilowatts"),
        ("weight_in_kg", "number", "weight in kilograms"),
        ("employees", "number", "number of employees"),
        ("num_seats", "number", "number of seats"),
        ("battery_count", "number", "number of batteries"),
        ("speed", "number", "speed"),
        ("founded", "number", "founding year"),
        ("date_of_birth", "date", "birth date"),
        ("released_on", "date", "release date"),
        ("expiry", "date", "expiry date"),
        ("deadline", "date", "deadline"),
        ("polling_date", "date", "date"),
    ],
)
def test_a_field_becomes_a_noun(field, sort, words):
    assert field_words(field, sort).measure == words


@pytest.mark.parametrize(
    ("field", "one", "many", "question"),
    [
        ("reports_to", "reports to", "report to", "does X report to"),
        ("flies_to", "flies to", "fly to", "does X fly to"),
        ("teaches_at", "teaches at", "teach at", "does X teach at"),
        ("closes_at", "closes at", "close at", "does X close at"),
        ("made_by", "was made by", "were made by", "was X made by"),
        ("located_in", "is located in", "are located in", "is X located in"),
        ("studied_at", "studied at", "studied at", "did X study at"),
        ("part_of", "is part of", "are part of", "is X part of"),
        ("member_of", "is a member of", "are members of", "is X a member of"),
    ],
)
def test_a_field_becomes_a_verb(field, one, many, question):
    verb = field_words(field, "other").verb
    assert (verb.singular, verb.plural, f"{verb.helper} X {verb.rest}") == (one, many, question)


@pytest.mark.parametrize(
    ("kind", "nouns"),
    [
        ("Company", "companies"),
        ("SalesPerson", "sales people"),
        ("Bus", "buses"),
        ("Species", "species"),
        ("GPU", "GPUs"),
    ],
)
def test_a_kind_has_a_plural(kind, nouns):
    assert plural(kind_noun(kind)) == nouns


HARD = """midwife knife life shelf wolf thief leaf roof chief belief safe cafe fisherman chairwoman
human shaman grandchild ox
goose mongoose mouse foot tooth sheep deer salmon aircraft series species crisis basis axis quiz criterion phenomenon
bacterium datum museum alumnus nucleus stimulus campus virus status vertex codex alga potato hero volcano piano photo
studio monarch stomach epoch church soliloquy alloy city alias atlas gas lens bus box class"""
PHRASES = [
    "chief of staff",
    "mother-in-law",
    "attorney general",
    "court martial",
    "passer-by",
    "crane ship",
    "rover mechanic",
]


def test_plurals_are_those_of_an_independent_library():
    oracle = inflect.engine()
    differing = [plural(it) for it in HARD.split() + PHRASES if plural(it) != oracle.plural(it)]
    # Here the library has "thiefs", "grandchilds", "vertexes", "monarches", "epoches" and "passer-bies".
    assert differing == ["thieves", "grandchildren", "vertices", "monarchs", "epochs", "passers-by"]


def test_articles_are_those_of_an_independent_library():
    oracle = inflect.engine()
    nouns = """agronomist undertaker umpire usher union unicorn user utility uninsured euro ewe one-off hour heir honour
    hotel house ostler X-ray MBA FBI UFO NATO PhD"""
    assert [indefinite(it) for it in nouns.split() if indefinite(it) != oracle.a(it)] == [
        "an usher"
    ]  # It has "a usher".


def test_a_plural_keeps_its_capitals_and_any_text_has_an_article():
    assert [plural(it) for it in ("Person", "Head of Sales", "McLeaf", "")] == [
        "People",
        "Heads of Sales",
        "McLeaves",
        "",
    ]
    assert [indefinite(it) for it in ("Élan", "8-bit chip", "")] == ["an Élan", "an 8-bit chip", "a "]


def test_only_amounts_add_up():
    fields = [
        "budget_usd",
        "employees",
        "cargo_tonnes",
        "clock_mhz",
        "founded",
        "share_percent",
        "cost_per_day",
        "phone",
    ]
    assert list(filter(adds_up, fields)) == fields[:3]
