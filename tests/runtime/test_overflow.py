"""A history that outgrows the model's window."""

from itertools import pairwise

import pytest

import scenario
from scenario.errors import ContextOverflow
from tests.support.scripted import Scripted, call, started, tagged

TEXT = """hidden { n: 0, same: "untouched" }
    tool set(to: int) { n = to }
    task { prompt: "Go.", max_turns: 100 }"""
LS = call("bash", command="ls")


def window_of(turns):
    def reply(request):
        return ContextOverflow("Too long.") if len(request.messages) > 2 * turns else tagged("me@box:/srv$ ")

    return Scripted(reply)


@pytest.mark.parametrize("control", ["enforced", "prompted"])
def test_the_oldest_turns_go_in_large_steps_and_the_trace_says_so(control):
    model = window_of(16)
    env = started(TEXT, model, domain="terminal", control=control)
    env.step(call("set", to=777))
    for _ in range(40):
        env.step(LS)
    cuts = [turn.number for turn in env.trace.turns if turn.notes]
    assert cuts == [17, 25, 33, 41] and "first 8 turns were dropped" in env.trace.turns[16].notes[0]
    fitted = [request.messages for request in model.requests if len(request.messages) <= 32]
    assert sum(after[: len(before) - 1] != before[:-1] for before, after in pairwise(fitted)) == len(cuts)
    assert "- `n` = 777" in fitted[-1][-1]["content"] and "untouched" not in fitted[-1][-1]["content"]
    assert fitted[-1][1]["content"].startswith("### Turn 33\n**Current State:**\nme@box:/srv$ ")
    assert scenario.replay(env.trace).difference is None


def test_a_value_that_is_back_at_its_start_is_restated_too():
    model = window_of(4)
    env = started(TEXT, model, domain="terminal")
    for action in (LS, call("set", to=5), LS, call("set", to=0), LS):
        env.step(action)
    assert "- `n` = 5" in model.sent() and "- `n` = 0" in model.requests[-1].messages[-1]["content"]


def test_what_cannot_fit_at_all_raises_and_forgets_nothing():
    fits = iter([True, True, False, False, False, True])
    model = Scripted(lambda request: tagged("me@box:~$ ") if next(fits) else ContextOverflow("Too long."))
    env = started(TEXT, model, domain="terminal")
    env.step(LS)
    env.step(LS)
    with pytest.raises(scenario.SimulationError, match="Too long"):
        env.step(LS)
    env.step(LS)
    assert [len(request.messages) for request in model.requests] == [2, 4, 6, 4, 2, 6]
