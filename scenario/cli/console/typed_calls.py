"""Reads an action as a person types it: `tool(arg=value)`, JSON, or plain text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from scenario_compiler.analysis.domains import Format
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.core.diagnostics import Source, did_you_mean
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.schema.validation import JsonSchema
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.parser import parse

Signatures = Mapping[str, JsonSchema]
"""Each tool's parameters."""

CALL = re.compile(r"\s*([\w.:/-]+)\(")


def text_taker(tools: Signatures, has_user: bool, domain: Format) -> tuple[str, str] | None:
    """The tool and the argument that plain text goes to: the user, or the shell."""
    takers = [(SAY, "message")] * has_user + ([domain.takes_text] if domain.takes_text else [])
    return next(((tool, name) for tool, name in takers if name in tools.get(tool, {}).get("properties", {})), None)


def read_action(line: str, tools: Signatures, taker: tuple[str, str] | None) -> Any:
    """What cannot be told apart from an agent's slip is sent as it is, so that the author sees what the agent would."""
    called = CALL.match(line)
    if called and (called[1] in tools or taker is None):
        return {"name": called[1], "arguments": _arguments(called[1], line[called.end() - 1 :], tools)}
    if taker is None:
        return {"name": line, "arguments": {}} if line in tools else line
    return line if _is_json_call(line) else {"name": taker[0], "arguments": {taker[1]: line}}


def _is_json_call(line: str) -> bool:
    try:
        return line.startswith(("{", "[{")) and bool(parse_json(line))
    except ValueError:
        return False


def _arguments(tool: str, text: str, tools: Signatures) -> dict[str, Any]:
    # The language's own parser, so that a call is written here as it is in a `solution`.
    parsed = parse(Source("<typed>", f"let call = tool{text}"))
    for fault in parsed.diagnostics:
        raise ScenarioError(f"This call cannot be read: {fault.message}" + (f" ({fault.hint})." if fault.hint else "."))
    call = parsed.declarations[0].children()[-1]
    is_one_call = isinstance(call, nodes.Call) and isinstance(call.callee, nodes.Name) and len(parsed.declarations) == 1
    if not isinstance(call, nodes.Call) or not is_one_call or call.spreads:
        raise ScenarioError(f"Write one call, as `{tool}(name=value, …)`.")
    names = list(tools.get(tool, {}).get("properties", {}))
    if tool not in tools and call.arguments:
        raise ScenarioError(f"There is no tool `{tool}`; {did_you_mean(tool, tools) or '`:tools` lists them.'}")
    if len(call.arguments) > len(names):
        raise ScenarioError(f"Too many arguments: `{tool}` takes {', '.join(names) or 'none'}.")
    arguments = {name: _literal(value) for name, value in zip(names, call.arguments, strict=False)}
    for entry in call.keywords:
        if entry.name.id in arguments:
            raise ScenarioError(f"`{entry.name.id}` is given twice.")
        arguments[entry.name.id] = _literal(entry.value)
    return arguments


def _literal(node: nodes.Node) -> Any:
    match node:
        case nodes.Literal():
            return node.value
        case nodes.Unary(op="-", operand=nodes.Literal(value=int() | float() as number)):
            return -number
        case nodes.ListOf():
            return [_literal(item) for item in node.items]
        case nodes.RecordOf() if all(isinstance(pair, nodes.Pair) for pair in node.pairs):
            return {str(_literal(key)): _literal(value) for key, value in (pair.children() for pair in node.pairs)}
    raise ScenarioError(f'`{node.span.text}` is not a plain value. Text goes in quotes: "{node.span.text}".')
