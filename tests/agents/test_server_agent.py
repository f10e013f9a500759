import json
import re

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
        chat("", "abort"),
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


WEIGHING = {"id": "a", "type": "function", "function": {"name": "weigh", "arguments": WEIGH[1]}}
TOO_LONG = faults.status(400, "The input token count (9) exceeds the maximum number of tokens allowed (8).")


@pytest.mark.parametrize(
    "slip",
    [
        '<tool_call>\n{"name": "weigh", "arguments": {"id": 1}\n</tool_call>',
        "I will weigh it.\n<tool_call>\n<function=weigh>\n<parameter=id>",
        '[TOOL_CALLS]weigh[ARGS]{"id"',
        '```json\n{"name": "weigh", "parameters": {"id": "P-1"}}\n```',
        '[weigh(id="P-1")]',
        chat(None, reasoning='So. <tool_call>{"name": "weigh", "arguments": {}}</tool_call>'),
        *(faults.CUT_OFF, chat(None, "length", tool_calls=[WEIGHING]), chat("", "tool_calls")),
        *(chat(None, tool_calls=[call]) for call in ({"function": {}}, {"id": "a", "function": None}, {}, None)),
        chat(None, tool_calls=[{"function": {"name": "weigh", "parameters": {"id": "P-1"}}}]),
    ],
)
def test_a_call_that_is_unread_cut_off_or_incomplete_is_a_failed_turn(slip):
    trace, _ = play(slip, calling(WEIGH), retries=0)
    assert ([turn.failed for turn in trace.turns], trace.invalid) == ([True, False], False)
    assert scenario.replay(trace).difference is None


@pytest.mark.parametrize(
    "reply",
    ["Qwen writes `<tool_call>` tags.", '{"name": "Ada", "arguments": 2}', chat("No.", reasoning="<tool_call>{")],
)
def test_an_answer_that_only_looks_like_a_call_is_the_answer(reply):
    trace, _ = play(reply)
    assert (trace.turns, trace.ending) == ([], "submitted")


def test_a_policy_that_fills_its_window_is_scored_as_it_stands():
    trace, requests = play(calling(WEIGH), TOO_LONG, TOO_LONG, max_tokens=9)
    assert (trace.invalid, trace.reward, "max_tokens" in requests[2]) == (False, 0, False)
    assert "window was full" in trace.turns[0].notes[0]
    assert play(TOO_LONG)[0].fault == "agent"  # The task alone does not fit, which no policy can help.


def test_a_providers_fields_go_back_as_they_came_and_stay_out_of_the_trace():
    signed = {**WEIGHING, "extra_content": {"signature": "c2ln"}}
    said = chat(None, tool_calls=[{**signed, "index": 0}], reasoning="Hm.", reasoning_details=[1], annotations=[2])
    trace, requests = play(said)
    fields = {"tool_calls": [signed], "reasoning": "Hm.", "reasoning_details": [1]}
    assert requests[1]["messages"][2] == {"role": "assistant", "content": "", **fields}
    assert "c2ln" not in trace.to_json()


@pytest.mark.parametrize("reason", ["property 'reasoning_content' is unsupported", "bad request"])
def test_a_refused_field_is_not_sent_again(reason):
    thought = chat(None, tool_calls=[WEIGHING], reasoning_content="Hm.")
    trace, requests = play(thought, faults.status(400, reason), thought)
    assert not trace.invalid
    assert ["reasoning_content" in json.dumps(request) for request in requests] == [False, True, False, False]


def test_the_token_cap_takes_the_name_that_the_server_wants():
    refusal = faults.status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    _, requests = play(refusal, calling(WEIGH), max_tokens=9)
    assert [(sent.get("max_tokens"), sent.get("max_completion_tokens")) for sent in requests[1:]] == [(None, 9)] * 2


def test_tools_go_by_names_that_servers_accept(tmp_path):
    names = ["files.read", "a.b", "a_b", "x" * 70, "x" * 71]
    (tmp_path / "t.json").write_text(json.dumps([{"name": name, "inputSchema": {"type": "object"}} for name in names]))
    (tmp_path / "s.scn").write_text(source('tools "t.json"'))
    with StandIn("Done.") as server:
        server.queue(lambda body: calling(*((tool["function"]["name"], "{}") for tool in body["tools"])))
        [trace] = rollout(tmp_path / "s.scn", [0], agent=server.url, model=lambda _: tagged("Fine.")).traces()
    sent = [call["function"]["name"] for call in server.requests[1]["messages"][1]["tool_calls"]]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in sent) and sent[0] == "files_read"
    assert [turn.tool for turn in trace.turns] == names
