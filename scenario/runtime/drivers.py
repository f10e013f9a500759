"""Carries a turn's requests to the models: once blocking, and once for asyncio."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from scenario.errors import SimulationError
from scenario.models.messages import Request
from scenario.runtime.tries import Answered, Asking, Forget, Pause
from scenario_compiler.core.errors import ScenarioError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scenario.models.base import WorldModel
    from scenario.runtime.shared_replies import SharedReplies

T = TypeVar("T")


class Models:
    """An environment's models. `store` gives the shared replies of a model, for pages or for turns."""

    def __init__(
        self,
        model: WorldModel | None,
        judge: WorldModel | None,
        share: bool,
        store: Callable[[WorldModel, bool], SharedReplies] | None,
    ) -> None:
        self.model = model
        self.judge = judge
        self.share = share
        self.store = store

    def _route(self, request: Request, seed: int) -> tuple[WorldModel, SharedReplies | None, bytes]:
        from scenario.runtime.shared_replies import key_for

        model, is_page = self.judge if request.purpose == "judge" else self.model, request.purpose == "page"
        assert model
        # A world's page is the same for every seed, and is kept even when turns are not shared.
        if self.store is None or not (self.share or is_page):
            return model, None, b""
        return model, self.store(model, is_page), key_for(request, "" if is_page else hex(seed))

    async def _send(self, need: Request | Forget | Pause, seed: int, blocked: int | None = None) -> Answered | None:
        """`blocked` is the thread that waits for this, and so runs no event loop meanwhile."""
        if isinstance(need, Pause):
            import asyncio

            await (asyncio.wrap_future(need.work) if need.work else asyncio.sleep(0))
            return None
        if isinstance(need, Forget):
            for request in need.requests:
                _, store, key = self._route(request, seed)
                if store:
                    store.forget(key)
            return None
        model, store, key = self._route(need, seed)
        if store:
            return await store.complete(model, need, key, blocked)
        return Answered(await model.complete(need), shared=False)

    def run(self, work: Asking[T], seed: int, suspend: Callable[[Awaitable[Any]], Any] | None = None) -> T:
        """With `suspend`, it waits by that, and does not block."""
        try:
            need = next(work)
            from scenario.core import loop

            while True:
                try:
                    if suspend:
                        answer = suspend(self._send(need, seed))
                    else:
                        answer = loop.run(self._send(need, seed, threading.get_ident()))
                except SimulationError as error:
                    need = work.throw(error)
                else:
                    need = work.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            work.close()

    async def arun(self, work: Asking[T], seed: int) -> T:
        try:
            need = next(work)
            while True:
                try:
                    answer = await self._send(need, seed)
                except SimulationError as error:
                    need = work.throw(error)
                else:
                    need = work.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            work.close()


class Turnstile:
    """Lets an environment's turns through one at a time, in the order that they came, from any thread or loop."""

    __slots__ = ("_lock", "_loops", "_waiting", "busy")

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[Future[None]] | None = None
        self._loops: list[int] = []  # The thread of each async turn that is under way or waiting.
        self.busy = False

    def _ticket(self) -> Future[None] | None:
        with self._lock:
            if not self.busy:
                self.busy = True
                return None
            from concurrent.futures import Future

            self._waiting = self._waiting or deque()
            self._waiting.append(Future())
            return self._waiting[-1]

    def _give_up(self, ticket: Future[None]) -> None:
        if not ticket.cancel():  # It had just been let through.
            self.__exit__()

    def __enter__(self) -> None:
        if self._loops and threading.get_ident() in self._loops:
            raise ScenarioError(
                "A blocking call would deadlock with the async turn in progress in this thread: use `astep` and "
                "`asubmit` for both."
            )
        if ticket := self._ticket():
            try:
                ticket.result()
            except BaseException:
                self._give_up(ticket)
                raise

    async def __aenter__(self) -> None:
        self._loops.append(threading.get_ident())
        if ticket := self._ticket():
            import asyncio

            try:
                await asyncio.wrap_future(ticket)
            except BaseException:
                self._left_loop()
                self._give_up(ticket)
                raise

    def __exit__(self, *_: Any) -> None:
        with self._lock:
            while self._waiting:
                ticket = self._waiting.popleft()
                if ticket.set_running_or_notify_cancel():
                    break
            else:
                self.busy = False
                return
        ticket.set_result(None)

    async def __aexit__(self, *_: Any) -> None:
        self._left_loop()
        self.__exit__()

    def _left_loop(self) -> None:
        # The collector may close an abandoned turn from another thread.
        with contextlib.suppress(ValueError):
            self._loops.remove(threading.get_ident())
