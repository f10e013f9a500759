"""Runs an `extern fn` without blocking the event loop."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from scenario.core.suspension import can_suspend
from scenario.core.waiting import Home, TimedOut, on_worker
from scenario.errors import ServiceError
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.data.host import Functions, Unanswered
from scenario_compiler.program.instance import Instance
from scenario_compiler.syntax import nodes

TIMEOUT = 600.0  # A function may well run a test suite.
_DRAW_TIMEOUT = 3600.0


class _Late(ServiceError, Unanswered):
    pass


def draw_on_worker(draw: Callable[[], Instance]) -> Instance:
    try:
        return on_worker(draw, _DRAW_TIMEOUT)
    except TimedOut:
        raise ScenarioError(f"The episode was not drawn in {_DRAW_TIMEOUT:g} s: an extern fn may be stuck.") from None


def off_the_loop(functions: Functions, declared: Mapping[str, nodes.Fn]) -> Functions:
    """The same bindings, with each `extern fn` wrapped once."""
    return {
        name: _Function(name, bound, declared[name].timeout)
        if name in declared and not isinstance(bound, _Function)
        else bound
        for name, bound in functions.items()
    }


class _Function:
    def __init__(self, name: str, function: Callable[..., Any], timeout: float | None) -> None:
        self._name = name
        self._function = function
        self._timeout = timeout
        self._home = Home()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Function, (self._name, self._function, self._timeout)

    def __call__(self, *arguments: Any) -> Any:
        work, seconds = partial(self._function, *arguments), self._timeout or TIMEOUT
        # A blocking caller has no loop to keep free, and its function may need the main thread, as for a signal.
        is_direct = not (self._timeout or can_suspend()) or inspect.iscoroutinefunction(work)
        try:
            result = work() if is_direct else on_worker(work, seconds)
            return self._home.wait(result, seconds) if inspect.isawaitable(result) else result
        except TimedOut:
            raise _Late(f"The extern fn `{self._name}` timed out after {seconds:g} s.") from None
