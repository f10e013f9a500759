"""What a value in `files` means: a file's text, or a record that says more about it."""

from __future__ import annotations

import base64
import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, preview, to_text

Kind = Literal["file", "folder", "link"]

_FIELDS = ("text", "size", "mode", "owner", "modified", "link", "base64")
_USUAL_MODES: dict[Kind, int] = {"file": 0o644, "folder": 0o755, "link": 0o777}
_MODE = re.compile(r"[0-7]{3,4}")
_SMALL_MODES = (400, 440, 444, 500)  # As bits, these would be modes that nobody uses.


class Entry(NamedTuple):
    """A file, a folder or a symbolic link."""

    kind: Kind
    mode: int
    owner: str
    """`user`, or `user:group`."""
    data: bytes = b""
    """A file's content, or a link's target."""
    unwritten: int = 0
    """The bytes of a file's size that have no content."""
    modified: float | None = None

    @property
    def size(self) -> int:
        return 4096 if self.kind == "folder" else len(self.data) + self.unwritten

    @property
    def user(self) -> str:
        return self.owner.partition(":")[0]

    @property
    def group(self) -> str:
        return self.owner.rpartition(":")[2]

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def epoch_of(value: Value) -> float | None:
    """The seconds since 1970 of a date, or of a time in ISO format. It is UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(to_text(value))
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def entry_of(key: str, value: Value, user: str) -> Entry:
    """A key that ends in a slash is a folder. `user` owns whatever names no owner."""
    kind: Kind = "folder" if key.endswith("/") else "file"
    if not isinstance(value, dict) or not (kind == "folder" or any(field in value for field in _FIELDS)):
        return Entry(kind, _USUAL_MODES[kind], user, to_text(value).encode(errors="replace"))
    try:
        return _described("link" if "link" in value else kind, value, user)
    except Fault as fault:
        raise Fault(f"in `files[{preview(key, 200)}]`, {fault.message}", fault.hint) from None


def _described(kind: Kind, record: dict[str, Value], user: str) -> Entry:
    for field in record:
        if field not in _FIELDS:
            hint = did_you_mean(field, _FIELDS) or f"it may have {', '.join(_FIELDS)}"
            raise Fault(f"a file has no field {preview(field)}", hint)
    data = to_text(record.get("link", record.get("text", ""))).encode(errors="replace")
    if "base64" in record:
        try:
            data = base64.b64decode(to_text(record["base64"]), validate=True)
        except ValueError:
            raise Fault("`base64` is not valid Base64") from None
    size = record.get("size", 0)
    if type(size) not in (int, float) or not 0 <= size < 2**63:
        raise Fault(f"`size` needs a number of bytes, not {preview(size)}")
    modified = epoch_of(record["modified"]) if "modified" in record else None
    if "modified" in record and modified is None:
        raise Fault(f"`modified` needs a date or a time, not {preview(record['modified'])}")
    mode = _mode_of(record["mode"]) if "mode" in record else _USUAL_MODES[kind]
    return Entry(kind, mode, to_text(record.get("owner", user)), data, max(int(size) - len(data), 0), modified)


def _mode_of(value: Value) -> int:
    """`"755"`, `755` and `0o755` are one mode."""
    if type(value) is int and 0 <= value <= 0o777 and value not in _SMALL_MODES:
        return value
    if not _MODE.fullmatch(to_text(value)):
        raise Fault(f'`mode` needs octal digits such as "755", not {preview(value)}')
    return int(to_text(value), 8)


def value_of(entry: Entry, user: str, earlier: Value = None) -> Value:
    """Text wherever that says it all. A record that was there keeps its fields, since code may read them."""
    kept = earlier.keys() if isinstance(earlier, dict) else set()
    record: dict[str, Value] = {}
    if entry.kind == "link":
        record["link"] = entry.text
    elif entry.kind == "file" and (entry.data or not entry.unwritten or "text" in kept):
        try:
            record["text"] = entry.data.decode()
        except UnicodeDecodeError:
            record["base64"] = base64.b64encode(entry.data).decode()
    if entry.unwritten or "size" in kept:
        record["size"] = entry.size
    if entry.mode != _USUAL_MODES[entry.kind] or "mode" in kept:
        record["mode"] = f"{entry.mode:03o}"
    if entry.owner != user or "owner" in kept:
        record["owner"] = entry.owner
    if "modified" in kept and entry.modified == epoch_of(earlier["modified"]):
        record["modified"] = earlier["modified"]
    return record if "text" in kept or record.keys() - {"text"} else record.get("text", "")
