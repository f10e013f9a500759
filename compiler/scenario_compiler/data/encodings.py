"""Bytes to text, in the encodings that editors and spreadsheets save."""

from __future__ import annotations

import codecs
import re


class BadData(ValueError):
    """What is wrong with a file, and where in it. The caller adds the file's name."""

    def __init__(self, place: str, cause: str, hint: str | None = None) -> None:
        super().__init__(cause)
        self.place = place
        self.hint = hint


class NotText(BadData):
    """The file is binary."""


_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western text has its accented letters one or two at a time. Other code pages have them in runs, and UTF-8 in pairs.
_NOT_WESTERN = rb"[\x81\x8d\x8f\x90\x9d]|[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]"
_HINT = "save the file as UTF-8"


def decode(data: bytes) -> str:
    """The text of a file, without its BOM and with `\\n` ending its lines."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None) or _unmarked_utf16(data)
    if encoding is None and b"\0" in data:
        raise NotText(f"byte {data.index(0) + 1}", "it holds a NUL byte, so it is not text")
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            raise BadData(f"line {line}", f"it is not valid {error.encoding.upper()}", _HINT) from None
        text = _decode_western(data)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _unmarked_utf16(data: bytes) -> str | None:
    head = data[:4096]
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if len(data) % 2 == 0 and high.count(0) > len(high) / 2 and not re.search(rb"[\0-\x08]", low[:16]):
            return encoding
    return None


def _decode_western(data: bytes) -> str:
    if foreign := re.search(_NOT_WESTERN, data):
        line = data.count(b"\n", 0, foreign.start()) + 1
        raise BadData(f"line {line}", "the file is neither all UTF-8 nor all Windows-1252", _HINT)
    return data.decode("cp1252")
