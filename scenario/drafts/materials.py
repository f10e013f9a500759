"""Gathers what a draft is made from, and joins the tools of all its sources."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.chat_logs import LoggedEpisode, read_chat_log
from scenario.core.inputs import read_data
from scenario.drafts.classes import read_class
from scenario.drafts.observed import calls_by_tool, observed_tool
from scenario.runtime.services.mcp.provider import mcp_service
from scenario_compiler.core.errors import Fault, ScenarioError
from scenario_compiler.core.values import to_json
from scenario_compiler.schema.imported import SUBMIT, ImportedTool
from scenario_compiler.schema.tool_files import list_tools, read_tool

MCP_SERVICE = "server"
_MOST_CHARACTERS = 8_000_000


class Service(NamedTuple):
    name: str
    bound: Callable[..., Any]
    tools: list[str]
    fields: dict[str, Any]
    """Those of its `extern service`."""
    has_state: bool
    python: str
    """The expression that binds it, in a file for `--functions`."""


@dataclass
class Materials:
    about: str = ""
    copies_values: bool = True
    tools: dict[str, ImportedTool] = field(default_factory=dict)
    services: list[Service] = field(default_factory=list)
    episodes: list[LoggedEpisode] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each of these tools is not in the draft."""
    skipped: list[str] = field(default_factory=list)
    """The lines of the logs that could not be read."""

    def gather(
        self,
        tool_files: list[Path],
        python: str | None,
        mcp: str | None,
        logs: list[Path],
        skip_bad_lines: bool,
        only: list[str],
    ) -> None:
        """The logs come last: they fill in what the other sources leave open."""
        for path in tool_files:
            self._define(read_data(path), str(path))
        if python:
            self._add_class(python)
        if mcp:
            self._add_server(mcp)
        self._add_logs(logs, skip_bad_lines)
        if only:
            self._keep_only(only)
        self._keep_what_fits()
        if not self.tools and (tool_files or python or mcp or logs):
            raise ScenarioError(
                f"There is no tool to draft: {next(iter(self.left_out.values()), 'the list is empty')}."
            )

    @property
    def served(self) -> set[str]:
        """The tools that the user's own code answers."""
        return {name for service in self.services for name in service.tools}

    def _add_class(self, spec: str) -> None:
        found = read_class(spec)
        names = [name for name in self.tools if found.has(name) or found.has("call")]
        # A tool list says which methods are for the agent.
        for tool in () if names else found.tools:
            self._define([entry_of(tool)], str(found.file))
            names.append(tool.name)
        if not names:
            raise ScenarioError(f"`{found.name}` has no public method to make a tool of.")
        fields = {key: value for key, value in (("with", found.arguments), ("errors", found.errors)) if value}
        python = f"runpy.run_path({os.path.abspath(found.file)!r})[{found.name!r}]"
        self.services.append(Service(found.name, found.make, names, fields, found.has("state"), python))

    def _add_server(self, command: str) -> None:
        server = mcp_service(command)
        listed = server.list_tools()
        has_state = any(tool["name"] == "state" for tool in listed)  # It is for rewards, not for the agent.
        taken = {"state", *self.served}
        listed = [tool for tool in listed if tool["name"] not in taken]
        self._define(listed, "the MCP server")
        given = repr(command) if "://" in command.split()[0] else f"{shlex.split(command)!r}, cwd={os.getcwd()!r}"
        names = [tool["name"] for tool in listed]
        self.services.append(Service(MCP_SERVICE, server, names, {}, has_state, f"scenario.mcp_service({given})"))

    def _add_logs(self, paths: Iterable[Path], skip_bad_lines: bool) -> None:
        for path in paths:
            log = read_chat_log(path, skip_bad_lines)
            self.episodes += log.episodes
            self.skipped += [f"{path}, {fault}" for fault in log.faults]
        definitions = {to_json(entry): entry for episode in self.episodes for entry in episode.tools}
        for entry in filter(_is_function, definitions.values()):
            self._define([entry], "the logs")
        for name, calls in calls_by_tool(self.episodes).items():
            if name == SUBMIT:
                self.left_out[name] = "`submit` is how an agent ends the episode"
            elif name not in self.served:
                self.left_out.pop(name, None)
                self.tools[name] = observed_tool(name, calls, self.tools.get(name))

    def _keep_only(self, names: list[str]) -> None:
        if unknown := [name for name in names if name not in self.tools]:
            cause = self.left_out.get(unknown[0], "no source has it")
            raise ScenarioError(f"The tool `{unknown[0]}` cannot be kept: {cause}.")
        self.tools, self.left_out = {name: self.tools[name] for name in names}, {}

    def _keep_what_fits(self) -> None:
        """Each operation of a large specification brings its own copy of the definitions that it uses."""
        room = _MOST_CHARACTERS
        for name, tool in list(self.tools.items()):
            room -= len(to_json(entry_of(tool))) if room > 0 else 0
            if room <= 0:
                del self.tools[name]
                self.left_out[name] = "the schemas are too large for one file, so choose tools with --only"

    def _define(self, content: Any, source: str) -> None:
        """The first definition of a name holds."""
        try:
            listed = list_tools(content, source)
        except Fault as fault:
            raise ScenarioError(f"{fault.message}{f': {fault.hint}' * bool(fault.hint)}.") from None
        for tool in listed:
            try:
                if tool.name not in self.tools:
                    self.tools[tool.name] = read_tool(tool)
                    self.left_out.pop(tool.name, None)
            except Fault as fault:
                self.left_out[tool.name] = fault.message


def _is_function(entry: Any) -> bool:
    """A provider's own tool, such as its web search, is listed with no schema."""
    inner = entry.get("function", entry) if isinstance(entry, dict) else None
    if not isinstance(inner, dict) or not isinstance(inner.get("name"), str) or not inner["name"]:
        return False
    return entry.get("type", "function") in ("function", "custom")


def entry_of(tool: ImportedTool) -> dict[str, Any]:
    """The tool as an entry of a tool list."""
    entry = {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
    if tool.returns:
        entry["outputSchema" if tool.may_answer_in_text else "replySchema"] = tool.returns
    return entry | ({"annotations": {"readOnlyHint": True}} if tool.read_only else {})
