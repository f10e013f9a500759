import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, Entity
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.questions import KINDS, ask
from tests.compiler.worlds.tiny import plainly, world_of

TOWNS = [
    {"name": "Ashby", "founded": Date("1901-02-03"), "mayor": "@Ann Lee", "population": 5100},
    {"name": "Brill", "founded": Date("1950-06-07"), "mayor": "@Bo Kim", "population": 5100},
    {"name": "Crewe", "founded": Date("1950-06-07"), "mayor": "@Bo Kim", "population": 900},
]
PEOPLE = [
    {"name": "Ann Lee", "lives_in": "@Brill", "trade": "baker", "_pin": 7711},
    {"name": "Bo Kim", "lives_in": "@Brill", "trade": "Baker", "_pin": 7712},
    {"name": "Cy Roy", "lives_in": "@Ashby", "trade": "smith", "_pin": 7713},
]


def questions(world, count=60, **options):
    return [ask(Dice(seed), world, **options) for seed in range(count)]


def outcomes(world, **options):
    """Each different question, as its evidence and then its answer."""
    return {(*map(str, it["evidence"]), it["answer"]) for it in questions(world, **options)}


def every_chain(world, hops):
    """The definition of a question of forward hops, by brute force."""
    paths = [[entity] for kind in world.kinds.values() for entity in kind]
    for _ in range(hops - 1):
        paths = [
            [*path, to] for path in paths for to in path[-1].cells.values() if isinstance(to, Entity) and to not in path
        ]
    for path in paths:
        pages = [world.pages[entity.url] for entity in path]
        elsewhere = [page.text for page in pages[:-1]] + [text for page in pages for text in (page.url, page.title)]
        for value in path[-1].cells.values():
            if value is not None and not any(mentions(text, value) for text in elsewhere):
                yield (*map(str, path), str(value))


NAMES = ["Alder", "Birch", "Cedar", "Damson", "Elder"]
LINK = st.sampled_from([None, *(f"@{name}" for name in NAMES)])
CELLS = st.fixed_dictionaries({"left": LINK, "right": LINK, "colour": st.sampled_from([None, "red", "blue"])})


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(CELLS, min_size=5, max_size=5), st.integers(1, 5), st.integers(0, 99))
def test_a_question_is_found_exactly_when_one_exists(rows, hops, seed):
    world = world_of(Tree=[{"name": name, **row} for name, row in zip(NAMES, rows, strict=True)])
    possible = set(every_chain(world, hops))
    if not possible:
        with pytest.raises(Fault, match=f"no hops question of {hops} hop"):
            ask(Dice(seed), world, hops)
        return
    question = ask(Dice(seed), world, hops)
    assert (*map(str, question["evidence"]), question["answer"]) in possible
    assert question["evidence"][0].name in question["text"] and not mentions(question["text"], question["answer"])


def test_the_one_question_among_thousands_of_entities_is_found():
    world = world_of(Item=[{"name": f"Item {n}", "colour": "red" if n == 1234 else None} for n in range(3_000)])
    assert outcomes(world, count=2, hops=1) == {("Item 1234", "red")}


def test_a_seed_gets_its_question_whatever_was_asked_before():
    used = world_of(Town=TOWNS, Person=PEOPLE)
    questions(used, kinds=["reverse", "description", "count"])
    assert [it["text"] for it in questions(used)] == [
        it["text"] for it in questions(world_of(Town=TOWNS, Person=PEOPLE))
    ]


def test_a_kind_that_the_world_cannot_supply_gives_way_to_the_others():
    def texts(worlds):
        return [ask(Dice(seed), world, kinds=["count", "hops"])["text"] for seed, world in enumerate(worlds)]

    def world():
        return world_of(Town=TOWNS[:1], Person=PEOPLE[2:])

    assert texts([world()] * 20) == texts(world() for _ in range(20))


def test_one_question_has_several_phrasings_and_each_says_how_to_answer():
    texts = {it["text"] for it in questions(world_of(Town=TOWNS[:1], Person=PEOPLE[2:]), skip=["founded", "mayor"])}
    assert len(texts) >= 4 and all("number" in text for text in texts)
    assert "What is the population of the town where Cy Roy lives? Answer with the number only." in texts


def test_scaffolding_and_skipped_fields_are_never_asked_about():
    world = world_of(lambda entity: f"{plainly(entity)} {entity.cells.get('_pin')}", Town=TOWNS, Person=PEOPLE)
    found = outcomes(world, hops=1, skip=["trade", "Town.population", "founded", "mayor"])
    assert {answer for _, answer in found} == {"Ashby", "Brill"}


def test_a_page_that_is_out_of_date_is_no_evidence():
    world = world_of(lambda entity: plainly(entity).replace("Ann Lee.", "Zed Old."), Town=TOWNS, Person=PEOPLE)
    found = outcomes(world, hops=1, skip=["trade", "population", "founded", "lives_in"])
    assert found == {("Brill", "Bo Kim"), ("Crewe", "Bo Kim")}


def test_a_number_that_a_page_holds_by_chance_is_not_stated():
    rows = [{"name": f"Room {chr(65 + n)}x", "floor": n % 3 + 11} for n in range(24)]
    with pytest.raises(Fault, match="no hops question"):
        ask(Dice(0), world_of(lambda room: "It opens from 11 to 12.", Room=rows), hops=1)


