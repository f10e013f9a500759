"""What our own programs share: their options, their files and their output."""

from __future__ import annotations

import getopt
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from scenario.domains.shell.processes import Output, Process
from scenario_compiler.data.entries import Entry

if TYPE_CHECKING:
    from scenario.domains.shell.machine import Machine

_SIZE = re.compile(r"(\d{1,18})(?:([KMGT])(B|iB)?)?", re.IGNORECASE)


class Usage(Exception):
    """The program was called wrongly."""


class Run:
    def __init__(self, machine: Machine, process: Process) -> None:
        self.machine = machine
        self.process = process
        self.disk = machine.disk
        self.code = 0
        self._printed: list[str] = []
        self._errors: list[str] = []

    def options(self, short: str, long: str = "") -> tuple[dict[str, str], list[str]]:
        """`long` has words such as `all:a` and `size=:s`, which give an option's letter, or `apparent-size`."""
        pairs = [word.partition(":") for word in long.split()]
        letters = {f"--{name.rstrip('=')}": letter for name, _, letter in pairs if letter}
        argv = [word for word in self.process.argv if not word.startswith("--color")]
        given, operands = getopt.gnu_getopt(argv, short, [name for name, _, _ in pairs])
        return {letters.get(name, name.lstrip("-")): value for name, value in given}, operands

    def path(self, name: str, follow: bool = True) -> str:
        return self.disk.resolve(name, self.process.cwd, follow)

    def entry(self, name: str, follow: bool = True) -> Entry:
        return self.disk.stat(self.path(name, follow))

    def print(self, text: str, end: str = "\n") -> None:
        self._printed.append(text + end)

    def fail(self, message: str, code: int = 1) -> None:
        self._errors.append(f"{self.process.name}: {message}\n")
        self.code = code

    @contextmanager
    def trying(self, what: str, code: int = 1) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.fail(f"{what}: {error.strerror}", code)

    @property
    def output(self) -> Output:
        return Output("".join(self._printed), "".join(self._errors), self.code)


def human(size: int) -> str:
    """As `-h` writes it: rounded up, with one decimal below 10."""
    scaled = float(size)
    for unit in "KMGTPE" if size >= 1024 else "":
        scaled /= 1024
        if math.ceil(scaled * 10) < 100:
            return f"{math.ceil(scaled * 10) / 10:.1f}{unit}"
        if math.ceil(scaled) < 1024:
            return f"{math.ceil(scaled)}{unit}"
    return str(size)


def size_in(text: str) -> int:
    found = _SIZE.fullmatch(text)
    power = "KMGT".index(found[2].upper()) + 1 if found and found[2] else 0
    size: int = int(found[1]) * (1000 if found[3] == "B" else 1024) ** power if found else -1
    if not 0 <= size < 2**60:
        raise Usage(f"Invalid number: '{text}'")
    return size


def allocated(entry: Entry) -> int:
    """The bytes that it takes on a disk with blocks of 4 KiB."""
    return 0 if entry.kind == "link" else -(-entry.size // 4096) * 4096
