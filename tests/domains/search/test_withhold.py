import pytest

import scenario
from scenario_compiler.text.hits import parse_hits
from tests.support.scripted import Scripted, call, source, started, tagged

# `pick` changes only whom Ann Lee works for.
WORLD = """
param pick = 0
world w {
  entity Firm[3] { name: ["Acme Mining", "Borax Freight", "Corvo Farms"][index] }
  entity Person[7] {
    name: ["Ann Lee", "Bo Kim", "Cy Roy", "Di Fox", "Ed Orr", "Flo Yu", "Gus Poe"][index]
    employer: Firm[pick if index == 0 else index % 3]
    age: 31 + index
  }
  page firm for f in Firm { url: f"https://{slug(f.name)}.example/", title: f.name, text: f"{f.name} is a firm." }
  page person for p in Person {
    url: f"https://people.example/{slug(p.name)}"
    title: p.name
    text: f"{p.name} likes chess. They work for [{p.employer}]({url(p.employer)}). They are {p.age}."
  }
  page staff for f in Firm {
    url: f"https://{slug(f.name)}.example/staff"
    title: f"Staff of {f.name}"
    text: "We employ:\\n\\n" + join([f"- {p}" for p in where(Person, employer=f)], "\\n")
  }
  page gossip {
    url: "https://gossip.example/"
    title: "Gossip"
    text: f"Ann Lee was at the fair.\\n\\nShe has joined {Person[0].employer}. It rained."
  }
}
"""
ANN = "perturb p { on: web_search, effect: withhold({facts: [{subject: Person[0], value: Person[0].employer}]}) }"
FIRMS = ["Acme Mining", "Borax Freight", "Corvo Farms"]
QUERIES = [
    "Ann Lee",
    "Ann Lee work employer",
    "joined",
    *FIRMS,
    *(f"Ann Lee {it}" for it in FIRMS),
    '"Ann Lee" "Acme Mining"',
]


def search(env, query):
    return env.step(call("web_search", queries=[query])).observation


def web(more, **params):
    env = scenario.loads(source(WORLD + more, "search"), params).env()
    env.reset(0)
    return env


def test_every_search_is_the_same_whatever_the_answer():
    seen = [[search(env, query) for query in QUERIES] for env in (web(ANN, pick=pick) for pick in range(3))]
    assert seen[0] == seen[1] == seen[2]
    assert search(web("", pick=0), "Ann Lee") != search(web("", pick=1), "Ann Lee")


def test_the_answers_own_pages_are_found_and_the_fact_is_on_its_page():
    env = web(ANN)
    hits = parse_hits(search(env, "Acme Mining"))
    assert hits[0].title == "Acme Mining" and "Staff of Acme Mining" in [hit.title for hit in hits]
    assert parse_hits(search(env, "Ann Lee"))[0].snippet == "Ann Lee likes chess. They are 31."
    assert "Acme Mining" in env.step(call("web_extractor", url="https://people.example/ann-lee")).observation


def test_one_episodes_blind_does_not_reach_anothers_search():
    scn = scenario.loads(source(WORLD + ANN.replace("effect", "calls: 2, effect"), "search"))
    first, second = scn.env(), scn.env()
    first.reset(0), second.reset(0)
    plain, blind = search(first, "Ann Lee"), search(first, "Ann Lee")
    assert plain != blind and [search(second, "Ann Lee"), search(first, "Ann Lee")] == [plain, plain]
    assert search(second, "Ann Lee") == blind


def test_two_withholds_and_a_hide_all_hold():
    more = """
    perturb q { on: web_search, effect: withhold({facts: [{subject: Person[0], value: 31}]}) }
    perturb h { on: web_search, effect: hide("Gossip") }
    """
    assert [(hit.title, hit.snippet) for hit in parse_hits(search(web(ANN + more), "Ann Lee"))] == [
        ("Ann Lee", "Ann Lee likes chess.")
    ]


def asking(question):
    env = web(f"let question = {question}\nperturb p {{ on: web_search, effect: withhold(question) }}")
    return env, env._episode.instance.values["question"]


def test_a_count_cannot_be_read_off_the_hits_but_its_list_is_found():
    env, question = asking('ask(w, hops=1, kinds=["count"])')
    firm = question["facts"][0]["value"].name
    shown = search(env, firm)
    assert f"Staff of {firm}" in shown and not any(member.name in shown for member in question["evidence"])


