import datetime
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario_compiler.core.values import Date, Entity, Kind, to_text
from scenario_compiler.text.mentions import Reading, mentions, needles
from scenario_compiler.text.slug import slug

DAY = Date("2041-03-09")
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

SPELLINGS = [
    ("José Müller", ["JOSE  MULLER's", "/people/jose-muller", "Jos%C3%A9%20M%C3%BCller", "Jose\u0301_Mu\u0308ller"]),
    ("José Müller", [r"by\nJos\u00e9\tM\u00fcller", r"by\\nJos\\u00e9 Muller", "Jos&eacute; Muller", "JoseMuller"]),
    ("Søren Łoś", ["soren los", "\x1b[31mSøren Łoś\x1b[0m", "Sø\u200bren Łoś"]),
    ("nina", [r"C:\nina", r'"C:\\nina"']),
    ("O'Neil", ["O’Neil", "oneil", "o-neil"]),
    ("USA", ["U.S.A.", "ＵＳＡ"]),
    ("李伟", ["指挥官是李伟先生", quote("李伟"), json.dumps("是李伟")]),
    ("Mars", ["位于Mars基地", "Mars™"]),
    ("서울", ["서울에서"]),
    ("C++", ["in c++."]),
    ("✅", ["done ✅", r"\u2705"]),
    ("A1", ["A1,200,x"]),
    ("2.4.1", ["v2.4.1", "release-2-4-1"]),
    ("4200 kW", ["4,200kW"]),
    ("555-123-4567", ["(555) 123 4567", "5551234567"]),
    ("4111111111111111", ["4111 1111 1111 1111", "4111-1111-1111-1111"]),
    (
        4200,
        ["4,200", "4200.0", "$4,200.00.", "4 200", "4'200", "4.200,00", "4200kW", "4.2k", "功率4200千瓦", "４２００"],
    ),
    (4200, ["four thousand two hundred", "ORD-4200", "USD4200", r"x\n4200", "4.2e3", "功率—4200", "...4200"]),
    ("4200", ["4,200"]),
    (200, ["[100,200]", "[-100,200]", "Ada,100,200", "A1,200", "2041-03-19,200", "100-200"]),
    (-5, ["it is -5", "−5", "minus five", "-$5"]),
    (0.5, [".5", "0.50", "0,5"]),
    (0.1 + 0.2, ["0.3"]),
    (2_500_000, ["2.5 million", "250万", "25,00,000", "2.500.000"]),
    (DAY, ["March 9, 2041", "9 Mar. 2041", "the 9th of March 2041", "2041/3/9", "3/9/2041", "09.03.2041"]),
    ("2041-03-09", ["2041年3月9日", "2041-03-09T10:00:00Z", "/news/march-9-2041", "log_20410309.txt"]),
    ("March 9, 2041", ["2041-03-09"]),
    (True, ['{"ok": true}', "True"]),
]
NEAR_MISSES = [
    (10, ["100", "10.5", "0.10", "10,000", "A10", "10ab3f", "-10", "010", "1 0", "1.10.2", "often", "ten thousand"]),
    (200, ["4,200", "Mars%200"]),
    (20, ["Mars%20Base", "twenty-one"]),
    (102, ["10²"]),
    (-5, ["5", "3-5"]),
    ("Ada", ["Adam", "Canada", "Ada2"]),
    ("Noah", ["no. Ah"]),
    ("Dome 1", ["Dome 10", "Dome 1.5"]),
    ("15 kg", ["1.5 kg", "0.15 kg"]),
    ("1.5 kg", ["15 kg"]),
    ("007", ["7"]),
    ("C++", ["C", "C#"]),
    ("राम", ["रामायण"]),
    ("가", ["각"]),
    (DAY, ["2041-03-19", "March 19, 2041", "29 March 2041", "March 2041", "2041-09-03", "03.09.2041"]),
]


def pairs(table):
    return [(value, text) for value, texts in table for text in texts]


@pytest.mark.parametrize(("value", "text"), pairs(SPELLINGS))
def test_a_usual_spelling_is_a_mention(value, text):
    assert mentions(text, value)


@pytest.mark.parametrize(("value", "text"), pairs(NEAR_MISSES))
def test_a_near_miss_is_not(value, text):
    assert not mentions(text, value)


@pytest.mark.parametrize("value", [None, "", " ", [], {}, [None, ""]])
def test_nothing_is_never_mentioned(value):
    assert not mentions("null None [] {} ", value)


def test_a_collection_needs_every_leaf():
    value = {"who": Entity(Kind("Person", ["name"]), 0, {"name": "Ada"}), "ages": [36, None]}
    assert mentions("Ada is 36", value)
    assert not mentions("Ada is 37", value)


def test_spans_are_places_in_the_original_text():
    text = r"Straße: Jos%C3%A9 paid\n4,200 on 9 March 2041 at the cafe" + "\u0301."
    found = [text[start:end] for start, end in Reading(text).spans(needles(["josé", 4200, DAY, "café"]))]
    assert found == ["Jos%C3%A9", "4,200", "9 March 2041", "cafe\u0301"]


@seeded
@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.dates().map(Date.of))
def test_a_number_or_date_is_mentioned_by_its_own_text(value):
    assert mentions(f"It is {to_text(value)}.", value)


@seeded
@given(st.text(st.characters(categories=["Lu", "Ll", "Lo"]) | st.sampled_from(" -'.aé"), min_size=1).map("x{}".format))
def test_a_name_is_mentioned_in_json_and_urls(name):
    for spelling in (name, json.dumps([name]), "/" + quote(name), "/" + slug(name)):
        assert mentions(spelling, name), spelling


@pytest.mark.parametrize("piece", ["\\", "\\u", "%e4", "1", "1,", "1 ", "a ", "\ud800", "one ", "march ", "&"])
def test_long_odd_text_is_read(piece):
    text = piece * 20_000
    assert not mentions(text, ["a a b"]) and not mentions(text, 7.25)
    assert mentions(f"{text} {datetime.date(2041, 3, 9)}", DAY)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  Arcadia Dome #2 ", "arcadia-dome-2"),
        ("Zoë O’Neil-Søby", "zoe-oneil-soby"),
        ("O'Neil", "oneil"),
        ("火星 基地", "火星-基地"),
        ("Новый Йорк!", "новый-йорк"),
        ("हिन्दी", "हिन्दी"),
        ("?!", ""),
    ],
)
def test_slug(text, expected):
    assert slug(text) == expected
