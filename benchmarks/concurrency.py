"""1,024 episodes at once against a loopback server that takes 2 s a reply, beside a bare aiohttp loop."""

from __future__ import annotations

import asyncio
import multiprocessing
import re
import resource
import time
from multiprocessing.connection import Connection
from typing import Any

import aiohttp

import scenario
from benchmarks.measuring import EXAMPLES, row, table
from tests.support.server import StandIn

EPISODES, TURNS, DELAY = 1024, 10, 2.0


def notes(body: dict[str, Any]) -> str:
    order = re.findall(r"A-\d{4}", body["messages"][-1]["content"])[0]
    return f"<predicted_observation>{order}: the box arrived crushed.</predicted_observation>"


def serve(pipe: Connection) -> None:
    with StandIn(notes, delay=DELAY, record=False) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send(server.count)


async def ours(url: str) -> None:
    desk = scenario.load(EXAMPLES / "refund_desk.scn")

    async def episode(seed: int) -> None:
        env = desk.env(url)
        order = env.reset(seed).task.split()[1]
        for _ in range(TURNS):
            step = await env.astep({"name": "support_notes", "arguments": {"id": order}})
            assert step.source == "model"
        await env.asubmit("")

    await asyncio.gather(*map(episode, range(EPISODES)))


async def bare(url: str) -> None:
    body = {"model": "stand-in", "messages": [{"role": "user", "content": "A-1234 " + "word " * 700}]}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=EPISODES)) as session:

        async def episode(_: int) -> None:
            for _ in range(TURNS):
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    assert (await response.json())["choices"]

        await asyncio.gather(*map(episode, range(EPISODES)))


if __name__ == "__main__":
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192) if hard > 0 else 8192, hard))
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(there,), daemon=True).start()
    address, rates = here.recv(), []
    for client in (ours, bare):
        start = time.perf_counter()
        asyncio.run(client(address))
        rates.append(EPISODES * TURNS / (time.perf_counter() - start))
    here.send("stop")
    assert here.recv() == 2 * EPISODES * TURNS, "some reply was shared or sent again"
    table("Ours, replies a second", "Bare aiohttp", "Share")
    row(f"{rates[0]:.0f}", f"{rates[1]:.0f}", f"{rates[0] / rates[1]:.0%}")
