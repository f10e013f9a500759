"""Runs a job to its end: reads what an earlier run did, plays the rest, and writes each episode once."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from scenario.core import loop
from scenario.core.outputs import check_writable
from scenario.errors import SimulationError
from scenario.rollouts.course import Course
from scenario.rollouts.earlier_runs import Earlier, Finished
from scenario.rollouts.jobs import Job, Played, Tickets
from scenario.rollouts.local import play_here
from scenario.rollouts.output import Write, is_stream, locked, refuse_existing, writer
from scenario.rollouts.summary import Summary, Tally
from scenario.traces.lines import Writer
from scenario_compiler.core.errors import ScenarioError

Player: TypeAlias = Callable[[Tickets, int], Generator[list[Played], None, None]]


@dataclass(frozen=True, slots=True)
class Destination:
    """With no path, the traces stay in memory."""

    path: Path | None
    resume: bool = False
    overwrite: bool = False
    retry_invalid: bool = False

    def check(self, *inputs: Path | None) -> None:
        if self.resume and self.overwrite:
            raise ScenarioError("A file cannot be both resumed and overwritten: choose one.")
        if self.retry_invalid and not self.resume:
            raise ScenarioError("Invalid episodes are played again only when a file is resumed: add --resume.")
        check_writable(self.path, *inputs, takes_traces=True)
        if self.resume and (self.path is None or is_stream(self.path)):
            raise ScenarioError("Only a file can be resumed: name it with -o, or with `out=`.")
        if self.path and not (self.resume or self.overwrite):
            refuse_existing(self.path)


def run(
    job: Job,
    to: Destination,
    concurrency: int,
    ray: bool | str,
    progress: Callable[[Summary], object] | None,
    course: Course | None = None,
) -> Summary:
    tallies = {part.label: Tally() for part in job.parts}
    planned = len(job.seeds) * job.group if course else job.count()
    summary = Summary(planned=planned, scenarios=tallies, group=job.group, pass_reward=job.pass_reward)
    unmet = loop.run(job.meet_servers())
    with contextlib.ExitStack() as stack:
        if course:
            stack.enter_context(course.undone_if_stopped())
        # A cluster that cannot be had must not cost the user a file.
        player = stack.enter_context(_player(job, ray))
        write, finished = _open(stack, job, to, summary, unmet, course)
        if progress:
            progress(summary)
        tickets = course.tickets(job.seeds, job.group) if course else (t for t in job.tickets() if t not in finished)
        for batch in stack.enter_context(contextlib.closing(player(tickets, concurrency))):
            try:
                write([played.line for played in batch])
            finally:  # Ctrl+C lands after the write, which the summary should still count.
                for played in batch:
                    summary._add(played.outcome)
                    if course:
                        course.note(played.ticket, played.outcome.earned)
            if progress:
                progress(summary)
    return summary


def _player(job: Job, ray: bool | str) -> contextlib.AbstractContextManager[Player]:
    if not ray:
        return contextlib.nullcontext(partial(play_here, job))
    from scenario.rollouts.cluster import on_ray

    return on_ray(job, None if ray is True else ray)


def _open(
    stack: contextlib.ExitStack,
    job: Job,
    to: Destination,
    summary: Summary,
    unmet: SimulationError | None,
    course: Course | None,
) -> tuple[Write, Finished]:
    path, finished, held = to.path, Finished(), set[str]()
    if path is None:
        lines: list[str] = []
        summary._kept = lines
        wording = Writer()
        return lambda more: lines.extend(map(wording.text, more)), finished
    file = stack.enter_context(locked(path))
    if is_stream(path):
        return writer(file, path), finished
    summary._kept = path.absolute()
    if to.overwrite:
        file.truncate(0)
    elif not to.resume:
        refuse_existing(path)  # Again, now that no other run can be writing it.
    elif path.stat().st_size:
        if unmet:  # Without the model's name, there is no telling whether this is the same job.
            raise unmet
        earlier = Earlier(path, job, summary, to.retry_invalid, course)
        held, finished = earlier.mend(), earlier.finished
        if earlier.needs_rewriting:  # A new file is in the old one's place.
            file.close()
            file = stack.enter_context(locked(path))
    return writer(file, path, held), finished
