"""Checks the `user` block, and marks the tools that are the user's own."""

from __future__ import annotations

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.checks.calls import check_tool_name, tool_name
from scenario_compiler.checks.declarations import tools_named
from scenario_compiler.syntax import nodes


def claim_tools(analysis: Analysis) -> None:
    user = analysis.one(nodes.User)
    listed = user.get("tools") if user else None
    for written in tools_named(listed) if listed else ():
        name = tool_name(written)
        if name is None:
            analysis.report.error(written.span, "`tools` takes a tool's name, or a list of them")
        elif check_tool_name(name, analysis):
            _claim(name, analysis)


def _claim(name: nodes.Name, analysis: Analysis) -> None:
    tool = analysis.tools[name.id]
    if tool.extends_builtin:
        hint = "declare a tool of another name for the user"
        analysis.report.error(name.span, f"`{name.id}` is a built-in tool, so it is the agent's", hint)
    elif tool.for_user:
        analysis.report.error(name.span, f"`{name.id}` is listed twice")
    else:
        tool.for_user = True
