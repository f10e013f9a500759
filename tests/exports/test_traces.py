import json

import pytest

import scenario
from scenario import rollout
from scenario.exports.agentworld import AsAsked, EveryTurn
from scenario.exports.chat import chat_rows, transcript, trl_rows
from tests.support.rollouts import PARCELS, REFUND_DESK, SECRET, calling, locator
from tests.support.scripted import Scripted, call, source, started, tagged
from tests.support.server import StandIn

HEADING = "**Environment Observation:**\n"
USER = 'user { persona: "Terse.", knows: "Nothing." }\ntool ping() { return "pong" }'


def played(text=PARCELS, **options):
    return next(rollout(scenario.loads(text), [0], **options).traces())


def test_a_transcript_is_what_the_agents_server_was_sent():
    with StandIn("Done.") as server:
        server.queue(calling(("ping", "{}"), ("pong", "{}"), content="Both."), "Hello?", calling(("submit", "{}")))
        trace = played(source(USER), agent=server.url, model=lambda _: tagged("Hi."))
    (row,) = chat_rows(trace)
    sent = json.dumps([*server.requests[-1]["messages"], trace.agent_messages[-1]])
    given = [call["id"] for message in trace.agent_messages for call in message.get("tool_calls", ())]
    exported = [call["id"] for message in row["messages"] for call in message.get("tool_calls", ())]
    assert len(set(exported)) == len(given) and all(len(name) == 9 and name.isalnum() for name in exported)
    for old, new in zip(given, exported, strict=True):
        sent = sent.replace(f'"{old}"', f'"{new}"', 2)  # In the call, and in its result.
    assert row["messages"] == json.loads(sent)
    assert row["tools"] == server.requests[-1]["tools"] and len(row["messages"]) == 7


def test_a_solutions_transcript_has_its_calls_as_written_and_nothing_hidden():
    trace = played(model=lambda messages: f"<think>{SECRET}</think>{locator(messages)}")
    (row,), (for_trl,) = chat_rows(trace), trl_rows(trace)
    roles = ["system", "user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert [message["role"] for message in row["messages"]] == roles
    arguments = {"id": trace.turns[0].args["id"]}
    assert json.loads(row["messages"][2]["tool_calls"][0]["function"]["arguments"]) == arguments
    assert for_trl["messages"][2]["tool_calls"][0]["function"]["arguments"] == arguments
    assert row["messages"][-1]["content"] == trace.reply and SECRET not in json.dumps([row, for_trl])


def test_any_envs_trace_has_a_transcript_with_every_observation_in_order():
    env = started(USER, lambda _: tagged("Hi."))
    for action in ["Hello?", json.dumps(call("ping")), 7, {1}, call("submit"), call("ping", x=1)]:
        env.step(action)
    env.submit("Bye.")
    messages = transcript(env.trace)
    assert [message["content"] for message in messages[2::2]] == [turn.observation for turn in env.trace.turns]
    assert messages[1]["content"] == "Hello?" and messages[-1]["tool_calls"][0]["function"]["name"] == "submit"


def test_every_turn_becomes_a_row_under_the_self_contained_prompt():
    scn, convert = scenario.load(REFUND_DESK, {"flakiness": 0.9}), EveryTurn()
    for trace in rollout(scn, range(2)).traces():
        rows = list(convert(trace))
        assert [row["turn_idx"] for row in rows] == [turn.number for turn in trace.turns]
        for row, turn in zip(rows, trace.turns, strict=True):
            assert (row["task"], row["total_turns"]) == ("mcp", len(trace.turns))
            assert row["system_str"] == scn.compile(trace.seed).system_prompt
            assert row["response"] == [HEADING + past.observation for past in trace.turns[: turn.number]]
            assert row["current_prompt"] == row["prompt"][-1] and len(row["prompt"]) == turn.number
            assert row["current_prompt"].startswith(f"### Turn {turn.number}\n**Action:**\n```json")


def test_rows_hold_the_messages_of_a_prompted_episode():
    model = Scripted(tagged("$ ls\na\n$ "), tagged("$ pwd\n/\n$ "))
    env = started("", model, domain="terminal", start="$ ", control="prompted")
    for action in (call("bash", command="ls"), "nonsense", call("bash", command="pwd")):
        env.step(action)
    env.submit()
    *_, row = EveryTurn()(env.trace)
    *sent, last = (message["content"] for message in model.requests[-1].messages)
    assert sent == [row["system_str"], row["prompt"][0], row["response"][0]]
    assert last.startswith(row["current_prompt"]) and row["total_turns"] == 2


def test_asked_rows_pair_the_first_request_with_the_reply_that_passed():
    model = Scripted(tagged("Nowhere."), lambda request: f"Hm.</think>{locator(request.messages)}")
    trace = played(model=model)
    (row,) = AsAsked()(trace)
    system, *texts = (message["content"] for message in model.requests[0].messages)
    assert len(model.requests) == 2 and (row["system_str"], row["prompt"]) == (system, texts[::2])
    assert row["response"] == [texts[1], HEADING + trace.turns[1].observation]


def test_a_trace_that_does_not_replay_gives_no_rows():
    trace = next(rollout(REFUND_DESK, [0]).traces())
    trace.turns[0].observation = "edited"
    with pytest.raises(scenario.ScenarioError, match="seed 0, does not replay: turn 1"):
        list(EveryTurn()(trace))
