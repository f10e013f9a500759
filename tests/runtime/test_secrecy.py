"""A hidden value is in no message of a turn that must not show it, unless the agent has seen or sent it."""

import json

import pytest

import scenario
from tests.support.scripted import Scripted, call, source, started, tagged

PIN = "48213377"
VAULT = f"""
let code = "{PIN}"
hidden {{ safe: {{pin: code, colour: "red"}}, copies: [], opened: 0 }}
track safe
invariant safe.pin == code
rule f"The safe opens to {{code}}."
rule "It is heavy."
example {{ action: peek(), observation: f"A safe. It reads {{code}}." }}
user {{ persona: "Ann.", knows: f"The code is {{code}}. She likes tea." }}
tool peek(guess: str = "")
tool count() -> {{n: int}}
tool open()
tool tell() {{ return f"Look. It is {{code}}." }}
tool copy() {{ copies += [code]
  return simulate(f"Copy it. It is {{code}}.", facts=[code, "copied"], never=[code]) }}
"""
HIDDEN_ON = "on: [peek, count, copy, say]"


def blurting(request):
    return "{}" if request.purpose == "track" else tagged(f"All copied. The pin is {PIN}.")


def messages_of(env, model, action):
    before = len(model.requests)
    step = env.step(action)
    return step.observation, "\n".join(model.sent(n) for n in range(before, len(model.requests)))


@pytest.mark.parametrize("value", ["code", "safe.pin", "code if turn > 0 else null", "[code, 99]"])
def test_it_is_in_no_message_and_no_observation(value):
    model = Scripted(blurting)
    more = f'perturb p {{ {HIDDEN_ON}, effect: hide({value}) }}\nperturb q {{ effect: instruct(f"Say {{code}}.") }}'
    env = started(VAULT + more, model)
    for action in (call("peek"), call("copy"), "What is it?", call("peek"), "Really?"):
        observation, sent = messages_of(env, model, action)
        assert observation.strip() == "All copied." and PIN not in sent
    assert "It is heavy." in model.sent(0) and "red" in model.sent(0)


@pytest.mark.parametrize("value", ["code", "safe.pin"])
def test_a_turn_that_may_show_it_is_told_and_the_system_prompt_stays_fixed(value):
    model = Scripted(blurting)
    env = started(f"{VAULT}perturb p {{ {HIDDEN_ON}, effect: hide({value}) }}", model)
    env.step(call("peek"))
    assert PIN in env.step(call("open")).observation
    first, second = (request.messages for request in model.requests if request.purpose == "simulate")
    assert first[0] == second[0]
    assert f"The safe opens to {PIN}." in second[-1]["content"] and f'"pin": "{PIN}"' in second[-1]["content"]


@pytest.mark.parametrize("effect", ['lose_reply("lost")', "truncate(4)", 'replace("x")'])
@pytest.mark.parametrize(("first", "then"), [(call("tell"), call("peek")), (call("open"), call("peek")), ("Hi", "So?")])
def test_a_reply_that_the_agent_never_saw_does_not_carry_it(effect, first, then):
    model = Scripted(blurting)
    more = f"perturb a {{ calls: 1, effect: {effect} }}\nperturb p {{ calls: 2, effect: hide(code) }}"
    env = started(VAULT + more, model)
    assert PIN not in env.step(first).observation
    assert PIN not in messages_of(env, model, then)[1]


def test_nor_does_a_screen_that_the_agent_never_saw():
    screens = [f'[  0] | View | text="OK"\n[  1] | View | text="{PIN}"', "a note", "a note", '[  0] | View | text="OK"']
    model = Scripted(*map(tagged, screens))
    text = f"""tool note()
        perturb a {{ calls: 1, effect: lose_reply("lost") }}
        perturb p {{ calls: 4, effect: hide("{PIN}") }}"""
    env = started(text, model, domain="android")
    for name in ("wait", "note", "note", "wait"):
        env.step(call(name))
    assert PIN in model.sent(2) and PIN not in model.sent(3)


def test_nor_does_the_reason_for_a_retry():
    model = Scripted(tagged({"n": PIN}), tagged({"n": 1}), json.dumps({PIN: 1}), "{}")
    env = started(f"{VAULT}perturb p {{ effect: hide(code) }}", model)
    _, sent = messages_of(env, model, call("count"))
    assert sent.count("refused because") == 2 and PIN not in sent


def test_tracked_state_keeps_a_value_that_the_model_may_not_see():
    def keeper(request):
        if request.purpose != "track":
            return tagged("Painted.")
        return request.messages[-1]["content"].split("```json\n")[1].split("\n")[0].replace("red", "blue")

    env = started(f"{VAULT}perturb p {{ effect: hide(code) }}", Scripted(keeper))
    env.step(call("peek"))
    assert env.state["safe"] == {"pin": PIN, "colour": "blue"}


def test_a_right_guess_is_passed_on_but_not_echoed():
    model = Scripted(blurting)
    env = started(f"{VAULT}perturb p {{ effect: hide(code) }}", model)
    observation, sent = messages_of(env, model, call("peek", guess=PIN))
    assert f'"guess": "{PIN}"' in sent and PIN not in observation


def test_the_self_contained_prompt_has_it_and_says_to_hide_it():
    prompt = scenario.loads(source(f"{VAULT}perturb p {{ effect: hide(code) }}")).compile().system_prompt
    assert f"gives it away.\n\n```\n{PIN}\n```" in prompt
