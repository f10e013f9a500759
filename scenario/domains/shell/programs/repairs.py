"""The interpreter's own programs, for the uses in which it would be wrong, or would read the host's clock or dice.

Each costs a second interpreter, so it is claimed only when a script has such a use.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scenario.domains.shell.processes import Output
from scenario.domains.shell.programs.listings import aligned
from scenario.domains.shell.programs.runs import Run, size_in
from scenario.runtime.tries import Asking


class Repair(NamedTuple):
    use: re.Pattern[str]
    program: Callable[[Run], Asking[Output]]


def _own(run: Run, argv: list[str], stdin: str | None = None) -> Asking[Output]:
    process = run.process._replace(argv=argv, stdin=run.process.stdin if stdin is None else stdin)
    return run.machine.subshell(process, unclaimed=process.name)


def _wc(run: Run) -> Asking[Output]:
    option, *names = run.process.argv or [""]
    with suppress(OSError):
        entries = [run.entry(name) for name in names] if option in ("-c", "--bytes") else []
        if any(entry.unwritten for entry in entries):
            rows = [[str(entry.size), name] for name, entry in zip(names, entries, strict=True)]
            rows += [[str(sum(entry.size for entry in entries)), "total"]] * (len(rows) > 1)
            return Output("\n".join(aligned(rows, ())) + "\n")
    return (yield from _own(run, run.process.argv))


def _tail(run: Run) -> Asking[Output]:
    """Nothing else runs meanwhile, so following a file shows its end and no more."""
    argv = [re.sub(r"^-(\w*?)[fF]", r"-\1", word) for word in run.process.argv if not word.startswith("--follow")]
    return _own(run, [word for word in argv if word != "-"])


def _realpath(run: Run) -> Asking[Output]:
    if not run.process.argv or any(word.startswith("-") for word in run.process.argv):
        return (yield from _own(run, run.process.argv))
    for name in run.process.argv:
        with run.trying(name):
            run.disk.stat(posixpath.dirname(run.path(name)))
            run.print(run.path(name))
    return run.output


def _ln(run: Run) -> Asking[Output]:
    """There are no hard links. A copy is closer to one than the symbolic link that the interpreter would make."""
    if any(re.match(r"-\w*s|--symbolic", word) for word in run.process.argv):
        return _own(run, run.process.argv)
    return run.machine.subshell(run.process._replace(name="cp", argv=["-p", *run.process.argv]))


def _awk(run: Run) -> Asking[Output]:
    seeded, now = f"srand({run.machine.dice.below(1 << 30)})", str(int(run.disk.now))
    return _own(run, [word.replace("srand()", seeded).replace("systime()", now) for word in run.process.argv])


def _jq(run: Run) -> Asking[Output]:
    argv = list(run.process.argv)
    values = {at + step for at, word in enumerate(argv) if word in ("--arg", "--argjson") for step in (1, 2)}
    for at in [at for at, word in enumerate(argv) if at not in values and not word.startswith("-")][:1]:
        argv[at] = f"def now: {run.disk.now}; {argv[at]}"
    return _own(run, argv)


def _sort(run: Run) -> Asking[Output]:
    argv = [word for word in run.process.argv if word not in ("-R", "--random-sort")]
    output = yield from _own(run, argv)
    lines = output.stdout.splitlines(keepends=True)
    return output if argv == run.process.argv else output._replace(stdout="".join(run.machine.dice.shuffled(lines)))


def _dd(run: Run) -> Asking[Output]:
    """A file of zeros needs only its size."""
    given = dict(word.partition("=")[::2] for word in run.process.argv)
    if given.get("if") != "/dev/zero" or not {"of", "count"} <= given.keys() or "seek" in given:
        return (yield from _own(run, run.process.argv))
    count = size_in(given["count"])
    size = min(count * size_in(given.get("bs", "512")), 2**60)
    with run.trying(f"error writing '{given['of']}'"):
        if (path := run.path(given["of"])) != "/dev/null":
            run.disk.fill(path, run.disk.opened(path), b"", size)
        report = f"{count}+0 records in\n{count}+0 records out\n{size} bytes copied, {size / 1.2e9:.6f} s, 1.2 GB/s\n"
        return Output("", "" if given.get("status") == "none" else report)
    return run.output


def _diff(run: Run) -> Asking[Output]:
    flags = [word for word in run.process.argv if word.startswith("-")]
    names = [word for word in run.process.argv if not word.startswith("-")]
    kept = [flag for word in flags if (flag := word if word[:2] == "--" else re.sub("[rN]", "", word)) != "-"]
    kept = [flag for flag in kept if flag != "--recursive"]
    entries = [run.disk.find(run.path(name)) for name in names]
    if len(names) != 2 or not all(entry and entry.kind == "folder" for entry in entries):
        return (yield from _own(run, run.process.argv if kept == flags else kept + names))
    inside = [dict(run.disk.read_folder(run.path(name))) for name in names]
    for inner in sorted(inside[0].keys() | inside[1].keys()):
        pair = [posixpath.join(name, inner) for name in names]
        left, right = (entries.get(inner) for entries in inside)
        if left is None or right is None:
            run.print(f"Only in {names[left is None]}: {inner}")
        elif left.kind == right.kind == "folder":
            below = Run(run.machine, run.process._replace(argv=flags + pair))
            run.print((yield from _diff(below)).stdout, end="")
        elif left.data != right.data and (text := (yield from _own(run, kept + pair)).stdout):
            run.print(f"diff {' '.join(flags + pair)}\n" * (not text.startswith("Files ")) + text, end="")
    return run.output._replace(code=int(bool(run.output.stdout)))


REPAIRS = {
    name: Repair(re.compile(use), program)
    for name, use, program in [
        ("wc", r"\bwc\s+(?:-c|--bytes)\s+[^<|]", _wc),
        ("tail", r"\btail\s(?:[^|;&\n]{0,200}\s)?-(?:\w*[fF]|-follow)", _tail),
        ("awk", r"srand\(\)|systime\(\)", _awk),
        ("jq", r"\bjq\b.{0,500}\bnow\b", _jq),
        ("sort", r"\bsort\s+(?:-R|--random-sort)", _sort),
        ("realpath", "realpath", _realpath),
        ("ln", r"\bln\s+(?!-\w*s)", _ln),
        ("dd", "if=/dev/zero", _dd),
        ("diff", r"\bdiff\s+(?:-\S+\s+)*-(?:\w*[rN]|-recursive)", _diff),
    ]
}
