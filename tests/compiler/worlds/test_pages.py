"""What pages declare: their facts, links, parts, mirrors and standing."""

import re

import pytest

import scenario
from scenario.exports.worlds import corpus_rows
from scenario_compiler.worlds.histories import history_of, value_on
from scenario_compiler.worlds.links import links_in, without_links, write_link
from scenario_compiler.worlds.parts import cut
from scenario_compiler.worlds.sources import Sources
from tests.compiler.worlds.test_build import load, world

TOWNS = """entity Town[2] {
  name: ["Ash [Old]", "Elm"][index], size: [12000, 3][index], twin: Town[1 - index]
  founded: date("1801-03-09"), motto: null
  mayor: "Bo", _mayor_history: [{since: date("2001-05-01"), value: "Al"}, {since: "2009-01-02", value: "Bo"}]
}
"""


def page(name, text, more="", url=None):
    url = url or f"https://{name}.example/{{slug(t.name)}}"
    return f'page {name} for t in Town {{ url: f"{url}", title: t.name, text: {text}\n{more} }}\n'


def urls(pages):
    return [it.url for it in pages]


def test_fact_writes_each_kind_of_value_and_leaves_no_mark():
    text = 'join([fact(t, it) for it in ["size", "twin", "founded", "_mayor_history"]], "; ")'
    assert world(TOWNS + page("a", text)).pages["https://a.example/elm"].text == (
        r"3; [Ash \[Old\]](https://a.example/ash-old); 9 March 1801; - From 1 May 2001: Al"
        "\n- From 2 January 2009: Bo"
    )


def test_a_fact_counts_only_where_its_text_ends_up():
    built = world(TOWNS + page("a", '[fact(t, "size"), fact(t, "mayor", "Mayor Bo")][1] + f" has 3 hats"'))
    elm, sources = built.kinds["Town"][1], Sources.of(built)
    assert sources.declares(elm.kind) and not Sources.of(world(TOWNS)).declares(elm.kind)
    assert urls(sources.stating(elm, "mayor")) == [elm.url] and sources.stating(elm, "size") == []
    assert built.pages[elm.url].text == "Mayor Bo has 3 hats"


@pytest.mark.parametrize("standing", ['outdated: true, date: "2005-01-01"', "unreliable: true", "listed: false"])
def test_a_page_that_is_stale_unreliable_or_unreachable_is_no_source_and_no_first_page(standing):
    built = world(TOWNS + page("a", 'fact(t, "size")', standing) + page("b", 'fact(t, "mayor")'))
    elm = built.kinds["Town"][1]
    assert elm.url == "https://b.example/elm" and Sources.of(built).stating(elm, "size") == []
    assert urls(Sources.of(built).about(elm)) == ["https://a.example/elm", elm.url]


def test_an_unlisted_page_is_a_source_by_way_of_links():
    pages = page("a", 'link(f"https://b.example/{slug(t.name)}", "More")')
    pages += page("b", '"[Yet more](?more=1)"', "listed: false")
    pages += page("c", 'fact(t, "size")', "listed: false", "https://b.example/{slug(t.name)}?more=1")
    built = world(TOWNS + pages)
    sources = Sources.of(built)
    (last,) = sources.stating(built.kinds["Town"][1], "size")
    assert urls(sources.route(last)) == ["https://a.example/elm", "https://b.example/elm", last.url]


def test_a_past_value_is_written_but_not_declared():
    built = world(TOWNS + page("a", 'fact(t, "mayor", on="2009-01-01") + fact(t, "mayor", on="2009-01-02")'))
    elm = built.kinds["Town"][1]
    assert (built.pages[elm.url].text, built.pages[elm.url].facts) == ("AlBo", ())
    assert value_on(elm, "mayor", "2001-04-30") is None and history_of(elm, "size") == []


def test_each_part_and_mirror_has_its_own_facts_and_links():
    text = """f"It has {fact(t, 'size')} doors.\\n\\nIts mayor is {fact(t, 'mayor')}." """
    built = world(TOWNS + page("a", text, 'part_words: 5, mirrors: [f"https://m.example/?t={slug(t.name)}"]'))
    elm, sources = built.kinds["Town"][1], Sources.of(built)
    assert urls(sources.stating(elm, "size")) == [elm.url, "https://m.example/?t=elm"]
    second, mirrored = sources.stating(elm, "mayor")
    assert (second.url, second.title) == (f"{elm.url}?page=2", "Elm (page 2)")
    assert built.pages[elm.url].text == f"It has 3 doors.\n\nPage 1 of 2 · [Next page]({second.url})"
    assert mirrored.text == "Its mayor is Bo.\n\nPage 2 of 2 · [Previous page](https://m.example/?t=elm)"


