"""Runs one command line in bashkit, as work that can wait for a model in the middle of a pipe.

bashkit cannot be suspended. So each call that it makes of the machine is recorded. When a program has to wait, the
interpreter is dropped. A new one later runs the line from the start, is answered from the record up to that program,
and goes on from there. The machine sees each call once, and a line that waits holds no thread and no open file.

A line that runs for long is started again in the same way, in a worker thread, so that other episodes can go on.
"""

from __future__ import annotations

import errno
import os
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

import bashkit

from scenario.domains.shell.disk import failure
from scenario.domains.shell.memory import Session
from scenario.domains.shell.messages import reworded, without_limits
from scenario.domains.shell.mount import mounted
from scenario.domains.shell.processes import Output, Process
from scenario.runtime.tries import Asking, Pause
from scenario_compiler.core.limits import MIB

T = TypeVar("T")

KILLED = 137
MOST_COMMANDS = 20_000
MOST_OUTPUT = 4 * MIB
CPU_SECONDS = 1.5
"""For what none of the counted limits stops."""
_INLINE_SECONDS = 0.05
_WORKER_SECONDS = (2, 8, 32)  # A later try is for a line that a busy machine has kept from running.
_STOPPED = failure(errno.EINTR)

_PARSE_ERROR = re.compile(r"parse error(?: at line (\d+), column \d+)?: (.*)", re.DOTALL)
_UNFINISHED = re.compile(r"unexpected (?:EOF|end of)|unterminated")
_TEMPORARY = re.compile(r"\.bashkit-[\w.-]+$")
_STUB = b"#!/bin/sh\n# bashkit builtin: "  # A file that begins so would reach a program that we have replaced.
_OPTIONS = {"SHOPT_pipefail": "pipefail", "SHOPT_u": "nounset", "SHOPT_x": "xtrace", "SHOPT_C": "noclobber"}

_OWN_PROGRAMS = frozenset(bashkit.Bash().capabilities().builtins)

_inside = threading.local()


class Spent(Exception):
    """The line is past one of the machine's limits."""


class Machine(Protocol):
    """All that a command line can reach."""

    claimed: list[str]
    """The programs that `execute` is to run. It may grow while the line runs."""

    def call(self, name: str, *arguments: Any) -> Any:
        """A call of the file system."""

    def execute(self, process: Process) -> Asking[Output]: ...


class Login(NamedTuple):
    user: str
    host: str
    env: dict[str, str]


class _Late(Exception):
    """This try has run out of time."""


class _Waiting(NamedTuple):
    work: Asking[Output]
    need: Any


def named_programs(script: str) -> list[str]:
    """Those that it names outright, and not through a variable."""
    try:
        return _outside(lambda: bashkit.Bash().analyze(script).command_names)
    except bashkit.BashError:
        return []


def is_unfinished(script: str) -> bool:
    """Whether a shell would wait for more, as after an open quote."""
    try:
        bashkit.Bash().analyze(script)
    except bashkit.BashError as error:
        return bool(_UNFINISHED.search(str(error)))
    return False


