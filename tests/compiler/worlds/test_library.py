"""The library's worlds, through their examples."""

from functools import cache
from pathlib import Path

import pytest

import scenario
from scenario.agents import scripts
from scenario_compiler.text.hits import parse_hits
from scenario_compiler.text.mentions import mentions
from tests.compiler.worlds import searcher
from tests.compiler.worlds.solver import Notes, Solver

EXAMPLES = Path(__file__).parents[3] / "examples"
WORLDS = ["mars_history", "phone_market", "company_intranet"]
TASKS = [f"{world}_{task}" for world in WORLDS for task in ("hops", "table")]
KINDS = ["hops", "reverse", "description", "comparison", "superlative", "count"]


@cache
def example(name):
    return scenario.load(EXAMPLES / f"{name}.scn")


def world_of(name, seed):
    return example(name)._instance(seed).web


def answer_of(name, seed):
    return example(name)._instance(seed).task("answer")


def leaks(observation, question):
    """The hits that name the subject of an answer or of a cell, and show its value."""
    # Field by field: a snippet that ends in "2032." and a date of "August 23, 2031" do not spell 2032-08-23.
    hits = [(hit.url, hit.title, hit.snippet, hit.date or "") for hit in parse_hits(observation)]
    answer = question["answer"]
    rows = answer if isinstance(answer, list) else [{"name": question["evidence"][-1].name, "answer": answer}]
    cells = [(row["name"], cell) for row in rows for field, cell in row.items() if field != "name"]
    return [hit for hit in hits for name, cell in cells if name in str(hit) and any(mentions(it, cell) for it in hit)]


def play_solution(env, name):
    """The solution's reward, and what its searches showed."""
    shown = []

    def watch(move, step):
        if move.kind == "step" and move.value["name"] == "web_search":
            shown.append(step.observation)

    return scripts.play(env, scripts.moves(env, scripts.solution_of(example(name))), watch).reward, shown


@pytest.mark.parametrize("name", ["mars_colony", *TASKS])
def test_the_solution_earns_1_and_no_preview_states_the_answer(name, seeds):
    env = example(name).env()
    for seed in seeds:
        question, answer = env.reset(seed=seed).task, answer_of(name, seed)
        # A search for the answer itself draws previews to the very passages that hold it.
        fishing = [question, str(answer[0] if isinstance(answer, list) else answer)]
        fished = env.step({"name": "web_search", "arguments": {"queries": fishing}}).observation
        reward, shown = play_solution(env, name)
        assert reward == 1, seed
        asked = example(name)._instance(seed).values["question"]
        assert [leak for observation in (fished, *shown) for leak in leaks(observation, asked)] == [], seed


@pytest.mark.parametrize("name", TASKS)
def test_doing_nothing_or_listing_guesses_earns_0(name):
    env, answer = example(name).env(), answer_of(name, 0)
    names = [entity.name for kind in world_of(name, 0).kinds.values() for entity in kind]
    guesses = "\n".join(["name", *names]) if isinstance(answer, list) else ", ".join([str(answer), *names])
    for reply in ("", env.reset(seed=0).task, guesses):
        env.reset(seed=0)
        assert env.submit(reply).reward == 0


@pytest.mark.parametrize("name", WORLDS)
def test_a_world_is_large_and_linked_and_states_every_field(name):
    world = world_of(f"{name}_hops", 0)
    assert example(f"{name}_hops").warnings == []
    assert 300 <= sum(map(len, world.kinds.values())) <= 500 and len(world.kinds) >= 4
    for entity in (entity for kind in world.kinds.values() for entity in kind):
        page = world.pages[entity.url]
        values = [entity.field(field) for field in entity.kind.shown_fields]
        assert [value for value in values if value is not None and not mentions(page.text, value)] == []


def read_every_page(world, dated=lambda page: page.date):
    notes = Notes()
    for page in world.pages.values():
        notes.read(page.title, dated(page), page.text)
    return notes


def test_a_reader_of_the_pages_alone_recovers_every_kind_of_answer(seeds):
    hops, table = example("mars_history_hops").env(), example("mars_history_table").env()
    for seed in seeds:
        notes = read_every_page(world_of("mars_history_hops", seed))
        # Seeds a thousand apart share a variant of the world.
        for turn, kind in enumerate(KINDS * 3):
            question = hops.reset(seed=seed + 1_000 * turn, params={"kinds": [kind], "hops": 1 + turn // 6}).task
            assert hops.submit(Solver(notes).answer(question)).reward == 1, question
        for turn in range(4):
            question = table.reset(seed=seed + 1_000 * turn).task
            assert table.submit(Solver(notes).table(question)).reward == 1, question


def test_a_reader_who_believes_the_oldest_page_is_misled():
    world = world_of("mars_history_hops", 0)
    newest, oldest = read_every_page(world), read_every_page(world, lambda page: f"{9999 - int(page.date[:4])}")
    for habitat in world.kinds["Habitat"]:
        assert (
            oldest.get(habitat.name, "commander") != habitat.field("commander") == newest.get(habitat.name, "commander")
        )


def test_previews_are_enough_only_without_withhold():
    def mean(spoilers, opens_pages):
        env = scenario.load(EXAMPLES / "mars_history_hops.scn", {"kinds": ["hops"], "spoilers": spoilers}).env()
        return sum(searcher.play(env, 1_000 * turn, opens_pages) for turn in range(10)) / 10

    assert mean(spoilers=True, opens_pages=False) >= 0.7
    assert mean(spoilers=False, opens_pages=False) == 0
    assert mean(spoilers=False, opens_pages=True) == 1
