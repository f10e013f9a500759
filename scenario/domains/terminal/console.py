"""The terminal's tools, when code runs the shell."""

from __future__ import annotations

import re

from scenario.domains.shell.commands import ended
from scenario.domains.shell.consoles import Console
from scenario.domains.shell.memory import Session
from scenario.domains.shell.processes import Output
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.values import to_text
from scenario_compiler.effects.calls import Reply
from scenario_compiler.program.tools import Tool

_STATUS = re.compile(r"\[exit (\d{1,3})\]\s*")
_PROMPT = re.compile(r"(?:\(\S+\) )?(?:\[\S+@[^\]]+\]|\S+@\S+)[$#](?: |$)|[$#] ?$")
_NOT_FOUND = re.compile(r"-?bash: .*: command not found")
_LINE_NUMBER = re.compile(r"^bash: line \d+: ", re.MULTILINE)  # An interactive shell gives none.
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*["']?([A-Za-z_]\w*)""")
_ENTER = ("Enter", "C-m", "C-j")


def _prompt(turn: Turn, session: Session) -> str:
    settings = turn.episode.instance.shell
    assert settings
    return settings.prompt(session.cwd)


class Bash(Console):
    asks = "If it fails, put its status on a line of its own after its output, as `[exit 1]`."
    is_merged = True

    def take(self, turn: Turn, session: Session) -> Asking[tuple[Reply, Session]]:
        command = to_text(turn.call.args["command"]).removesuffix("\n")
        return self.entered(turn, command, _prompt(turn, session) + command, session)

    def entered(self, turn: Turn, script: str, echo: str, session: Session) -> Asking[tuple[Reply, Session]]:
        output, session, source = yield from self.run(turn, script, session)
        printed = _LINE_NUMBER.sub("bash: ", ended(output.stdout) + ended(output.stderr))
        return Reply(f"{echo}\n{printed}{_prompt(turn, session)}", output.code != 0, source), session

    def action(self, line: str) -> Args:
        return {"command": line}

    def output_in(self, observation: str, line: str) -> Output:
        lines, typed = observation.split("\n"), line.split("\n")
        echo = next((at for at, shown in enumerate(lines) if shown.rstrip().endswith(typed[0].rstrip())), None)
        if echo is not None and (_PROMPT.match(lines[echo]) or lines[echo].lstrip("$# ") == typed[0]):
            lines = lines[echo + 1 :]
            for more in typed[1:]:
                lines = lines[1:] if lines and lines[0].removeprefix(">").strip() == more.strip() else lines
        elif _PROMPT.match(lines[0]):
            lines = lines[1:]
        # Whatever follows the next prompt is not this program's.
        lines = lines[: next((at for at, shown in enumerate(lines) if _PROMPT.match(shown)), len(lines))]
        statuses = [int(found[1]) % 256 for shown in lines if (found := _STATUS.fullmatch(shown))]
        text = ended("\n".join(shown for shown in lines if not _STATUS.fullmatch(shown)))
        if _NOT_FOUND.fullmatch(text.strip()):
            return Output("", text, 127)
        # A screen does not say which stream a line is from. A failed test run still has to reach `| tail`.
        return Output(text, "", statuses[-1] if statuses else 0)


class Keys(Bash):
    """Keystrokes gather until they make whole commands. No program is still running between two calls."""

    def take(self, turn: Turn, session: Session) -> Asking[tuple[Reply, Session]]:
        from scenario.domains.shell.interpreter import is_unfinished

        keys, prompt = to_text(turn.call.args["keystrokes"]), _prompt(turn, session)
        typed = session.typed + ("\n" if keys in _ENTER else "" if re.fullmatch("C-.", keys) else keys)
        if keys in ("C-c", "\x03"):
            return Reply(f"{_echo(prompt, session.typed)}^C\n{prompt}"), session._replace(typed="", status=130)
        if not keys:
            turn.frame.context["clock"] += max(turn.call.args.get("duration") or 0, 0)
        script, enter, rest = ("", "", "") if keys == "C-u" else typed.rpartition("\n")
        is_open = any(word not in script.split() for word in _HERE_DOCUMENT.findall(script))
        if not enter or is_open or script.endswith("\\") or is_unfinished(script):
            return Reply(_echo(prompt, script + enter + rest)), session._replace(typed=script + enter + rest)
        reply, session = yield from self.entered(turn, script, _echo(prompt, script), session)
        return reply._replace(text=reply.text + rest), session._replace(typed=rest)

    def suits(self, tool: Tool) -> bool:
        return "keystrokes" in tool.defaults

    def action(self, line: str) -> Args:
        return {"keystrokes": f"{line}\n"}


def _echo(prompt: str, typed: str) -> str:
    return prompt + typed.replace("\n", "\n> ")
