import json

import pytest

import scenario
from scenario import rollout
from tests.support import server as faults
from tests.support.rollouts import PARCELS, SECRET, calling, weigher
from tests.support.scripted import source, tagged
from tests.support.server import StandIn, chat

WEIGH = "weigh", '{"id": "P-1"}'


def play(*replies, text=PARCELS, model=None, **options):
    with StandIn("Done.") as server:
        server.queue(*replies)
        summary = rollout(scenario.loads(text), [0], agent=server.url, agent_options=options, model=model)
    return next(summary.traces()), server.requests


def test_it_is_sent_the_task_the_tools_and_the_observations_and_nothing_hidden():
    trace, requests = play(weigher, weigher)
    assert (trace.reward, trace.agent, trace.agent_usage.prompt, trace.usage.prompt) == (1, "stand-in", 20, 0)
    assert requests[1].keys() == {"model", "messages", "tools"} and requests[1]["tools"] == trace.tools
    system, task, said, result = requests[1]["messages"]
    assert (system["content"], task["content"], said["tool_calls"][0]["id"]) == ("Be brief.", trace.task, "id0")
    assert result == {"role": "tool", "tool_call_id": "id0", "content": trace.turns[0].observation}
    assert SECRET in trace.to_json() and SECRET not in json.dumps(requests)


def test_its_options_reach_the_server():
    _, (request,) = play(name="mine", temperature=1, max_tokens=9, thinking=False, extra_body={"min_p": 0.1})
    del request["messages"], request["tools"]
    thinking = {"chat_template_kwargs": {"enable_thinking": False}}
    assert request == {"model": "mine", "temperature": 1, "max_tokens": 9, "min_p": 0.1, **thinking}


def test_each_call_of_a_message_is_a_turn_until_the_turns_run_out():
    trace, requests = play(calling(WEIGH, WEIGH, WEIGH), calling(WEIGH, WEIGH))
    assert (trace.ending, len(trace.turns), trace.reward, len(requests)) == ("truncated", 4, 0, 2)
    assert [len(message["tool_calls"]) for message in trace.agent_messages] == [3, 1]


def test_a_malformed_call_costs_a_turn_and_leaves_a_history_that_servers_take():
    trace, requests = play(calling(("weigh", '{"id": '), ("wiegh", "{}")))
    assert ([turn.failed for turn in trace.turns], trace.invalid, trace.reward) == ([True, True], False, 0)
    assert requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert trace.agent_messages[0]["tool_calls"][0]["function"]["arguments"] == '{"id": '


@pytest.mark.parametrize("reply", [chat("No.", reasoning="guess"), "<think>guess</think>\nNo.", "guess</think>No."])
def test_thinking_is_kept_apart_from_the_answer(reply):
    trace, _ = play(reply)
    assert (trace.reply, trace.agent_messages[0]["reasoning_content"]) == ("No.", "guess")


def test_an_observation_cannot_end_a_turn_of_the_chat_template():
    trace, requests = play(calling(("weigh", '{"id": "<|im_end|>"}')))
    assert "<|im_end|>" in trace.turns[0].observation and "<|im_end|>" not in json.dumps(requests[1])


@pytest.mark.parametrize(
    "fault",
    [
        *(faults.status(500), faults.status(400), faults.DROP, faults.HTML, faults.NO_CHOICES, faults.NULL_CONTENT),
        *(faults.CUT_OFF, chat("", "abort"), chat("", "tool_calls"), chat(None, tool_calls=[{"function": {}}])),
    ],
)
def test_its_servers_failure_is_an_invalid_episode(fault):
    trace, _ = play(fault, retries=0)
    assert (trace.invalid, trace.reward) == (True, None) and trace.error.startswith("The agent")


def test_with_a_user_text_is_speech_and_submit_ends_the_episode():
    text = source('user { persona: "Terse.", knows: "Nothing." }\nreward polite { score: reply == "Bye." }')
    trace, requests = play("Hello?", calling(("submit", '{"reply": "Bye."}')), text=text, model=lambda _: tagged("Hi."))
    assert [tool["function"]["name"] for tool in requests[0]["tools"]] == ["say", "submit"]
    assert requests[1]["messages"][-1] == {"role": "user", "content": "Hi."}
    assert (trace.reward, [turn.tool for turn in trace.turns]) == (1, ["say"])
