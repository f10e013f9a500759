"""An aiohttp session on the background loop, which closes with its owner or with the process."""

from __future__ import annotations

import asyncio
import contextlib
import sys

import aiohttp

_SPARE_FILES = 128
# A loop holds its tasks weakly. A forked child keeps its parent's too, so that it never closes their sockets.
_keepers: set[asyncio.Task[None]] = set()


class Connections:
    def __init__(self, wanted: int) -> None:
        limit = _allow_open_files(wanted)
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


def _allow_open_files(connections: int) -> int:
    """Lifts the soft limit on open files (often 1,024, or 256 on macOS), and says how many connections fit."""
    if sys.platform == "win32":
        return min(connections, 512 - _SPARE_FILES)  # the most sockets that select() watches there
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return connections
    roomy = 4 * connections + _SPARE_FILES  # other models in this process share the limit
    target = roomy if hard == resource.RLIM_INFINITY else min(roomy, hard)
    if soft < target:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard))
            soft = target
    return max(1, min(connections, soft - _SPARE_FILES))