def test_an_answer_in_a_title_is_not_asked_for():
    world = world_of(title=lambda entity: f"{entity}, {entity.cells.get('trade')}", Person=PEOPLE, Town=TOWNS)
    assert not {answer for *_, answer in outcomes(world, hops=1)} & {"baker", "Baker", "smith"}


def test_a_name_that_two_kinds_share_comes_with_its_kind():
    world = world_of(Planet=[{"name": "Mercury", "radius": 2440}], Metal=[{"name": "Mercury", "density": 13.5}])
    for question in questions(world, 10, hops=1):
        assert f"the {question['evidence'][0].kind.name.lower()} Mercury" in question["text"]


def test_a_relation_is_followed_backwards_only_where_it_is_unique():
    found = outcomes(world_of(Town=TOWNS, Person=PEOPLE), hops=1, kinds=["reverse"])
    assert found == {("Ashby", "1901-02-03"), ("Ashby", 5100), ("Cy Roy", "smith")}


def test_a_description_fits_one_entity_whatever_the_case_of_its_words():
    found = outcomes(world_of(Person=PEOPLE), hops=1, kinds=["description"])
    assert {subject for subject, _ in found} == {"Cy Roy"}


def test_a_tie_is_never_compared_or_ranked():
    world = world_of(Town=TOWNS, Person=PEOPLE)
    for question in questions(world, hops=1, kinds=["comparison", "superlative"], skip=["founded"]):
        assert "Crewe" in question["evidence"]
        assert len(question["evidence"]) == 2 or question["evidence"][-1] == "Crewe"


def test_a_count_goes_through_lists():
    films = [{"name": name, "cast": cast} for name, cast in [("Up", ["@Ann Lee", "@Bo Kim"]), ("Heat", ["@Bo Kim"])]]
    world = world_of(Film=films, Person=[{"name": person["name"]} for person in PEOPLE])
    question = ask(Dice(0), world, hops=1, kinds=["count"])
    assert (question["answer"], question["evidence"]) == (2, ["Up", "Heat"])
    assert "films" in question["text"] and "whose cast includes Bo Kim" in question["text"]


@pytest.mark.parametrize(
    ("options", "message", "hint"),
    [
        ({"hops": 0}, "`hops` must be a whole number", None),
        ({"hops": 2.5}, "`hops` must be a whole number", None),
        ({"skip": ["trad"]}, "no entity has a field `trad`", "did you mean `trade`?"),
        ({"skip": [1]}, "`skip` must be a list of names", None),
        ({"kinds": ["counts"]}, "no kind of question called `counts`", "did you mean `count`?"),
        ({"kinds": []}, "`kinds` is empty", f"the kinds are {', '.join(KINDS)}"),
        ({"difficulty": 6}, "`difficulty` must be a whole number from 1 to 5, not 6", None),
        ({"language": "fr"}, '`language` must be "en" or "zh", not "fr"', None),
        (
            {"language": "zh"},
            "no `zh` label for `Town`, `Town.founded`",
            'add them to the world: `labels: {zh: {Town: "…"}}`',
        ),
    ],
)
def test_a_wrong_argument_is_named(options, message, hint):
    with pytest.raises(Fault, match=message) as caught:
        ask(Dice(0), world_of(Town=TOWNS, Person=PEOPLE), **options)
    assert caught.value.hint == hint


def test_a_person_is_asked_for_with_who():
    ships = [{"name": "Tern", "captain": "Zyx Qwop"}]
    texts = [question["text"] for question in questions(world_of(Ship=ships), 20, hops=1)]
    assert all("who" in text.lower() for text in texts) and len(set(texts)) > 4


def test_a_null_field_has_no_answer_and_reads_like_one_that_has():
    people = [{"name": "Ann Lee", "manager": None}, {"name": "Bo Kim", "manager": "@Ann Lee"}]
    [question] = questions(world_of(Person=people), 1, hops=1, kinds=["unanswerable"])
    assert (question["answer"], question["evidence"], question["facts"]) == ("unknown", ["Ann Lee"], [])
    assert "Ann Lee's manager" in question["text"] and question["text"].endswith('reply "unknown".')


def test_a_past_value_is_asked_for_only_where_the_page_gives_the_history():
    history = [{"since": Date("2001-05-01"), "value": "Al Ek"}, {"since": Date("2001-05-04"), "value": "Bo Kim"}]
    world = world_of(
        lambda town: "Al Ek from 1 May 2001, Bo Kim from 4 May 2001.", Town=[{"name": "Ashby", "mayor": "Bo Kim"}]
    )
    [town] = world.kinds["Town"]
    town.kind.fields.append("_mayor_history")
    town.cells["_mayor_history"] = history
    for question in questions(world, 10, hops=1, kinds=["as_of"]):
        assert question["answer"] == "Al Ek" and "May 2, 2001" in question["text"]
    world.pages[town.url].text = "Its mayor is Bo Kim, who followed Al Ek."
    world.derived.clear()
    with pytest.raises(Fault, match="no as_of question"):
        ask(Dice(0), world, hops=1, kinds=["as_of"])
