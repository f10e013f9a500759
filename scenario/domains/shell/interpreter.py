"""Runs one command line in bashkit, as work that can wait for a model in the middle of a pipe.

bashkit cannot be suspended. So each call that it makes of the machine is recorded. When a program has to wait, the
interpreter is dropped. A new one later runs the line from the start, is answered from the record up to that program,
and goes on from there. The machine sees each call once, and a line that waits holds no thread and no open file.
"""

from __future__ import annotations

import errno
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, TypeVar

import bashkit

from scenario.domains.shell.disk import failure
from scenario.domains.shell.memory import Session
from scenario.domains.shell.mount import mounted
from scenario.domains.shell.processes import Output, Process
from scenario.runtime.tries import Asking

T = TypeVar("T")

MOST_COMMANDS = 20_000
_SECONDS = 30  # Only for what none of the counted limits stops.
_KILLED = Output("", "Killed\n", 137)
_STOPPED = failure(errno.EINTR)

_PARSE_ERROR = re.compile(r"parse error(?: at line (\d+), column \d+)?: (.*)", re.DOTALL)
_UNFINISHED = re.compile(r"unexpected (?:EOF|end of)|unterminated")
_ADVICE = re.compile(r"(: command not found)\. .*")
_OWN_PREFIX = re.compile(r"(?<=: )(?:io|internal) error: ")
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


class _Waiting(NamedTuple):
    work: Asking[Output]
    need: Any


def named_programs(script: str) -> list[str]:
    """Those that it names outright, and not through a variable."""
    try:
        return bashkit.Bash().analyze(script).command_names
    except bashkit.BashError:
        return []


def is_unfinished(script: str) -> bool:
    """Whether a shell would wait for more, as after an open quote."""
    try:
        bashkit.Bash().analyze(script)
    except bashkit.BashError as error:
        return bool(_UNFINISHED.search(str(error)))
    return False


def tidied(text: str) -> str:
    """Without the words that bashkit adds to bash's messages."""
    return _OWN_PREFIX.sub("", _ADVICE.sub(r"\1", text))


class Interpreter:
    """`setup` runs first, and is no part of the line. bashkit's own version of the program `unclaimed` is used."""

    def __init__(self, machine: Machine, login: Login, session: Session, setup: str, unclaimed: str = "") -> None:
        self.machine = machine
        self.login = login
        self.session = session
        self.setup = setup
        self.unclaimed = unclaimed
        self._record: list[tuple[str, Any, int]] = []  # Each call, its result, and how many programs were claimed then.
        self._claimed_at_first = len(machine.claimed)
        self._stop: _Waiting | BaseException | None = None

    def run(self, script: str) -> Asking[Output]:
        """Afterwards `session` is as the line left it."""
        while True:
            output = _outside(lambda: self._attempt(script))
            stop, self._stop = self._stop, None
            if stop is None:
                return output
            try:
                if isinstance(stop, BaseException):
                    raise stop
                self._note("execute", (yield from _resumed(*stop)))
            except Spent:
                return Output(output.stdout, _KILLED.stderr, _KILLED.code)

    def _attempt(self, script: str) -> Output:
        login, session = self.login, self.session
        self._position = self._claimed = 0
        self._bash = bash = bashkit.Bash(
            username=login.user,
            hostname=login.host,
            cwd=session.cwd,
            env=login.env,
            max_commands=MOST_COMMANDS,
            max_loop_iterations=MOST_COMMANDS,
            timeout_seconds=_SECONDS,
            profile=bashkit.ExecutionProfile.Interactive,
        )
        try:
            if session.snapshot:
                bash.restore_snapshot(session.snapshot)
            self._claim(self._claimed_at_first)
            with mounted(self._file_call) as file_system:
                bash.mount("/", file_system)
                bash.execute_sync(self.setup)
                status = f"(exit {session.status}); " if session.status and "$?" in script else ""
                result = bash.execute_sync(session.options + status + script)
            output = _output_of(result)
            if self._stop is None:
                for name in set(self.machine.claimed) - _OWN_PROGRAMS:  # Or the snapshot would need them.
                    bash.remove_builtin(name)
                self.session = _session_of(bash, output.code)
            return output
        finally:
            del self._bash  # Its hooks refer to this object, and the collector cannot see through it.

    def _claim(self, count: int) -> None:
        for name in self.machine.claimed[self._claimed : count]:
            if name != self.unclaimed:
                self._bash.add_builtin(name, self._program)
        self._claimed = count

    def _note(self, name: str, result: Any) -> None:
        self._record.append((name, result, len(self.machine.claimed)))

    def _answer(self, name: str, work: Callable[[], Any]) -> Any:
        """From the record while it lasts. Once the line has stopped, nothing more reaches the machine."""
        if self._stop is None:
            try:
                if self._position == len(self._record):
                    result = work()
                    if isinstance(result, _Waiting):
                        self._stop = result
                    else:
                        self._note(name, result)
                if self._stop is None:
                    return self._recorded(name)
            except BaseException as error:  # It cannot pass through bashkit, so `run` raises it.
                self._stop = error
            self._bash.cancel()
        return _STOPPED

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
        return _TEMPORARY.sub(".sedK2mQx7", argument)
    if isinstance(argument, bytes) and (b"not found. " in argument or b" error: " in argument):
        return tidied(argument.decode("latin-1")).encode("latin-1")
    return argument


def _output_of(result: bashkit.ExecResult) -> Output:
    stdout = tidied(result.stdout)
    if result.error and (fault := _PARSE_ERROR.match(result.error)):
        return Output(stdout, f"bash: line {fault[1] or 1}: {fault[2]}\n", 2)
    if result.error or result.stdout_truncated or result.stderr_truncated:
        return _KILLED._replace(stdout=stdout)
    return Output(stdout, tidied(result.stderr), result.exit_code)


def _session_of(bash: bashkit.Bash, status: int) -> Session:
    state = bash.shell_state()
    variables = state.variables
    options = "".join(f"set -o {option}; " for name, option in _OPTIONS.items() if variables.get(name) == "1")
    return Session(state.cwd, bash.snapshot(exclude_filesystem=True), status, options)


def _outside(work: Callable[[], T]) -> T:
    """A thread runs one interpreter at a time, so one that a program starts gets a thread of its own."""
    if getattr(_inside, "is_running", False):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_outside, work).result()
    _inside.is_running = True
    try:
        return work()
    finally:
        _inside.is_running = False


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
