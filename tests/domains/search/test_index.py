from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario.domains.search.index import Index
from scenario.domains.search.previews import WIDTH
from scenario_compiler.core.values import Date, Entity, Kind
from scenario_compiler.evaluator.world import Page, World
from scenario_compiler.text.hits import format_hits
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.secrets import Secrets

DOME = """# Ashford Dome

Ashford Dome is a habitat on the plain. It was founded on 2041-03-09 by a small crew.
The greenhouses grow beans, wheat and potatoes, and a pond holds enough carp for one feast in every Martian year.

Its reactor delivers 4,200 kilowatts. Its commander is José A. Núñez."""

PAGES = [
    ("Ashford Dome", "https://wiki.example/wiki/dome", "The first habitat", DOME),
    (None, "https://news.example/2041/fire", "Fire at Ashford Dome", "Ashford Dome burned. It will be rebuilt."),
    ("José A. Núñez", "https://people.wiki.example/jose-a-nunez", "José A. Núñez", "A surgeon in a dome at Ashford."),
    (None, "https://news.example/batteries", "Batteries", "Two companies sell them, at 6.5 credits."),
    (None, "https://notwiki.example/power", "Power", "Batteries are charged by day. Ten people work here."),
    ("火星基地", "https://zh.example/基地", "基地简介", "这里种植土豆。火星基地的指挥官是王芳。它建于2044年5月6日。"),
    (None, "https://zh.example/other", "星火", "星星之火，地上的基石。"),
    ("C", "https://code.example/c", "Older", "A language."),
    ("C++", "https://code.example/cpp", "Newer", "A language."),
    ('The -Who "Live"', "https://music.example/live", "An album", "Loud."),
]  # fmt: skip


def index_of(rows):
    kind, pages = Kind("Thing", ["name"]), {}
    for name, url, title, text in rows:
        subject = name and Entity(kind, len(kind), {"name": name})
        if subject:
            subject.url = url
            kind.append(subject)
        pages[url] = Page("page", url, title, text, Date("2041-03-09"), subject)
    return Index(World("test", 0, "", False, {"Thing": kind}, pages))


INDEX = index_of(PAGES)


def found(query, secrets=None):
    return [hit.url.rpartition("/")[2] for hit in INDEX.search(query, secrets)]


@pytest.mark.parametrize(("name", "url"), [(name, url) for name, url, *_ in PAGES if name])
def test_a_name_ranks_its_entitys_first_page_first(name, url):
    assert INDEX.search(name)[0].url == url


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ('"ashford dome"', ["dome", "fire"]),
        ("“dome at Ashford”", ["jose-a-nunez"]),
        ('"Ashford Dome" rebuilt', ["fire", "dome"]),
        ('"small crew" "will be rebuilt"', []),
        ('"burned" OR "no such words"', ["fire"]),
        ("battery", ["batteries", "power"]),
        ("company", ["batteries"]),
        ("person", ["power"]),
        ("battery -companies", ["power"]),
        ("intitle:power battery", ["power"]),
        ("ashford site:news.example", ["fire"]),
        ("Ashford Dome site:news.example", ["fire"]),
        ("surgeon site:wiki.example", ["jose-a-nunez"]),
        ("battery site:wiki.example", []),
        ("battery -site:https://news.example/", ["power"]),
        ("site:news.example/2041", ["fire"]),
        ("4200", ["dome"]),
        ("6.5", ["batteries"]),
        ("65", []),
        ('"March 9, 2041"', ["dome"]),
        ('"6 May 2044"', ["基地"]),
        ("NUNEZ'S", ["jose-a-nunez", "dome"]),
        ("指挥官是谁", ["基地"]),
        ("火星", ["基地"]),
        ("xylophone", []),
        ("", []),
    ],
)
def test_a_query_finds(query, pages):
    assert found(query) == pages


def test_a_url_as_the_query_ranks_its_page_first():
    assert found("news.example/batteries")[0] == "batteries"