class Interpreter:
    """`setup` is put before the line. bashkit's own version of the program `unclaimed` is used."""

    def __init__(self, machine: Machine, login: Login, session: Session, setup: str, unclaimed: str = "") -> None:
        self.machine = machine
        self.login = login
        self.session = session
        self.setup = setup
        self.unclaimed = unclaimed
        self._record: list[tuple[str, Any, int]] = []  # Each call, its result, and how many programs were claimed then.
        self._claimed_at_first = len(machine.claimed)
        self._stop: _Waiting | BaseException | None = None
        self._serving = threading.Lock()
        self._is_dropped = False

    def run(self, script: str, merged: bool = False) -> Asking[Output]:
        """Afterwards `session` is as the line left it. `merged` gives both streams as one, in their order."""
        self._script, self._merged, late = script, merged, 0
        while True:
            if late:
                output = yield from self._in_worker(_WORKER_SECONDS[late - 1])
            else:
                output = _outside(lambda: self._attempt(_INLINE_SECONDS))
            stop, self._stop = self._stop, None
            try:
                if stop is None:
                    return output
                if isinstance(stop, BaseException):
                    raise stop
                self._note("execute", (yield from _resumed(*stop)))
            except Spent:
                break
            except _Late:
                if late == len(_WORKER_SECONDS) or (late and self._cpu_seconds > CPU_SECONDS):
                    output = Output()  # How far it got depends on the host, so none of that is shown.
                    break
                late += 1
        self.session = self.session._replace(status=KILLED)
        return _killed(output)

    def _in_worker(self, seconds: float) -> Asking[Output]:
        future = _workers().submit(_outside, lambda: self._attempt(seconds))
        try:
            yield Pause(future)
        except BaseException:  # The turn is about to be undone, so the worker must change nothing more.
            with self._serving:
                self._is_dropped = True
            future.cancel()
            raise
        return future.result()

    def _attempt(self, seconds: float) -> Output:
        self._deadline, cpu = time.monotonic() + seconds, time.thread_time()
        self._printed: list[tuple[str, str]] = []
        self._length = 0
        login, session = self.login, self.session
        self._position = self._claimed = 0
        self._bash = bash = bashkit.Bash(
            username=login.user,
            hostname=login.host,
            cwd=session.cwd,
            env=login.env,
            max_commands=MOST_COMMANDS,
            max_loop_iterations=MOST_COMMANDS,
            timeout_seconds=seconds,
            profile=bashkit.ExecutionProfile.Interactive,
        )
        try:
            if session.snapshot:
                bash.restore_snapshot(session.snapshot)
            self._claim(self._claimed_at_first)
            with mounted(self._file_call) as file_system:
                bash.mount("/", file_system)
                status = f"(exit {session.status}); " if session.status and "$?" in self._script else ""
                result = bash.execute_sync(self.setup + session.options + status + self._script, self._print)
            self._cpu_seconds = time.thread_time() - cpu
            if self._stop is None and time.monotonic() > self._deadline:
                self._stop = _Late()
            state = bash.shell_state()
            output = self._output(result, state.cwd)
            if self._stop is None and result.error:
                self.session = session._replace(status=output.code)
            elif self._stop is None:
                for name in set(self.machine.claimed) - _OWN_PROGRAMS:  # Or the snapshot would need them.
                    bash.remove_builtin(name)  # type: ignore[attr-defined]
                self.session = _session_of(bash, state, output.code)
            return output
        finally:
            del self._bash  # Its hooks refer to this object, and the collector cannot see through it.

    def _print(self, stdout: str, stderr: str) -> None:
        if self._stop is None:
            self._printed.append((stdout, stderr))
            self._length += len(stdout) + len(stderr)
            if self._length > MOST_OUTPUT:
                self._stop = Spent()
                self._bash.cancel()

    def _output(self, result: bashkit.ExecResult, cwd: str) -> Output:
        stdout, stderr = ("".join(chunk[stream] for chunk in self._printed) for stream in (0, 1))
        if self._stop is None and not result.error:  # The last words, such as a trap's, may not have been streamed.
            self._printed.append((result.stdout[len(stdout) :], result.stderr[len(stderr) :]))
            stdout, stderr = result.stdout, result.stderr
        if self._merged:
            stdout, stderr = "".join(errors + printed for printed, errors in self._printed), ""
        folder = "" if cwd in self._script else cwd
        cleaned = (without_limits(reworded(text, folder), self._script) for text in (stdout, stderr))
        (stdout, is_cut), (stderr, is_cut_too) = cleaned
        if result.error and (fault := _PARSE_ERROR.match(result.error)):
            return Output(stdout, f"{stderr}bash: {'-c: ' * (not self._merged)}line {fault[1] or 1}: {fault[2]}\n", 2)
        output = Output(stdout, stderr, result.exit_code)
        return _killed(output) if self._stop is None and (result.error or is_cut or is_cut_too) else output

    def _claim(self, count: int) -> None:
        def program(context: bashkit.BuiltinContext) -> bashkit.BuiltinResult:
            return self._program(context)

        # For each name, bashkit asks `inspect` about the hook and its `__call__`, which is quick only for functions.
        vars(program)["__call__"] = lambda: None
        for name in self.machine.claimed[self._claimed : count]:
            if name != self.unclaimed:
                self._bash.add_builtin(name, program)  # type: ignore[attr-defined]
        self._claimed = count

    def _note(self, name: str, result: Any) -> None:
        self._record.append((name, result, len(self.machine.claimed)))

    def _answer(self, name: str, work: Callable[[], Any]) -> Any:
        """From the record while it lasts. Once the line has stopped, nothing more reaches the machine."""
        with self._serving:
            if self._stop is None and not self._is_dropped:
                try:
                    self._advance(name, work)
                    if self._stop is None:
                        return self._recorded(name)
                except BaseException as error:  # It cannot pass through bashkit, so `run` raises it.
                    self._stop = error
        self._bash.cancel()
        return _STOPPED

    def _advance(self, name: str, work: Callable[[], Any]) -> None:
        if time.monotonic() > self._deadline:  # bashkit may have given up on a program, and gone on without it.
            raise _Late
        if self._position == len(self._record):
            result = work()
            if isinstance(result, _Waiting):
                self._stop = result
            else:
                self._note(name, result)

    def _recorded(self, name: str) -> Any:
        expected, result, claimed = self._record[self._position]
        if name != expected:  # The line has branched on something that is not the seed's, such as `$SRANDOM`.
            raise Spent
        self._position += 1
        if claimed > self._claimed:
            self._claim(claimed)
        return result

    def _file_call(self, name: str, *arguments: Any) -> Any:
        def work() -> Any:
            try:
                result = self.machine.call(name, *map(_as_bash_has_it, arguments))
            except OSError as error:
                return error.with_traceback(None)
            return b"#" + result if name == "read" and result.startswith(_STUB) else result

        return self._answer(name, work)

    def _program(self, context: bashkit.BuiltinContext) -> bashkit.BuiltinResult:
        def work() -> Output | _Waiting:
            running = self.machine.execute(Process(context.name, context.argv, context.stdin, context.cwd, context.env))
            try:
                return _Waiting(running, next(running))
            except StopIteration as finished:
                output: Output = finished.value
                return output

        output = self._answer("execute", work)
        return bashkit.BuiltinResult(*(output if isinstance(output, Output) else Output(code=130)))


