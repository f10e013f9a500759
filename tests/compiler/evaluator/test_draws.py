import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import scenario
from tests.support.scripted import EXAMPLES, call, source, started
from tests.support.values import refusal, value

EVERY_DRAW = """[
  randint(1, 1000), randint(0, 10 ** 30), choice(1..50), choice(1..3, weights=[1, 5, 2]), sample(1..20, 3),
  shuffle(1..5), uniform(1, 2), normal(10, 2), chance(0.5), date_between("2040-01-01", "2049-12-31"),
  [unique(randint(1, 3)) for n in 1..3]
]"""
RELEASED = {
    0: "[606, 696298640513275020017309674718, 15, 2, [15, 19, 3], [5, 3, 2, 4, 1], 1.6719470391997318, "
    '12.258136454, true, "2042-05-28", [1, 3, 2]]',
    -7: "[800, 319002868717621103759742174750, 7, 1, [1, 15, 8], [4, 5, 2, 1, 3], 1.404801262783089, "
    '11.752150362, false, "2048-01-08", [1, 2, 3]]',
    1180591620717411303424: "[171, 17818081912212480248230390413, "
    "42, 2, [6, 14, 7], [5, 2, 3, 4, 1], 1.8164722348829447, "
    '9.997372918, true, "2042-06-13", [3, 1, 2]]',
}


@pytest.mark.parametrize(("seed", "expected"), RELEASED.items())
def test_a_released_seed_keeps_its_draws(seed, expected):
    assert value("drawn", f"let drawn = {EVERY_DRAW}", seed) == json.loads(expected)


def test_a_released_seed_keeps_its_luck_and_its_bodys_draws():
    env = started("tool roll() { return randint(1, 100) }\nperturb p { chance: 0.3, effect: fail(choice(-9..-1)) }")
    assert [int(env.step(call("roll")).observation) for _ in range(12)] == [
        -2,
        -1,
        80,
        49,
        51,
        21,
        77,
        -2,
        97,
        63,
        32,
        52,
    ]


def test_other_declarations_do_not_move_a_draw():
    alone = value("x", "let x = randint(1, 10 ** 9)", seed=5)
    others = "let a = randint(1, 9)\nhidden { h: shuffle(1..9) }\nlet x = randint(1, 10 ** 9)\nlet z = uniform(0, 1)"
    assert value("x", others, seed=5) == alone
    assert value("y", "let y = randint(1, 10 ** 9)", seed=5) != alone


def test_a_body_draws_by_its_own_calls_number():
    tools = "tool roll() { return randint(1, 10 ** 9) }\ntool other() { return randint(1, 9) }"
    first, second = started(tools), started(tools)
    second.step(call("other"))
    rolls = [[env.step(call("roll")).observation for _ in range(2)] for env in (first, second)]
    assert rolls[0] == rolls[1]
    assert rolls[0][0] != rolls[0][1]


def test_threads_draw_the_same():
    loaded = scenario.load(EXAMPLES / "refund_desk.scn")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(loaded.compile, range(32)))
    assert together == [loaded.compile(seed) for seed in range(32)]


def test_draws_of_neighbouring_seeds_and_names_are_even_and_independent():
    loaded = scenario.loads(source("hidden { a: randint(0, 3), b: choice(0..3, weights=[1, 1, 1, 1]) }"))
    env, pairs = loaded.env(), Counter()
    for seed in range(4800):
        env.reset(seed)
        pairs[tuple(env.state.values())] += 1
    chi_square = sum((count - 300) ** 2 / 300 for count in pairs.values())
    assert len(pairs) == 16
    assert chi_square < 37.7  # 15 degrees of freedom, p = 0.001


def test_a_weight_of_zero_is_never_drawn():
    assert set(value("[choice([1, 2, 3, 4], weights=[0, 1, 2, 0]) for n in 1..300]")) == {2, 3}


def test_require_redraws_before_other_code_meets_the_draw():
    declarations = "let share = 6 / n\nlet n = randint(0, 1)\nrequire n > 0"
    assert {value("share", declarations, seed) for seed in range(20)} == {6}


def test_a_require_that_never_holds_is_named():
    message = refusal("n", "let n = randint(1, 6)\nrequire n > 6")
    assert "1,000 tries" in message
    assert "require n > 6" in message


def test_unique_says_when_it_runs_out():
    assert "no new value" in refusal("[unique(randint(1, 2)) for n in 1..3]")
