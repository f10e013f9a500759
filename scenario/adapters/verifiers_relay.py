"""Carries tool calls from verifiers' tool server to the episodes, which stay in the process that scores them.

verifiers runs a tool server as a process of its own, without the API keys, and stops it before it scores. An episode
in there could share no model with the others, and could not be graded on the agent's last message.
"""

from __future__ import annotations

import asyncio
import secrets
import socket
import threading
import weakref
from typing import Any

import aiohttp
import verifiers.v1 as vf
from aiohttp import web
from mcp import MCPError, types

from scenario.adapters.mcp import result_for, tool_for
from scenario.adapters.session import Reply, Session
from scenario.core import loop
from scenario_compiler.core import limits

__all__: list[str] = []

_NO_EPISODE = "The environment's episode cannot be reached."


class RelayState(vf.State):
    url: str = ""
    """The episode's address on loopback, which cannot be guessed."""


class RelayToolset(vf.Toolset[vf.SharedToolsetConfig, RelayState]):
    """One process for all rollouts. It knows no scenario."""

    TOOL_PREFIX = None

    async def setup(self) -> None:
        client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout())
        self._client = await self._exit_stack.enter_async_context(client)

    def register(self, mcp: Any) -> None:
        # `add_tool` would derive each schema from a function's signature.
        mcp.list_tools = self._with_state(self._list_tools)
        mcp.call_tool = self._call_tool

    async def _list_tools(self) -> list[types.Tool]:
        return [tool_for(definition) for definition in await self._ask("GET")]

    async def _call_tool(self, name: str, arguments: dict[str, Any], context: object = None) -> types.CallToolResult:
        try:
            reply = await self._with_state(self._ask)("POST", {"name": name, "arguments": arguments})
        except Exception:  # The policy would be shown any other exception as the tool's reply.
            raise MCPError(types.INTERNAL_ERROR, _NO_EPISODE) from None
        return result_for(Reply(*reply))

    async def _ask(self, method: str, action: object = None) -> Any:
        async with self._client.request(method, self.state.url, json=action, raise_for_status=True) as response:
            return await response.json()


class Episodes:
    """The other end: the live sessions of this process, each at its own address."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()
        self._base = ""

    def open(self, session: Session, owner: object) -> str:
        """Gives the session's address. It is served until it is closed, or `owner` is gone."""
        with self._lock:
            self._base = self._base or self._listen()
        url = f"{self._base}/{secrets.token_urlsafe(24)}"
        self._sessions[url] = session
        weakref.finalize(owner, self.close, url)
        return url

    def __getitem__(self, url: str) -> Session:
        return self._sessions[url]

    def close(self, url: str) -> None:
        self._sessions.pop(url, None)

    def _listen(self) -> str:
        listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self._serving = asyncio.run_coroutine_threadsafe(self._serve(listener), loop.background())
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    async def _serve(self, listener: socket.socket) -> web.AppRunner:
        # Room for an action past the limit, which is the agent's slip and has its own reply.
        app = web.Application(client_max_size=64 * limits.ACTION_BYTES)
        app.router.add_route("*", "/{token}", self._answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        return runner

    async def _answer(self, request: web.Request) -> web.Response:
        session = self._sessions.get(self._base + request.path)
        if session is None:
            raise web.HTTPNotFound
        return web.json_response(session.tools if request.method == "GET" else await session.aact(await request.json()))


if __name__ == "__main__":
    RelayToolset.run()
