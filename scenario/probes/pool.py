"""Works on a few items at once, and reports how many are done."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

Progress = Callable[[str, int, int], None]
"""Is told the phase, how many of its items are done, and how many there are."""


class Pool:
    def __init__(self, size: int, progress: Progress) -> None:
        self.size = size
        self.progress = progress
        self.seconds = 0.0  # That the last `map` took.

    async def map(self, phase: str, work: Callable[[A], Awaitable[B]], items: Sequence[A]) -> list[B]:
        waiting, done, began = enumerate(items), dict[int, B](), time.perf_counter()

        async def worker() -> None:
            for index, item in waiting:
                done[index] = await work(item)
                self.progress(phase, len(done), len(items))

        workers = [asyncio.ensure_future(worker()) for _ in range(min(self.size, len(items)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for task in workers:
                task.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        self.seconds = time.perf_counter() - began
        return [done[index] for index in range(len(items))]