def test_a_whole_question_finds_the_page_it_is_about():
    assert "dome" in found("Who is the commander of Ashford Dome? Answer with the name only.")[:2]


@pytest.mark.parametrize(
    ("query", "start"),
    [
        ("Ashford Dome", "Ashford Dome is a habitat"),
        ("Ashford Dome commanders", "Its commander is José A. Núñez."),
        ("Ashford Dome reactor", "Its reactor delivers"),
        ("火星基地 指挥官", "火星基地的指挥官"),
    ],
)
def test_a_preview_depends_on_the_query(query, start):
    assert next(hit for hit in INDEX.search(query) if "fire" not in hit.url).snippet.startswith(start)


def test_a_preview_has_no_markup():
    text = "# Rovers\n\nA **rover** is [a car](https://b.example).\n\n## Parts\n\n- wheels\n- a `mast`"
    (hit,) = index_of([(None, "https://a.example", "A", text)]).search("rover")
    assert hit.snippet == "A rover is a car. wheels · a mast"


def test_a_long_passage_is_cut_around_the_word_that_was_asked_for():
    (hit,) = index_of(
        [(None, "https://a.example", "A", "dust and " * 200 + "a xylophone " + "and sand " * 200)]
    ).search("xylophone")
    assert "xylophone" in hit.snippet and len(hit.snippet) <= WIDTH + 8


@pytest.mark.parametrize("secret", ["José A. Núñez", 4200, Date("2041-03-09")])
def test_a_secret_is_in_no_hit_and_its_page_is_still_listed(secret):
    query = f"Ashford Dome commander reactor founded {secret}"
    hits = INDEX.search(query, Secrets(secret))
    assert not mentions(format_hits(hits), secret)
    assert next(hit for hit in hits if hit.url.endswith("/dome")).snippet


def test_a_preview_ends_early_when_there_is_no_other_passage():
    assert INDEX.search("surgeon", Secrets("dome"))[0].snippet == "A surgeon in a"


def test_dropped_hits_make_room_for_others():
    rows = [(None, f"https://a.example/{n}", "Secret rover" if n < 100 else "Plain", "rover") for n in range(115)]
    assert [hit.title for hit in index_of(rows).search("rover", Secrets("secret"))] == ["Plain"] * 10


def test_a_row_that_is_another_rows_hidden_cell_keeps_its_hit():
    index = index_of([("Bo", "https://a.example/bo", "Bo", "Bo manages Al. Bo sits in Oslo.")])
    (hit,) = index.search("Bo manages", Secrets([{"name": "Al", "manager": "Bo"}, {"name": "Bo", "manager": "Cy"}]))
    assert hit.snippet == "Bo sits in Oslo."


SYNTAX = [*'"-*():^ .火\0\ud800', "NEAR", "AND", "OR", "NOT", "site:", "intitle:", "title", "dome"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(SYNTAX) | st.text(max_size=4)).map("".join))
def test_any_text_is_a_query(query):
    assert {hit.url for hit in INDEX.search(query)} <= {url for _, url, *_ in PAGES}


def test_a_huge_query_is_read_from_its_start():
    assert found("potatoes " + " ".join(f"w{n}" for n in range(150_000))) == ["dome"]


def test_threads_share_an_index():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(found, ["battery"] * 200)) == [["batteries", "power"]] * 200


@pytest.mark.parametrize(
    "url",
    [
        "wiki.example/wiki/dome",
        "http://wiki.example/wiki/dome/",
        " HTTPS://WWW.Wiki.Example:443/wiki/dome#Government ",
        "<https://wiki.example/wiki/%64ome?>",
    ],
)
def test_a_page_is_found_under_any_spelling_of_its_url(url):
    assert INDEX.page(url).text == DOME


@pytest.mark.parametrize("url", ["", "wiki.example", "wiki.example/wiki/dome?page=2", "http://[", "\ud800%ff"])
def test_another_url_is_no_page(url):
    assert INDEX.page(url) is None
