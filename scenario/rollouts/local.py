"""Plays a job's episodes in this process, on the loop that does the models' I/O."""

from __future__ import annotations

import asyncio
import queue
from collections.abc import Generator

from scenario.core import loop
from scenario.rollouts.jobs import Job, Played, Ticket, Tickets

# A start can build a world. Between a few of them, the requests under way must get the loop.
_STARTS_AT_ONCE = 8
_STOP_SECONDS = 10.0


class _Feeder:
    """Keeps `concurrency` episodes under way or unwritten, so a slow reader holds the run back and not its memory."""

    def __init__(self, job: Job, tickets: Tickets, concurrency: int) -> None:
        self._job = job
        self._tickets = tickets
        self._slots = asyncio.Semaphore(concurrency)
        self._unread = asyncio.Semaphore(2 * concurrency)
        self._read = asyncio.Event()
        self.results: queue.SimpleQueue[Played | BaseException | None] = queue.SimpleQueue()
        """Ends with None, or with what stopped the run, once no episode is under way."""

    async def run(self) -> None:
        ending: BaseException | None = None
        try:
            async with asyncio.TaskGroup() as episodes:
                for number, ticket in enumerate(self._tickets, 1):
                    if ticket is None:
                        self._read.clear()
                        await self._read.wait()
                        continue
                    await self._unread.acquire()
                    await self._slots.acquire()
                    episodes.create_task(self._play(ticket))
                    if number % _STARTS_AT_ONCE == 0:
                        await asyncio.sleep(0)
        except BaseExceptionGroup as errors:
            ending = errors.exceptions[0]
        except BaseException as error:
            ending = error
        self.results.put(ending)

    async def _play(self, ticket: Ticket) -> None:
        try:
            self.results.put(await self._job.play(ticket))
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task and not task.cancelling():  # A task group passes over this, and the episode would be lost.
                raise RuntimeError(f"The episode of seed {ticket.seed} was cancelled by code that it ran.") from error
            raise
        self._slots.release()

    def mark_read(self, count: int) -> None:
        self._read.set()
        for _ in range(count):
            self._unread.release()


def play_here(job: Job, tickets: Tickets, concurrency: int) -> Generator[list[Played], None, None]:
    """Episodes as they end. Closing it cancels those under way."""
    feeder = _Feeder(job, tickets, concurrency)
    running = asyncio.run_coroutine_threadsafe(feeder.run(), loop.background())
    is_over = False
    try:
        while not is_over:
            found = [feeder.results.get()]
            found += [feeder.results.get() for _ in range(feeder.results.qsize())]
            is_over = not isinstance(found[-1], Played)
            yield [played for played in found if isinstance(played, Played)]
            if isinstance(found[-1], BaseException):
                raise found[-1]
            loop.background().call_soon_threadsafe(feeder.mark_read, len(found))
    finally:
        if not is_over and running.cancel():
            _wait_for_end(feeder)


def _wait_for_end(feeder: _Feeder) -> None:
    """So that the caller does not close a model under its episodes."""
    try:
        while isinstance(feeder.results.get(timeout=_STOP_SECONDS), Played):
            pass
    except queue.Empty:
        return
