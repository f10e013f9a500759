import asyncio
import email.utils
import pickle
import random
import time
import traceback
from collections import Counter

import pytest

from scenario.cli.process import tuned
from scenario.errors import SimulationError
from scenario.models import Completion, pool, world_model
from scenario.models.transport import _retry_after
from tests.models.asking import ask, ask_all, echo, eventually, request
from tests.support.server import DROP, HANG, HTML, NO_CHOICES, NULL_CONTENT, TORN, StandIn, chat, raw, status

KEY = "sk-made/up+for-this-test"
FAULTS = {
    "answered 500": status(500),
    "answered 429": status(429, retry_after="soon"),
    "broke off the connection .Server": DROP,
    "broke off the connection .ClientPayload": TORN,
    "other than JSON .<html>": HTML,
    "other than JSON .nothing": raw(""),
    'no choices .."object': NO_CHOICES,
    "no choices .null": raw("null"),
    "no content": NULL_CONTENT,
    "abandoned": chat("half", "abort"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_retried_and_at_last_named(server, message):
    model = world_model(server.url, retries=2, backoff=0)
    server.queue(*[FAULTS[message]] * 2)
    assert ask(model).text == "ok"
    server.reply = FAULTS[message]
    with pytest.raises(SimulationError, match=f"{message}.*after 3 tries"):
        ask(model)
    assert server.count == 6


def test_a_hang_times_out(server):
    server.reply = HANG
    with pytest.raises(SimulationError, match=r"no reply in 0\.1 s, after 2 tries"):
        ask(world_model(server.url, name="m", timeout=0.1, retries=1, backoff=0))


def test_retry_after_is_obeyed(server):
    server.queue(status(429, retry_after=0.3))
    start = time.monotonic()
    ask(world_model(server.url, backoff=0))
    assert time.monotonic() - start >= 0.3
    assert 50 < _retry_after(email.utils.formatdate(time.time() + 60, usegmt=True)) <= 60
    assert [_retry_after(text) for text in ("-1", "nan", "1e9")] == [0, 0, 300]


def test_a_missing_server_is_reported_and_found_once_it_starts(server):
    server.stop()
    model = world_model(server.url, backoff=0)
    with pytest.raises(SimulationError, match=f"{server.url} cannot be reached.*3 tries: start it"):
        ask(model)
    server.start()
    assert ask(model).text == "ok"


def test_cancelling_or_closing_ends_a_request(server):
    server.reply = HANG
    model = world_model(server.url)

    async def interrupt(how):
        task = asyncio.create_task(model.complete(request()))
        await asyncio.to_thread(eventually, lambda: server.in_flight)
        how(task)
        await asyncio.to_thread(eventually, lambda: not server.in_flight)
        return (await asyncio.gather(task, return_exceptions=True))[0]

    assert isinstance(asyncio.run(interrupt(asyncio.Task.cancel)), asyncio.CancelledError)
    assert "is closed" in str(asyncio.run(interrupt(lambda task: model.close())))


def test_1024_requests_are_in_flight_at_once_by_default(server):
    full = asyncio.Event()

    async def once_all_are_here(body):
        if server.in_flight == 1024:
            full.set()
        await full.wait()
        return echo(body)

    server.reply = once_all_are_here
    with tuned(), world_model(server.url, timeout=60, retries=0) as model:
        replies = ask_all(model, [request(str(number)) for number in range(1100)])
    assert [reply.text for reply in replies] == list(map(str, range(1100)))
    assert server.peak == 1024


def test_with_a_fifth_of_replies_failing_each_request_gets_its_own_answer(server):
    dice = random.Random(0)
    server.reply = lambda body: dice.choice(list(FAULTS.values())) if dice.random() < 0.2 else echo(body)
    replies = ask_all(world_model(server.url, backoff=0, retries=12), [request(str(number)) for number in range(300)])
    assert [reply.text for reply in replies] == list(map(str, range(300)))
    assert server.count > 340


@pytest.mark.parametrize(
    "reply",
    [status(401, f"Bad key {KEY}"), status(500, "x" * 390 + KEY), raw(KEY), {"error": KEY}, DROP, f"Key: {KEY}"],
)
@pytest.mark.parametrize("place", ["variable", "option", "query", "login"])
def test_a_key_is_sent_and_shown_nowhere(server, monkeypatch, caplog, place, reply):
    quoted = "sk-made%2Fup%2Bfor-this-test"
    urls = {"query": f"{server.url}?api-version=1&key={quoted}", "login": server.url.replace("//", f"//me:{quoted}@")}
    if place == "variable":
        monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    server.reply = reply
    model = world_model(urls.get(place, server.url), retries=0, api_key=KEY if place == "option" else None)
    (outcome,) = ask_all(model, [request()])
    shown = repr(outcome) if isinstance(outcome, Completion) else "".join(traceback.format_exception(outcome))
    assert "sk-made" not in f"{shown} {model!r} {pickle.dumps(model)} {caplog.text}"
    sent = server.last.query["key"] if place == "query" else server.last.headers["Authorization"]
    assert sent == {"query": KEY, "login": "Basic bWU6c2stbWFkZS91cCtmb3ItdGhpcy10ZXN0"}.get(place, f"Bearer {KEY}")


def test_a_refused_key_is_not_retried_and_a_redirect_not_followed(server):
    server.queue(status(401), raw("", 307, headers={"Location": f"{server.url}/chat/completions"}))
    for advice in ("put a valid key in SCENARIO_API_KEY", "give the URL that it redirects to"):
        with pytest.raises(SimulationError, match=advice):
            ask(world_model(server.url))
    assert server.count == 2


@pytest.fixture
def pair():
    with StandIn("a") as first, StandIn("b") as second:
        yield first, second, world_model(f"{first.url}, {second.url}", backoff=0)


def test_each_affinity_keeps_to_one_server_and_they_are_spread_evenly(pair):
    *_, model = pair
    homes = [[ask(model, affinity=f"world {number}").text for number in range(10)] for _ in range(3)]
    assert homes[0] == homes[1] == homes[2]
    assert Counter(homes[0]) == {"a": 5, "b": 5}


def test_one_busy_affinity_spills_over(pair):
    first, second, model = pair
    first.delay = second.delay = 0.1
    served = Counter(reply.text for reply in ask_all(model, [request(affinity="world")] * 400))
    assert min(served["a"], served["b"]) > 80


def test_requests_move_off_a_dead_server_and_come_back(pair, monkeypatch):
    monkeypatch.setattr(pool, "_FIRST_REST", 0.05)
    *servers, model = pair
    home, other = sorted(servers, key=lambda server: server.reply != ask(model, affinity="world").text)
    name, home.reply = home.reply, lambda body: home.stop() or HANG
    replies = ask_all(model, [request(affinity="world")] * 30)
    assert [reply.text for reply in replies] == [other.reply] * 30
    home.reply = name
    home.start()
    eventually(lambda: ask(model, affinity="world").text == name)


def test_a_server_that_keeps_failing_is_left_alone(pair, monkeypatch):
    monkeypatch.setattr(pool, "_FIRST_REST", 30)
    first, _, model = pair
    first.reply = status(503)
    assert {ask(model).text for _ in range(40)} == {"b"}
    assert first.count == 3
