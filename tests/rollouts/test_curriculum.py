"""The sampler by itself, as a trainer's loop would use it."""

import json
import random
from collections import Counter

import pytest

import scenario
from benchmarks.curriculum import SKILL, quiz
from scenario import Curriculum, ScenarioError
from tests.support.scripted import EXAMPLES, source


def play(curriculum, seeds, skill=SKILL, group=8):
    lessons = []
    for seed in seeds:
        lesson, rng = curriculum.draw(seed), random.Random(seed)
        chance = skill[lesson.label][lesson.params["difficulty"] - 1]
        curriculum.record(lesson, [rng.random() < chance for _ in range(group)])
        lessons.append((lesson.label, lesson.params["difficulty"]))
    return lessons


def feed(curriculum, rewards, groups):
    for seed in range(groups):
        curriculum.record(curriculum.draw(seed), rewards)
    (standing,) = curriculum.standings.values()
    return standing


def four(**options):
    return Curriculum([quiz(name) for name in SKILL], **options)


def graded(declaration, params=None):
    return scenario.loads(source(f"{declaration}\nreward r {{ score: 1 }}"), params)


@pytest.mark.parametrize("group", [1, 8])
def test_each_scenario_climbs_to_where_the_policy_stops_passing(group):
    curriculum = four()
    play(curriculum, range(2000), group=group)
    levels = {name: standing.level for name, standing in curriculum.standings.items()}
    assert levels == {"mastered": 5, "strong": 4, "weak": 2, "hopeless": 1}


def test_it_follows_a_policy_that_learns_and_one_that_forgets():
    curriculum, levels = Curriculum(quiz("one")), []
    for start, skill in enumerate([[0.5, 0, 0, 0, 0], [1, 1, 1, 0.5, 0], [1, 0.5, 0, 0, 0]]):
        play(curriculum, range(start * 200, start * 200 + 200), {"one": skill})
        levels.append(curriculum.standings["one"].level)
    assert levels == [1, 4, 2]


def test_a_scenario_whose_groups_score_alike_is_drawn_less_but_comes_back_when_they_differ():
    curriculum = Curriculum([quiz("flat"), quiz("live")])
    skill = {"flat": [0] * 5, "live": [0.5] * 5}
    play(curriculum, range(300), skill)
    assert curriculum.standings["flat"].share == pytest.approx(0.05 / 1.05, rel=0.1)
    assert 20 < Counter(play(curriculum, range(300, 1300), skill))["flat", 1] < 80
    play(curriculum, range(1300, 1600), skill | {"flat": [0.5] * 5})
    assert curriculum.standings["flat"].share == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("rewards", "groups", "options", "level"),
    [
        ([1] * 9 + [0], 8, {}, 2),
        ([1] * 8 + [0] * 2, 40, {}, 1),
        ([1] * 8 + [0] * 2, 8, {"target": 0.8}, 2),
        ([1] * 100, 7, {}, 1),
        ([1], 31, {}, 1),
        ([1], 32, {}, 2),
        ([0.8] * 4, 8, {}, 1),
        ([0.8] * 4, 8, {"pass_reward": 0.8}, 2),
        ([1, 1, 1, 1, None, float("nan")], 8, {}, 2),
    ],
)
def test_when_a_level_goes_up(rewards, groups, options, level):
    assert feed(Curriculum(quiz("one"), **options), rewards, groups).level == level


@pytest.mark.parametrize(("rewards", "level"), [([0, 0, 0, 0], 1), ([0, 0.5, 0, 0.2], 2), ([None] * 4, 2)])
def test_a_level_goes_down_only_if_its_valid_groups_fail_alike(rewards, level):
    curriculum = Curriculum(quiz("one"))
    feed(curriculum, [1] * 4, 8)
    assert feed(curriculum, rewards, 8).level == level


def test_an_outage_changes_nothing_and_a_lone_valid_episode_is_no_alike_group():
    curriculum = four()
    before = curriculum.state_dict()
    for seed in range(50):
        curriculum.record(curriculum.draw(seed), [None] * 8)
    assert curriculum.state_dict() == before
    for seed in range(50):
        curriculum.record(curriculum.draw(seed), [0, None])
    assert [standing.share for standing in curriculum.standings.values()] == [0.25] * 4


def test_late_results_of_an_easier_level_do_not_raise_the_next():
    curriculum = Curriculum(quiz("one"))
    for lesson in [curriculum.draw(seed) for seed in range(100)]:
        curriculum.record(lesson, [1] * 8)
    assert curriculum.standings["one"] == (2, None, 1, 100)


def test_the_seed_decides_the_draws():
    assert play(four(seed=1), range(50)) == play(four(seed=1), range(50)) != play(four(seed=2), range(50))