def test_neither_rival_of_a_comparison_shows_its_figure():
    env, question = asking('ask(w, hops=1, kinds=["comparison"])')
    for rival in question["evidence"]:
        assert parse_hits(search(env, f"{rival} are work"))[0].snippet == f"{rival} likes chess."


def test_a_table_keeps_its_cells_back_and_its_rows_are_found_by_the_condition():
    env, question = asking('ask_table(Person, rows=3, columns=["age"])')
    hits = {hit.title: hit.snippet for hit in parse_hits(search(env, "Acme Mining"))}
    assert [row["name"] for row in question["answer"]] == ["Ann Lee", "Di Fox", "Gus Poe"]
    assert all(str(row["age"]) not in hits[row["name"]] for row in question["answer"])


def test_where_each_has_its_own_partner_the_one_without_does_not_stand_out():
    world = """world w {
      entity Boss[3] { name: ["Ann Lee", "Bo Kim", "Cy Roy"][index] }
      entity Mill[3] { name: ["Ash Mill", "Elm Mill", "Oak Mill"][index], manager: Boss[index] }
      page boss for b in Boss { url: f"https://b.example/{b.name}", title: b.name
        text: f"Tall. Runs {where(Mill, manager=b)[0]}." }
    }
    perturb p { on: web_search, effect: withhold({facts: [{subject: Mill[0], value: Boss[0]}]}) }"""
    env = started(world, domain="search")
    assert [parse_hits(search(env, name))[0].snippet for name in ("Ann Lee", "Bo Kim", "Cy Roy")] == ["Tall."] * 3


def test_the_answers_own_page_loses_only_the_sentence_that_names_the_subject():
    env = web("perturb p { on: web_search, effect: withhold({facts: [{subject: Firm[0], value: Person[0]}]}) }")
    for name, age in (("Ann Lee", 31), ("Di Fox", 34)):  # Di Fox works there too, and must not stand out from her.
        assert parse_hits(search(env, name))[0].snippet == f"{name} likes chess. They are {age}."


def test_the_gaps_do_not_single_out_the_captains_shipmates():
    world = """world w {
      entity Ship[2] { name: ["Tern", "Petrel"][index], captain: Hand[index] }
      entity Hand[70] { name: unique(person_name()), came_on: Ship[index % 2] }
      page hand for h in Hand { url: f"https://h.example/{h.name}", title: h.name, text: f"Tall. Came on {h.came_on}." }
    }
    perturb p { on: web_search, effect: withhold({facts: [{subject: Ship[0], value: Hand[0]}]}) }"""
    env = started(world, domain="search")
    assert {hit.snippet for hit in parse_hits(search(env, "tall"))} == {"Tall."}


def test_a_hit_that_the_model_invents_does_not_state_the_fact():
    effect = 'perturb p { on: web_search, effect: withhold({facts: [{subject: "Ann Lee", value: "Acme"}]}) }'
    blog = "[1] https://blog.example/\nTitle: Ann Lee's blog\nSnippet: Hello.{}\nDate: N/A\n\n"
    firm = "[2] https://acme.example/\nTitle: Acme\nSnippet: A firm.\nDate: N/A"
    env = started(effect, Scripted(tagged(blog.format(" I am at Acme.") + firm)), domain="search")
    assert search(env, "Ann Lee") == blog.format("") + firm


def test_the_whole_prompt_says_what_is_withheld():
    assert "\nAnn Lee: Acme Mining" in web(ANN).scenario.compile(0).system_prompt


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ('{answer: "x"}', "needs a question with its `facts`"),
        ("{facts: [1]}", "`facts` must be a list of records"),
        (
            "{facts: [{subject: 1, value: [2]}]}",
            "the `value` of a fact must be an entity, text or a number, not a list",
        ),
        ('"Acme"', "a record"),
    ],
)
def test_what_is_no_question_is_refused(argument, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        search(web(f"perturb p {{ on: web_search, effect: withhold({argument}) }}"), "Ann")


def test_a_preview_is_never_a_bare_date():
    world = 'world w { page p { url: "https://a.example/", title: "Ash Dome", text: "Ash Dome. 2046-10-27." } }'
    assert parse_hits(search(started(world, domain="search"), "Ash"))[0].snippet == "Ash Dome. 2046-10-27."
