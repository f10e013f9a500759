"""Has the model play one program, as if that program were the whole of the action."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from scenario.domains.shell.commands import ended
from scenario.domains.shell.disk import READ, Disk
from scenario.domains.shell.processes import Output, Process
from scenario.runtime.perturbations import Perturbations
from scenario.runtime.simulation import simulate
from scenario.runtime.tracker import track
from scenario.runtime.tries import Asking
from scenario.runtime.turn import Turn
from scenario_compiler.core.quoting import code, inert_json, prose
from scenario_compiler.effects import Instruct
from scenario_compiler.effects.calls import Call, Reply, Source
from scenario_compiler.evaluator.outcomes import Simulation
from scenario_compiler.prompt.clipping import clipped

if TYPE_CHECKING:
    from scenario.domains.shell.consoles import Console

_MOST_FILES, _FILE_TOKENS, _EARLIER_TOKENS = 8, 2000, 300


class Handovers:
    """Those of one command line."""

    def __init__(self, turn: Turn, console: Console, disk: Disk) -> None:
        self.turn = turn
        self.console = console
        self.disk = disk
        self.played: list[tuple[Process, Output]] = []
        self.source: Source = "declared"
        self._told = turn.episode.told, turn.episode.notes.get("rows told", 0)

    def play(self, process: Process, simulation: Simulation, struck: Perturbations | None) -> Asking[Output]:
        turn, episode = self.turn, self.turn.episode
        if turn.is_prompted:  # The model plays the whole line, so code only keeps the books.
            turn.simulation = simulation
            return Output()
        # The history has one entry for the turn, so each request tells all that has changed since the turn before.
        episode.told = self._told[0]
        episode.note("rows told", self._told[1])
        alone = self._alone(process)
        lines = [turn.dialogue.safe(line) for line in self._lines(process, struck)]
        reply = yield from simulate(alone, simulation, lines=lines)
        assert reply
        if reply.source == "model":
            output = self.console.output_in(reply.text, process.line)
            yield from track(alone, Reply(reply.text, source="model"))
        else:
            output = Output(ended(reply.text))
        self.source = "model" if self.source == "model" else reply.source
        self.played.append((process, output))
        return output

    def _alone(self, process: Process) -> Turn:
        """The turn, had the agent run only this program."""
        turn = self.turn
        alone, args = copy.copy(turn), self.console.action(process.line)
        alone.dialogue = turn.dialogue
        alone.request = turn.request._replace(given=args)
        alone.call = Call(turn.call.tool, args, turn.call.domain, self.disk.tree.settings.prompt(process.cwd))
        return alone

    def _lines(self, process: Process, struck: Perturbations | None) -> Iterator[str]:
        yield f"The program runs as {code(self.disk.user)} in {code(process.cwd)}, to its end. {self.console.asks}"
        if process.stdin:
            yield f"Its standard input is {inert_json(clipped(process.stdin, _FILE_TOKENS))}"
        yield from list(self._named_files(process))[:_MOST_FILES]
        for earlier, output in self.played:
            printed = inert_json(clipped(output.stdout + output.stderr, _EARLIER_TOKENS))
            yield f"Just before, {inert_json(clipped(earlier.line, _EARLIER_TOKENS))} printed {printed}"
        for _, effect in struck.fired if struck else ():
            if isinstance(effect, Instruct):
                yield prose(effect.text)

    def _named_files(self, process: Process) -> Iterator[str]:
        words = [process.name] * ("/" in process.name) + process.argv[:100]
        for name in dict.fromkeys(word.rpartition("=")[2].partition("::")[0].lstrip("@") for word in words):
            with suppress(OSError):
                path = self.disk.resolve(name, process.cwd)
                entry = self.disk.stat(path)
                if entry.kind == "file" and not self.disk.allows(entry, READ):
                    yield f"It has no permission to read {inert_json(name)}."
                elif entry.kind == "file":
                    text = inert_json(clipped(entry.text, _FILE_TOKENS))
                    yield f"The file {inert_json(name)} has {entry.size} bytes" + f": {text}" * bool(entry.data)
