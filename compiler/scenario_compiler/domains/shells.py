"""The two domains with a shell: terminal and swe."""

from __future__ import annotations

import re

from scenario_compiler.domains.base import Args, Domain, Unfit, unfenced
from scenario_compiler.prompt.quoting import json_block
from scenario_compiler.values import to_json

_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[[^\]]+\]|\S*[@:~/-]\S*)?[$#%] ?|>>> ?|\w+(?:=[#>]|>) ?")
_SHELL_LINES = ("Command", "Directory", "Output", "Error", "Exit Code")


def _last_prompt(screen: str) -> str | None:
    line = screen.rstrip("\n").rpartition("\n")[2]
    return line.rstrip() + " " if len(line) < 300 and _PROMPT.fullmatch(line) else None


def _typed(tool: str, args: Args) -> str | None:
    """What a call types into the terminal."""
    if tool == "bash" and isinstance(args.get("command"), str):
        return str(args["command"]).removesuffix("\n") + "\n"
    return args["keystrokes"] if tool == "send_keys" and isinstance(args.get("keystrokes"), str) else None


class Terminal(Domain):
    name = "terminal"
    start = "user@host:~$ "
    shows_state = "first"

    def action(self, tool: str, args: Args) -> str:
        typed = _typed(tool, args)
        if typed is None:
            return super().action(tool, args)
        return json_block([{"keystrokes": typed, "duration": args.get("duration", 1.0)}])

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


class Swe(Domain):
    name = "swe"
    line_labels = tuple(f"{label}:" for label in _SHELL_LINES)
    blank = "(none)"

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
