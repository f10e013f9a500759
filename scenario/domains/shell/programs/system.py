"""Programs about the user and the machine, and those that draw at random."""

from __future__ import annotations

import getopt
import re
import uuid

from scenario.domains.shell.image import id_of
from scenario.domains.shell.processes import Output
from scenario.domains.shell.programs.runs import Run, Usage, size_in
from scenario.runtime.tries import Asking

_MOST_SHUFFLED = 100_000


def identity(run: Run) -> None:
    options, names = run.options("Ggnru")
    user = names[0] if names else run.disk.user
    if user not in ("root", run.machine.settings.user, run.disk.user):
        run.fail(f"'{user}': no such user")
    elif "n" in options or run.process.name != "id":
        run.print(user)
    else:
        both = f"{id_of(user)}({user})"
        run.print(str(id_of(user)) if options else f"uid={both} gid={both} groups={both}")


def uname(run: Run) -> None:
    options, _ = run.options("aimnoprsv", "all:a machine:m kernel-release:r")
    facts = {
        "s": "Linux",
        "n": run.machine.settings.host,
        "r": "6.1.0-28-amd64",
        "v": "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1 (2024-11-22)",
        "m": "x86_64",
        "o": "GNU/Linux",
    }
    shown = [fact for letter, fact in facts.items() if letter in (options or "s") or "a" in options]
    run.print(" ".join(shown) or "unknown")


def which(run: Run) -> Asking[Output]:
    """The model knows whether a program that it would play is installed."""
    machine, outputs = run.machine, []
    for name in run.options("a")[1]:
        if path := machine.on_path(name, run.process):
            outputs.append(Output(f"{name if '/' in name else path}\n"))
        elif machine.has_model and "/" not in name:
            said = (yield from machine.unknown(run.process._replace(argv=[name]))).stdout
            outputs.append(Output(said) if said.startswith("/") else Output(code=1))
        else:
            outputs.append(Output(code=1))
    return Output("".join(output.stdout for output in outputs), "", max((out.code for out in outputs), default=1))


def sudo(run: Run) -> Asking[Output]:
    given, words = getopt.getopt(run.process.argv, "EHiklnSsu:v")
    env = dict(run.process.env)
    while words and re.match(r"\w+=", words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        return Output("    (ALL : ALL) NOPASSWD: ALL\n" * ("-l" in dict(given)))
    process = run.process._replace(name=words[0], argv=words[1:], env=env)
    output = yield from run.machine.subshell(process, user=dict(given).get("-u", "root"))
    is_missing = output.code == 127 and output.stderr.endswith(f": {words[0]}: command not found\n")
    return Output("", f"sudo: {words[0]}: command not found\n", 1) if is_missing else output


def shuf(run: Run) -> None:
    options, operands = run.options("ei:n:r", "echo:e input-range=:i head-count=:n repeat:r random-source=")
    dice, items = run.machine.dice, operands
    count = min(size_in(options.get("n", str(_MOST_SHUFFLED))), _MOST_SHUFFLED)
    if "i" in options:
        if not re.fullmatch(r"\d{1,18}-\d{1,18}", options["i"]):
            raise Usage(f"invalid input range: '{options['i']}'")
        low, high = map(int, options["i"].split("-"))
        items = [str(number) for number in dice.sample(range(low, high + 1), max(min(count, high + 1 - low), 0))]
    elif "e" not in options:
        items = []
        with run.trying("".join(operands)):
            is_named = operands and operands[0] != "-"
            text = run.disk.read(run.path(operands[0])).decode(errors="replace") if is_named else run.process.stdin
            items = text.removesuffix("\n").split("\n") if text else []
    repeats = "r" in options and items
    for item in [dice.choice(items) for _ in range(count)] if repeats else dice.sample(items, min(count, len(items))):
        run.print(item)


def uuidgen(run: Run) -> None:
    run.print(str(uuid.UUID(int=run.machine.dice.below(1 << 128), version=4)))


PROGRAMS = {
    **dict.fromkeys(["id", "whoami", "groups", "logname"], identity),
    **{program.__name__: program for program in (uname, which, sudo, shuf, uuidgen)},
}
