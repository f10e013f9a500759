"""What the compiler knows of a domain: its files, and the format of its actions and observations."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeAlias

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.quoting import json_block
from scenario_compiler.core.registry import Registry
from scenario_compiler.core.values import Value, to_text

Args: TypeAlias = dict[str, Value]


class Format:
    """Its defaults are the mcp domain's. `scenario.plugins.Domain` adds the code that answers a domain's tools."""

    name = ""
    """That of its entry point, which is how a `scenario` block spells it."""
    start = ""
    """The first observation, if the file gives none."""
    has_screen = False
    draws_screens = False
    """Whether it can run `screen` declarations."""
    shows_task = False
    hides_task_when_enforced = False
    """A model that knows the task tends to draw it done, so only `control="prompted"` shows it."""
    shows_state: Literal["never", "first", "always"] = "never"
    """On which turns the model's message has `**Current State:**`."""
    line_labels: tuple[str, ...] = ()
    """What the lines of an observation begin with, such as `Output:`."""
    blank = ""
    """What follows a label that has nothing to show."""
    task_heading = "The Agent's Task"
    """What the self-contained prompt calls the task."""
    failure_note = ""
    """How the self-contained prompt says that a perturbation's reply is shown."""
    takes_text: tuple[str, str] | None = None
    """The tool and the argument that get a line of plain text in `scenario play`."""
    shell_tools: tuple[str, ...] = ()
    """The tools that a `shell` block runs."""
    repository = ""
    """Where its shell starts, if the keys of `files` are relative to that folder."""

    def file(self, name: str) -> Path:
        """`tools.scn`, `role.md.j2` or `starter.scn`, which lie beside the module that defines the domain."""
        return Path(sys.modules[type(self).__module__].__file__ or "").with_name(name)

    def subject(self, tool: str, args: Args) -> str:
        """What a call's reply is about. A call that names a row is about that row, so `hide` removes its cells."""
        return to_text(args)

    def is_unmistakable(self, tool: str, text: str) -> bool:
        """Whether a reply without tags is in so strict a format that it cannot be the model's reasoning."""
        return False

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

    def first_screen(self, instance: Any) -> tuple[Any, ...]:
        """Draws the first of a file's screens. Gives its text, then whatever the domain's answerers start from."""
        raise NotImplementedError

    def absence(self, screen: str, args: Args) -> str:
        """The error of a call that names an element which a declared screen lacks."""
        raise NotImplementedError

    def shows_same(self, observation: str, expected: str) -> bool:
        """Whether a model's screen has the widgets of one that code drew, however it numbers and places them."""
        return False

    def is_screen(self, tool: str, text: str) -> bool:
        """Whether this observation is what the next action starts from."""
        return False

    def target(self, screen: str, args: Args) -> str | None:
        """The line of the element acted on: empty if the call names none, None if the screen lacks the one it names."""
        return ""

    def element(self, screen: str, text: str) -> Value:
        raise Fault(f"the {self.name} domain has no screen")


def _made(name: str, cls: Any) -> Format:
    if not (isinstance(cls, type) and issubclass(cls, Format)):
        raise TypeError("it is not a subclass of scenario.plugins.Domain")
    domain = cls()
    domain.name = name
    if not domain.file("role.md.j2").is_file():
        raise FileNotFoundError("there is no role.md.j2 beside its module")
    return domain


DOMAINS = Registry("scenario.domains", "domain", _made)
