"""One episode as an MCP server."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Any, TextIO, cast

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from scenario.adapters.session import INVALID, OVER, Reply, Session
from scenario.core import loop

__all__: list[str] = []

_TASK = "task"


def tool_for(definition: dict[str, Any]) -> types.Tool:
    function = definition["function"]
    schema = {"type": "object", **function["parameters"]}
    return types.Tool(name=function["name"], description=function["description"], input_schema=schema)


def result_for(reply: Reply) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=reply.text)], is_error=reply.failed)


def make_server(session: Session) -> Server[Any]:
    """For a session that has started. Its task is the server's instructions, and also the prompt `task`."""
    opening = session.opening(with_system=True)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool_for(definition) for definition in session.tools])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await session.aact({"name": call.name, "arguments": call.arguments})
        if session.unscored_error:
            # An error of the protocol: `is_error` would pass for the tool's own failure.
            raise MCPError(types.INTERNAL_ERROR, INVALID)
        return _last_result(session, reply) if session.done else result_for(reply)

    async def list_prompts(*_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[types.Prompt(name=_TASK, description="The task of this episode.")])

    async def get_prompt(_: object, asked: types.GetPromptRequestParams) -> types.GetPromptResult:
        if asked.name != _TASK:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is `{_TASK}`.")
        content = types.TextContent(type="text", text=opening)
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    return Server(
        session.env.scenario.name,
        instructions=opening,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _last_result(session: Session, reply: Reply) -> types.CallToolResult:
    closing = OVER if session.reward is None else f"{OVER} Reward: {session.reward:g}"
    texts = [closing] if reply.text == OVER else [reply.text, closing]
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text) for text in texts],
        is_error=reply.failed,
        # Some clients show this in place of the text, so it has the observation too.
        structured_content={"observation": reply.text, "reward": session.reward, **session.result},
    )


def serve_stdio(server: Server[Any], source: TextIO, sink: TextIO) -> None:
    """Returns when the client closes `source`."""

    # The library's own reader would hold up Ctrl+C until the next line came.
    async def lines() -> AsyncIterator[str]:
        while line := await asyncio.wrap_future(loop.in_thread(source.readline)):
            yield line

    async def serve() -> None:
        async with stdio_server(cast(Any, lines()), anyio.wrap_file(sink)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())
