"""Gives bashkit a file system that is written in Python, through version 1 of its C interface for file systems.

So the interpreter holds no copy of the files: a step costs what it touches, however many there are.
"""

from __future__ import annotations

import ctypes
import errno
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, Structure, c_bool, c_char_p, c_size_t, c_uint32, c_void_p
from typing import Any, NamedTuple

import bashkit

Handler = Callable[..., Any]
"""Takes the name of a call and its arguments. It gives the result or an `OSError`, and must not raise."""


class Status(NamedTuple):
    kind: str
    size: int
    mode: int
    modified: int


class _Text(Structure):
    _fields_ = (("address", c_void_p), ("length", c_size_t))

    def data(self) -> bytes:
        return ctypes.string_at(self.address, self.length) if self.length else b""

    def path(self) -> str:
        return self.data().decode(errors="replace")


_SLICE = struct.Struct("PN")
_STATUS = struct.Struct("B7xQIqIqI4x")
_ERROR = struct.Struct("IPN")
_KINDS = {"file": 0, "folder": 1, "link": 2}
_ERRORS = {errno.ENOENT: 1, errno.EEXIST: 2, errno.EACCES: 3, errno.EISDIR: 5, errno.ENOTDIR: 6, errno.ENOTEMPTY: 7}
_CAPSULE_NAME = b"bashkit.FileSystem.v1"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


def _address(data: bytes) -> int:
    return c_void_p.from_buffer(c_char_p(data)).value or 0


def _packed(status: Status) -> bytes:
    return _STATUS.pack(_KINDS[status.kind], status.size, status.mode, status.modified, 0, status.modified, 0)


def _unplugged(*_: Any) -> OSError:
    return OSError(errno.EIO, "Input/output error")


class _Mount:
    """A file system that serves one command line at a time."""

    def __init__(self) -> None:
        self.handler: Handler = _unplugged
        self._lent: Any = None  # What the last result points into. bashkit copies it before its next call.
        path, data = (_Text, _Text.path), (_Text, _Text.data)
        flag, number = (c_bool, bool), (c_uint32, int)
        nothing = CFUNCTYPE(None, c_void_p)(lambda _: None)
        free = CFUNCTYPE(None, c_void_p, _Text)(lambda *_: None)
        table = [
            self._call("read", [path], self._bytes),
            self._call("write", [path, data]),
            self._call("append", [path, data]),
            self._call("make_folder", [path, flag]),
            self._call("remove", [path, flag]),
            self._call("stat", [path], _packed),
            self._call("read_folder", [path], self._listing),
            self._call("exists", [path], lambda found: bytes([found])),
            self._call("rename", [path, path]),
            self._call("copy", [path, path]),
            self._call("link", [path, path]),
            self._call("read_link", [path], self._bytes),
            self._call("chmod", [path, number]),
            free,
            free,
        ]
        addresses = struct.pack(f"{len(table)}P", *(ctypes.cast(call, c_void_p).value for call in table))
        ignored = ctypes.cast(nothing, c_void_p).value
        handle = struct.pack("IIPPPP", 1, 0, 1, ignored, ignored, _address(addresses))
        # bashkit calls `release` when it frees the file system, which may be while Python shuts down.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((self, table, nothing, addresses, handle)))
        self.file_system = bashkit.FileSystem.from_capsule(_new_capsule(_address(handle), _CAPSULE_NAME, None))

    def _call(self, name: str, inputs: list[Any], pack: Callable[[Any], bytes] | None = None) -> Any:
        readers = [read for _, read in inputs]

        def call(_: int, *given: Any) -> int:
            result = self.handler(name, *[read(value) for read, value in zip(readers, given, strict=False)])
            if isinstance(result, OSError):
                self._lent = message = str(result.strerror).encode()
                error = _ERROR.pack(_ERRORS.get(result.errno or 0, 0), _address(message), len(message))
                ctypes.memmove(given[-1], error, len(error))
                return 1
            if pack:
                packed = pack(result)
                ctypes.memmove(given[-2], packed, len(packed))
            return 0

        outputs = [c_void_p] * (2 if pack else 1)
        return CFUNCTYPE(c_uint32, c_void_p, *(kind for kind, _ in inputs), *outputs)(call)

    def _bytes(self, data: bytes) -> bytes:
        self._lent = data
        return _SLICE.pack(_address(data), len(data))

    def _listing(self, entries: list[tuple[str, Status]]) -> bytes:
        names = [name.encode(errors="replace") for name, _ in entries]
        rows = b"".join(
            _SLICE.pack(_address(name), len(name)) + _packed(status)
            for name, (_, status) in zip(names, entries, strict=True)
        )
        self._lent = names, rows
        return _SLICE.pack(_address(rows), len(entries))


_idle: list[_Mount] = []


@contextmanager
def mounted(handler: Handler) -> Iterator[bashkit.FileSystem]:
    try:
        mount = _idle.pop()
    except IndexError:
        mount = _Mount()
    mount.handler = handler
    try:
        yield mount.file_system
    finally:
        mount.handler = _unplugged
        _idle.append(mount)
