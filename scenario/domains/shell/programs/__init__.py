"""The programs that we run ourselves, because they depend on owners, declared sizes, the clock or the seed."""

from __future__ import annotations

import getopt
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

from scenario.domains.shell.processes import Output, Process
from scenario.domains.shell.programs import changes, clock, copies, listings, system
from scenario.domains.shell.programs.repairs import REPAIRS
from scenario.domains.shell.programs.runs import Run, Usage
from scenario.runtime.tries import Asking

if TYPE_CHECKING:
    from scenario.domains.shell.machine import Machine

PROGRAMS: dict[str, Callable[[Run], Any]] = {
    **changes.PROGRAMS,
    **clock.PROGRAMS,
    **copies.PROGRAMS,
    **listings.PROGRAMS,
    **system.PROGRAMS,
}


def run_program(machine: Machine, process: Process) -> Asking[Output]:
    """A program prints through its `Run`, or is a generator that gives the whole output."""
    run, name = Run(machine, process), process.name
    try:
        result = (PROGRAMS.get(name) or REPAIRS[name].program)(run)
        return (yield from result) if isinstance(result, Generator) else run.output
    except getopt.GetoptError as error:
        if error.opt in ("help", "version"):
            return (yield from machine.unknown(process)) if machine.has_model else Output(_about(name, error.opt))
        message = f"unrecognized option '--{error.opt}'" if len(error.opt) > 1 else f"invalid option -- '{error.opt}'"
        message = f"option requires an argument -- '{error.opt}'" if "requires" in error.msg else message
    except OSError as error:
        return Output("", f"{name}: {error.strerror}\n", 1)
    except Usage as usage:
        message = str(usage)
    return Output("", f"{name}: {message}\nTry '{name} --help' for more information.\n", 2 if name == "ls" else 1)


def _about(name: str, option: str) -> str:
    return f"{name} (GNU coreutils) 9.1\n" if option == "version" else f"Usage: {name} [OPTION]... [FILE]...\n"
