"""Reads the file of an earlier run, to find which of a job's episodes it has. It refuses another job's."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from scenario.api.inner import program_of
from scenario.core.outputs import written_whole
from scenario.rollouts.course import Course
from scenario.rollouts.edited_data import DataFiles
from scenario.rollouts.jobs import Job, Ticket
from scenario.rollouts.scores import earned
from scenario.rollouts.summary import Summary, outcome_of
from scenario.traces.files import BOM, Reader, is_json, is_torn, parse_trace
from scenario.traces.inner import contents_of
from scenario.traces.lines import Writer, line_of
from scenario.traces.recorder import switched_off
from scenario.traces.records import Trace
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import preview


class Finished:
    """A set of tickets, at about a bit each."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[int, int, int], int] = {}

    def add(self, ticket: Ticket) -> None:
        key = ticket.part, ticket.member, ticket.seed >> 10
        self._blocks[key] = self._blocks.get(key, 0) | 1 << ticket.seed % 1024

    def __contains__(self, ticket: Ticket) -> bool:
        return bool(self._blocks.get((ticket.part, ticket.member, ticket.seed >> 10), 0) >> ticket.seed % 1024 & 1)


class Earlier:
    """Changes nothing until `mend`, so a file that is refused stays as it was."""

    def __init__(self, path: Path, job: Job, summary: Summary, retry_invalid: bool, course: Course | None) -> None:
        self.finished = Finished()
        self._path = path
        self._job = job
        self._course = course
        self._parts = {digest: index for index, digest in enumerate(job.digests)}
        self._data: dict[int, DataFiles] = {}
        self._whole = 0  # Bytes before a torn line.
        self._dropped: set[int] = set()
        self._held: set[str] = set()
        self._heirs: dict[int, set[str]] = {}  # The large files that a line must take over from one that has gone.
        for number, trace in self._traces():
            ticket = self._ticket(trace, f"{path}:{number}")
            if retry_invalid and trace.invalid:
                self._dropped.add(number)
            else:
                self._note_files(trace, number)
                self.finished.add(ticket)
                summary._add(outcome_of(trace, job.parts[ticket.part].label))
                summary.resumed += 1
                if course:
                    course.note(ticket, earned(trace))

    @property
    def needs_rewriting(self) -> bool:
        return bool(self._dropped or self._heirs)

    def _note_files(self, trace: Trace, number: int) -> None:
        contents, new = contents_of(trace), set(trace.digests.values()) - self._held
        if any(key not in contents and digest in new for key, digest in trace.digests.items()):
            self._heirs[number] = new
        self._held |= new

    def _traces(self) -> Iterator[tuple[int, Trace]]:
        with open(self._path, "rb") as file:
            for number, raw in enumerate(file, 1):
                if line := raw.removeprefix(BOM).strip():
                    try:
                        trace = parse_trace(line, f"{self._path}:{number}")
                    except ScenarioError:
                        if self._is_torn(line) and not any(map(bytes.strip, file)):
                            return
                        raise
                    yield number, trace
                self._whole += len(raw)

    def _is_torn(self, line: bytes) -> bool:
        """A file's only line must also begin as ours do, or it may be somebody's note."""
        return not is_json(line) if self._data else is_torn(line)

    def _ticket(self, trace: Trace, place: str) -> Ticket:
        part = self._parts.get(trace.job or "")
        if part is None:
            raise _other_job(place, self._unlike(trace))
        ticket = Ticket(part, trace.seed, trace.member)
        if not self._job.has(ticket):
            raise _other_job(place, f"it is member {trace.member} of seed {trace.seed}, which this job does not play")
        if self._course and not self._course.admits(ticket):
            raise _other_job(place, f"an earlier line has seed {trace.seed} in another scenario or at another level")
        if ticket in self.finished:
            raise ScenarioError(f"{place}: an earlier line has this episode too, so the file is not from one rollout.")
        if difference := self._other_players(trace) or self._other_data(trace, part):
            raise _other_job(place, difference)
        return ticket

    def _unlike(self, trace: Trace) -> str:
        if trace.job is None:
            return "it is not from a rollout"
        named = [part.scenario for part in self._job.parts if part.scenario.name == trace.scenario]
        if not named:
            return f"it is of {trace.scenario}, which this job does not play"
        if switched_off(trace) and not any(part.without for part in self._job.parts):
            return "it is from a run with --ablate"
        if all(program_of(scenario).source.text != trace.source for scenario in named) and trace.source:
            return f"{trace.file} has been edited since"
        if all(scenario.params != trace.params for scenario in named):
            return f"its parameters are {preview(trace.params, 200)}"
        return self._other_players(trace) or (
            "it was played with other imported files, models, sampling options, `control`, `share` or `invalid_reward`"
        )

    def _other_players(self, trace: Trace) -> str | None:
        job = self._job
        for role, player in (("agent", job.agent), ("model", job.model), ("judge", job.judge or job.model)):
            then, now = getattr(trace, role), player and player.name
            # A server that was never reached is known only by its address, which may change.
            if then != now and not (then and now and "://" in then):
                return f"its {role} is {then or 'none'}, and this job's is {now or 'none'}"
        return None

    def _other_data(self, trace: Trace, part: int) -> str | None:
        if part not in self._data:
            self._data[part] = DataFiles(program_of(self._job.parts[part].scenario))
        return self._data[part].change_since(trace)

    def mend(self) -> set[str]:
        """Takes out a torn last line and the episodes to be played again. Gives the digests of the files held."""
        with open(self._path, "r+b") as file:
            file.truncate(self._whole)
            file.seek(max(self._whole - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
        if self.needs_rewriting:
            with open(self._path, encoding="utf-8", newline="\n") as old, written_whole(self._path) as new:
                new.writelines(self._kept(old))
        return self._held

    def _kept(self, lines: Iterator[str]) -> Iterator[str]:
        """The large files come from the scenario's own, which have been found to be the same."""
        reader = Reader()
        reader.large = {digest: file for data in self._data.values() for digest, file in data.large.items()}
        for number, line in enumerate(lines, 1):
            if number in self._heirs:
                trace = reader.trace(line.encode(), f"{self._path}:{number}")
                yield Writer(self._held - self._heirs[number]).text(line_of(trace))
            elif number not in self._dropped:
                yield line


def _other_job(place: str, reason: str) -> ScenarioError:
    return ScenarioError(
        f"{place}: this episode is from another job: {reason}. Give the options that made it, or write to another file."
    )
