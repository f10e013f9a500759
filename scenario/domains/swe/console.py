"""`run_shell_command`, when code runs the shell."""

from __future__ import annotations

import posixpath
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

_BLANK = "(none)"
_FIELDS = re.compile(r".*?\nOutput: ?(.*)\nError: ?(.*)\nExit Code: *(\d{0,9}).*", re.DOTALL)


class ShellCommand(Console):
    def take(self, turn: Turn, session: Session) -> Asking[tuple[Reply, Session]]:
        settings, command = turn.episode.instance.shell, to_text(turn.call.args["command"])
        assert settings
        folder = "(root)" if session.cwd == settings.cwd else posixpath.relpath(session.cwd, settings.cwd)
        output, session, source = yield from self.run(turn, command, session)
        stdout, stderr = (text.removesuffix("\n") or _BLANK for text in output[:2])
        text = f"Command: {command}\nDirectory: {folder}\nOutput: {stdout}\nError: {stderr}\nExit Code: {output.code}"
        return Reply(text, output.code != 0, source), session

    def action(self, line: str) -> Args:
        return {"command": line}

    def output_in(self, observation: str, line: str) -> Output:
        fields = _FIELDS.fullmatch(observation)
        assert fields, "the domain's guard has checked the form"
        stdout, stderr = ("" if text.strip() in (_BLANK, "(empty)") else ended(text) for text in fields.groups()[:2])
        return Output(stdout, stderr, int(fields[3] or 0) % 256)
