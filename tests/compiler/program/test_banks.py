import pickle

import pytest

import scenario
from tests.support.scripted import source, started
from tests.support.values import refusal, value


def test_a_seed_gets_its_item_and_later_seeds_repeat_the_items_with_new_luck():
    drawn = [value("[job, randint(0, 10**9)]", 'each job in ["a", "b", "c"]', seed) for seed in range(-1, 6)]
    assert "".join(job for job, _ in drawn) == "cabcabc"
    assert len({luck for _, luck in drawn}) == 7


def test_several_give_every_combination_with_the_first_written_turning_fastest():
    declarations = 'let both = f"{size}{colour}"\neach colour in ["r", "g", "b"]\neach size in 1..2'
    assert [value("both", declarations, seed) for seed in range(7)] == ["1r", "1g", "1b", "2r", "2g", "2b", "1r"]
    assert scenario.loads(source(declarations)).size == 6


def test_the_list_follows_the_parameters():
    text = source('param n = 3\nlet all = range(n)\neach job in all\ntask { prompt: f"{job}" }')
    scn = scenario.loads(text, {"n": 5})
    assert (scn.size, scenario.loads(text).size, pickle.loads(pickle.dumps(scn)).size) == (5, 3, 5)
    assert (scn.compile(4).task, scn.compile(4, {"n": 3}).task) == ("4", "1")
    assert scenario.loads(source("")).size is None


def test_require_redraws_the_luck_and_never_the_item():
    declarations = "each n in 0..9\nlet roll = randint(0, 9)\nrequire roll == n"
    assert [value("[n, roll]", declarations, seed) for seed in range(10)] == [[n, n] for n in range(10)]
    assert "did not hold" in refusal("n", "each n in 0..9\nrequire n > 0")


def test_it_moves_no_other_draw():
    assert value("x", "let x = randint(0, 10**9)", 5) == value("x", "each n in 0..9\nlet x = randint(0, 10**9)", 5)


def test_the_list_is_evaluated_once_and_not_at_each_reset():
    asked = []
    text = source("extern fn jobs()\neach job in jobs()\nhidden { left: job.n }")
    env = scenario.loads(text, functions={"jobs": lambda: asked.append(1) or [{"n": 4}, {"n": 5}]}).env()
    assert [env.reset(seed) and env.state["left"] for seed in range(3)] == [4, 5, 4] and asked == [1]


def test_an_item_is_a_constant_that_the_state_copies():
    env = started("each job in [{tags: []}]\nhidden { mine: job }\ntool t() { mine.tags += [1]\n return [mine, job] }")
    assert env.step({"name": "t"}).observation == '[{"tags": [1]}, {"tags": []}]'


def test_an_imported_module_may_hold_the_bank(tmp_path):
    (tmp_path / "bank.scn").write_text('each job in ["a", "b"]')
    (tmp_path / "main.scn").write_text(source('import "./bank.scn"\ntask { prompt: bank.job }'))
    scn = scenario.load(tmp_path / "main.scn")
    assert [scn.compile(seed).task for seed in range(scn.size)] == ["a", "b"]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("[n for n in 1..3 if n > 3]", "this list is empty, so no seed has a `job`"),
        ('get({a: {}}, "a")', "values(record)"),
    ],
)
def test_what_is_no_list_of_items_is_refused(items, message):
    assert message in refusal("job", f"each job in {items}")
