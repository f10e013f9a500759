"""Answers a domain's shell tool. A subclass says how that domain shows a command and its output."""

from __future__ import annotations

from abc import abstractmethod
from importlib.util import find_spec

from scenario.domains.shell.memory import Memory, Session
from scenario.domains.shell.processes import Output
from scenario.runtime.answerers import Answerer
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.analysis.domains import Args
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.effects.calls import Reply, Source

_MOST_SHOWN = 30_000  # Characters of each stream.


def shortened(text: str) -> str:
    if len(text) <= _MOST_SHOWN:
        return text
    half = _MOST_SHOWN // 2
    return f"{text[:half]}\n[... {len(text) - _MOST_SHOWN} characters omitted ...]\n{text[-half:]}"


class Console(Answerer):
    asks = ""
    """What the model is told about the form of a program's output."""
    is_merged = False
    """Whether standard output and standard error are one stream."""

    def __init__(self) -> None:
        if not find_spec("bashkit"):
            raise ScenarioError("A scenario with a `shell` needs an extra to run: pip install 'scenarist[shell]'")

    def answer(self, turn: Turn) -> Asking[Reply | None]:
        settings, memory = turn.episode.instance.shell, turn.store(Memory)
        assert settings
        turn.is_tracked = not turn.is_prompted  # Each program that the model plays is tracked as it ends.
        reply, session = yield from self.take(turn, memory.session(settings.cwd))
        memory.keep(session)
        return None if turn.is_prompted and turn.simulation else reply

    def run(self, turn: Turn, script: str, session: Session) -> Asking[tuple[Output, Session, Source]]:
        from scenario.domains.shell.machine import Machine

        machine = Machine(turn, self)
        output, session = yield from machine.run(
            script.encode(errors="replace").decode().replace("\0", ""), session, self.is_merged
        )
        return (
            Output(shortened(output.stdout), shortened(output.stderr), output.code),
            session,
            machine.handovers.source,
        )

    @abstractmethod
    def take(self, turn: Turn, session: Session) -> Asking[tuple[Reply, Session]]:
        """Runs what the call asks for."""

    @abstractmethod
    def action(self, line: str) -> Args:
        """The tool's arguments that would run a command line."""

    @abstractmethod
    def output_in(self, observation: str, line: str) -> Output:
        """What a program printed, going by the model's observation of it."""
