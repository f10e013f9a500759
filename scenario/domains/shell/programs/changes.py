"""Programs that change a file's size, mode, owner or time, or that make a folder or a temporary file."""

from __future__ import annotations

import re
import string
from functools import reduce
from operator import or_

from scenario.domains.shell.disk import MOST_BYTES
from scenario.domains.shell.programs.clock import time_in
from scenario.domains.shell.programs.runs import Run, Usage, size_in

_NAME_CHARACTERS = string.ascii_letters + string.digits
_WHOSE = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_BITS = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}


def _resize(run: Run, name: str, wanted: str) -> None:
    sign = wanted[:1] if wanted[:1] in ("+", "-", "<", ">") else ""
    size = size_in(wanted.removeprefix(sign))
    path = run.path(name)
    old = run.disk.opened(path)
    sizes = {"+": old.size + size, "-": max(old.size - size, 0), "<": min(old.size, size), ">": max(old.size, size)}
    size = min(sizes.get(sign, size), 2**60)
    is_small = old.data and not old.unwritten and size <= MOST_BYTES // 256
    data = old.data[:size].ljust(size if is_small else 0, b"\0")
    run.disk.fill(path, old, data, size - len(data))


def truncate(run: Run) -> None:
    options, names = run.options("cs:", "no-create:c size=:s")
    if "s" not in options:
        raise Usage("you must specify either '--size' or '--reference'")
    if not names:
        raise Usage("missing file operand")
    for name in names:
        with run.trying(f"cannot open '{name}' for writing"):
            if "c" not in options or run.disk.exists(run.path(name)):
                _resize(run, name, options["s"])


def fallocate(run: Run) -> None:
    options, names = run.options("l:", "length=:l")
    if "l" not in options or len(names) != 1:
        raise Usage("no length argument specified" if names else "no filename specified")
    with run.trying("fallocate failed"):
        _resize(run, names[0], f">{options['l']}")


def touch(run: Run) -> None:
    options, names = run.options("acd:hmr:t:", "no-create:c date=:d reference=:r")
    if not names:
        raise Usage("missing file operand")
    stamp = re.sub(r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5", options.get("t", "").replace(".", ":"))
    written = options.get("d", stamp)
    time = time_in(written, run.disk.now)
    if time is None:
        run.fail(f"invalid date format '{written}'")
        return
    for name in names:
        with run.trying(f"cannot touch '{name}'"):
            time = run.disk.modified(run.entry(options["r"])) if "r" in options else time
            if "c" not in options or run.disk.exists(run.path(name)):
                run.disk.touch(run.path(name), time)


def chown(run: Run) -> None:
    options, operands = run.options("cfhRv", "recursive:R verbose:v")
    if len(operands) < 2:
        raise Usage(f"missing operand after '{operands[0]}'" if operands else "missing operand")
    is_group = run.process.name == "chgrp"
    user, colon, group = (":" * is_group + operands[0]).partition(":")
    user, group = ("root" if name == "0" else name for name in (user, group or (user if colon else "")))
    for name, path in _each(run, operands[1:], "R" in options):
        with run.trying(f"changing {'group' if is_group else 'ownership'} of '{name}'"):
            run.disk.chown(path, user, group)


def _mode_after(changes: str, mode: int, is_folder: bool) -> int:
    if re.fullmatch("0?[0-7]{1,4}", changes):
        return int(changes, 8)
    for clause in changes.split(","):
        if not (found := re.fullmatch("([ugoa]*)((?:[-+=][rwxXst]*)+)", clause)):
            raise Usage(f"invalid mode: \u2018{changes}\u2019")
        whose = reduce(or_, (_WHOSE[letter] for letter in found[1]), 0) or 0o7755  # With no letter, the umask applies.
        for sign, letters in re.findall("([-+=])([rwxXst]*)", found[2]):
            letters = letters.replace("X", "x" * bool(is_folder or mode & 0o111))
            bits = reduce(or_, (_BITS[letter] for letter in letters), 0) & whose
            mode = mode & ~bits if sign == "-" else bits | (mode if sign == "+" else mode & ~whose)
    return mode


def chmod(run: Run) -> None:
    flags = [word for word in run.process.argv if re.fullmatch("-[cfRv]+|--[a-z]*", word)]  # `-x` is a mode.
    changes, *names = [word for word in run.process.argv if word not in flags] or [""]
    if not names:
        raise Usage(f"missing operand after \u2018{changes}\u2019" if changes else "missing operand")
    for name, path in _each(run, names, any("R" in flag or flag == "--recursive" for flag in flags)):
        with run.trying(f"changing permissions of '{name}'"):
            if (entry := run.disk.stat(path)).kind != "link":
                run.disk.chmod(path, _mode_after(changes, entry.mode, entry.kind == "folder"))


def _each(run: Run, names: list[str], is_deep: bool) -> list[tuple[str, str]]:
    """The files that exist, by their names and their paths."""
    found = []
    for name in names:
        with run.trying(f"cannot access '{name}'"):
            run.entry(name)
            path = run.path(name)
            paths = [inner for inner, _ in run.disk.walk(path)] if is_deep else [path]
            found += [(name + inner[len(path) :], inner) for inner in paths]
    run.machine.spend(len(found))
    return found


def mkdir(run: Run) -> None:
    options, names = run.options("m:pv", "mode=:m parents:p verbose:v")
    if not names:
        raise Usage("missing operand")
    for name in names:
        parts = name.split("/")
        steps = ["/".join(parts[: at + 1]) for at, part in enumerate(parts) if part and "p" in options] or [name]
        with run.trying(f"cannot create directory \u2018{name}\u2019"):
            for step in steps:
                entry = run.disk.find(run.path(step)) if "p" in options else None
                if entry is None or (entry.kind != "folder" and step == steps[-1]):
                    run.disk.make_folder(run.path(step, follow=False), False)
                    run.print(f"mkdir: created directory '{step}'\n" * ("v" in options), end="")
                    if "m" in options and step == steps[-1]:
                        run.disk.chmod(run.path(step), _mode_after(options["m"], 0o777, True))


def mktemp(run: Run) -> None:
    options, names = run.options("dp:qtu", "directory:d dry-run:u quiet:q suffix= tmpdir=:p")
    template = names[0] if names else "tmp.XXXXXXXXXX"
    holes = list(re.finditer("X{3,}", template))
    if not holes:
        run.fail(f"too few X's in template '{template}'")
        return
    start, end = holes[-1].span()
    letters = "".join(run.machine.dice.choice(_NAME_CHARACTERS) for _ in range(start, end))
    name = template[:start] + letters + template[end:] + options.get("suffix", "")
    if not names or "t" in options or "p" in options:
        name = f"{(options.get('p') or run.process.env.get('TMPDIR') or '/tmp').rstrip('/')}/{name}"
    with run.trying(f"failed to create {'directory' if 'd' in options else 'file'} via template '{template}'"):
        if "u" not in options:
            path = run.path(name)
            if "d" in options:
                run.disk.make_folder(path, False)
            else:
                run.disk.opened(path)
            run.disk.chmod(path, 0o700 if "d" in options else 0o600)
        run.print(name)


PROGRAMS = {
    "truncate": truncate,
    "fallocate": fallocate,
    "touch": touch,
    "chmod": chmod,
    "chown": chown,
    "chgrp": chown,
    "mkdir": mkdir,
    "mktemp": mktemp,
}
