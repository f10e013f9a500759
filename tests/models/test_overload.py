"""Servers that queue or refuse, and proxies that drop a silent connection."""

import asyncio
import json

import pytest

from scenario import SimulationError, world_model
from scenario.models import Usage
from scenario.models.streams import joined
from tests.models.asking import ask, ask_all, echo, request
from tests.support.queueing import Queueing, events
from tests.support.server import DROP, HANG, raw, status


def all_answered(model, count):
    texts = [f"number {n}" for n in range(count)]
    assert [getattr(reply, "text", reply) for reply in ask_all(model, map(request, texts))] == texts


def test_time_in_the_servers_queue_is_no_time_out_and_later_requests_wait_here():
    with Queueing(echo, slots=4, seconds=0.1) as server, world_model(server.url, timeout=1.5) as model:
        all_answered(model, 100)
        assert server.count == 100 and server.longest_wait > 1.5
        server.peak = 0
        all_answered(model, 100)
        assert server.count == 200 and server.peak < 100


def test_a_request_that_hangs_among_others_still_times_out(server):
    server.reply = lambda body: HANG if echo(body) == "hang" else "ok"
    with world_model(server.url, timeout=0.5, retries=0) as model:
        hung, *others = ask_all(model, [request("hang"), *[request()] * 20])
    assert "gave no reply in 0.5 s" in str(hung) and {reply.text for reply in others} == {"ok"}


def test_a_server_with_a_bounded_queue_is_sent_about_what_it_holds():
    with Queueing(echo, slots=4, seconds=0.1, room=4) as server, world_model(server.url, backoff=0.01) as model:
        all_answered(model, 120)  # Seven tries each, in under a second, would not get through.


@pytest.mark.parametrize("cut_with", [DROP, status(524)], ids=["dropped", "524"])
def test_a_reply_that_takes_longer_than_a_proxy_waits_is_streamed(cut_with):
    with Queueing(echo, slots=8, seconds=1, cut=0.7, cut_with=cut_with) as server, world_model(server.url) as model:
        all_answered(model, 16)
        before = server.count
        assert ask(model).usage == Usage(10, 4, 3)
        assert server.count == before + 1


def test_a_server_that_refuses_to_stream_is_asked_plainly_again(server):
    async def slow_drop(body):
        await asyncio.sleep(0.6)
        return DROP

    server.queue(slow_drop, status(400, "Unknown field: stream_options"))
    with world_model(server.url, backoff=0) as model:
        assert ask(model).text == "ok"
    assert [body.get("stream") for body in server.requests] == [None, True, None]


@pytest.mark.parametrize(
    ("stream", "said"),
    [(events("half of it")[:3], "ended before the reply did"), (['data: {"error": {"message": "OOM"}}\n\n'], "OOM")],
)
def test_a_stream_that_breaks_off_is_no_reply(server, stream, said):
    server.reply = raw("".join(stream), content_type="text/event-stream")
    with world_model(server.url, stream=True, retries=0) as model, pytest.raises(SimulationError, match=said):
        ask(model)


def test_a_stream_is_joined_with_its_thinking_and_its_calls():
    deltas = [
        {"role": "assistant", "reasoning": "Pay "},
        {"role": "assistant", "reasoning": "now.", "content": None},
        {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "pay", "arguments": '{"n"'}, "extra": {"k": 1}}]},
        {"tool_calls": [{"index": 1, "id": "b", "function": {"name": "look", "arguments": "{}"}}]},
        {"tool_calls": [{"index": 0, "id": None, "function": {"arguments": ": 4}"}}]},
    ]
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas] + [{"choices": [{"finish_reason": "tool_calls"}]}]
    stream = ": keep-alive\r\n\r\n" + "".join(f"data:{json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
    calls = [
        {"id": "a", "function": {"name": "pay", "arguments": '{"n": 4}'}, "extra": {"k": 1}},
        {"id": "b", "function": {"name": "look", "arguments": "{}"}},
    ]
    message = {"role": "assistant", "content": "", "reasoning": "Pay now.", "tool_calls": calls}
    assert joined(stream.encode()) == {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
