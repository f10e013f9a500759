"""The questions on `std.worlds.isles`. `SCENARIO_WORLD_SEEDS=1000` asks them of every variant."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

import scenario
from benchmarks.questions import one_search_finds
from scenario_compiler.core.dice import Dice
from scenario_compiler.text.mentions import mentions
from scenario_compiler.worlds.links import links_in
from scenario_compiler.worlds.questions import KINDS, NO_ANSWER_NOTES, ask, ask_table
from tests.compiler.worlds.isles_reader import Reader

EXAMPLE = Path(__file__).parents[3] / "examples" / "deep_search.scn"
LEVELS = range(1, 6)


@pytest.fixture(scope="module")
def example():
    return scenario.load(EXAMPLE)


@pytest.fixture(scope="module", params=range(int(os.environ.get("SCENARIO_WORLD_SEEDS", "1"))))
def world(request, example):
    return example._instance(request.param).web


@pytest.fixture(scope="module")
def reader(world):
    return Reader([(page.title, page.date, page.text) for page in world.pages.values()])


def asked(world, count, **options):
    return [ask(Dice(1000 * world.variant + turn), world, **options) for turn in range(count)]


@pytest.mark.parametrize("options", [{"difficulty": it} for it in LEVELS] + [{"kinds": [it]} for it in KINDS], ids=str)
def test_a_reader_of_the_pages_finds_the_answer_and_no_other(world, reader, options):
    for question in asked(world, 15, **options):
        assert reader.answers(question["text"]) == {question["answer"]}, question["text"]
        assert not re.search(
            r"\b(Find|Look up|Then|take the one|pick the one)\b|[Tt]hey are [a-z ]+s[.;]", question["text"]
        )


@pytest.mark.parametrize(("difficulty", "rows"), [(1, range(3, 7)), (3, range(20, 36)), (5, range(40, 101))])
def test_a_reader_of_the_pages_fills_in_the_table(world, reader, difficulty, rows):
    for turn, kind in enumerate(["Vessel", "Company", "Person"]):
        table = ask_table(Dice(3 * world.variant + turn), world, world.kinds[kind], difficulty=difficulty)
        found, wanted = (
            sorted(it, key=lambda row: row["name"]) for it in (reader.table(table["text"]), table["answer"])
        )
        assert found == wanted and len(wanted) in rows, table["text"]
        assert difficulty < 5 or len(table["pages"]) > 1.3 * len(wanted)


def test_the_pages_of_a_question_can_be_reached_in_order_and_state_its_facts(world):
    for question in (it for level in LEVELS for it in asked(world, 6, difficulty=level)):
        seen = set()
        for page in map(world.pages.get, question["pages"]):
            assert page.reliable and (page.listed or page.url in seen)
            seen |= {link.url for link in links_in(page.text, page.url)}
        text = "\n".join(world.pages[url].text for url in question["pages"])
        needed = [fact for fact in question["facts"][:1] if question["answer"] != "unknown"]
        assert all(mentions(text, fact["value"]) for fact in needed)


def test_each_vague_clue_is_needed_and_none_is_a_name(world, reader):
    for question in asked(world, 10, difficulty=5, kinds=["clues"]):
        clues, text = question["clues"], question["text"]
        assert len(clues) >= 4 and not any(name in text for name in reader.kinds)
        if "; " in text:
            first, _, *rest = text.split("; ")
            reader.answers("; ".join([first, *rest]))
            assert len(reader.that) > 1, text


def test_nothing_in_its_words_marks_a_question_that_has_no_answer(world):
    questions = asked(world, 200, difficulty=2)
    assert all(question["text"].endswith(NO_ANSWER_NOTES[0]) for question in questions)
    doubtful = Counter(
        it["answer"] == "unknown" for it in questions if re.search("(auditor|insurer)( of|\\?)", it["text"])
    )
    assert 5 <= sum(it["answer"] == "unknown" for it in questions) <= 40 and doubtful[False] >= 3


def test_one_search_finds_most_of_the_easiest_and_few_of_the_hardest(world):
    def share(difficulty):
        questions = [it for it in asked(world, 20, difficulty=difficulty) if it["answer"] != "unknown"]
        return sum(one_search_finds(world, question) for question in questions) / len(questions)

    assert share(1) > 0.5 and share(5) < 0.2


@pytest.mark.parametrize("difficulty", LEVELS)
def test_a_chinese_question_is_the_english_one_in_other_words(world, reader, difficulty):
    for english, chinese in zip(
        *(asked(world, 10, difficulty=difficulty, language=it) for it in ("en", "zh")), strict=True
    ):
        assert chinese | {"text": ""} == english | {"text": ""}
        text = chinese["text"]
        assert {it for it in reader.kinds if it in text} == {it for it in reader.kinds if it in english["text"]}
        assert not re.search(r"\b(the|of|is|was|whose)\b|_|None", text) and re.search("[。？]$", text), text


@pytest.mark.parametrize("params", [{"difficulty": 5, "language": "zh"}, {"difficulty": 3, "table": True}], ids=str)
def test_the_solution_earns_1(params):
    [trace] = scenario.rollout(scenario.load(EXAMPLE, params), [0]).traces()
    assert trace.reward == 1
