"""An aiohttp session on the background loop, which closes with its owner or with the process."""

from __future__ import annotations

import asyncio
import contextlib
import sys

import aiohttp

_SPARE_FILES = 128
_MODELS = 3  # A world model, an agent and a judge may share the process's files.
# A loop holds its tasks weakly. A forked child keeps its parent's too, so that it never closes their sockets.
_keepers: set[asyncio.Task[None]] = set()


class Connections:
    def __init__(self, wanted: int) -> None:
        limit = _fitting(wanted)
        self.loop = asyncio.get_running_loop()
        self.slots = asyncio.Semaphore(limit)
        """Taken before a request's time-out starts, so that waiting in our own queue is not the server's fault."""
        self.session = aiohttp.ClientSession(
            # uvicorn, which most engines serve with, drops an idle connection after five seconds.
            connector=aiohttp.TCPConnector(limit=limit, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._closing = asyncio.Event()
        keeper = self.loop.create_task(self._keep())
        _keepers.add(keeper)
        keeper.add_done_callback(_keepers.discard)

    async def _keep(self) -> None:
        async with self.session:
            await self._closing.wait()

    def close(self) -> None:
        """Safe from any thread, and from a finalizer."""
        with contextlib.suppress(RuntimeError):  # the loop has ended, and closed the session as it did
            self.loop.call_soon_threadsafe(self._closing.set)


def _fitting(connections: int) -> int:
    """How many of these connections fit under the limit on open files, which is often 1,024, or 256 on macOS."""
    if sys.platform == "win32":
        return min(connections, 512 - _SPARE_FILES)  # the most sockets that select() watches there
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if limit == resource.RLIM_INFINITY:
        return connections
    return max(1, min(connections, (limit - _SPARE_FILES) // _MODELS))
