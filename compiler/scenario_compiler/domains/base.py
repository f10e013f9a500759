"""What every domain does, as the mcp domain does it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

from scenario_compiler.errors import Fault
from scenario_compiler.prompt.quoting import json_block
from scenario_compiler.values import Value

Args: TypeAlias = dict[str, Value]

_ONE_FENCE = re.compile(r"(`{3,})[\w-]*[ \t]*\n(.*)\n\1", re.DOTALL)


class Unfit(Exception):
    """A model's reply cannot be used. The message tells the model why."""


def unfenced(text: str) -> str:
    """The inside of `text`, if all of it is one code fence."""
    match = _ONE_FENCE.fullmatch(text.strip())
    return match[2] if match and f"\n{match[1]}" not in match[2] else text


class Domain:
    name = "mcp"
    start = ""
    """The first observation, if the file gives none."""
    has_screen = False
    shows_task = False
    shows_state: Literal["never", "first", "always"] = "never"
    """On which turns the model's message has `**Current State:**`."""
    line_labels: tuple[str, ...] = ()
    """What the lines of an observation begin with, such as `Output:`."""
    blank = ""
    """What follows a label that has nothing to show."""

    def repair(self, tool: str, args: Args) -> Args:
        """Takes other spellings of a built-in tool's arguments."""
        return args

    def action(self, tool: str, args: Args) -> str:
        """A call, as the model knows it."""
        return json_block({"name": tool, "arguments": args})

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        """A model's observation as the agent should see it. Raises `Unfit` if it is not in the domain's format."""
        return text

    def frame(self, tool: str, args: Args, text: str, screen: str) -> str:
        """A reply written by code, as the domain would show it."""
        return text

    def silence(self, tool: str, args: Args, screen: str) -> str:
        """What a call looks like that worked and showed nothing."""
        return screen if self.has_screen else self.frame(tool, args, "", screen)

    def insert(self, observation: str, text: str) -> str:
        """Adds text where a reader would meet it."""
        return f"{observation}\n\n{text}" if observation else text

    def keeping_labels(self, text: str, cut: Callable[[str], str]) -> str:
        """`cut` drops whole lines. A label stands on a line of its own meanwhile, so that it stays."""
        label = f"(?:{'|'.join(map(re.escape, self.line_labels))})"
        if not self.line_labels or not re.search(f"(?m)^{label} ", text):
            return cut(text)
        text = cut(re.sub(f"(?m)^({label}) ", "\\1\n", text))
        text = re.sub(f"(?m)^({label})(?:\n(?!{label}|###)(.*))?$", lambda m: f"{m[1]} {m[2] or self.blank}", text)
        return cut(text)

    def is_screen(self, tool: str, text: str) -> bool:
        """Whether this observation is what the next action starts from."""
        return False

    def target(self, screen: str, args: Args) -> str | None:
        """The line of the element acted on: empty if the call names none, None if the screen lacks the one it names."""
        return ""

    def element(self, screen: str, text: str) -> Value:
        raise Fault(f"the {self.name} domain has no screen")
