"""The terminal domain: an action is keystrokes, and an observation is the screen."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario.runtime.domain import Domain
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.quoting import json_block, unfenced

if TYPE_CHECKING:
    from scenario.runtime.answerers import Answerer

_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[[^\]]+\]|\S*[@:~/-]\S*)?[$#%] ?|>>> ?|\w+(?:=[#>]|>) ?")
_WAIT = 60.0


def _last_prompt(screen: str) -> str | None:
    line = screen.rstrip("\n").rpartition("\n")[2]
    return line.rstrip() + " " if len(line) < 300 and _PROMPT.fullmatch(line) else None


def _typed(tool: str, args: Args) -> str | None:
    """What a call types into the terminal."""
    if tool == "bash" and isinstance(args.get("command"), str):
        return str(args["command"]).removesuffix("\n") + "\n"
    return args["keystrokes"] if tool == "send_keys" and isinstance(args.get("keystrokes"), str) else None


def _time_for(command: str) -> float:
    """`bash` waits for its command. Given only a second or two, the model often shows the echo and no output."""
    sleeps = re.findall(r"\bsleep +([0-9]{1,6}(?:\.[0-9]+)?)([mh]?)", command)
    return _WAIT + sum(float(count) * {"": 1, "m": 60, "h": 3600}[unit] for count, unit in sleeps)


class Terminal(Domain):
    start = "user@host:~$ "
    shows_state = "first"
    takes_text = "bash", "command"
    shell_tools = "bash", "send_keys"
    failure_note = (
        "Show a failure's reply as the command's output, with the prompt and the command before it and a new prompt "
        "after."
    )

    def shell_answerers(self) -> Mapping[str, Answerer]:
        from scenario.domains.terminal.console import Bash, Keys

        return {"bash": Bash(), "send_keys": Keys()}

    def action(self, tool: str, args: Args) -> str:
        typed = _typed(tool, args)
        if typed is None:
            return super().action(tool, args)
        return json_block(
            [{"keystrokes": typed, "duration": args.get("duration", _time_for(typed) if tool == "bash" else 1.0)}]
        )

    def tidy(self, tool: str, args: Args, text: str, screen: str) -> str:
        typed = _typed(tool, args)
        if typed is None:
            return text
        text = unfenced(text)
        command = typed.strip().partition("\n")[0]
        if '"keystrokes"' in text and "keystrokes" not in typed:
            raise Unfit("it repeated the action instead of showing the screen")
        # Bare output needs only its frame, which costs nothing, where asking again costs a turn's tokens.
        is_bare = (
            tool == "bash" and not _last_prompt(text) and not any(line.endswith(command) for line in text.split("\n"))
        )
        return self.frame(tool, args, text, screen) if is_bare else text

    def frame(self, tool: str, args: Args, text: str, screen: str) -> str:
        typed = _typed(tool, args)
        if typed is None:
            return text
        prompt = _last_prompt(screen) or (screen if "\n" not in screen else "")
        return "\n".join(filter(None, [prompt + typed.removesuffix("\n"), text.rstrip("\n"), prompt]))

    def insert(self, observation: str, text: str) -> str:
        output, _, prompt = observation.rpartition("\n")
        return f"{output}\n{text}\n{prompt}" if output and _last_prompt(prompt) else f"{observation}\n{text}"

    def is_screen(self, tool: str, text: str) -> bool:
        return tool in ("bash", "send_keys") and _last_prompt(text) is not None
