"""The swe domain: a repository with file tools that code answers, and a shell."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario.runtime.domain import Domain
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import json_block, unfenced
from scenario_compiler.core.values import to_json

if TYPE_CHECKING:
    from scenario.runtime.answerers import Answerer


_SHELL_LINES = ("Command", "Directory", "Output", "Error", "Exit Code")


class Swe(Domain):
    line_labels = tuple(f"{label}:" for label in _SHELL_LINES)
    blank = "(none)"
    takes_text = "run_shell_command", "command"
    shell_tools = ("run_shell_command",)
    repository = "/workspace"

    def answerers(self) -> Mapping[str, Answerer]:
        from scenario.domains.swe.repository import ANSWERERS

        return ANSWERERS

    def shell_answerers(self) -> Mapping[str, Answerer]:
        from scenario.domains.swe.console import ShellCommand

        return {"run_shell_command": ShellCommand()}

    def action(self, tool: str, args: Args) -> str:
        return json_block({"name": tool, "arguments": to_json(args)})

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        if tool != "run_shell_command":
            return text
        text = unfenced(text).strip()
        position = 0
        for label in _SHELL_LINES:
            position = f"\n{text}".find(f"\n{label}:", position)
            if position < 0 or not text.startswith("Command:"):
                raise Unfit(f"it must be the lines {', '.join(f'`{label}:`' for label in _SHELL_LINES)}, in that order")
        return text

    def silence(self, tool: str, args: Args, screen: str) -> str:
        if tool != "run_shell_command":
            return ""
        values = (args.get("command", ""), "(root)", "(none)", "(none)", 0)
        return "\n".join(f"{label}: {value}" for label, value in zip(_SHELL_LINES, values, strict=True))

    def insert(self, observation: str, text: str) -> str:
        output, label, rest = observation.rpartition("\nError:")
        if not observation.startswith("Command:") or not label:
            return super().insert(observation, text)
        before = output.removesuffix("(none)") if output.endswith("\nOutput: (none)") else f"{output}\n"
        return f"{before}{text}{label}{rest}"
