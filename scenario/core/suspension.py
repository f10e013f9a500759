"""Lets plain code wait without blocking the event loop that it runs on.

A turn's bodies, triggers and rewards are plain closures, and may call a service from any depth. So such a turn runs on
a greenlet, which hands each thing that it waits for to the task that drives it.
"""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _Fiber(greenlet):
    """Runs one piece of work after another, since a new greenlet costs as much as a turn."""

    def run(self) -> None:
        while True:
            self._report(_outcome(self.work))

    def _report(self, outcome: tuple[Any, BaseException | None]) -> None:
        self.outcome = outcome
        del outcome, self.work  # An idle fiber must keep no episode alive.
        assert self.parent
        self.parent.switch(None)

    work: Callable[[], Any]


def _outcome(work: Callable[[], Any]) -> tuple[Any, BaseException | None]:
    try:
        return work(), None
    except BaseException as error:
        return None, error


class _Idle(threading.local):
    def __init__(self) -> None:
        self.fibers: list[_Fiber] = []


_idle = _Idle()


async def suspendable(work: Callable[[], T]) -> T:
    """Runs `work`, which may call `suspend`. A cancellation is raised where it waits."""
    fibers, driver = _idle.fibers, getcurrent()
    fiber = fibers.pop() if fibers else _Fiber()
    fiber.parent, fiber.gr_context, fiber.work = driver, driver.gr_context, work
    awaited = fiber.switch()
    while awaited is not None:
        try:
            result = await awaited
        except BaseException as error:
            awaited = fiber.throw(error)
        else:
            awaited = fiber.switch(result)
    value, failure = fiber.outcome
    del fiber.outcome
    fibers.append(fiber)
    if failure:
        raise failure
    finished: T = value
    return finished


def can_suspend() -> bool:
    return type(getcurrent()) is _Fiber


def suspend(awaitable: Awaitable[T]) -> T:
    """`await`, for plain code under `suspendable`."""
    driver = getcurrent().parent
    assert driver
    result: T = driver.switch(awaitable)
    return result
