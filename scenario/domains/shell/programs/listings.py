"""Programs that report on files: `ls`, `stat`, `du` and `df`."""

from __future__ import annotations

import errno
import fnmatch
import re
import stat as modes
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from scenario.domains.shell.disk import failure
from scenario.domains.shell.image import id_of
from scenario.domains.shell.programs.runs import Run, Usage, allocated, human, size_in
from scenario.domains.shell.tree import child_of, parent_of
from scenario_compiler.core.dice import key_of
from scenario_compiler.data.entries import Entry

_TYPES = {"file": modes.S_IFREG, "folder": modes.S_IFDIR, "link": modes.S_IFLNK}
_HALF_YEAR = 15_778_476
_USUAL_DISK = 80 * 1024**3
_LS_LONG = """all:a almost-all:A classify:F directory:d human-readable:h recursive:R reverse:r inode:i size:s
    dereference:L numeric-uid-gid:n group-directories-first full-time time-style= sort= ignore=:I"""
_TIME_STYLES = {"long-iso": "%Y-%m-%d %H:%M", "full-iso": "%Y-%m-%d %H:%M:%S.000000000 +0000", "iso": "%m-%d %H:%M"}
_STAT = """  File: %N
  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F
Device: 254,1\tInode: %-11i Links: %h
Access: (%04a/%A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Access: %x
Modify: %y
Change: %z
 Birth: %w"""


class _Item(NamedTuple):
    name: str
    path: str
    entry: Entry


def _permissions(entry: Entry) -> str:
    return modes.filemode(_TYPES[entry.kind] | entry.mode)


def _links(run: Run, item: _Item) -> int:
    if item.entry.kind != "folder":
        return 1
    tree = run.disk.tree
    inner = (tree.get(child_of(item.path, name)) for name in tree.names(item.path))
    return 2 + sum(entry.kind == "folder" for entry in inner if entry)


def _inode(path: str) -> int:
    return 131_072 + key_of("inode", path) % 800_000


