"""2,000 episodes against a loopback server that serves 32 at a time, and queues the rest for longer than the time-out.

Every option is the default but `timeout`, which is scaled down with the server's replies.
"""

from __future__ import annotations

import multiprocessing
import resource
import time
from multiprocessing.connection import Connection

import scenario
from benchmarks.concurrency import DESK, notes, noting_agent
from benchmarks.measuring import row, table
from tests.support.queueing import Queueing

EPISODES, TURNS, SLOTS, SECONDS, TIMEOUT = 2000, 2, 32, 0.5, 5.0
CASES = {"A queue": None, "A queue, behind a proxy that drops a connection after 3 s of silence": 3.0}


def serve(pipe: Connection, cut: float | None) -> None:
    with Queueing(notes, slots=SLOTS, seconds=SECONDS, cut=cut) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send((server.count, server.worked, server.longest_wait))


if __name__ == "__main__":
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192) if hard > 0 else 8192, hard))
    table("Server", "Invalid", "Sent again", "Busy", "Longest in its queue")
    for name, cut in CASES.items():
        here, there = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(there, cut), daemon=True).start()
        with scenario.world_model(here.recv(), timeout=TIMEOUT) as model:
            start = time.perf_counter()
            summary = scenario.rollout(DESK, range(EPISODES), agent=noting_agent(TURNS), model=model)
            seconds = time.perf_counter() - start
        here.send("stop")
        count, worked, waited = here.recv()
        again = count / (EPISODES * TURNS) - 1
        row(name, summary.invalid, f"{again:.1%}", f"{worked / (SLOTS * seconds):.0%}", f"{waited:.1f} s")
