"""The file system's calls, with Linux's rules for permissions and space. Each failure is an `OSError`."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator

from scenario.domains.shell.tree import Tree, child_of, parent_of
from scenario_compiler.core.limits import MIB
from scenario_compiler.data.entries import Entry

READ, WRITE, ENTER = 4, 2, 1
MOST_BYTES = 16 * MIB
"""That one command line may add to the files' content."""
_MOST_FILES = 10_000  # That one command line may create.
_MOST_LINKS = 40
_LONGEST_PATH, _DEEPEST = 4096, 100
_SHOWN_ZEROS = 4096  # What is read of a file that has a size and no text.
_STICKY = 0o1000


def failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class Disk:
    """`user` is who makes the calls. Only `resolve` follows links."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.user = tree.settings.user
        self._grown = self._created = 0

    @property
    def now(self) -> float:
        return float(self.tree.settings.epoch + self.tree.turn.frame.context["clock"])

    def modified(self, entry: Entry) -> float:
        """A file that gives no time was written a while before the episode."""
        return self.tree.settings.epoch - 3 * 3600 - 1213 if entry.modified is None else entry.modified

    def allows(self, entry: Entry, access: int) -> bool:
        shift = 6 if entry.user == self.user else 3 if entry.group == self.user else 0
        return self.user == "root" or entry.mode >> shift & access == access

    def _need(self, entry: Entry, access: int) -> Entry:
        if not self.allows(entry, access):
            raise failure(errno.EACCES)
        return entry

    def find(self, path: str) -> Entry | None:
        if len(path) > _LONGEST_PATH or path.count("/") > _DEEPEST:
            raise failure(errno.ENAMETOOLONG)
        entry = self.tree.get(path)
        if path != "/" and (entry is None or self.user != "root") and (above := self.find(parent_of(path))):
            if above.kind == "file":
                raise failure(errno.ENOTDIR)
            self._need(above, ENTER)
        return entry

    def exists(self, path: str) -> bool:
        try:
            return self.find(path) is not None
        except OSError:
            return False

    def stat(self, path: str) -> Entry:
        if entry := self.find(path):
            return entry
        raise failure(errno.ENOENT)

    def resolve(self, path: str, cwd: str, follow: bool = True) -> str:
        """The absolute path with no link in it. Unless `follow` is set, its last part may still be one."""
        if not path:
            raise failure(errno.ENOENT)
        pending, place, links = (path if path.startswith("/") else f"{cwd}/{path}").split("/")[::-1], "/", 0
        while pending:
            name = pending.pop()
            if name in ("", ".", ".."):
                place = parent_of(place) if name == ".." else place
                continue
            entry = self.tree.get(child_of(place, name))
            if entry is None or entry.kind != "link" or not (pending or follow):
                place = child_of(place, name)
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise failure(errno.ELOOP)
            pending += entry.text.split("/")[::-1]
            place = "/" if entry.text.startswith("/") else place
        return place

    def read(self, path: str) -> bytes:
        entry = self._need(self.stat(path), READ)
        if entry.kind != "file":
            raise failure(errno.EISDIR if entry.kind == "folder" else errno.ELOOP)
        return entry.data or bytes(min(entry.unwritten, _SHOWN_ZEROS))

    def read_link(self, path: str) -> bytes:
        entry = self.stat(path)
        if entry.kind != "link":
            raise failure(errno.EINVAL)
        return entry.data

    def read_folder(self, path: str) -> list[tuple[str, Entry]]:
        folder = self.stat(path)
        if folder.kind != "folder":
            raise failure(errno.ENOTDIR)
        self._need(folder, READ)
        return [(name, entry) for name in self.tree.names(path) if (entry := self.tree.get(child_of(path, name)))]

    def walk(self, path: str) -> Iterator[tuple[str, Entry]]:
        """A path and all that is under it, each folder before what it holds."""
        pending = [path]
        while pending:
            path = pending.pop()
            if entry := self.tree.get(path):
                yield path, entry
                if entry.kind == "folder":
                    pending += [child_of(path, name) for name in reversed(self.tree.names(path))]

    def _may_change(self, path: str, entry: Entry | None = None) -> None:
        """Whether a name may be added to its folder, or `entry` taken out of it."""
        folder = self._need(self.stat(parent_of(path)), WRITE | ENTER)
        if folder.kind != "folder":
            raise failure(errno.ENOTDIR)
        if entry and folder.mode & _STICKY and self.user not in ("root", entry.user, folder.user):
            raise failure(errno.EPERM)

    def _create(self, path: str, entry: Entry) -> Entry:
        if self.find(path):
            raise failure(errno.EEXIST)
        self._may_change(path)
        self._created += 1
        if self._created > _MOST_FILES:
            raise failure(errno.EDQUOT)
        self.tree.put(path, entry._replace(modified=self.now))
        return entry

    def opened(self, path: str) -> Entry:
        """A file for writing, which is created if need be."""
        entry = self.find(path) or self._create(path, Entry("file", 0o644, self.user))
        if entry.kind == "folder":
            raise failure(errno.EISDIR)
        return self._need(entry, WRITE)

    def fill(self, path: str, old: Entry, data: bytes, unwritten: int = 0) -> None:
        growth, capacity = len(data) + unwritten - old.size, self.tree.settings.disk
        if growth > 0 and capacity is not None and self.tree.used + growth > capacity:
            raise failure(errno.ENOSPC)
        if self._grown + len(data) - len(old.data) > MOST_BYTES or len(data) > MOST_BYTES:
            raise failure(errno.EDQUOT)
        self._grown += len(data) - len(old.data)
        self.tree.put(path, old._replace(data=data, unwritten=unwritten, modified=self.now))

    def write(self, path: str, data: bytes) -> None:
        if path != "/dev/null":
            self.fill(path, self.opened(path), data)

    def append(self, path: str, data: bytes) -> None:
        if path != "/dev/null" and (old := self.opened(path)) and data:
            self.fill(path, old, old.data + data, old.unwritten)

    def copy(self, source: str, path: str) -> None:
        self.read(source)
        original, is_new = self.stat(source), not self.find(path)
        if path != "/dev/null":
            old = self.opened(path)
            old = old._replace(mode=original.mode & 0o755) if is_new else old
            self.fill(path, old, original.data, original.unwritten)

    def make_folder(self, path: str, with_parents: bool) -> None:
        if with_parents and (entry := self.find(path)) and entry.kind == "folder":
            return
        if with_parents and not self.find(parent_of(path)):
            self.make_folder(parent_of(path), True)
        self._create(path, Entry("folder", 0o755, self.user))

    def link(self, target: str, path: str) -> None:
        self._create(path, Entry("link", 0o777, self.user, target.encode()))

    def remove(self, path: str, with_content: bool) -> None:
        entry = self.stat(path)
        if path == "/":
            raise failure(errno.EBUSY)
        if entry.kind == "folder" and not with_content and self.tree.names(path):
            raise failure(errno.ENOTEMPTY)
        for inner, found in reversed(list(self.walk(path))):
            self._may_change(inner, found)
            self.tree.put(inner, None)

    def rename(self, source: str, path: str) -> None:
        entry, old = self.stat(source), self.find(path)
        if source == path:
            return
        if path.startswith(child_of(source, "")):
            raise failure(errno.EINVAL)
        if old and (old.kind == "folder") != (entry.kind == "folder"):
            raise failure(errno.EISDIR if old.kind == "folder" else errno.ENOTDIR)
        if old and old.kind == "folder" and self.tree.names(path):
            raise failure(errno.ENOTEMPTY)
        self._may_change(source, entry)
        self._may_change(path, old)
        for inner, found in list(self.walk(source)):
            self.tree.put(inner, None)
            self.tree.put(path + inner.removeprefix(source), found)

    def _owned(self, path: str) -> Entry:
        entry = self.stat(path)
        if self.user not in ("root", entry.user):
            raise failure(errno.EPERM)
        return entry

    def chmod(self, path: str, mode: int) -> None:
        self.tree.put(path, self._owned(path)._replace(mode=mode & 0o7777))

    def chown(self, path: str, user: str, group: str) -> None:
        """An empty user or group stays as it is."""
        entry = self._owned(path)
        if self.user != "root" and {user, group} - {"", self.user}:
            raise failure(errno.EPERM)
        user, group = user or entry.user, group or entry.group
        self.tree.put(path, entry._replace(owner=user if user == group else f"{user}:{group}"))

    def touch(self, path: str, time: float) -> None:
        entry = self.find(path) or self.opened(path)
        if entry.user != self.user:
            self._need(entry, WRITE)
        self.tree.put(path, entry._replace(modified=time))
