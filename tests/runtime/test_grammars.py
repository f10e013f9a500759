import re

import pytest

import scenario
from scenario.runtime.replies import CLOSE, OPEN, TAGGED, stating
from tests.support.scripted import Scripted, call, started, tagged


@pytest.mark.parametrize("text", ["ok", "<p>a</p> <pre>b</pre>\nc", "  indented\n$ ", '{"a": 1}'])
def test_the_tags_take_any_observation(text):
    assert re.fullmatch(TAGGED, tagged(text))


@pytest.mark.parametrize(
    "text", [OPEN + CLOSE, tagged(""), tagged(" "), tagged(f"a {OPEN}"), tagged("a") + " and " + tagged("b")]
)
def test_the_tags_take_no_empty_observation_and_nothing_after_the_first(text):
    assert not re.fullmatch(TAGGED, text)


def test_facts_are_text_in_the_pattern():
    pattern = stating(["a.b (c)", 40])
    assert re.fullmatch(pattern, tagged("Order a.b (c) cost 40 dollars."))
    assert not re.fullmatch(pattern, tagged("Order aXb c cost 40 dollars."))


@pytest.mark.parametrize(("more", "last"), [("", stating(["A-1"])), (', fallback="A-1"', None)])
def test_only_a_last_try_with_no_fallback_is_steered_to_its_facts(more, last):
    model = Scripted(lambda request: tagged("Nothing of note."))
    env = started(f'tool t() {{ return simulate("Notes.", facts=["A-1"]{more}) }}', model)
    if more:
        assert env.step(call("t")).source == "fallback"
    else:
        with pytest.raises(scenario.SimulationError):
            env.step(call("t"))
    assert [request.regex for request in model.requests] == [None, None, last]
