import datetime

import pytest

import scenario
from tests.support.scripted import source
from tests.support.values import value

PARAMS = """
param level: 1..3 = 2
param rate = 0.5
param size = level * 10
param mode: "easy" | "hard" = "easy"
param day = date("2041-03-09")
param tags: list[str] = []
"""


def test_a_default_may_follow_another_parameter():
    assert value("[level, size]", PARAMS, level=3) == [3, 30]


def test_given_values_follow_the_rule_for_tools_arguments():
    given = {"level": "3", "rate": 1, "size": 7.0, "day": datetime.date(2050, 1, 31), "tags": ("a",)}
    assert repr(value("[level, rate, size, day + 1, tags]", PARAMS, **given)) == "[3, 1.0, 7, '2050-02-01', ['a']]"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"level": 4}, "maximum of 3"),
        ({"level": True}, "integer"),
        ({"size": 1.5}, "integer"),
        ({"rate": float("nan")}, "not JSON data"),
        ({"mode": "medium"}, "not one of"),
        ({"day": "soon"}, "needs a date"),
        ({"tags": [1]}, "string"),
        ({"levle": 1}, "did you mean `level`?"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(given, words):
    with pytest.raises(scenario.CompileError) as raised:
        scenario.loads(source(PARAMS), given)
    assert words in str(raised.value)


def test_reset_sets_parameters_for_one_episode_over_the_scenarios():
    env = scenario.loads(source(PARAMS + 'task { prompt: f"{level} {mode} {size}" }'), {"mode": "hard"}).env()
    assert [env.reset(0, params={"level": 1}).task, env.reset(0).task] == ["1 hard 10", "2 hard 20"]


def test_changing_what_was_passed_or_returned_changes_no_episode():
    tags = ["a"]
    loaded = scenario.loads(source(PARAMS + "hidden { kept: tags }\ntool t(x: int)"), {"tags": tags})
    env = loaded.env()
    env.reset(0).tools[0]["function"]["parameters"]["required"].clear()
    for leaked in (tags, loaded.params["tags"], env.state["kept"]):
        leaked.append("b")
    assert env.reset(0).tools[0]["function"]["parameters"]["required"] == ["x"]
    assert env.state == {"kept": ["a"]}
