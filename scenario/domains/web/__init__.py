"""The web domain: an action is a call of Playwright's MCP server, and a screen is its snapshot."""

from __future__ import annotations

import re

from scenario.domains.screens.domain import Screen, python_literal
from scenario.domains.web.actions import ACTIONS, no_such_ref
from scenario.domains.web.drawing import draw
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.values import Value, to_json

_INPUT = ("browser_type", "browser_press_key", "browser_fill_form", "browser_select_option")

_CONTROL = re.compile(r"- (?:button|link|\w*box|option|tab|tablist|switch|radio|menuitem)\b")


class Web(Screen):
    line_labels = ("- Page URL:", "- Page Title:")
    start = "### Page\n- Page URL: about:blank\n- Page Title: \n### Snapshot\n```yaml\n```"
    format = "`### Page` with `- Page URL:` and `- Page Title:`, then `### Snapshot` and a `yaml` fence of elements"
    tools = frozenset(
        f"browser_{action}"
        for action in (
            "click",
            "navigate",
            "type",
            "fill_form",
            "press_key",
            "select_option",
            "navigate_back",
            "wait_for",
        )
    )
    actions = ACTIONS
    draw = staticmethod(draw)

    def action(self, tool: str, args: Args) -> str:
        if not all(name.isidentifier() for name in args):  # An open schema lets the agent choose the names.
            return super().action(tool, args)
        given = (f"{name}={python_literal(value)}" for name, value in args.items() if value is not None)
        return f"{tool}({', '.join(given)})"

    def elements(self, screen: str) -> list[tuple[Value, str]]:
        # Only a snapshot's own lines count: an error message may name a ref too, and is no screen.
        lines = [line for line in map(str.strip, screen.split("\n")) if line.startswith("- ")]
        return [(refs[-1], line) for line in lines if (refs := re.findall(r"\[ref=(\w+)\]", line))]

    def is_control(self, line: str) -> bool:
        return bool(_CONTROL.match(line))

    def absence(self, screen: str, args: Args) -> str:
        named = [item.get("ref") for item in args.get("fields") or [args]]
        return no_such_ref(next((ref for ref in named if self._line_of(screen, ref) is None), ""))

    def is_screen(self, tool: str, text: str) -> bool:
        return self._is_whole(text) or super().is_screen(tool, text)

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        """An error has no snapshot, and nor need input that leaves the page as it was. The last screen then stays."""
        headings = re.findall(r"(?m)^### (.*?) *$", text) if text.startswith("### ") else []
        is_brief = "Error" in headings or (tool in _INPUT and "Ran Playwright code" in headings)
        return text if is_brief and "Snapshot" not in headings else super().tidy(tool, args, text, screen)

    def _unwrapped(self, text: str) -> str:
        return text  # Its fences are real.

    def _is_whole(self, text: str) -> bool:
        position = 0
        for mark in ("\n### Page", "\n- Page URL:", "\n- Page Title:", "\n### Snapshot", "\n```yaml", "\n```"):
            position = f"\n{text}".find(mark, position) + 1
            if not position:
                return False
        return True

    def target(self, screen: str, args: Args) -> str | None:
        fields = args.get("fields")
        named = [args, *(field for field in fields if isinstance(field, dict))] if isinstance(fields, list) else [args]
        lines = [self._line_of(screen, item["ref"]) for item in named if item.get("ref") is not None]
        return None if None in lines else "\n".join(filter(None, lines))

    def insert(self, observation: str, text: str) -> str:
        body, fence, rest = observation.rpartition("\n```")
        return f"{body}\n- text: {to_json(text)}{fence}{rest}" if fence else super().insert(observation, text)
