import pytest

import scenario
from scenario.errors import ContextOverflow
from tests.support.scripted import Scripted, call, started, tagged

DESK = """
hidden { cancelled: false, ledger: "LEDGER" }
rule "THE RULE"
user { persona: "Ann, in a hurry.", knows: "Her order is A-17." }
tool cancel() { cancelled = true
  return "RECEIPT" }
tool look()
task { prompt: "THE TASK" }
reward r { score: cancelled }
"""


def test_yes_and_goodbye_in_one_message_still_leaves_the_agent_its_turn():
    env = started(DESK, Scripted(tagged("Yes, cancel it. Thanks, goodbye! ###STOP###")))
    step = env.step("Shall I cancel it?")
    assert step.observation.startswith("Yes, cancel it.") and not step.done
    env.step(call("cancel"))
    assert env.submit().reward == 1


def test_the_person_is_played_from_two_fields_and_the_conversation_alone():
    model = Scripted(tagged("A-17."), tagged("Fine."), tagged("Nothing."))
    env = started(DESK, model)
    for action in ("Which order?", call("cancel"), call("say", message="[It is done]"), call("look")):
        env.step(action)
    system, *talk = model.requests[1].messages
    assert "Ann, in a hurry." in system["content"] and "Her order is A-17." in system["content"]
    assert [message["content"].partition("\n")[0] for message in talk] == ["Which order?", "A-17.", "[It is done]"]
    assert not any(word in model.sent(1) for word in ("LEDGER", "THE RULE", "THE TASK", "RECEIPT"))
    assert "A-17" not in model.sent(2) and "say" not in model.sent(2).split()


def test_a_broken_tool_call_is_not_read_out_to_the_person():
    env = started(DESK, Scripted())
    assert all(env.step(text).failed for text in ('{"name": "cancel"', '[\n {"name": "cancel"', "  "))


def test_the_person_remembers_their_own_words_and_not_what_an_effect_made_of_them():
    model = Scripted(tagged("My order is A-17."), tagged("Yes."))
    env = started(f"{DESK}\nperturb p {{ calls: 1, effect: truncate(8) }}", model)
    assert [env.step(text).observation for text in ("Which?", "Sure?")] == ["My order", "Yes."]
    assert model.requests[1].messages[2] == {"role": "assistant", "content": "My order is A-17."}


def test_a_long_talk_forgets_its_start():
    model = Scripted(lambda request: ContextOverflow("long") if len(request.messages) > 8 else tagged("Hm."))
    env = started(DESK, model)
    for number in range(5):
        env.step(f"Line {number}")
    assert "Line 1" not in model.sent() and "Line 2" in model.sent() and "dropped" in env.trace.turns[4].notes[0]


def test_with_no_model_there_is_no_one_to_talk_to():
    with pytest.raises(scenario.SimulationError, match="simulated user needs a model"):
        started(DESK).step("Hello")
