"""Bytes to text, in the encodings that editors and spreadsheets save."""

from __future__ import annotations

import codecs
import re

from scenario_compiler.core.errors import Fault


class BadData(ValueError):
    """What is wrong with a file, and where in it. The caller adds the file's name."""

    def __init__(self, place: str, cause: str, hint: str | None = None) -> None:
        super().__init__(cause)
        self.place = place
        self.hint = hint


class NotText(BadData):
    """The file is binary."""


# Left to choose among every code page, a detector gets half of all short Windows-1252 files wrong.
_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")
# Nearly any bytes are valid Windows-1252, but its text has accented letters only one or two at a time.
_NOT_WESTERN = rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]"
_UNKNOWN = "the file is neither all UTF-8, all UTF-16 nor all Windows-1252"
_HINT = 'save the file as UTF-8, or name its encoding, as in `encoding="windows-1250"`'


def codec_name(encoding: str) -> str:
    """The one name of an encoding that has several, such as `cp1250` for `Windows-1250`."""
    try:
        "a".encode(encoding)  # This refuses the codecs that are not for text, such as `hex`.
    except (LookupError, ValueError):
        hint = 'use a name such as "utf-8", "windows-1250", "gbk" or "shift_jis"'
        raise Fault(f"{encoding!r} is not a known text encoding", hint) from None
    return codecs.lookup(encoding).name


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, without its BOM and with `\\n` ending its lines."""
    codec = encoding or _unmarked_utf16(data) or _detect(data)
    if "\0" in data.decode(codec, "replace"):
        raise NotText("", "it holds a NUL byte, so it is not text")
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(codec, "replace").count("\n") + 1
        raise BadData(f"line {line}", f"it is not valid {encoding}" if encoding else _UNKNOWN, _HINT) from None
    if not encoding and codec == "cp1252" and (foreign := re.search(_NOT_WESTERN, data)):
        line = data.count(b"\n", 0, foreign.start()) + 1
        raise BadData(f"line {line}", _UNKNOWN, _HINT)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _unmarked_utf16(data: bytes) -> str | None:
    """chardet is not asked about UTF-16 with no BOM: it swaps the bytes of a table of figures, and sees Chinese."""
    head = data[:4096]
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if len(data) % 2 == 0 and high.count(0) > len(high) / 2 and not re.search(rb"[\0-\x08]", low[:16]):
            return encoding
    return None


def _detect(data: bytes) -> str:
    import chardet  # Slow to import, and most scenarios read no file.

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_DETECTED, compat_names=False)
    # It names none for what looks binary, which includes a log with colour codes and a header that starts "BMI".
    return found["encoding"] or "utf-8"