def _time(run: Run, entry: Entry, form: str) -> str:
    return datetime.fromtimestamp(run.disk.modified(entry), UTC).strftime(form)


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int]) -> list[str]:
    """The last column is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] = 0
    return [
        " ".join(cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        for row in rows
    ]


class _Ls:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.options, self.operands = run.options("1aACcdFGgHhI:ikLlmnopRrSstUuvXx", _LS_LONG)
        self.is_long = not self.options.keys().isdisjoint(["l", "n", "g", "o", "full-time"])
        self.has_printed = False

    def list(self) -> None:
        run, options, items = self.run, self.options, []
        for name in self.operands or ["."]:
            with run.trying(f"cannot access '{name}'", 2):
                item = _Item(name, run.path(name, False), run.entry(name, False))
                if "L" in options or not (self.is_long or "d" in options or "F" in options):
                    with suppress(OSError):
                        item = _Item(name, run.path(name), run.entry(name))
                if name.endswith("/") and item.entry.kind != "folder":
                    raise failure(errno.ENOTDIR)
                items.append(item)
        folders = [item for item in items if item.entry.kind == "folder" and "d" not in options]
        self._show([item for item in items if item not in folders], folders)
        for folder in self._sorted(folders):
            self._folder(folder)

    def _folder(self, folder: _Item) -> None:
        run, options = self.run, self.options
        with run.trying(f"cannot open directory '{folder.name}'", 2):
            items = [
                _Item(name, child_of(folder.path, name), entry)
                for name, entry in run.disk.read_folder(folder.path)
                if ("a" in options or "A" in options or name[0] != ".")
                and not fnmatch.fnmatchcase(name, options.get("I", ""))
            ]
            above = parent_of(folder.path)
            dots = [folder._replace(name="."), _Item("..", above, run.disk.stat(above))] if "a" in options else []
            if len(self.operands) > 1 or "R" in options:
                run.print("\n" * self.has_printed + f"{folder.name}:")
            self.has_printed = True
            if self.is_long or "s" in options:
                run.print(f"total {self._blocks(sum(allocated(item.entry) for item in dots + items))}")
            self._show(dots + items)
            for item in self._sorted(items) if "R" in options else ():
                if item.entry.kind == "folder":
                    self._folder(item._replace(name=f"{folder.name.removesuffix('/')}/{item.name}"))

    def _blocks(self, size: int) -> str:
        return human(size) if "h" in self.options else str(size // 1024)

    def _sorted(self, items: Sequence[_Item]) -> Sequence[_Item]:
        options, order = self.options, self.options.get("sort")
        found = sorted(items)
        if "S" in options or order == "size":
            found.sort(key=lambda item: -item.entry.size)
        elif "t" in options or order == "time":
            found.sort(key=lambda item: -self.run.disk.modified(item.entry))
        elif "v" in options or order == "version":
            found.sort(key=lambda item: re.sub(r"\d+", lambda number: number[0].zfill(20), item.name))
        elif "X" in options or order == "extension":
            found.sort(key=lambda item: item.name.rpartition(".")[2] if "." in item.name else "")
        found = found[::-1] if "r" in options else found
        if "group-directories-first" in options:
            found.sort(key=lambda item: item.entry.kind != "folder")
        return found

    def _show(self, items: Sequence[_Item], beside: Sequence[_Item] = ()) -> None:
        """The folders that were named `beside` these count towards the columns' widths."""
        if items:
            rows = [self._row(item) for item in (*self._sorted(items), *beside)]
            first = ("i" in self.options) + ("s" in self.options) + 2
            named = range(first, len(rows[0]) - 3) if self.is_long and "n" not in self.options else ()
            self.run.print((", " if "m" in self.options else "\n").join(aligned(rows, named)[: len(items)]))
            self.has_printed = True

    def _row(self, item: _Item) -> Sequence[str]:
        options, entry = self.options, item.entry
        row = [str(_inode(item.path))] * ("i" in options) + [self._blocks(allocated(entry))] * ("s" in options)
        if not self.is_long:
            return [*row, item.name + self._mark(entry)]
        owners = [entry.user] * ("g" not in options) + [entry.group] * ("o" not in options and "G" not in options)
        return [
            *row,
            _permissions(entry),
            str(_links(self.run, item)),
            *(str(id_of(owner)) if "n" in options else owner for owner in owners),
            human(entry.size) if "h" in options else str(entry.size),
            _time(self.run, entry, self._time_style(entry)),
            item.name + (f" -> {entry.text}" if entry.kind == "link" else self._mark(entry)),
        ]

    def _mark(self, entry: Entry) -> str:
        if "F" in self.options:
            return {"folder": "/", "link": "@", "file": "*" * bool(entry.mode & 0o111)}[entry.kind]
        return "/" * ("p" in self.options and entry.kind == "folder")

    def _time_style(self, entry: Entry) -> str:
        style = "full-iso" if "full-time" in self.options else self.options.get("time-style", "")
        is_recent = 0 <= self.run.disk.now - self.run.disk.modified(entry) < _HALF_YEAR
        return style[1:] if style[:1] == "+" else _TIME_STYLES.get(style, "%b %e %H:%M" if is_recent else "%b %e  %Y")


def ls(run: Run) -> None:
    _Ls(run).list()


def stat(run: Run) -> None:
    options, names = run.options("c:L", "format=:c printf= dereference:L")
    if not names:
        raise Usage("missing operand")
    form = options.get("printf", "").replace("\\n", "\n").replace("\\t", "\t") or options.get("c", _STAT) + "\n"
    for name in names:
        with run.trying(f"cannot statx '{name}'"):
            item = _Item(name, run.path(name, "L" in options), run.entry(name, "L" in options))
            run.print(_filled(form, _facts(run, item, "'" if options.keys() & {"c", "printf"} else "")), end="")


def _filled(form: str, facts: dict[str, object]) -> str:
    def field(match: re.Match[str]) -> str:
        text, width = str(facts.get(match[3], "?")), int(match[2] or 0)
        return text.ljust(width) if match[1] == "-" else text.rjust(width, match[1] or " ")

    return re.sub(r"%([-0]?)(\d{0,3})(.)", field, form)


