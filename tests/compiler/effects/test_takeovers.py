import json

import pytest

from tests.support.scripted import Scripted, call, started, tagged

COUNTER = """
hidden { n: 0, marks: 0 }
tool bump(by: int = 1) {
  n += by
  return {n: n}
}
"""
HOME = '[  0] | android.widget.Button | text="Alarm" | bounds=[0,0][90,40] | clickable'
POPUP = '[  0] | android.widget.TextView | text="Rate us" | x\n[  1] | android.widget.Button | text="Later" | clickable'
NEXT = '[  0] | android.widget.TextView | text="Alarms" | bounds=[0,0][90,40]'


@pytest.mark.parametrize(
    ("effect", "observation", "failed", "n"),
    [
        ("fail({status: 503})", '{"status": 503}', True, 0),
        ('lose_reply("timed out")', "timed out", True, 1),
        ("ignore({n: 1})", '{"n": 1}', False, 0),
        ("ignore()", "", False, 0),
        ("replace([1, 2])", "[1, 2]", False, 1),
    ],
)
def test_what_the_agent_sees_and_whether_the_call_ran(effect, observation, failed, n):
    env = started(f"{COUNTER}\nperturb p {{ calls: 1, effect: {effect} }}")
    step = env.step(call("bump"))
    assert (step.observation, step.failed, step.perturbations, env.state["n"]) == (observation, failed, ["p"], n)
    assert json.loads(env.step(call("bump")).observation) == {"n": n + 1}


def test_stale_repeats_the_same_call_and_spares_a_first_one():
    env = started(f"{COUNTER}\nperturb p {{ limit: 1, effect: stale() }}")
    steps = [env.step(action) for action in (call("bump"), call("bump", by=5), call("bump", by="1"), call("bump"))]
    assert [json.loads(step.observation)["n"] for step in steps] == [1, 6, 1, 7]
    assert [step.perturbations for step in steps] == [[], [], ["p"], []]


def test_the_first_takeover_wins_and_those_passed_over_keep_their_limit():
    env = started(f"""{COUNTER}
        perturb cut {{ limit: 1, effect: truncate(3), do {{ marks += 100 }} }}
        perturb first {{ calls: 1, effect: fail("first") }}
        perturb second {{ limit: 1, effect: fail("second"), do {{ marks += 1 }} }}
        perturb counted {{ calls: 1, effect: fail("never") }}
        perturb slow {{ effect: delay(10) }}""")
    steps = [env.step(call("bump")) for _ in range(4)]
    assert [step.observation for step in steps] == ["first", "second", '{"n', '{"n": 2}']
    assert [step.perturbations for step in steps] == [["first", "slow"], ["second", "slow"], ["cut", "slow"], ["slow"]]
    assert env.state["marks"] == 101
    assert [turn.clock for turn in env.trace.turns] == [0, 11, 22, 33]


def test_a_do_block_is_kept_when_the_body_fails():
    env = started("""hidden { n: 0, marks: 0 }
        tool t() { n += 1
                   return fail("no") }
        perturb p { effect: delay(1), do { marks += 1 } }""")
    assert env.step(call("t")).failed
    assert env.state == {"n": 0, "marks": 1}


def test_a_failure_in_a_terminal_is_a_screen_with_the_latest_prompt():
    model = Scripted(tagged("me@box:~$ cd /srv\nme@box:/srv$ "))
    env = started('perturb p { calls: 2, effect: fail("no space") }', model, domain="terminal", start="me@box:~$ ")
    env.step(call("bash", command="cd /srv"))
    assert env.step(call("bash", command="make")).observation == "me@box:/srv$ make\nno space\nme@box:/srv$ "


def phone(trigger, *replies, more=""):
    model = Scripted(*map(tagged, replies))
    text = f"{more}\nperturb popup {{ {trigger}, effect: overlay({json.dumps(POPUP)}) }}"
    return started(text, model, domain="android", start=HOME), model


def test_an_overlay_stays_until_it_is_closed_and_that_call_is_spent():
    env, model = phone('on: click, calls: 1, until: "Later" in target', NEXT)
    actions = [call("click", index=0), call("navigate_back"), call("click", index=0), call("click", index=1)]
    assert [env.step(action).observation for action in actions] == [POPUP, POPUP, POPUP, HOME]
    assert model.requests == []
    assert env.step(call("click", index=0)).observation == NEXT
    assert "Rate us" not in model.sent() and "### Turn 2" not in model.sent()


def test_an_overlay_with_no_until_is_closed_by_the_next_call():
    env, _ = phone("calls: 1")
    assert [env.step(call("click", index=0)).observation for _ in range(2)] == [POPUP, HOME]


def test_talking_to_the_user_neither_meets_an_overlay_nor_closes_it():
    env, _ = phone('on: click, calls: 1, until: "Later" in target', "Just close it.", more='user { persona: "Ann" }')
    actions = [call("click", index=0), "What now?", call("click", index=0), call("click", index=1)]
    assert [env.step(action).observation for action in actions] == [POPUP, "Just close it.", POPUP, HOME]


def test_a_failure_that_is_a_screen_is_what_the_next_action_acts_on():
    model = Scripted(tagged(NEXT))
    text = f"perturb p {{ calls: 1, effect: fail({json.dumps(POPUP)}) }}"
    env = started(text, model, domain="android", start=HOME)
    assert env.step(call("click", index=0)).failed
    assert env.step(call("click", index=1)).observation == NEXT
    assert f"### Turn 1\n**Current State:**\n{POPUP}" in model.sent()
