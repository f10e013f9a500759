import asyncio
import sys
import threading

import pytest

import scenario
from scenario import rollout
from scenario.exports.chat import transcript
from tests.support.rollouts import PARCELS

CALL = {"name": "weigh", "arguments": {"id": "P-1"}}
OPENAI = {"id": "x", "type": "function", "function": {"name": "weigh", "arguments": '{"id": "P-1"}'}}


def traces(agent, seeds=(0,), **options):
    return list(rollout(scenario.loads(PARCELS), seeds, agent=agent, **options).traces())


@pytest.mark.parametrize(
    "reply",
    [
        *(CALL, [CALL], OPENAI, {"role": "assistant", "content": None, "tool_calls": [OPENAI]}),
        {"type": "tool_use", "id": "x", "name": "weigh", "input": {"id": "P-1"}},
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "One moment."},
                {"type": "tool_use", "id": "x", "name": "weigh", "input": {"id": "P-1"}},
            ],
        },
        {"role": "assistant", "content": None, "function_call": OPENAI["function"]},
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_it_may_give_a_call_in_any_usual_form(reply, is_async):
    def plain(messages, tools):
        return reply if messages[-1]["role"] == "user" else messages[1]["content"]

    async def awaited(messages, tools):
        return plain(messages, tools)

    (trace,) = traces(awaited if is_async else plain)
    assert ([turn.args["id"] for turn in trace.turns], trace.reward) == (["P-1"], 1)


def test_it_cannot_edit_the_record():
    def vandal(messages, tools):
        if len(messages) == 2:
            return CALL
        messages[2]["tool_calls"].clear()
        return ""

    assert len(traces(vandal)[0].agent_messages[0]["tool_calls"]) == 1


def test_rng_differs_among_members_and_turns_and_not_among_runs():
    def gambler(messages, tools, rng):
        return {"name": "weigh", "arguments": {"id": str(rng.random())}}

    def draws():
        return sorted(turn.args["id"] for trace in traces(gambler, range(2), group=3) for turn in trace.turns)

    assert draws() == draws() and len(set(draws())) == 24


def test_blocking_agents_run_side_by_side():
    barrier = threading.Barrier(50)
    assert not any(trace.invalid for trace in traces(lambda messages, tools: str(barrier.wait(60)), range(50)))


@pytest.mark.parametrize(
    ("agent", "error"),
    [
        (lambda messages, tools: 1 / 0, "raised ZeroDivisionError"),
        (lambda messages, tools: next(iter(())), "StopIteration"),
        (lambda messages, tools: sys.exit(0), "it called exit(0)"),
        (lambda messages, tools: None, "returned NoneType"),
        (lambda messages, tools: {"tool": "weigh"}, "no `name`"),
        (lambda messages, tools: {"name": "weigh", "content": "P-1"}, "not under `arguments`"),
        (lambda messages, tools: {"name": "weigh", "args": {}}, "not under `arguments`"),
        (lambda messages, tools: {"name": "weigh", "arguments": {"id": {1}}}, "not JSON data"),
    ],
)
def test_its_failure_is_an_invalid_episode(agent, error):
    (trace,) = traces(agent)
    assert (trace.invalid, trace.reward) == (True, None) and error in trace.error


def test_an_episode_that_cancels_itself_is_not_lost_in_silence():
    async def quitter(messages, tools):
        raise asyncio.CancelledError

    with pytest.raises(RuntimeError, match="seed 0 was cancelled"):
        traces(quitter)


def test_a_submit_with_other_arguments_is_a_failed_turn_and_is_not_graded():
    def wordy(messages, tools):
        task = messages[1]["content"]
        arguments = {"reason": "I looked.", "answer": task} if len(messages) == 2 else {"reply": task}
        return {"name": "submit", "arguments": arguments}

    (trace,) = traces(wordy)
    assert ([turn.failed for turn in trace.turns], trace.reward) == ([True], 1)
    assert [message["role"] for message in transcript(trace)[2:]] == ["assistant", "tool", "assistant"]
    assert scenario.replay(trace).difference is None