def _as_bash_has_it(argument: Any) -> Any:
    """`sed -i` writes through a file with a random name, and a message may be redirected to a file."""
    if isinstance(argument, str):
        return _TEMPORARY.sub(".sedK2mQx7", argument) if ".bashkit-" in argument else argument
    if isinstance(argument, bytes) and b"not found. " in argument:
        return re.sub(rb"(?m)^(bash: .*: command not found)\. .*", rb"\1", argument)
    return argument


def _killed(output: Output) -> Output:
    return Output(output.stdout, f"{output.stderr}Killed\n", KILLED)


def _session_of(bash: bashkit.Bash, state: bashkit.ShellState, status: int) -> Session:
    variables = state.variables
    options = "".join(f"set -o {option}; " for name, option in _OPTIONS.items() if variables.get(name) == "1")
    return Session(state.cwd, bash.snapshot(exclude_filesystem=True), status, options)


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4, "shell")


os.register_at_fork(after_in_child=_workers.cache_clear)


def _outside(work: Callable[[], T]) -> T:
    """A thread runs one interpreter at a time, so one that a program starts gets a thread of its own."""
    if getattr(_inside, "is_running", False):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: _outside(work)).result()
    _inside.is_running = True
    try:
        with _interrupts_put_off():
            return work()
    finally:
        _inside.is_running = False


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Ctrl-C would be raised in one of bashkit's callbacks, which would drop it and go on with a wrong result."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    received = []
    signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if received:
        raise KeyboardInterrupt


def _resumed(work: Asking[T], need: Any) -> Asking[T]:
    """`yield from`, for a generator that has already yielded `need`."""
    try:
        while True:
            try:
                answer = yield need
            except Exception as error:
                need = work.throw(error)
            else:
                need = work.send(answer)
    except StopIteration as finished:
        result: T = finished.value
        return result
    finally:
        work.close()
