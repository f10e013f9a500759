"""A service that is a Python object."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from scenario.core.waiting import Home, Job, TimedOut, Worker
from scenario.errors import ServiceError
from scenario.runtime.services.base import Admission, Call, Needs, Provider, Result, Service, Terms
from scenario.runtime.services.conversion import Misfit, Parameters, as_json
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault

_BY_NAME = "call"  # The method that takes any tool which has no method of its own.


class Objects(Provider):
    """Makes each episode's object with a class, or with a function that returns one."""

    def __init__(self, make: Callable[..., Any]) -> None:
        self._make = make
        self._parameters = Parameters(make)
        self._methods: dict[tuple[type, str], tuple[Parameters, bool]] = {}
        self._checked: set[type] = set()
        self._is_async = inspect.iscoroutinefunction(make)

    def check(self, needs: Needs) -> None:
        if needs.fields is not None:
            self._check_fields(needs, needs.fields)
        if isinstance(self._make, type) and not hasattr(self._make, "__getattr__"):
            _check_methods(needs, self._make)
            methods = [
                getattr(self._make, name if _has(self._make, name) else _BY_NAME)
                for name in needs.tools or needs.methods
            ]
            self._is_async = bool(methods) and all(map(inspect.iscoroutinefunction, methods))

    def _check_fields(self, needs: Needs, fields: list[str]) -> None:
        if mismatch := self._parameters.mismatch(fields):
            maker = getattr(self._make, "__name__", "what is bound to it")
            raise needs.unmet(f"the `with` of `{needs.name}` does not suit `{maker}`, which {mismatch}")

    def start(self, needs: Needs, terms: Terms, admission: Admission) -> Service:
        self._check_fields(needs, list(terms.arguments))
        try:
            arguments, keywords = self._parameters.converted([], terms.arguments)
        except Misfit as misfit:
            raise needs.unmet(f"the `with` of `{needs.name}` has a value of the wrong type: {misfit}") from None
        service = _Object(self, needs, terms, None if self._is_async else Worker.hire(), Home())
        service.make(partial(self._make, *arguments, **keywords), "start")
        if type(service.target) not in self._checked:
            try:
                _check_methods(needs, service.target)
                self._check_tools(needs, service.target)
            except BaseException:
                service.close()
                raise
            self._checked.add(type(service.target))
        return service

    def _check_tools(self, needs: Needs, target: object) -> None:
        for name, tool in needs.tools.items():
            if _has(target, name) and (mismatch := self.about(target, name)[0].mismatch(tool.defaults)):
                raise needs.unmet(f"the arguments of the tool `{name}` do not suit its method, which {mismatch}")

    def about(self, target: object, name: str) -> tuple[Parameters, bool]:
        """A method's parameters, and whether it is async."""
        key = type(target), name
        if key not in self._methods:
            method = getattr(target, name)
            self._methods[key] = Parameters(method), inspect.iscoroutinefunction(method)
        return self._methods[key]


def _has(target: object, method: str) -> bool:
    return not method.startswith("_") and callable(getattr(target, method, None))


def _check_methods(needs: Needs, target: object) -> None:
    if _has(target, _BY_NAME):
        return
    for name in (*needs.tools, *sorted(needs.methods)):
        if not _has(target, name):
            cls = (target if isinstance(target, type) else type(target)).__name__
            user = "the tool of that name" if name in needs.tools else f"`{needs.name}.{name}()`"
            hint = did_you_mean(name, [known for known in dir(target) if not known.startswith("_")])
            hint = hint or "add it, or a method `call(name, arguments)`"
            raise needs.unmet(f"`{cls}` has no method `{name}`, which the scenario needs for {user}", hint)


