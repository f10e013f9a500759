"""One episode's connection to a server, with its process and its folder. All of it runs on the background loop."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult

from scenario.core import loop
from scenario.runtime.services.mcp.launches import FILES, FOLDER, Launch, write_files

_MOST_PAGES = 1000
_STDERR_BYTES = 64_000


class Connection:
    """The SDK's contexts must be entered and left by one task, so a task of its own holds them until `close`."""

    def __init__(self, launch: Launch, fields: dict[str, Any], on_end: Callable[[], None]) -> None:
        self.failure: BaseException | None = None
        self._stderr: TextIO | None = None
        self.last_words = ""  # The end of the server's standard error, once this is closed.
        self._scope = anyio.CancelScope()
        self._client: asyncio.Future[Client | None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._hold(launch, fields))
        self._task.add_done_callback(lambda _: _open.discard(self))
        self._task.add_done_callback(lambda _: on_end())
        _open.add(self)

    async def _hold(self, launch: Launch, fields: dict[str, Any]) -> None:
        try:
            with self._scope:
                async with contextlib.AsyncExitStack() as stack:
                    transport = await self._transport(stack, launch, fields)
                    # A reply that breaks the server's own schema is still what the real agent would get.
                    client = Client(transport, cache=None, validate_tool_results=False)
                    self._client.set_result(await stack.enter_async_context(client))
                    await anyio.sleep_forever()
        except Exception as error:
            self.failure = error
        finally:
            if not self._client.done():
                self._client.set_result(None)

    async def _transport(self, stack: contextlib.AsyncExitStack, launch: Launch, fields: dict[str, Any]) -> Any:
        if FOLDER in launch.holes:
            made = stack.enter_context(tempfile.TemporaryDirectory(prefix="scenario-", ignore_cleanup_errors=True))
            folder = Path(made).resolve()
            write_files(folder, fields.get(FILES, {}))
            fields = {**fields, FOLDER: str(folder)}
        launch = launch.filled(fields)
        if launch.url:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=launch.headers, timeout=None))
            return streamable_http_client(launch.url, http_client=http)
        self._stderr = cast(TextIO, stack.enter_context(tempfile.TemporaryFile("a+")))  # noqa: SIM115
        stack.callback(self._keep_last_words)
        program, *arguments = launch.command
        server = StdioServerParameters(command=program, args=arguments, env=launch.env, cwd=launch.cwd or None)
        return stdio_client(server, self._stderr)

    def _keep_last_words(self) -> None:
        assert self._stderr
        with open(self._stderr.fileno(), "rb", closefd=False) as written:
            written.seek(max(0, written.seek(0, os.SEEK_END) - _STDERR_BYTES))
            self.last_words = written.read().decode("utf-8", "replace").strip()

    async def _connected(self) -> Client:
        client = await asyncio.shield(self._client)
        if client is None or self._task.done():
            raise ConnectionError("the connection is closed")
        return client

    async def tools(self) -> list[dict[str, Any]]:
        client, tools, cursor = await self._connected(), list[dict[str, Any]](), None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in page.tools]
            if not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"its list of tools is past the limit of {_MOST_PAGES:,} pages")

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        return await (await self._connected()).call_tool(name, arguments)

    async def close(self) -> None:
        """Returns when the process has gone. Cancelling the task instead could cut the SDK's shutdown short."""
        self._scope.cancel()
        try:
            await asyncio.wait([self._task])
        except asyncio.CancelledError:  # Nobody else will wait for the process.
            await asyncio.wait([self._task])
            raise


_open: set[Connection] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)


@atexit.register  # After the loop's own hook was, so it runs before that one.
def _close_all() -> None:
    async def close() -> None:
        await asyncio.gather(*(connection.close() for connection in list(_open)))

    if _open:
        loop.run(close())
