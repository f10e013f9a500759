"""Bounds how many episodes have a server at once. It is used on the background loop alone."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from scenario.runtime.services.base import Admission


class Places:
    def __init__(self, limit: int) -> None:
        self._free = asyncio.Semaphore(limit)
        self.progress = 0
        """Counts calls and endings. While it grows, a place may yet come free."""

    @property
    def are_taken(self) -> bool:
        return self._free.locked()

    async def take(self, admission: Admission, patience: float) -> Callable[[], None] | None:
        """Gives what frees the place again, or None if no one used theirs for `patience` seconds."""
        if admission == "extra":
            return lambda: None
        while True:
            seen = self.progress
            try:
                async with asyncio.timeout(None if admission == "queue" else patience):
                    await self._free.acquire()
                return self._release
            except TimeoutError:
                if self.progress == seen:
                    return None

    def _release(self) -> None:
        self.progress += 1
        self._free.release()
