"""`cp`, `mv` and `rm`."""

from __future__ import annotations

import errno
import posixpath
from collections.abc import Iterator

from scenario.domains.shell.disk import failure
from scenario.domains.shell.programs.runs import Run, Usage
from scenario_compiler.data.entries import Entry

_SHARED = "force:f interactive:i no-clobber:n target-directory=:t no-target-directory:T update:u verbose:v"


def _is_folder(run: Run, name: str) -> bool:
    try:
        return run.entry(name).kind == "folder"
    except OSError:
        return False


def _pairs(run: Run, options: dict[str, str], names: list[str]) -> Iterator[tuple[str, str]]:
    """Each source that exists, with the name that it is to get."""
    if len(names) < 2 - ("t" in options):
        raise Usage(f"missing destination file operand after '{names[0]}'" if names else "missing file operand")
    *sources, target = [*names, options["t"]] if "t" in options else names
    is_into = "T" not in options and _is_folder(run, target)
    if not is_into and (len(sources) > 1 or "t" in options):
        with run.trying(f"target '{target}'"):
            run.entry(target)
            raise failure(errno.ENOTDIR)
        return
    for source in sources:
        try:
            run.entry(source, follow=False)
        except OSError as error:
            run.fail(f"cannot stat '{source}': {error.strerror}")
            continue
        name = posixpath.join(target, posixpath.basename(source.rstrip("/"))) if is_into else target
        if run.path(source, False) == run.path(name, False):
            run.fail(f"'{source}' and '{name}' are the same file")
        elif not _is_kept(run, options, source, name):
            yield source, name


def _is_kept(run: Run, options: dict[str, str], source: str, name: str) -> bool:
    if not run.disk.exists(run.path(name)) or _is_folder(run, name):
        return False
    is_newer = "u" in options and run.disk.modified(run.entry(name)) >= run.disk.modified(run.entry(source, False))
    return "n" in options or is_newer


def _copy(run: Run, options: dict[str, str], source: str, name: str) -> None:
    disk, is_deep = run.disk, not options.keys().isdisjoint("arR")
    follow = "L" in options or not (is_deep or "P" in options or "d" in options)
    entry, path = run.entry(source, follow), run.path(name)
    run.machine.spend(1)
    if entry.kind == "folder" and not is_deep:
        return run.fail(f"-r not specified; omitting directory '{source}'")
    if entry.kind == "folder" and f"{path}/".startswith(f"{run.path(source)}/"):
        return run.fail(f"cannot copy a directory, '{source}', into itself, '{name}'")
    noun = {"file": "regular file", "folder": "directory", "link": "symbolic link"}[entry.kind]
    inside = disk.read_folder(run.path(source)) if entry.kind == "folder" else []
    if entry.kind == "file":
        disk.read(run.path(source))
    with run.trying(f"cannot create {noun} '{name}'"):
        if not (entry.kind == "folder" and _is_folder(run, name)):
            _create(run, entry, source, name)
            run.print(f"'{source}' -> '{name}'\n" * ("v" in options), end="")
        for inner, _ in inside:
            names = posixpath.join(source, inner), posixpath.join(name, inner)
            if not _is_kept(run, options, *names):
                _copy_or_report(run, options, *names)
        if not options.keys().isdisjoint(["a", "p", "preserve"]) and entry.kind != "link":
            disk.chmod(path, entry.mode)
            disk.touch(path, disk.modified(entry))
            if disk.user == "root":
                disk.chown(path, entry.user, entry.group)
    return None


def _create(run: Run, entry: Entry, source: str, name: str) -> None:
    if entry.kind == "folder":
        run.disk.make_folder(run.path(name), False)
    elif entry.kind == "link":
        run.disk.link(entry.text, run.path(name, False))
    elif name.endswith("/"):
        raise failure(errno.ENOTDIR)
    else:
        run.disk.copy(run.path(source), run.path(name))


def _copy_or_report(run: Run, options: dict[str, str], source: str, name: str) -> None:
    with run.trying(f"cannot open '{source}' for reading"):
        _copy(run, options, source, name)


def cp(run: Run) -> None:
    options, names = run.options("adfiLnPpRrt:Tuv", f"{_SHARED} archive:a recursive:r preserve=")
    for source, name in _pairs(run, options, names):
        _copy_or_report(run, options, source, name)


def mv(run: Run) -> None:
    options, names = run.options("fint:Tuv", _SHARED)
    for source, name in _pairs(run, options, names):
        if run.path(name, False).startswith(f"{run.path(source, False)}/"):
            run.fail(f"cannot move '{source}' to a subdirectory of itself, '{name}'")
            continue
        with run.trying(f"cannot move '{source}' to '{name}'"):
            if name.endswith("/") and not _is_folder(run, source):
                raise failure(errno.ENOTDIR)
            run.disk.rename(run.path(source, False), run.path(name, False))
            run.print(f"renamed '{source}' -> '{name}'\n" * ("v" in options), end="")


def _remove(run: Run, options: dict[str, str], name: str) -> None:
    run.machine.spend(1)
    with run.trying(f"cannot remove '{name}'"):
        path = run.path(name, follow=False)
        if "f" in options and run.disk.find(path) is None:
            return
        is_folder = run.disk.stat(path).kind == "folder"
        if is_folder and options.keys().isdisjoint("drR"):
            raise failure(errno.EISDIR)
        if is_folder and not options.keys().isdisjoint("rR"):
            for inner, _ in run.disk.read_folder(path):
                _remove(run, options, posixpath.join(name, inner))
            if run.disk.tree.names(path):  # What could not be removed has been reported.
                return
        run.disk.remove(path, False)
        run.print(f"removed {'directory ' * is_folder}'{name}'\n" * ("v" in options), end="")


def rm(run: Run) -> None:
    options, names = run.options("dfIiRrv", "dir:d force:f recursive:r verbose:v no-preserve-root one-file-system")
    if not names and "f" not in options:
        raise Usage("missing operand")
    is_deep = not options.keys().isdisjoint("rR")
    for name in names:
        if is_deep and name and not name.strip("/") and "no-preserve-root" not in options:
            run.fail(
                "it is dangerous to operate recursively on '/'\nrm: use --no-preserve-root to override this failsafe"
            )
        elif is_deep and posixpath.basename(name.rstrip("/")) in (".", ".."):
            run.fail(f"refusing to remove '.' or '..' directory: skipping '{name}'")
        else:
            _remove(run, options, name)


PROGRAMS = {"cp": cp, "mv": mv, "rm": rm}
