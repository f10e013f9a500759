"""Fits the requests that wait at one server to what that server gets through."""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_FEWEST = 4
_REMEMBERED = 4096
# Requests sent within this many seconds of each other may reach the server's queue in any order.
_SAME_BURST = 5.0
_MARGIN = 2  # A busy client measures a silence as longer than the proxy does.
_CAUTIOUS_GROWTH = 1 / 8


class Pace:
    """Bounds the requests that a server has been sent and has not begun to answer. One event loop uses it.

    There is no bound until the server shows that it queues or refuses, so a server that keeps up loses no time.
    """

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.window = math.inf
        self.silent = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._answers: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)  # When each began, and when it was sent.
        self._longest = 0.0  # The longest silence that ended in an answer.
        self._cut = math.inf  # The silence after which something on the way drops a connection.
        self._since_refusal = math.inf

    @property
    def _patience(self) -> float:
        return min(self.timeout, self._cut)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Wait]:
        """Waits for room in the window, with no time-out. The block then raises `TimeoutError` if its own runs out."""
        await self._enter()
        async with asyncio.timeout(None) as clock:
            wait = Wait(self, clock)
            try:
                yield wait
            finally:
                wait.end()

    async def _enter(self) -> None:
        if self.silent < self.window and not self._queue:
            self.silent += 1
            return
        self._queue.append(admitted := asyncio.get_running_loop().create_future())
        try:
            await admitted
        except asyncio.CancelledError:
            if not admitted.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self.silent -= 1
        while self._queue and self.silent < self.window:
            if not (admitted := self._queue.popleft()).cancelled():
                self.silent += 1
                admitted.set_result(None)

    def queued_until(self, sent: float) -> float:
        """A request counts as queued for as long as the server is still starting on those that were sent before it."""
        latest = sent + min(_SAME_BURST, self.timeout)
        return max(sent, next((began for began, other in reversed(self._answers) if other <= latest), sent))

    def answered(self, sent: float) -> None:
        now = time.monotonic()
        self._answers.append((now, sent))
        self._longest = max(self._longest, silence := now - sent)
        self._since_refusal += 1
        if silence > self._cut * _MARGIN:  # So that connection was lost for another reason.
            self._cut = math.inf
        if silence > self._patience:
            self._shrink()
        elif silence < self._patience / 2:
            self.window += 1 if self._since_refusal > self.window else _CAUTIOUS_GROWTH

    def dropped(self, silence: float) -> None:
        """A connection was lost before any reply, though the reply was to be streamed."""
        if silence * _MARGIN >= self._longest:
            self._cut = min(self._cut, silence)
            self._shrink()

    def refused(self) -> None:
        """The server has no room for one more, so it holds what it has accepted."""
        self.window, self._since_refusal = max(_FEWEST, min(self.window, self.silent - 1)), 0

    def _shrink(self) -> None:
        """By Little's law, this many requests wait half as long as they may."""
        since = time.monotonic() - self._patience / 2
        self.window = max(_FEWEST, sum(began >= since for began, _ in self._answers))


class Wait:
    """One request's place in the window, and its time-out, which does not run while it is in the server's queue."""

    def __init__(self, pace: Pace, clock: asyncio.Timeout) -> None:
        self._pace = pace
        self._clock = clock
        self._sent = time.monotonic()
        self._began: float | None = None
        self._alarm = asyncio.get_running_loop().call_later(pace.timeout, self._check)

    @property
    def silence(self) -> float:
        """How long it has waited for the reply to begin, or 0 once that has begun."""
        return 0.0 if self._began else time.monotonic() - self._sent

    def begin(self) -> None:
        """The first bytes of a good reply have come."""
        self._began = time.monotonic()
        self._pace.answered(self._sent)
        self._pace.leave()

    def end(self) -> None:
        self._alarm.cancel()
        if self._began is None:
            self._pace.leave()

    def _check(self) -> None:
        loop = asyncio.get_running_loop()
        left = (self._began or self._pace.queued_until(self._sent)) + self._pace.timeout - time.monotonic()
        if left > 0:
            self._alarm = loop.call_later(left, self._check)
        else:
            self._clock.reschedule(loop.time())
