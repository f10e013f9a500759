from scenario_compiler.text.hits import parse_hits
from tests.support.scripted import call, started

WORLD = """
world w { page code { url: "https://vault.example/", title: "The vault's code", text: "7731." } }
perturb secret { on: web_search, effect: hide(7731) }
"""


def test_a_page_that_is_all_secret_is_previewed_by_its_title():
    [hit] = parse_hits(started(WORLD, domain="search").step(call("web_search", queries=["vault"])).observation)
    assert hit.snippet == "The vault's code"
