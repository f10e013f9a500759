"""An episode's services, and the log of their results."""

from __future__ import annotations

import json
import logging
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from scenario.core import loop
from scenario.errors import ServiceError
from scenario.runtime.services.base import Call, Provider, Result, Service
from scenario.runtime.services.bindings import providers_of, terms_of
from scenario.runtime.services.conversion import as_json
from scenario.runtime.stores import Store
from scenario_compiler.core.errors import ScenarioError
from scenario_compiler.core.values import Value, plain

if TYPE_CHECKING:
    from scenario.runtime.episode import Episode


class Services(Store):
    """The outside world cannot be undone, so undoing a turn only moves back in the log.

    A call that matches the next entry takes its result. That serves an action that is sent again, and a replay, whose
    log is the trace's. Any other call goes to the service, and the entries ahead are dropped, as they may be stale.
    """

    name = "services"

    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        self.is_live = episode.settings.recorded is None
        self.running: dict[str, Service] = {}
        self.log: list[tuple[str, Result]] = _read_log(self.recorded or [])
        self.position = self.committed = self._reached = 0
        self._forgotten = weakref.finalize(self, _close_forgotten, self.running)
        self._forgotten.atexit = False

    def start(self, episode: Episode) -> None:
        instance, admission = episode.instance, episode.settings.admission
        terms = {name: terms_of(instance, node) for name, node in instance.program.services.items()}
        if self.is_live and admission:
            used: list[Provider] = []  # To wait for a second place while holding the first could be for ever.
            for name, (provider, needs) in providers_of(instance.binding).items():
                self.running[name] = provider.start(needs, terms[name], "extra" if provider in used else admission)
                used.append(provider)

    def call(self, call: Call) -> Result:
        given = as_json([call.arguments, call.keywords] if call.tool is None else call.keywords)
        result = self.logged(f"{call.service}.{call.method} {given}", lambda: self._service(call.service).call(call))
        return _usable(result)

    def call_method(self, service: str, method: str, arguments: Value, keywords: Value) -> tuple[Value, str | None]:
        """For the scenario's code. It gives the value, or the text of the failure."""
        return _for_code(self.call(Call(service, method, plain(arguments), plain(keywords))))

    def peek(self, service: str, method: str, arguments: Value, keywords: Value) -> tuple[Value, str | None]:
        """For a script, which is no part of the episode, and so of its log."""
        return _for_code(_usable(self._service(service).call(Call(service, method, plain(arguments), plain(keywords)))))

    def _service(self, name: str) -> Service:
        if name not in self.running:
            raise ServiceError(f"The service `{name}` is not running: reset the environment.")
        return self.running[name]

    def logged(self, key: str, run: Callable[[], Result]) -> Result:
        log, position = self.log, self.position
        if position == len(log) or log[position][0] != key:
            if not self.is_live:
                raise ServiceError(f"it needs a result that the trace does not have, of {key[:200]}")
            del log[position:]
            log.append((key, run()))
        self.position += 1
        return log[position][1]

    def commit(self) -> None:
        self.committed = self.position

    def undo(self) -> None:
        self._reached, self.position = self.position, self.committed

    def redo(self) -> None:
        """The turn that was just undone stays in the episode, so its calls do."""
        self.position = self._reached

    def record(self) -> Any:
        return [[key, *result] for key, result in self.log[: self.position]] or None

    @property
    def fork_obstacle(self) -> str | None:
        obstacles = ((name, service.fork_obstacle) for name, service in self.running.items())
        return next((f"the service `{name}` cannot fork, since {why}" for name, why in obstacles if why), None)

    def fork(self, episode: Episode) -> Self:
        if obstacle := self.fork_obstacle:
            raise ScenarioError(f"This episode cannot be forked: {obstacle}.")
        twin = self.shadow(episode)
        twin.log, twin.is_live = list(self.log), self.is_live
        try:
            for name, service in self.running.items():
                twin.running[name] = service.fork()
        except BaseException:
            twin.close()
            raise
        return twin

    def shadow(self, episode: Episode) -> Self:
        """A copy with no service, whose calls get the results that this one's go on to get."""
        twin = type(self)(episode)
        twin.log, twin.is_live = self.log, False
        twin.position = twin.committed = self.position
        return twin

    def close(self) -> None:
        self._forgotten.detach()
        _close(self.running)


def _close(running: dict[str, Service]) -> None:
    """A service that fails to close has played its episode, and must not spoil the next."""
    while running:
        try:
            running.popitem()[1].close()
        except ServiceError as error:
            logging.getLogger("scenario").warning("%s", error)
        except BaseException:
            _close(running)
            raise


def _close_forgotten(running: dict[str, Service]) -> None:
    """The collector may run on the very thread or loop that closing waits for."""
    if running:
        loop.in_thread(lambda: _close(running))


def _read_log(recorded: Any) -> list[tuple[str, Result]]:
    try:
        return [(key, Result(text, outcome)) for key, text, outcome in recorded]
    except (TypeError, ValueError):
        raise ScenarioError("The trace's `stores.services` is not a list of calls and their results.") from None


def _usable(result: Result) -> Result:
    if result.outcome == "unusable":
        raise ServiceError(result.text)
    return result


def _for_code(result: Result) -> tuple[Value, str | None]:
    return (None, result.text) if result.outcome == "failed" else (json.loads(result.text), None)
