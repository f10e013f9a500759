"""One episode's MCP server: its calls, its results, and the words for its failures."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable
from typing import Any, TypeVar

from mcp import MCPError
from mcp.types import (
    CONNECTION_CLOSED,
    INVALID_PARAMS,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from scenario.core import loop
from scenario.core.waiting import Home
from scenario.errors import ServiceError
from scenario.runtime.services.base import Admission, Call, Result, Service, Terms
from scenario.runtime.services.conversion import as_json
from scenario.runtime.services.mcp.connection import Connection
from scenario.runtime.services.mcp.launches import Launch
from scenario.runtime.services.mcp.places import Places
from scenario.runtime.services.mcp.secrets import Secrets, credentials
from scenario_compiler.core.errors import Fault, ScenarioError

T = TypeVar("T")

_MOST_SHOWN = 2000
_ONE_AT_A_TIME = (
    "Two episodes would share the state of the MCP server at this URL. Play one at a time, as with `concurrency=1`, or "
    "pass `shared=True` to `mcp_service` if they cannot disturb each other."
)


class Server(Service):
    def __init__(self, name: str, launch: Launch, terms: Terms, places: Places | None, state: str | None) -> None:
        self._name = name
        self._launch = launch
        self._terms = terms
        self._places = places
        self._state = state
        self._home = Home(loop.background())
        self._connection: Connection | None = None
        self._is_closed = False
        self._ended: str | None = None  # Why it takes no more calls.
        self._in_replies = Secrets(credentials(launch.env, launch.headers, launch.url))
        self._in_errors = Secrets([*self._in_replies.values, *launch.env.values()])
        self._in_errors.hide_in_logs()

    def start(self, admission: Admission) -> list[dict[str, Any]]:
        """Gives the server's tools."""
        try:
            return self._home.wait(self._start(admission), None)
        except BaseException:
            self.close()
            raise

    async def _start(self, admission: Admission) -> list[dict[str, Any]]:
        if self._places and self._launch.url and self._places.are_taken:
            raise ScenarioError(_ONE_AT_A_TIME)
        release = await self._places.take(admission, self._terms.timeout) if self._places else lambda: None
        if release is None:
            raise ServiceError(
                f"The service `{self._name}` has no room: other episodes hold all of its processes, and none has made "
                f"a call in {self._terms.timeout:g} s. Close their environments, or raise `limit` in `mcp_service`."
            )
        if self._is_closed:
            release()
            raise ServiceError(f"The service `{self._name}` was closed before it started.")
        self._connection = Connection(self._launch, self._terms.arguments, release)
        return await self._answer(self._connection.tools(), f"The MCP server of `{self._name}` did not start")

    async def _answer(self, asked: Awaitable[T], failed: str) -> T:
        """With no answer, what the server did is unknown, so it is stopped."""
        assert self._connection
        self._ended = f"{failed}: it was cancelled, so the server's state is unknown."
        try:
            async with asyncio.timeout(self._terms.timeout):
                answer = await asked
        except Exception as error:
            await self._connection.close()
            is_late = isinstance(error, TimeoutError)
            why = (
                f"it timed out after {self._terms.timeout:g} s" if is_late else _why(self._connection.failure or error)
            )
            words = self._in_errors.hidden_in_lines(self._connection.last_words)[-_MOST_SHOWN:]
            self._ended = self._in_errors.hidden(f"{failed}: {why}.") + f" Its standard error:\n{words}" * bool(words)
            raise ServiceError(self._ended) from None  # The cause may quote a secret.
        self._ended = None
        return answer

    def call(self, call: Call) -> Result:
        if call.arguments:
            raise Fault(f"{call.label} is a tool of an MCP server, so each argument needs a name")
        if self._ended:
            raise ServiceError(self._ended)
        if self._places:
            self._places.progress += 1
        result = self._home.wait(self._answer(self._call(call), f"{call.label} got no reply from its MCP server"), None)
        return result._replace(text=self._in_replies.hidden(result.text))

    async def _call(self, call: Call) -> Result:
        assert self._connection
        name = self._state if self._state and call.method == "state" and not call.tool else call.method
        try:
            return _result(await self._connection.call(name, call.keywords), for_agent=call.tool is not None)
        except MCPError as error:
            is_refusal = error.code == INVALID_PARAMS or call.is_misfit or "MCPError" in self._terms.errors
            if not is_refusal or (error.code == CONNECTION_CLOSED and "closed" in error.message.lower()):
                raise
            return Result(f"Error: {error.message}", "failed")

    @property
    def fork_obstacle(self) -> str:
        return "an MCP server cannot be copied"

    def close(self) -> None:
        self._home.wait(self._close(), None)

    async def _close(self) -> None:
        self._is_closed = True
        if self._connection:
            await self._connection.close()


def _why(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {str(error).rstrip('.')}"


def _result(result: CallToolResult, for_agent: bool) -> Result:
    """The agent reads the text, as it would in an MCP client. Code gets data, where there is any."""
    text, structured = "\n".join(map(_text, result.content)), result.structured_content
    if for_agent or result.is_error:
        shown = text if result.content or structured is None else as_json(structured)
        return Result(shown, "failed" if result.is_error else "ok")
    try:
        return Result(as_json(json.loads(text) if structured is None else structured))
    except (ValueError, RecursionError):
        return Result(as_json(text))


def _text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, EmbeddedResource):
        resource = block.resource
        return resource.text if isinstance(resource, TextResourceContents) else f"[resource: {resource.uri}]"
    return f"[resource: {block.uri}]" if isinstance(block, ResourceLink) else f"[{block.type}: {block.mime_type}]"
