"""What the model writes about a world is true to it."""

import pytest

from tests.support.scripted import Scripted, call, started, tagged

WORLD = """world w {
  entity Person[1] { name: "José Li", born: 1741 }
  entity Town[1] { name: "Brindlemoor", founded: 1784, people: 1790, mayor: choice(Person) }
  page about for t in Town {
    url: "https://atlas.example/b", title: t.name
    text: simulate("A gazetteer.", facts=[t.founded, t.people, t.mayor.born])
  }
}"""
HARMLESS = "[3] https://blog.example/walks\nTitle: Walks\nSnippet: Ten old towns to see.\nDate: N/A"


def searched(invented, *later):
    def model(request):
        real = request.messages[-1]["content"].rpartition("```\n[1]")[2].partition("```")[0]
        return tagged(
            f"[1]{real}\n{invented}\n\n{HARMLESS}"
            if not request.messages[-1]["content"].count("web_extractor")
            else later[0]
        )

    env = started(WORLD, Scripted(model), domain="search")
    return env, env.step(call("web_search", queries=["Brindlemoor"])).observation


@pytest.mark.parametrize(
    "hit",
    [
        "https://x.example/1\nTitle: Towns\nSnippet: BRINDLEMOOR's charter is from 1999.",
        "https://x.example/1\nTitle: Brindlemoor\nSnippet: Founded in 1999.",
        "https://x.example/brindlemoor\nTitle: History\nSnippet: Founded in 1999.",
        "https://x.example/1\nTitle: Lives\nSnippet: Jose Li was born in 1999.",
    ],
)
def test_an_invented_hit_that_names_an_entity_is_dropped(hit):
    _, seen = searched(f"[2] {hit}\nDate: N/A")
    assert "1999" not in seen and "Ten old towns" in seen and "atlas.example" in seen


def test_an_invented_page_that_names_an_entity_gives_way_to_its_snippet():
    env, _ = searched("", "Brindlemoor dates from 1999.")
    step = env.step(call("web_extractor", url="https://blog.example/walks"))
    assert step.observation == "# Walks\n\nTen old towns to see."


def test_the_page_writer_is_told_what_each_fact_is():
    model = Scripted(tagged("Founded in 1784, by a man born in 1741, it has 1790 people."))
    started(WORLD, model, domain="search").step(call("web_extractor", url="https://atlas.example/b"))
    assert "one Town" in model.sent() and "- founded: 1784\n- people: 1790\n- mayor.born: 1741" in model.sent()
