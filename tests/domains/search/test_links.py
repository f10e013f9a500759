"""Following links from one page to another."""

import pytest

import scenario
from scenario_compiler.text.hits import parse_hits
from tests.support.scripted import Scripted, call, started, tagged

WORLD = r"""
world w {
  narrate: false
  entity Dome[1] { name: "Kepler Dome", power: 4217 }
  page article for d in Dome {
    url: "https://wiki.example/domes/kepler"
    title: d.name
    text: "A habitat. See [the log](../logs/7), [the home page](/) and [a blog](https://blog.example/zeppelin)."
  }
  page home { url: "https://wiki.example/", title: "Home", text: "Welcome." }
  page log for d in Dome {
    url: "https://wiki.example/logs/7"
    title: f"{d} log"
    listed: false
    text: f"It draws {fact(d, 'power')} kilowatts. [Back](../domes/kepler)"
  }
}
"""
KEPLER, LOG, BLOG = "https://wiki.example/domes/kepler", "https://wiki.example/logs/7", "https://blog.example/zeppelin"


def web(*replies, more=""):
    model = Scripted(*map(tagged, replies)) if replies else None
    return started(WORLD + more, model, domain="search"), model


def opened(env, url):
    return env.step(call("web_extractor", url=url))


def found(env, query):
    return [hit.url for hit in parse_hits(env.step(call("web_search", queries=[query])).observation) or []]


@pytest.mark.parametrize("query", ["Kepler Dome log", "kilowatts", LOG, "site:wiki.example"])
def test_no_search_finds_an_unlisted_page(query):
    env, _ = web()
    assert LOG not in found(env, query) and "4217" in opened(env, LOG).observation


def test_a_links_words_are_searched_but_not_its_address():
    env, _ = web()
    assert found(env, "blog") == [KEPLER] and found(env, "zeppelin") == []


def test_a_relative_link_opens_once_seen_and_is_the_base_of_the_next():
    env, _ = web()
    assert opened(env, "../logs/7").failed
    opened(env, KEPLER)
    assert "4217" in opened(env, "../logs/7").observation
    assert "A habitat" in opened(env, "../domes/kepler").observation
    assert "Welcome" in opened(env, "/").observation and opened(env, "").failed


def test_a_model_writes_the_page_behind_a_link_that_leaves_the_world():
    env, model = web("# Blog\n\nOn airships. [Older](/older)", "# Older\n\nOn kites.")
    assert opened(env, BLOG).failed
    opened(env, KEPLER)
    first = opened(env, BLOG)
    assert first.source == "model" and "a blog" in model.sent()
    assert opened(env, BLOG).observation == first.observation
    assert "kites" in opened(env, "https://blog.example/older").observation
    assert opened(env, "https://blog.example/newer").failed


def test_with_no_model_such_a_link_is_dead():
    env, _ = web()
    opened(env, KEPLER)
    assert "404" in opened(env, BLOG).observation


def test_a_link_that_an_effect_cut_off_was_not_seen():
    env, _ = web("unused", more="perturb p { on: web_extractor, calls: 1, effect: truncate(30) }")
    assert "blog" not in opened(env, KEPLER).observation
    assert "404" in opened(env, BLOG).observation


def test_the_links_seen_end_with_the_episode():
    env = scenario.loads(f"scenario t {{ domain: search }}\n{WORLD}").env()
    env.reset(seed=0)
    opened(env, KEPLER)
    env.reset(seed=0)
    assert opened(env, "../logs/7").failed


def test_addresses_with_no_scheme_are_not_taken_for_relative_ones():
    pages = """world w {
      entity Dome[1] { name: "Kepler" }
      page a for d in Dome { url: "a.example/k", title: d.name, text: "[B](b.example/x)" }
      page b { url: "b.example/x", title: "B", text: link(Dome[0]) }
    }"""
    env = started(pages, None, domain="search")
    opened(env, "a.example/k")
    assert opened(env, "b.example/x").observation == "# B\n\n[Kepler](https://a.example/k)"
