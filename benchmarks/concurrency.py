"""1,024 episodes at once against a loopback server that takes 2 s a reply, beside a bare aiohttp loop."""

from __future__ import annotations

import asyncio
import itertools
import multiprocessing
import re
import resource
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import aiohttp

import scenario
from benchmarks.measuring import EXAMPLES, row, table
from tests.support.server import StandIn

EPISODES, TURNS, DELAY = 1024, 10, 2.0
DESK = scenario.load(EXAMPLES / "refund_desk.scn")
SEEDS = itertools.count()


def notes(body: dict[str, Any]) -> str:
    order = re.findall(r"A-\d{4}", body["messages"][-1]["content"])[0]
    return f"<predicted_observation>{order}: the box arrived crushed.</predicted_observation>"


def serve(pipe: Connection) -> None:
    with StandIn(notes, delay=DELAY, record=False) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send(server.count)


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


if __name__ == "__main__":
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192) if hard > 0 else 8192, hard))
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(there,), daemon=True).start()
    address, rates = here.recv(), {}
    for name, client in {"Bare aiohttp": bare, "`astep`": in_own_loop, "`rollout`": by_rollout}.items():
        asyncio.run(client(address, 1, 1))  # Imports are not the rate.
        start = time.perf_counter()
        asyncio.run(client(address, EPISODES, TURNS))
        rates[name] = EPISODES * TURNS / (time.perf_counter() - start)
    here.send("stop")
    assert here.recv() == len(rates) * (EPISODES * TURNS + 1), "some reply was shared or sent again"
    table("Client", "Replies a second", "Share")
    for name, rate in rates.items():
        row(name, f"{rate:.0f}", f"{rate / rates['Bare aiohttp']:.0%}")
