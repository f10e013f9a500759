"""Lets rollouts of one seed share a model's reply to the same messages, also while it is in flight."""

from __future__ import annotations

import asyncio
import json
import threading
from concurrent.futures import Future
from hashlib import blake2b

from scenario.models.base import WorldModel
from scenario.models.messages import Completion, Request
from scenario.runtime.tries import Answered

_MOST_REPLIES = 20_000
_MOST_CHARS = 64 << 20


def key_for(request: Request, scope: str) -> bytes:
    digest = blake2b(json.dumps([scope, request.purpose, request.schema, request.regex]).encode(), digest_size=16)
    for message in request.messages:
        content = message["content"].encode("utf-8", "surrogatepass")
        digest.update(b"%s %d " % (message["role"].encode(), len(content)))
        digest.update(content)
    return digest.digest()


class _Flight:
    """One request under way. It outlives any one waiter, and is cancelled when the last has gone."""

    def __init__(self) -> None:
        self.waiters: list[Future[Completion | None]] = []
        self.task: asyncio.Task[Completion] | None = None
        self.thread = threading.get_ident()  # Whose event loop carries it.
        self.paid = False  # Some waiter has taken the tokens as its own.


class SharedReplies:
    """A bounded store for one model. Any thread or event loop may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[bytes, Completion] = {}
        self._chars = 0
        self._flights: dict[bytes, _Flight] = {}

    async def complete(self, model: WorldModel, request: Request, key: bytes, blocked: int | None = None) -> Answered:
        """The loop of the thread `blocked` stands still until this returns, so a request on it is not waited for."""
        while True:
            waiter: Future[Completion | None] = Future()
            with self._lock:
                if key in self._kept:
                    kept = self._kept[key] = self._kept.pop(key)
                    return Answered(kept, shared=True)
                flight = self._flights.get(key)
                if flight is None or flight.thread == blocked:
                    flight = self._flights[key] = _Flight()
                flight.waiters.append(waiter)
                if flight.task is None:
                    flight.task = asyncio.ensure_future(model.complete(request))
                    flight.task.add_done_callback(lambda task, flight=flight: self._land(key, flight, task))  # type: ignore[misc]
            try:
                completion = await asyncio.wrap_future(waiter)
            except asyncio.CancelledError:
                self._leave(key, flight, waiter)
                raise
            # None: the loop that ran the request has closed, so someone else must send it.
            if completion is not None:
                with self._lock:
                    shared, flight.paid = flight.paid, True
                return Answered(completion, shared)

    def _land(self, key: bytes, flight: _Flight, task: asyncio.Task[Completion]) -> None:
        error = None if task.cancelled() else task.exception()
        completion = None if task.cancelled() or error else task.result()
        with self._lock:
            if self._flights.get(key) is flight:
                del self._flights[key]
                if completion is not None:
                    self._keep(key, completion)
            waiters, flight.waiters = flight.waiters, []
        for waiter in waiters:
            if waiter.set_running_or_notify_cancel():
                waiter.set_exception(error) if error else waiter.set_result(completion)

    def _leave(self, key: bytes, flight: _Flight, waiter: Future[Completion | None]) -> None:
        with self._lock:
            if waiter not in flight.waiters:
                return
            flight.waiters.remove(waiter)
            if flight.waiters:
                return
            if self._flights.get(key) is flight:
                del self._flights[key]
        if flight.task and not flight.task.get_loop().is_closed():
            flight.task.get_loop().call_soon_threadsafe(flight.task.cancel)

    def _keep(self, key: bytes, completion: Completion) -> None:
        self._kept[key] = completion
        self._chars += len(completion.text) + len(completion.thinking)
        while len(self._kept) > _MOST_REPLIES or self._chars > _MOST_CHARS:
            self._drop(next(iter(self._kept)))

    def _drop(self, key: bytes) -> None:
        if completion := self._kept.pop(key, None):
            self._chars -= len(completion.text) + len(completion.thinking)

    def forget(self, key: bytes) -> None:
        with self._lock:
            self._drop(key)
