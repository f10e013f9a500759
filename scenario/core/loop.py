"""The one background event loop on which all model I/O runs, whichever thread or loop asks for it."""

from __future__ import annotations

import asyncio
import atexit
import concurrent.futures
import contextlib
import contextvars
import inspect
import os
import selectors
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from scenario.errors import SimulationError

T = TypeVar("T")

_EXIT_SECONDS = 5.0


class _Background:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self.loop = asyncio.SelectorEventLoop(self._selector)
        self._stopping = False
        self.thread = threading.Thread(target=self._serve, name="scenario-io", daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        while not self._stopping:
            # A task hands these to its caller and also throws them out of the loop, which others still need.
            with contextlib.suppress(KeyboardInterrupt, SystemExit):
                self.loop.run_forever()
        self.loop.close()

    async def _drain(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_EXIT_SECONDS / 2)
        await self.loop.shutdown_asyncgens()
        self._stopping = True
        self.loop.stop()

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._drain(), self.loop)
        self.thread.join(_EXIT_SECONDS)

    def disown(self) -> None:
        """A forked child shares the parent's epoll set: dropping a socket from it would leave the parent deaf."""
        if hasattr(selectors, "EpollSelector") and isinstance(self._selector, selectors.EpollSelector):
            with selectors.EpollSelector() as unused:
                os.dup2(unused.fileno(), self._selector.fileno(), inheritable=False)


_lock = threading.Lock()
_current: _Background | None = None


def background() -> asyncio.AbstractEventLoop:
    """The loop, started at its first use in each process."""
    global _current
    with _lock:
        if _current is None:
            _current = _Background()
        return _current.loop


def on_background() -> bool:
    return _current is not None and threading.current_thread() is _current.thread


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine on the background loop and blocks for its result. Ctrl+C cancels it."""
    if on_background():
        coroutine.close()
        raise SimulationError(
            "A blocking call was made inside the event loop that runs it, and would deadlock: await its async form."
        )
    future = asyncio.run_coroutine_threadsafe(coroutine, background())
    try:
        return future.result()
    except BaseException:
        future.cancel()
        raise


async def hop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Awaits a coroutine that must run on the background loop, from any loop. Cancellation passes through."""
    if on_background():
        return await coroutine
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, background()))


def in_thread(work: Callable[[], T]) -> concurrent.futures.Future[T]:
    """Starts `work` on a thread of its own. A pool would break at a fork, and hold up the exit after Ctrl+C."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def settle() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(settle,), name="scenario-work", daemon=True).start()
    return future


async def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls a user's function: an async one here, and a plain one on a thread, since it may block."""

    def plainly() -> object:
        try:
            return function(*arguments, **keywords)
        except StopIteration as error:  # A future cannot carry this one, and its waiter would hang.
            raise RuntimeError("StopIteration") from error
        except SystemExit as error:
            raise RuntimeError(f"it called exit({error.code!r})") from error  # Else a run would end as if complete.

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    result = function(*arguments, **keywords) if is_async else await asyncio.wrap_future(in_thread(plainly))
    return await result if inspect.isawaitable(result) else result


@atexit.register
def _stop() -> None:
    global _current
    if _current is not None:
        _current.stop()
        _current = None


def _forget() -> None:
    global _current, _lock
    if _current is not None:
        _current.disown()
    _current, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
