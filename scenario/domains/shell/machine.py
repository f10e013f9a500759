"""The machine that one command line runs on: its disk, and who runs each program."""

from __future__ import annotations

import errno
import posixpath
import re
import shlex
import time
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING, Any

from scenario.domains.shell import image
from scenario.domains.shell.commands import run_command, with_triggers
from scenario.domains.shell.disk import failure
from scenario.domains.shell.handover import Handovers
from scenario.domains.shell.interpreter import KILLED, Interpreter, Login, Spent, named_programs
from scenario.domains.shell.memory import Session
from scenario.domains.shell.mount import Status
from scenario.domains.shell.processes import Output, Process
from scenario.domains.shell.programs import PROGRAMS, run_program
from scenario.domains.shell.programs.repairs import REPAIRS
from scenario.runtime.perturbations import Perturbations
from scenario.runtime.tries import Asking, Pause
from scenario.runtime.turn import Turn
from scenario_compiler.core.dice import Dice, key_of, nth_key
from scenario_compiler.data.entries import Entry
from scenario_compiler.evaluator.outcomes import Simulation

if TYPE_CHECKING:
    from scenario.domains.shell.consoles import Console

MOST_HANDOVERS = 16
_MOST_WORK = 40_000  # Calls of the file system. A program counts as several.
_PROGRAM_WORK, _SHELL_WORK, _BYTES_A_CALL = 30, 300, 16_384
_DEEPEST = 8
_FREE = Simulation(None)
_ALWAYS_CLAIMED = sorted(PROGRAMS.keys() | image.WITHHELD)
_BY_PATH = re.compile(r"""(?:^|[;&|({`]|\b(?:do|then|else|if|time)\s)\s*(?:\w+=\S*\s+)*[\w.~-]*/""", re.MULTILINE)
_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/env[ \t]+(?:-S[ \t]+)?)?(?:\S*/)?([\w.+-]+)")
_ASKS_AGE = re.compile(r"\s-[amc](?:time|min)\s")
_DEVICE_BYTES = 65_536
_INPUT = "/dev/.stdin"


