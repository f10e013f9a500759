"""1,024 episodes at once against a loopback server that takes 2 s a reply, beside a bare aiohttp loop."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import re
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import aiohttp

import scenario
from benchmarks.measuring import EXAMPLES, row, table
from scenario.cli.process import tuned
from tests.support.server import StandIn

EPISODES, DELAY = 1024, 2.0
DESK = scenario.load(EXAMPLES / "refund_desk.scn")
SEEDS = itertools.count()


def notes(body: dict[str, Any]) -> str:
    order = re.findall(r"A-\d{4}", body["messages"][-1]["content"])[0]
    return f"<predicted_observation>{order}: the box arrived crushed.</predicted_observation>"


@contextlib.contextmanager
def server_here(requests: int) -> Iterator[str]:
    with StandIn(notes, delay=DELAY, record=False) as server:
        yield server.url
    assert server.count == requests, "some reply was shared or sent again"


def serve(pipe: Connection, requests: int) -> None:
    with server_here(requests) as url:
        pipe.send(url)
        pipe.recv()


@contextlib.contextmanager
def server_apart(requests: int) -> Iterator[str]:
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(there, requests), daemon=True)
    process.start()
    yield here.recv()
    here.send("stop")
    process.join()
    assert process.exitcode == 0


async def in_own_loop(url: str, episodes: int, turns: int) -> None:
    async def episode(seed: int) -> None:
        env = DESK.env(url)
        order = env.reset(seed).task.split()[1]
        for _ in range(turns):
            step = await env.astep({"name": "support_notes", "arguments": {"id": order}})
            assert step.source == "model"
        await env.asubmit("")

    await asyncio.gather(*map(episode, next_seeds(episodes)))


def noting_agent(turns: int) -> Callable[..., Any]:
    async def agent(messages: list[dict[str, Any]], tools: object) -> object:
        is_done = sum(message["role"] == "tool" for message in messages) == turns
        return "" if is_done else {"name": "support_notes", "arguments": {"id": messages[0]["content"].split()[1]}}

    return agent


async def by_rollout(url: str, episodes: int, turns: int) -> None:
    agent = noting_agent(turns)
    with tempfile.TemporaryDirectory() as folder:
        assert not scenario.rollout(DESK, next_seeds(episodes), agent=agent, model=url, out=f"{folder}/t.jsonl").invalid


async def bare(url: str, episodes: int, turns: int) -> None:
    body = {"model": "stand-in", "messages": [{"role": "user", "content": "A-1234 " + "word " * 700}]}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=episodes)) as session:

        async def episode(_: int) -> None:
            for _ in range(turns):
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    assert (await response.json())["choices"]

        await asyncio.gather(*map(episode, range(episodes)))


def next_seeds(count: int) -> list[int]:
    """No seed is played twice, so no reply is shared."""
    return list(itertools.islice(SEEDS, count))


def rate(client: Callable[..., Any], server: Callable[..., Any], turns: int) -> float:
    with server(EPISODES * turns + 1) as url:
        asyncio.run(client(url, 1, 1))  # Imports are not the rate.
        gc.collect()
        start = time.perf_counter()
        asyncio.run(client(url, EPISODES, turns))
        return EPISODES * turns / (time.perf_counter() - start)


if __name__ == "__main__":
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192) if hard > 0 else 8192, hard))
    table("Turns", "Server's process", "Collector", "Bare aiohttp: replies a second", "`astep`", "`rollout`")
    for turns in (3, 10):
        for place, server in {"Another": server_apart, "The same": server_here}.items():
            for collector, settings in {"Default": contextlib.nullcontext, "Tuned": tuned}.items():
                with settings():
                    base, *ours = (rate(client, server, turns) for client in (bare, in_own_loop, by_rollout))
                row(turns, place, collector, f"{base:.0f}", *(f"{each / base:.0%}" for each in ours))