class _Object(Service):
    """The object is made on its worker, and each plain method runs there, as a `sqlite3` connection needs.

    One whose tools are all async is made where it is asked for, and has no worker until a plain method needs one.
    """

    def __init__(self, provider: Objects, needs: Needs, terms: Terms, worker: Worker | None, home: Home) -> None:
        self.target: Any = None
        self._provider = provider
        self._needs = needs
        self._terms = terms
        self._worker = worker
        self._home = home
        self._unfinished: tuple[Call, Job] | None = None  # A plain call that no one waited out.
        self._cut_short: Call | None = None  # An async one.

    def make(self, maker: Callable[[], Any], verb: str) -> None:
        def keep() -> Any:
            self.target = maker()  # Here, so that an object that comes too late is still closed.
            return self.target

        try:
            self.target = self._awaited(
                self._worker.start(keep).result(self._terms.timeout) if self._worker else maker()
            )
        except BaseException as error:
            self.close()
            if not isinstance(error, Exception):
                raise
            raise ServiceError(f"The service `{self._needs.name}` did not {verb}: it {self._how(error)}") from error

    def _start(self, work: Callable[[], Any]) -> Job:
        self._worker = self._worker or Worker.hire()
        return self._worker.start(work)

    def _awaited(self, value: Any) -> Any:
        return self._home.wait(value, self._terms.timeout) if inspect.isawaitable(value) else value

    def _how(self, error: Exception) -> str:
        if isinstance(error, TimedOut):
            return f"timed out after {self._terms.timeout:g} s."
        return f"raised {type(error).__name__}: {error}"

    def call(self, call: Call) -> Result:
        if self._cut_short:
            raise ServiceError(f"{self._cut_short.label} was cut short, so the service's state is unknown: reset.")
        try:
            work, is_async = self._prepare(call)
        except Misfit as misfit:
            if call.tool is None:
                raise Fault(f"bad arguments for {call.label}: {misfit}") from None
            return Result(f"Error: bad arguments for `{call.method}`: {misfit}.", "failed")
        try:
            found = work() if is_async else self._plainly(call, work)
            if type(found) is Result:
                return found
            self._cut_short = call
            value = self._home.wait(found, self._terms.timeout)
            self._cut_short = None
            return _result(call, value)
        except Exception as error:
            if not isinstance(error, TimedOut):
                self._cut_short = None
                if call.is_misfit or self._is_declared(error):
                    return Result(f"Error: {str(error) or type(error).__name__}", "failed")
            raise ServiceError(f"{call.label} {self._how(error)}") from error

    def _prepare(self, call: Call) -> tuple[Callable[[], Any], bool]:
        name, arguments, keywords = call.method, call.arguments, call.keywords
        if not _has(self.target, name):
            if arguments:
                raise Misfit("it goes to `call(name, arguments)`, so each needs a name")
            name, arguments, keywords = _BY_NAME, [name, keywords], {}
        parameters, is_async = self._provider.about(self.target, name)
        if call.tool and not arguments and not parameters.required <= keywords.keys():
            defaults = json.loads(as_json(call.tool.defaults))
            keywords = {key: value for key, value in defaults.items() if key in parameters.required} | keywords
        arguments, keywords = parameters.converted(arguments, keywords)
        return partial(getattr(self.target, name), *arguments, **keywords), is_async

    def _plainly(self, call: Call, work: Callable[[], Any]) -> Any:
        """Gives a `Result`, or something to await. The same call, sent again, waits for its first run."""

        def run() -> Any:
            value = work()
            return value if inspect.isawaitable(value) else _result(call, value)

        if self._unfinished is None or self._unfinished[0] != call:
            self._unfinished = call, self._start(run)
        try:
            found = self._unfinished[1].result(self._terms.timeout)
        except TimedOut:
            raise
        except Exception:
            self._unfinished = None
            raise
        self._unfinished = None
        return found

    def _is_declared(self, error: Exception) -> bool:
        names = (name for cls in type(error).__mro__ for name in (cls.__name__, f"{cls.__module__}.{cls.__name__}"))
        return not self._terms.errors.isdisjoint(names)

    def _hook(self, name: str) -> Callable[[], Any] | None:
        """`close` or `fork`, unless that is the name of one of its tools."""
        return getattr(self.target, name) if name not in self._needs.tools and _has(self.target, name) else None

    @property
    def fork_obstacle(self) -> str | None:
        if self._cut_short or self._unfinished:
            return "its last call did not finish"
        return None if self._hook("fork") else f"`{type(self.target).__name__}` has no method `fork()` that copies it"

    def fork(self) -> Service:
        # The copy is made on this one's thread, so it must stay there.
        twin, fork = (
            _Object(self._provider, self._needs, self._terms, self._worker and self._worker.shared(), self._home),
            self._hook("fork"),
        )
        assert fork
        twin.make(fork, "fork")
        if twin.target is None or twin.target is self.target:
            twin.target = None
            twin.close()
            raise ServiceError(f"`{self._needs.name}.fork()` must return a new object.")
        return twin

    def close(self) -> None:
        close = self._hook("close")
        try:
            if close and inspect.iscoroutinefunction(close):
                self._awaited(close())
            elif self._worker and self._worker.is_busy:  # It is closed if its call ever returns.
                self._start(lambda: (late := self._hook("close")) and late())
            elif close:
                self._awaited(self._start(close).result(self._terms.timeout))
        except Exception as error:
            raise ServiceError(f"`{self._needs.name}.close()` {self._how(error)}") from error
        finally:
            if self._worker:
                self._worker.release()


def _result(call: Call, value: Any) -> Result:
    if call.tool and type(value) is str:
        return Result(value)
    try:
        text = as_json(value)
    except (TypeError, ValueError, RecursionError) as error:
        return Result(f"The result of {call.label} is not JSON data: {error}.", "unusable")
    return Result(json.loads(text) if call.tool and text[0] == '"' else text)
