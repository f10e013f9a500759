"""Worlds as the language builds them."""

import re
from pathlib import Path

import pytest

import scenario
from scenario.agents import scripts

ROOT = Path(__file__).parents[3]


def load(body, rest=""):
    return scenario.loads(f"scenario t {{ domain: search }}\nworld w {{\n{body}\n}}\n{rest}")


def world(body, seed=0):
    return load(body)._instance(seed).web


def column(built, kind, field):
    return [entity.field(field) for entity in built.kinds[kind]]


TOWNS = "entity Town[5] { name: unique(place_name()), size: randint(1, 1000000) }"


def test_a_seed_picks_a_variant_and_its_world_is_built_once():
    loaded = load(f"variants: 3\n{TOWNS}")
    first, other, again = (loaded._instance(seed).web for seed in (1, 2, -2))
    assert first is again and column(first, "Town", "name") != column(other, "Town", "name")


def test_another_field_or_kind_changes_no_draw():
    more = "entity Person[9] { name: unique(person_name()) }\n" + TOWNS.replace("size:", "mayor: choice(Person), size:")
    for field in ("name", "size"):
        assert column(world(more), "Town", field) == column(world(TOWNS), "Town", field)


def test_a_long_chain_of_fields_resolves_in_either_direction():
    built = world('entity Step[3000] { name: f"s{index}", left: 0 if index == 2999 else Step[index + 1].left + 1 }')
    assert column(built, "Step", "left") == list(range(2999, -1, -1))


def test_require_redraws_the_world():
    for seed in range(5):
        built = world(f"variants: 5\n{TOWNS}\nrequire Town[0].size < 100000", seed)
        assert column(built, "Town", "size")[0] < 100000


def test_a_plain_page_states_every_field_that_has_a_value():
    rows = (
        '[{name: "Ann Lee", homeTown: "Oslo", speaks: ["Thai", "Welsh"], boss: null, pets: [], active: true, _pin: 1}]'
    )
    (page,) = world(f"entity SalesPerson from {rows}").pages.values()
    assert page.url == "https://w.example/salesperson/ann-lee"
    assert page.text == (
        "Ann Lee (sales person)\nHome town: Oslo.\nSpeaks: Thai, Welsh.\nBoss: none.\nPets: none.\nActive: yes."
    )


def test_names_with_one_slug_get_plain_pages_of_their_own():
    assert len(world('entity Language from ["C", "C++", "C#", "???"]').pages) == 4


def test_a_question_on_a_page_that_the_model_writes_rests_on_its_facts():
    page = """page p for t in Town {
      url: f"https://a.example/{slug(t.name)}", title: t.name
      text: simulate("A guide.", facts=[t.name, t.size], fallback=f"{t.name}: {t.size} people, mayor {t.mayor}.")
    }"""
    loaded = load(
        TOWNS.replace("size:", "mayor: person_name(), size:") + "\n" + page,
        "task { prompt: '?', answer: ask(w, 1).answer }",
    )
    assert {type(loaded.compile(seed).answer) for seed in range(20)} == {int}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('entity A[2] { name: "Same" }', 'rows 1 and 2 of `A` are both named "Same"'),
        ("entity A[1] { name: null }", "needs a `name` that is text"),
        ('entity A[-1] { name: "x" }', "needs a whole number from 0"),
        ('entity A[1000001] { name: "x" }', "limit of 1,000,000 entities"),
        ('entity A[2] { name: f"a{index}", x: A[1 - index].x }', "A[0].x -> A[1].x -> A[0].x"),
        ('entity A[3] { name: unique(choice(["x", "y"])) }', "`unique` found no new value"),
        (
            'entity A[2] { name: f"a{index}" }\npage p for a in A { url: "https://a.example", title: "t", text: "t" }',
            "two pages",
        ),
        (
            'page p { url: "https://a.example/x", title: "t", text: "t" }\n'
            'page q { url: "http://www.a.example/x/#top", title: "t", text: "t" }',
            "two pages have the URL",
        ),
        ('page p { url: "", title: "t", text: "t" }', "a page's `url` is empty"),
    ],
)
def test_a_world_that_cannot_be_built_says_why(body, message):
    with pytest.raises(scenario.ScenarioError, match=re.escape(message)):
        world(body)


def test_a_url_with_a_space_is_listed_as_it_is_declared():
    loaded = load(
        'entity A from ["Ann Lee"]\npage p for a in A { url: f"https://a.example/{a.name}", title: "t", text: "t" }'
    )
    (entity,) = loaded._instance(0).web.kinds["A"]
    env = loaded.env()
    env.reset()
    assert entity.url in env.step({"name": "web_search", "arguments": {"queries": ["Ann Lee"]}}).observation


def test_the_example_in_the_docs_earns_1():
    (source,) = re.findall(r"```scn\n(.*?)```", (ROOT / "docs/worlds.md").read_text(encoding="utf-8"), re.DOTALL)
    loaded = scenario.loads(source)
    env = loaded.env()
    for seed in range(10):
        env.reset(seed=seed)
        assert scripts.play(env, scripts.moves(env, scripts.solution_of(loaded))).reward == 1
