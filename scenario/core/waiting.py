"""Waits for a user's code, with a time-out: plain code on a worker thread, and async code on an event loop.

Each wait suspends the caller if it can, and otherwise blocks it.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import math
import os
import queue
import sys
import threading
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar

from scenario.core import loop
from scenario.core.suspension import can_suspend, suspend

T = TypeVar("T")

_MOST_IDLE = 256


class TimedOut(Exception):
    """Ours, where a `TimeoutError` could be the user's own."""


class Job:
    """A call on a worker. It is lighter than a `Future`, and can be waited for again after a wait was given up."""

    __slots__ = ("_error", "_finished", "_value", "_wake", "_work", "context", "done")

    def __init__(self, work: Callable[[], Any]) -> None:
        self.done = False
        self.context = contextvars.copy_context()
        self._work = work
        self._value: Any = None
        self._error: Exception | None = None
        self._wake: asyncio.Future[None] | None = None
        self._finished = threading.Lock()
        self._finished.acquire()

    def run(self) -> None:
        try:
            self._value = self._work()
        except Exception as error:
            self._error = error
        except BaseException as error:  # As from `exit()`, which must not end the caller's program.
            self._error = RuntimeError(repr(error))
        self.done = True
        self._finished.release()
        if wake := self._wake:
            with contextlib.suppress(RuntimeError):  # The waiter's loop has closed.
                wake.get_loop().call_soon_threadsafe(_resolve, wake)

    def result(self, seconds: float) -> Any:
        if can_suspend():
            running = asyncio.get_running_loop()
            wake = self._wake = running.create_future()
            if not self.done:
                timer = running.call_later(seconds, _resolve, wake)
                try:
                    suspend(wake)
                finally:
                    timer.cancel()
        elif not self.done:
            self._finished.acquire(timeout=min(seconds, threading.TIMEOUT_MAX))
        if not self.done:
            raise TimedOut
        if self._error:
            raise self._error
        return self._value


def _resolve(wake: asyncio.Future[None]) -> None:
    if not wake.done():
        wake.set_result(None)


class Worker:
    """A thread that runs its jobs in order. `hire` gives one, which is the caller's alone until `release`."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._last: Job | None = None
        self._holders: list[None] = []
        threading.Thread(target=_serve, args=(self._jobs,), name="scenario-service", daemon=True).start()

    @staticmethod
    def hire() -> Worker:
        try:
            return _idle.pop().shared()
        except IndexError:
            return Worker().shared()

    def shared(self) -> Worker:
        """The same thread, for one more holder."""
        self._holders.append(None)
        return self

    @property
    def is_busy(self) -> bool:
        return self._last is not None and not self._last.done

    def start(self, work: Callable[[], Any]) -> Job:
        job = self._last = Job(work)
        self._jobs.put(job)
        return job

    def release(self) -> None:
        with _releasing:
            self._holders.pop()
            if self._holders:
                return
        if self.is_busy or len(_idle) >= _MOST_IDLE:
            self._jobs.put(None)
        else:
            self._last = None
            _idle.append(self)


def _serve(jobs: queue.SimpleQueue[Job | None]) -> None:
    while job := jobs.get():
        job.context.run(job.run)
        del job


_idle: list[Worker] = []
_releasing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def on_worker(work: Callable[[], T], seconds: float) -> T:
    worker = Worker.hire()
    try:
        result: T = worker.start(work).result(seconds)
        return result
    finally:
        worker.release()


class Home:
    """The event loop of something async: the one that first waited for it, for as long as that loop runs.

    What it has opened there, such as a connection, works on no other. A blocking caller uses the background loop.
    """

    __slots__ = ("_alarm", "_loop")

    def __init__(self, chosen: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = chosen
        self._alarm: _Alarm | None = None

    def wait(self, awaitable: Awaitable[T], seconds: float | None) -> T:
        here, home = _running_loop(), self._loop
        if here and can_suspend():
            if home is here or home is None or not home.is_running():
                self._loop = here
                return self._wait_here(awaitable, seconds, here)
            return suspend(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_within(awaitable, seconds), home)))
        if home is None or home is here or not home.is_running():
            if loop.on_background():  # No loop of ours is free to run it.
                return loop.in_thread(lambda: asyncio.run(_within(awaitable, seconds))).result()
            home = self._loop = loop.background()
        future = asyncio.run_coroutine_threadsafe(_within(awaitable, seconds), home)
        try:
            return future.result()
        finally:
            future.cancel()

    def _wait_here(self, awaitable: Awaitable[T], seconds: float | None, here: asyncio.AbstractEventLoop) -> T:
        """This is `suspend(_within(…))` at a fraction of the cost. What never waits needs no switch and no timer."""
        steps, alarm = awaitable.__await__(), None
        try:
            awaited = next(steps)
            if seconds is not None:
                alarm, self._alarm = self._alarm if self._alarm and self._alarm.loop is here else _Alarm(here), None
                alarm.set(seconds)
            while True:
                try:
                    suspend(_Passed(awaited))
                except BaseException as error:
                    awaited = steps.throw(error)
                else:
                    awaited = next(steps)
        except StopIteration as finished:
            result: T = finished.value
            return result
        except SystemExit as error:
            raise RuntimeError(repr(error)) from error
        finally:
            if alarm:
                self._alarm = alarm
                if alarm.clear() and isinstance(sys.exception(), asyncio.CancelledError):
                    raise TimedOut from None


class _Passed(NamedTuple):
    """What a coroutine yielded, on its way to the task."""

    awaited: Any

    def __await__(self) -> Generator[Any, None, None]:
        yield self.awaited


class _Alarm:
    """Cancels the current task at a deadline. One timer serves many waits, and is set again only when it is due."""

    __slots__ = ("_deadline", "_due", "_has_rung", "_task", "loop")

    def __init__(self, running: asyncio.AbstractEventLoop) -> None:
        self.loop = running
        self._task: asyncio.Task[Any] | None = None
        self._deadline = self._due = math.inf
        self._has_rung = False

    def set(self, seconds: float) -> None:
        self._task, self._deadline, self._has_rung = asyncio.current_task(), self.loop.time() + seconds, False
        if self._deadline < self._due:
            self._wind()

    def _wind(self) -> None:
        self._due = self._deadline
        self.loop.call_at(self._due, self._ring, self._due)

    def _ring(self, due: float) -> None:
        if due != self._due:
            return
        self._due = math.inf
        if self._task and self._deadline > due:
            self._wind()
        elif self._task:
            self._has_rung = self._task.cancel()

    def clear(self) -> bool:
        """Gives whether it cancelled the task, and no one else did."""
        task, self._task = self._task, None
        return self._has_rung and task is not None and task.uncancel() == 0


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def _within(awaitable: Awaitable[T], seconds: float | None) -> T:
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            return await awaitable
    except TimeoutError:
        if limit.expired():
            raise TimedOut from None
        raise
    except SystemExit as error:
        raise RuntimeError(repr(error)) from error