def test_a_cut_table_has_its_header_again_and_a_heading_stays_with_its_text():
    text = "One two three four\n\n## Rows\n\n| A | B |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n\nThe end is here now"
    assert cut(text, 4) == [
        "One two three four",
        "## Rows\n\n| A | B |\n|---|---|\n| 1 | 2 |",
        "| A | B |\n|---|---|\n| 3 | 4 |",
        "The end is here now",
    ]
    assert cut(text, 100) == [text] and cut("", 1) == [""]


@pytest.mark.parametrize("words", ["Plain", "A [b] \\ c", "x](https://other.example) [y"])
def test_any_name_and_address_make_one_link(words):
    text = f"See {write_link(words, 'https://a.example/Ash_(town) x')}."
    assert [(it.words, it.url) for it in links_in(text, "b.example")] == [
        (words, "https://a.example/Ash_%28town%29%20x")
    ]
    assert without_links(text) == f"See {words}."


def test_only_links_to_web_pages_count():
    text = '![a](/a.png) [b](#top) [c](mailto:c@c.example) [d](//[) [e](/wiki/E_(x) "Title") [f](<f g>)'
    assert [it.url for it in links_in(text, "b.example/p/q")] == [
        "https://b.example/wiki/E_(x)",
        "https://b.example/p/f g",
    ]


def test_the_ending_of_hosts_changes_nothing_else():
    def hosts(reserved):
        built = world(f'entity Site[40] {{ name: f"{{index}}", host: host_name("Ström Post", reserved={reserved}) }}')
        return [site.field("host").rsplit(".", 1) for site in built.kinds["Site"]]

    reserved, real = hosts("true"), hosts("false")
    assert [name for name, _ in reserved] == [name for name, _ in real]
    assert {name.removeprefix("www.") for name, _ in real} == {"strompost", "strom-post"}
    assert {end for _, end in reserved} == {"example"} and {"com", "org"} < {end for _, end in real}


def test_the_prompt_and_the_corpus_say_which_pages_are_unlisted_or_unreliable():
    loaded = load(TOWNS + page("a", '"First."') + page("b", '"Second."', "listed: false, unreliable: true"))
    assert "(No search lists it.) (It may be wrong today.) Second." in loaded.compile(seed=0).system_prompt
    marks = {(row["text"], row.get("listed"), row.get("reliable")) for row in corpus_rows(loaded, range(1))}
    assert marks == {("First.", None, None), ("Second.", False, False)}


def test_labels_are_kept_by_language():
    assert world(TOWNS + 'labels: {zh: {Town: "镇", "Town.size": "面积"}}').labels == {
        "zh": {"Town": "镇", "Town.size": "面积"}
    }


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (TOWNS + page("a", 'fact(t, "sise")'), "`Town` has no field `sise`"),
        (TOWNS + page("a", 'fact(t, "motto")'), "has no `motto` to state"),
        (TOWNS + page("a", 'fact(t, "size", on="2005-01-01")'), "`size` has no history"),
        (TOWNS + page("a", 'fact(t, "mayor", on="1990-01-01")'), "had no `mayor` on 1990-01-01"),
        (TOWNS.replace('mayor: "Bo"', 'mayor: "Cy"') + page("a", 'fact(t, "_mayor_history")'), 'but `mayor` is "Cy"'),
        (TOWNS.replace("2009", "1999") + page("a", 'fact(t, "_mayor_history")'), "has 1999-01-02 after 2001-05-01"),
        (TOWNS + page("a", '"x"', url="{fact(t, 'size')}"), "only in a page's `text`"),
        (TOWNS + page("a", 'simulate(fact(t, "size"))'), "a page that a model writes"),
        (TOWNS + page("a", 'simulate("x")', "part_words: 9"), "cannot come in parts"),
        (TOWNS + page("a", '"x"', "part_words: t.size - 3"), "a whole number from 1, not 0"),
        (TOWNS + page("a", '"x"', "outdated: true"), "an outdated page needs a `date`"),
        (TOWNS + page("a", '"x"', 'mirrors: ["https://m.example"]'), "two pages have the URL https://m.example"),
        (TOWNS + page("a", "link(t.size)"), "`link` needs an entity or a URL, not an int"),
        (TOWNS.replace("motto: null", "motto: link(self)"), "has no page yet"),
        (TOWNS.replace("motto: null", 'motto: host_name("?")'), "cannot make a host name"),
        (TOWNS + 'labels: {zh: {sise: "面积"}}', "no kind or field `sise`"),
        (TOWNS + "labels: {fr: {}}", "cannot be asked in `fr`"),
    ],
)
def test_a_mistake_is_named(body, message):
    with pytest.raises(scenario.ScenarioError, match=re.escape(message)):
        world(body)