def _facts(run: Run, item: _Item, quote: str) -> dict[str, object]:
    name, path, entry = item
    kinds = {"file": "regular file" if entry.size else "regular empty file", "folder": "directory"}
    return {
        "%": "%",
        "n": name,
        "s": entry.size,
        "b": allocated(entry) // 512,
        "B": 512,
        "o": 4096,
        "a": f"{entry.mode:o}",
        "A": _permissions(entry),
        "F": kinds.get(entry.kind, "symbolic link"),
        "U": entry.user,
        "G": entry.group,
        "u": id_of(entry.user),
        "g": id_of(entry.group),
        "i": _inode(path),
        "h": _links(run, item),
        "m": "/",
        "d": 65025,
        "N": f"{quote}{name}{quote}" + f" -> {quote}{entry.text}{quote}" * (entry.kind == "link"),
        **dict.fromkeys("wxyz", _time(run, entry, _TIME_STYLES["full-iso"])),
        **dict.fromkeys("WXYZ", int(run.disk.modified(entry))),
    }


def du(run: Run) -> None:
    long = "all:a bytes:b total:c max-depth=:d human-readable:h summarize:s apparent-size exclude= threshold=:t"
    options, names = run.options("aB:bcd:hkLmst:x", f"{long} one-file-system:x block-size=:B")
    deepest = 0 if "s" in options else size_in(options.get("d", "1024"))
    block = options.get("B", "1" if "b" in options else "1M" if "m" in options else "1K")
    unit, least = size_in(f"1{block}" if block.isalpha() else block) or 1, size_in(options.get("t", "0"))

    def show(size: int, name: str) -> None:
        if size >= least:
            run.print(f"{human(size) if 'h' in options else f'{-(-size // unit)}{block * block.isalpha()}'}\t{name}")

    def measure(item: _Item, depth: int) -> int:
        size = item.entry.size if "b" in options or "apparent-size" in options else allocated(item.entry)
        with run.trying(f"cannot read directory '{item.name}'"):
            for name, entry in run.disk.read_folder(item.path) if item.entry.kind == "folder" else ():
                if not fnmatch.fnmatchcase(name, options.get("exclude", "")):
                    inner = _Item(f"{item.name.removesuffix('/')}/{name}", child_of(item.path, name), entry)
                    size += measure(inner, depth + 1)
        if depth <= deepest and (item.entry.kind == "folder" or "a" in options or not depth):
            show(size, item.name)
        return size

    total = 0
    for name in names or ["."]:
        with run.trying(f"cannot access '{name}'"):
            total += measure(_Item(name, run.path(name, False), run.entry(name, False)), 0)
    if "c" in options:
        show(total, "total")


def df(run: Run) -> None:
    options, names = run.options("aHhiklmPTx:", "human-readable:h inodes:i print-type:T output=")
    found = 0
    for name in names or ["/"]:
        with run.trying(name):
            found += bool(run.entry(name))
    used = run.disk.tree.used
    size = run.machine.settings.disk or max(_USUAL_DISK, 2 * used)
    is_human, unit = "h" in options or "H" in options, 1024 ** (2 if "m" in options else 1)
    titles = (
        ["Size", "Used", "Avail"] if is_human else [f"1{'M' if 'm' in options else 'K'}-blocks", "Used", "Available"]
    )
    titles.append("Use%")
    if "i" in options:
        titles, unit = ["Inodes", "IUsed", "IFree", "IUse%"], 1
        size, used = max(size // 16_384, 65_536), len(run.disk.tree.files) + len(run.disk.tree.image.entries)
    counts = [human(n) if is_human else str(-(-n // unit)) for n in (size, used, max(size - used, 0))]
    cells = [*(count.rjust(5) for count in counts), f"{min(-(-100 * used // size), 100)}%"]
    rows = [["Filesystem    ", "Type", *titles, "Mounted on"], *[["/dev/vda1", "ext4", *cells, "/"]] * found]
    fields = ["source", "fstype", "size", "used", "avail", "pcent", "target"]
    shown = (
        options["output"].split(",") if "output" in options else [f for f in fields if f != "fstype" or "T" in options]
    )
    if unknown := [field for field in shown if field not in fields]:
        raise Usage(f"option --output: field '{unknown[0]}' unknown")
    table = [[*(row[fields.index(field)] for field in shown), ""] for row in rows]
    left = [at for at, field in enumerate(shown) if field in ("source", "fstype", "target")]
    for line in aligned(table, left) if found else ():
        run.print(line.rstrip())


PROGRAMS = {"ls": ls, "stat": stat, "du": du, "df": df}
