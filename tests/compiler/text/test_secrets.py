import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario_compiler.core.values import Date, to_json
from scenario_compiler.text.hits import Hit, format_hits, parse_hits
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.secrets import Secrets

TABLE = [{"name": "Ada Li", "age": 36, "trade": "surgeon"}, {"name": "Bo Ek", "age": 41, "trade": "pilot"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is big. Its head is Dr. Ada Li. It is old.", "It is big. It is old."),
        ("Its commander is Ada Li.", "Its commander is"),
        ("基地很大。指挥官是Ada Li。很旧。", "基地很大。很旧。"),
        ("$ cat who\r\nroot\r\nada_li 12\r\n$ ", "$ cat who\r\nroot\r\n$ "),
        ('- link "Home" [ref=e1]\n- text "Hi. By Ada Li" [ref=e2]', '- link "Home" [ref=e1]'),
        ("top\nAda\nAda Li\nLi\nend", "top\nend"),
        ("Adam Lin  stays\n", "Adam Lin  stays\n"),
        ('{"by":"Ada Li","note":"Late. Ask Ada Li.","n":1}', '{"note":"Late.","n":1}'),
        ('{\n  "ada-li": 1,\n  "é": [\n    "Ada",\n    "Li",\n    2\n  ]\n}\n', '{\n  "é": [\n    2\n  ]\n}\n'),
        (r'{"body": "{\"by\": \"Ada Li\", \"n\": 1}"}', r'{"body": "{\"n\": 1}"}'),
        ('"Ada Li"', '""'),
    ],
)
def test_the_passage_goes_and_the_form_stays(text, expected):
    assert Secrets("Ada Li").remove(text) == expected


def test_hits_are_dropped_cut_and_renumbered():
    hits = [
        Hit("a.example/ada-li", "Someone", "x"),
        Hit("b.example", "On Ada Li", "x"),
        Hit("c.example", "Dome", "It is big. Ada Li runs it.", "2041-03-09"),
    ]
    shown = Secrets(["Ada Li", 2041]).remove(format_hits(hits))
    assert shown == "[1] c.example\nTitle: Dome\nSnippet: It is big.\nDate: N/A"


@pytest.mark.parametrize("secret", [3, "Na", "date", "title"])
def test_the_frame_of_a_hit_gives_nothing_away(secret):
    text = format_hits([Hit("a.example", "Dome", "It is big.")] * 4)
    assert Secrets(secret).remove(text) == text
    assert not mentions(text, secret)


def test_a_cell_is_hidden_only_where_its_row_is_named():
    secrets = Secrets(TABLE)
    assert secrets.remove("Ada Li lives here. She is 36. A pilot visits.") == "Ada Li lives here. A pilot visits."
    assert not secrets.shown_in("A surgeon, 36.")
    assert secrets.shown_in("A surgeon, 36.", about="a.example/ada-li")
    hits = [Hit("a.example/ada-li", "Profile", "Hello. A surgeon."), Hit("b.example", "Jobs", "A surgeon.")]
    assert [hit.snippet for hit in parse_hits(secrets.remove(format_hits(hits)))] == ["Hello.", "A surgeon."]


def test_the_first_field_names_a_row_that_has_no_name():
    assert Secrets([{"id": "A7", "price": 12}]).remove_from_value({"id": "A7", "price": 12}) == {"id": "A7"}


def test_values_keep_their_types():
    value = {"pin": 4200, "since": Date("2040-01-02"), "log": ["Set to 4,200", "ok"]}
    cleaned = Secrets(4200).remove_from_value(value)
    assert cleaned == {"since": "2040-01-02", "log": ["Set to", "ok"]}
    assert isinstance(cleaned["since"], Date) and value["pin"] == 4200
    assert Secrets(4200).remove_from_value(4200) is None


def test_it_is_false_when_it_hides_nothing():
    assert not any(map(Secrets, [None, "", [], [{"name": "Ada"}]]))
    assert all(map(Secrets, [0, False, TABLE]))


def test_text_that_joins_into_a_new_mention_after_every_cut():
    text = "start\n" + "Ada\n" * 50 + "Li\n" * 50
    assert Secrets("Ada Li").remove(text) == "start" + "\nAda" * 49


WORDS = [
    "Ada",
    "Li",
    "ada-li",
    "Bo Ek",
    "3",
    "36",
    "4,200",
    "4",
    "200",
    "2041",
    "March 9,",
    "pilot",
    "null",
    "李",
    "伟",
]
MARKS = [" ", " ", ". ", "\n", ",", "-", '"', "\\", "\\n", "%20", "[", "]", "\ud800", "é", "\nTitle: ", "。", "Date:"]
prose = st.lists(st.sampled_from(WORDS + MARKS * 2), max_size=25).map("".join)
data = st.recursive(
    prose | st.sampled_from([3, 4, 200, 4200, -100, 2041, 9, 36.0, None, True]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(prose, inner, max_size=3),
    max_leaves=8,
)
hits = st.lists(
    st.builds(Hit, prose.map("a.example/{}".format), prose, prose, st.none() | prose), min_size=1, max_size=4
)
leaves = st.sampled_from(["Ada Li", 3, 200, 4200, 2041, Date("2041-03-09"), "李伟", "null", "Li Ada", True])
flat = st.lists(leaves, min_size=1, max_size=3)
seeded = settings(derandomize=True, max_examples=int(os.environ.get("EXAMPLES", 100)), deadline=None, database=None)


def assert_hidden(text, hidden):
    assert not any(mentions(text, secret) for secret in hidden)


def strings_in(value):
    children = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    return [value] if isinstance(value, str) else [text for child in children for text in strings_in(child)]


@seeded
@given(prose, flat)
def test_no_text_keeps_a_secret(text, hidden):
    cleaned = Secrets(hidden).remove(text)
    assert_hidden(cleaned, hidden)
    assert (cleaned == text) == (not any(mentions(text, secret) for secret in hidden))


@seeded
@given(data, flat, st.sampled_from([{}, {"indent": 2, "ensure_ascii": False}, {"separators": (",", ":")}]))
def test_json_stays_valid_and_keeps_no_secret(value, hidden, style):
    cleaned = Secrets(hidden).remove(json.dumps(value, **style))
    for text in [cleaned, *strings_in(json.loads(cleaned))]:
        assert_hidden(text, hidden)


@seeded
@given(data, flat)
def test_no_value_keeps_a_secret(value, hidden):
    cleaned = Secrets(hidden).remove_from_value([value])
    for text in [to_json(cleaned), *strings_in(cleaned)]:
        assert_hidden(text, hidden)


@seeded
@given(hits, flat)
def test_hits_stay_hits_and_keep_no_secret(found, hidden):
    secrets = Secrets([*hidden, *TABLE])
    cleaned = secrets.remove(format_hits(found))
    assert_hidden(cleaned, hidden)
    assert not secrets.shown_in(cleaned)
    for hit in parse_hits(cleaned):
        fields = [hit.url, hit.title, hit.snippet]
        if any(mentions(field, "Bo Ek") for field in fields):
            assert not any(mentions(field, "pilot") for field in fields)