class Machine:
    def __init__(self, turn: Turn, console: Console) -> None:
        self.turn = turn
        self.disk = image.disk_of(turn)
        self.settings = self.disk.tree.settings
        self.handovers = Handovers(turn, console, self.disk)
        self.declared = turn.episode.instance.program.analysis.programs
        self.has_model = turn.episode.settings.has_model
        self.dice = Dice(nth_key(turn.episode.instance.key ^ key_of("shell"), turn.frame.context["turn"]))
        # The others are found on the PATH, so that a script of the same name can come before them.
        self.claimed = _ALWAYS_CLAIMED + [name for name in self.declared if name in image.INTERPRETED]
        self._work = self._depth = 0
        self._searched = ""  # The name that the interpreter is looking for along the PATH.
        self._supposed: set[str] = set()  # Programs that exist only because the model can play them.
        self._paths: set[str] = set()  # The paths that scripts name as programs.
        self._is_on_host_time = False
        self._input = b""

    def run(self, script: str, session: Session, merged: bool) -> Asking[tuple[Output, Session]]:
        """`merged` sends standard error to standard output, in the order that they were written."""
        settings, user = self.settings, self.settings.user
        env = {"HOME": settings.home, "LANG": "C.UTF-8", "LOGNAME": user, "PATH": image.PATH, "SHELL": "/bin/bash"}
        login = Login(user, settings.host, {**env, "PWD": settings.cwd, **_identity(user), **settings.env})
        self._notice(script)
        interpreter = Interpreter(self, login, session, self._setup())
        output = yield from interpreter.run(script, merged)
        self.disk.tree.flush()
        return output, interpreter.session

    def _setup(self) -> str:
        times = f"SECONDS={int(self.turn.frame.context['clock'])}; EPOCHSECONDS={int(self.disk.now)}"
        return f"RANDOM={self.dice.below(1 << 30)}; {times}; shopt -s expand_aliases; "

    def subshell(self, process: Process, user: str = "", unclaimed: str = "") -> Asking[Output]:
        """Runs a program in an interpreter of its own."""
        self.spend(_SHELL_WORK)
        if self._depth >= _DEEPEST:
            raise Spent
        disk, outer = self.disk, (self.disk.user, self._input)
        disk.user, self._input = user or disk.user, (process.stdin or "").encode()
        script = process.line + f" < {_INPUT}" * (process.stdin is not None)
        self._notice(script)
        self._depth += 1
        try:
            login = Login(disk.user, self.settings.host, process.env | _identity(disk.user))
            output = yield from Interpreter(self, login, Session(process.cwd), self._setup(), unclaimed).run(script)
        finally:
            self._depth -= 1
            disk.user, self._input = outer
        if output.code == KILLED:  # Or a loop could use up the limits again on each pass.
            raise Spent
        return output

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise Spent

    def _claim(self, name: str) -> None:
        if name not in self.claimed:
            self.claimed.append(name)

    def _notice(self, script: str) -> None:
        """Prepares for what a script is about to do, where the interpreter would get it wrong."""
        if _ASKS_AGE.search(script):  # `find` measures a file's age by the host's clock.
            self._is_on_host_time = True
        for name, repair in REPAIRS.items():
            if name in script and repair.use.search(script):
                self._claim(name)
        if _BY_PATH.search(script):
            self._paths.update(name for name in named_programs(script) if "/" in name)
            self._claim_paths()

    def _claim_paths(self) -> None:
        """The interpreter would run any file as a shell script. The folder may yet change, so a name is enough."""
        self.spend(_PROGRAM_WORK)
        names = {posixpath.basename(path) for path in self._paths}
        for path, entry in self.disk.tree.named(names):
            if entry.kind == "file" and (_interpreter_of(entry) or entry.unwritten):
                for named in sorted(self._paths):
                    if posixpath.basename(named) == posixpath.basename(path):
                        self._claim(named)

    # The file system, as the interpreter sees it

    def call(self, name: str, *arguments: Any) -> Any:
        self.spend(1)
        path = arguments[0]
        if name == "stat":
            return self._status(self._visible(path))
        if name == "read":
            return self._read(path)
        if name == "read_folder":
            entries = self.disk.read_folder(path)
            self.spend(len(entries) // 4)
            return [(inner, self._status(entry)) for inner, entry in entries]
        if name == "exists" and (path == _INPUT or path in self._supposed):
            return True
        result = getattr(self.disk, name)(*arguments)
        if name in ("write", "append") and (entry := self.disk.tree.get(path)):
            self.spend(len(entry.data) // _BYTES_A_CALL)
            if entry.data.startswith(b"#!") and self._paths:
                self._claim_paths()
        return result

    def _status(self, entry: Entry) -> Status:
        modified = self.disk.modified(entry) + (time.time() - self.disk.now if self._is_on_host_time else 0)
        return Status(entry.kind, entry.size, entry.mode, int(modified) if modified > 0 else 0)

    def _visible(self, path: str) -> Entry:
        """With a model, a search of the PATH that finds nothing ends at a program for the model to play."""
        if path == _INPUT:
            return Entry("file", 0o444, "root", self._input)
        if entry := self.disk.find(path):
            return entry
        folder, _, name = path.rpartition("/")
        if self.has_model and folder == "/usr/sbin":
            self._searched = name
        if path in self._supposed or (folder == "/usr/bin" and name == self._searched):
            self._supposed.add(path)
            return image.launcher(name)
        raise failure(errno.ENOENT)

    def _read(self, path: str) -> bytes:
        if path in image.DEVICES[1:]:  # bashkit reads a file whole, so these have to end.
            self.spend(_SHELL_WORK)
            return bytes(_DEVICE_BYTES) if path == "/dev/zero" else Random(self.dice.bits()).randbytes(_DEVICE_BYTES)
        is_ours = path == _INPUT or path in self._supposed
        data = self._visible(path).data if is_ours else self.disk.read(path)
        self.spend(len(data) // _BYTES_A_CALL)
        folder, _, name = path.rpartition("/")
        if folder == "/usr/bin" and name not in image.INTERPRETED and data == image.launcher(name).data:
            self._claim(name)
        elif (data.startswith(b"#!") or name.endswith(".sh")) and len(data) < 100_000:
            self._notice(data.decode(errors="replace"))
        return data

    # Programs

    def execute(self, process: Process) -> Asking[Output]:
        self.spend(_PROGRAM_WORK)
        if process.name not in self.declared:
            return (yield from self._undeclared(process, None))
        if self.turn.episode.instance.program.externs:  # A call of one waits, which it cannot inside the interpreter.
            self.spend(_SHELL_WORK)
            yield Pause()
        tree = self.disk.tree
        tree.flush()

        def run(struck: Perturbations) -> Asking[Output]:
            command = self.declared[process.name]
            result = run_command(self.turn, command) if command else None
            tree.reload()
            if result is None:
                result = yield from self._undeclared(process, struck)
                tree.flush()
            return result if isinstance(result, Output) else (yield from self.hand_over(process, result, struck))

        output = yield from with_triggers(self.turn, process, run)
        tree.reload()
        return output

    def _undeclared(self, process: Process, struck: Perturbations | None) -> Asking[Output]:
        name = process.name
        if "/" in name:
            return (yield from self._run_file(process))
        if name in PROGRAMS or name in REPAIRS:
            output = yield from run_program(self, process)
            if self._paths and name in ("cp", "mv", "chmod"):
                self._claim_paths()
            return output
        if name in image.INTERPRETED:
            return (yield from self.subshell(process, unclaimed=name))
        if (path := self.on_path(name, process)) and self.disk.read(path) != image.launcher(name).data:
            return (yield from self.subshell(process._replace(name=path)))
        return (yield from self.unknown(process, struck))

    def unknown(self, process: Process, struck: Perturbations | None = None) -> Asking[Output]:
        if not self.has_model:
            return Output("", f"bash: line 1: {process.name}: command not found\n", 127)
        return (yield from self.hand_over(process, _FREE, struck))

    def hand_over(self, process: Process, simulation: Simulation, struck: Perturbations | None) -> Asking[Output]:
        if self.has_model and len(self.handovers.played) >= MOST_HANDOVERS:
            raise Spent
        self.disk.tree.flush()
        output = yield from self.handovers.play(process, simulation, struck)
        self.disk.tree.reload()
        return output

    def on_path(self, name: str, process: Process) -> str | None:
        folders = [""] if "/" in name else [f"{folder or '.'}/" for folder in process.env.get("PATH", "").split(":")]
        for folder in folders:
            with suppress(OSError):
                path = self.disk.resolve(folder + name, process.cwd)
                if (entry := self.disk.stat(path)).kind == "file" and entry.mode & 0o111:
                    self.disk.read(path)
                    return path
        return None

    def _run_file(self, process: Process) -> Asking[Output]:
        path = self.on_path(process.name, process)
        entry = self.disk.stat(path) if path else None
        if entry and (interpreter := _interpreter_of(entry)):
            return (yield from self.subshell(process._replace(name=interpreter, argv=[process.name, *process.argv])))
        if entry and entry.unwritten:
            return (yield from self.unknown(process))
        return (yield from self.subshell(process, unclaimed=process.name))


def _identity(user: str) -> dict[str, str]:
    """The interpreter takes any user for number 1000, unless the environment says otherwise."""
    return {"USER": user, **dict.fromkeys(["UID", "EUID"] * (user == "root"), "0")}


def _interpreter_of(script: Entry) -> str | None:
    """The program that a script's first line names, unless that is the shell."""
    found = _SHEBANG.match(script.data)
    name = found[1].decode() if found else "sh"
    return None if name in ("sh", "bash", "dash", "awk") else shlex.quote(name)