@pytest.mark.parametrize("stop", [0, 37, 150])
def test_a_saved_state_goes_on_as_if_it_had_not_stopped(stop):
    whole, first, second = four(), four(), four()
    lessons = play(first, range(stop))
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert lessons + play(second, range(stop, 300)) == play(whole, range(300))
    assert second.state_dict() == whole.state_dict()


ONE = {"levels": [1, 2, 3, 4, 5], "at": 2, "signals": [0.3, 0.3, 0.25, 1, 1], "recent": [[3, 4, True]], "groups": 17}
VERSION_1 = {"format": "scenario.curriculum", "version": 1, "parameter": "difficulty", "scenarios": {"one": ONE}}


def test_version_1_opens_and_a_new_scenario_starts_afresh():
    curriculum = Curriculum([quiz("one"), quiz("new")])
    curriculum.load_state_dict(VERSION_1)
    assert curriculum.standings == {"one": (3, 0.75, 0.2, 17), "new": (1, None, 0.8, 0)}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("state.json", "not a curriculum's state"),
        (VERSION_1 | {"version": 2}, "newer release"),
        (VERSION_1 | {"parameter": "size"}, "on `size`"),
        (VERSION_1 | {"scenarios": {"one": ONE, "gone": ONE}}, "has gone, which"),
        (VERSION_1 | {"scenarios": {"one": ONE | {"levels": [2, 3, 4, 5, 6]}}}, "The levels of one"),
        (VERSION_1 | {"scenarios": {"one": ONE | {"at": 5}}}, "damaged at `scenarios.one`"),
        (VERSION_1 | {"scenarios": {"one": ONE | {"recent": [[0, 0, False]]}}}, "scenarios.one.recent.0.1"),
    ],
)
def test_another_state_is_refused_and_changes_nothing(state, message):
    curriculum = Curriculum(quiz("one"))
    with pytest.raises(ScenarioError, match=message):
        curriculum.load_state_dict(state)
    assert curriculum.standings["one"] == (1, None, 1, 0)


@pytest.mark.parametrize(
    ("declaration", "options", "levels"),
    [
        ("param difficulty: 0..2 = 1", {}, [0, 1, 2]),
        ("param difficulty: 0..100 = 1", {}, list(range(0, 101, 10))),
        ("param difficulty: 0.0..0.5 = 0.1", {}, [n / 20 for n in range(11)]),
        ("param difficulty: 4 | 1 | 2 = 1", {}, [1, 2, 4]),
        ('param difficulty: "mild" | "hard" = "hard"', {}, ["mild", "hard"]),
        ("param page = 8", {"parameter": "page", "levels": range(8, 0, -3)}, [8, 5, 2]),
        ("param page = 8", {}, [None]),
    ],
)
def test_the_levels_come_from_the_type_or_are_given(declaration, options, levels):
    curriculum = Curriculum(graded(declaration), **options)
    assert [*dict.fromkeys(feed(curriculum, [1] * 4, 1).level for _ in range(100))] == levels


def test_a_mix_gives_the_weights_and_a_parameter_that_is_set_stays(tmp_path):
    billing = str(EXAMPLES / "billing_api.scn")
    entries = [{"file": billing, "weight": 3}, {"file": billing, "params": {"difficulty": 3}}]
    (tmp_path / "mix.json").write_text(json.dumps({"scenarios": entries}))
    curriculum = Curriculum(tmp_path / "mix.json")
    drawn = Counter(curriculum.draw(seed).scenario.params["difficulty"] for seed in range(1000))
    assert drawn.keys() == {1, 3} and 700 < drawn[1] < 800
    assert curriculum.standings["billing_api difficulty=3"] == (None, None, 0.25, 0)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: Curriculum(graded("param difficulty = 2")), "gives no levels"),
        (lambda: Curriculum(quiz("one"), parameter="dificulty"), "did you mean `difficulty`"),
        (lambda: Curriculum(graded(""), levels=[1]), "has a parameter `difficulty`"),
        (lambda: Curriculum(quiz("one"), levels=[1, 9]), "does not fit its type"),
        (lambda: Curriculum(quiz("one"), levels=[1, 1]), "must all differ"),
        (lambda: Curriculum(quiz("one"), levels="1..3"), "are a list"),
        (lambda: Curriculum(quiz("one"), levels=[]), "are a list"),
        (lambda: Curriculum(quiz("one"), target=90), "is a pass rate"),
        (lambda: Curriculum(quiz("one"), seed="a"), "is an integer"),
        (lambda: Curriculum([quiz("one"), quiz("one")]), "given twice"),
        (lambda: Curriculum(scenario.loads(source(""))), "has no `reward`"),
        (lambda: four().record(Curriculum(quiz("one")).draw(0), [1]), "has drawn"),
        (lambda: four().record(four().draw(0), 1.0), "for each member"),
        (lambda: four().record(four().draw(0), ["1"]), "for each member"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(ScenarioError, match=message):
        slip()
