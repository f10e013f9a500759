"""Programs that change a file's size, owner or time, or that make up its name."""

from __future__ import annotations

import re
import string

from scenario.domains.shell.disk import MOST_BYTES
from scenario.domains.shell.programs.clock import time_in
from scenario.domains.shell.programs.runs import Run, Usage, size_in

_NAME_CHARACTERS = string.ascii_letters + string.digits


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
    for name in operands[1:]:
        with run.trying(f"cannot access '{name}'"):
            run.entry(name)
            path = run.path(name)
            for inner in [found for found, _ in run.disk.walk(path)] if "R" in options else [path]:
                with run.trying(f"changing {'group' if is_group else 'ownership'} of '{name}{inner[len(path) :]}'"):
                    run.disk.chown(inner, user, group)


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
    "chown": chown,
    "chgrp": chown,
    "mktemp": mktemp,
}
