"""One episode as an MCP server."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable
from typing import Any, TextIO, cast

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from scenario.adapters.session import INVALID, OVER, Reply, Session
from scenario.api.inner import binding_of
from scenario.core import loop
from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.effects.base import parsed
from scenario_compiler.program.binding import Binding
from scenario_compiler.schema.validation import Validator

__all__: list[str] = []

_TASK = "task"
_LAST_FIELDS = {"observation", "reward", "invalid", "truncated", "scores"}  # What an episode's last result gains.
_PROGRESS_SECONDS = 2.0
_KEEP_THE_SHAPE = {"fail", "lose_reply", "stale", "delay", "instruct"}


def _output_schemas(binding: Binding) -> dict[str, Validator]:
    """A client refuses a result that does not fit its tool's schema, so a tool that an effect reshapes has none."""
    program, altered = binding.program, set[str]()
    for trigger in program.perturbs:
        written = trigger.node.get("effect")
        used = program.analysis.uses(written).builtins if written else set()
        if any(BUILTINS[name].group.startswith("Effects") for name in used - _KEEP_THE_SHAPE):
            altered |= trigger.on
    typed = {name: tool.returns.schema for name, tool in binding.tools.items() if tool.returns and name not in altered}
    # An episode's last result also carries the reward, so a schema must allow more fields.
    return {
        name: Validator({key: part for key, part in schema.items() if (key, part) != ("additionalProperties", False)})
        for name, schema in typed.items()
        if schema.get("type") == "object" and _LAST_FIELDS.isdisjoint(schema.get("properties", ()))
    }


def tool_for(definition: dict[str, Any], output: Validator | None = None, read_only: bool = False) -> types.Tool:
    function = definition["function"]
    return types.Tool(
        name=function["name"],
        description=function["description"],
        input_schema={"type": "object", **function["parameters"]},
        output_schema=output.schema if output else None,
        annotations=types.ToolAnnotations(read_only_hint=True) if read_only else None,
    )


def _structured(text: str, output: Validator) -> dict[str, Any] | None:
    """A text reply fits a schema that is one text field, as the SDKs make for a tool that returns a string."""
    fields = output.schema.get("properties", {})
    candidates = [parsed(text), *([dict.fromkeys(fields, text)] if len(fields) == 1 else [])]
    return next((value for value in candidates if isinstance(value, dict) and not output.complaint(value)), None)


def result_for(reply: Reply, output: Validator | None = None) -> types.CallToolResult:
    structured = _structured(reply.text, output) if output and not reply.failed else None
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=reply.text)],
        is_error=reply.failed or (output is not None and structured is None),
        structured_content=structured,
    )


def _last_result(session: Session, reply: Reply, result: types.CallToolResult) -> types.CallToolResult:
    closing = OVER if session.reward is None else f"{OVER} Reward: {session.reward:g}"
    texts = [closing] if reply.text == OVER else [reply.text, closing]
    # Some clients show this in place of the text, so it has the observation too.
    structured = {"observation": reply.text, "reward": session.reward, **session.result}
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text) for text in texts],
        is_error=result.is_error,
        structured_content={**(result.structured_content or {}), **structured},
    )


async def _with_progress(context: Any, turn: Awaitable[Reply]) -> Reply:
    """Clients give up on a call after a minute with no progress, and a model's turn can take several."""

    async def report() -> None:
        for beat in itertools.count(1):
            await asyncio.sleep(_PROGRESS_SECONDS)
            await context.session.report_progress(beat)

    reporting = asyncio.create_task(report())
    try:
        return await turn
    finally:
        reporting.cancel()


def make_server(session: Session) -> Server[Any]:
    """For a session that has started. Its task is the server's instructions, and also the prompt `task`."""
    opening = session.opening(with_system=True)
    binding = binding_of(session.env.scenario)
    outputs, read_only = _output_schemas(binding), {name for name, tool in binding.tools.items() if tool.read_only}

    async def list_tools(*_: object) -> types.ListToolsResult:
        named = {definition["function"]["name"]: definition for definition in session.tools}
        return types.ListToolsResult(
            tools=[tool_for(named[name], outputs.get(name), name in read_only) for name in named]
        )

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await _with_progress(context, session.aact({"name": call.name, "arguments": call.arguments}))
        if session.unscored_error:
            # An error of the protocol: `is_error` would pass for the tool's own failure.
            raise MCPError(types.INTERNAL_ERROR, INVALID)
        result = result_for(reply, outputs.get(call.name))
        return _last_result(session, reply, result) if session.done else result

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
