import pytest

from scenario_compiler.worlds.english import field_words, kind_noun, plural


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
