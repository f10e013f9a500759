"""Lists of search hits, in the format that the world model knows."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from scenario_compiler.text.dates import MONTHS, read_iso_date

NO_HITS = "No results found."

_HEAD = re.compile(r"\[[0-9]{1,6}\][ \t]*+(?:URL:[ \t]*+)?+((?=\S*[./:])\S++)")
_FIELD = re.compile(r"\*{0,2}(title|snippet|date)\*{0,2}:(?:\*\*(?= ))?(.*)", re.IGNORECASE | re.ASCII)
_NO_DATE = {"", "n/a", "none", "null", "unknown"}
_FRAME = re.compile(r"^(?:\[([0-9]{1,6})\](?= .*+\nTitle:)|Title:|Snippet:|Date:(?: N/A$)?)", re.MULTILINE)
# Letters, so that a mention cannot run from one field into the next, and of no language, so that they spell nothing.
_MASK = "\ua7fe"


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    title: str
    snippet: str
    date: str | None = None  # ISO 8601 text is shown as `May 23, 2025`, and other text as it is.

    def shown(self) -> Hit:
        """This hit with each field as a reader sees it: on one line."""
        date = show_date(_one_line(self.date)) if self.date else ""
        url = "%20".join(self.url.split())
        return Hit(url, _one_line(self.title), _one_line(self.snippet), None if date.lower() in _NO_DATE else date)


def show_date(date: datetime.date | str | None) -> str:
    """`May 23, 2025` for a date or its ISO text, `N/A` for none, and other text as it is."""
    day = read_iso_date(date) if isinstance(date, str) else date
    return f"{MONTHS[day.month - 1]} {day.day}, {day.year:04}" if day else str(date or "N/A")


def format_hits(hits: Sequence[Hit]) -> str:
    blocks = (
        f"[{number}] {hit.url}\nTitle: {hit.title}\nSnippet: {hit.snippet}\nDate: {hit.date or 'N/A'}"
        for number, hit in enumerate(map(Hit.shown, hits), 1)
    )
    return "\n\n".join(blocks) or NO_HITS


def parse_hits(text: str) -> list[Hit] | None:
    """The hits of `text`, or None if it holds anything else. A hit needs a URL and a title."""
    text = text.strip()
    if not text.startswith("["):
        return [] if text == NO_HITS else None
    blocks: list[tuple[str, list[str]]] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if head := _HEAD.fullmatch(line):
            blocks.append((head[1], []))
        elif blocks:
            blocks[-1][1].append(line)
        else:
            return None
    hits = [hit for url, lines in blocks if (hit := _parse_hit(url, lines))]
    return hits if len(hits) == len(blocks) else None


def _parse_hit(url: str, lines: list[str]) -> Hit | None:
    fields: dict[str, list[str]] = {}
    name = ""
    for line in lines:
        if field := _FIELD.fullmatch(line):
            name = field[1].lower()
            if name in fields:
                return None
            fields[name] = [field[2]]
        elif name == "snippet":
            fields[name].append(line)
        else:
            return None
    # A snippet may wrap only if another field closes it. Otherwise the lines could be the model's own remarks.
    if "title" not in fields or len(fields[name]) > 1:
        return None
    title, snippet, date = (" ".join(fields.get(name, [])) for name in ("title", "snippet", "date"))
    return Hit(url, title, snippet, date).shown()


def mask_frames(text: str) -> str:
    """`text` with the numbers and labels of its hits overwritten: `[3]` says nothing about 3."""
    if "\nTitle:" not in text or not text.startswith("[1] "):
        return text
    numbers = count(1)

    def mask(frame: re.Match[str]) -> str:
        if frame[1] and int(frame[1]) != next(numbers):
            return frame[0]
        return _MASK * (len(frame[0]) - 1) + " "

    return _FRAME.sub(mask, text)


def _one_line(text: str) -> str:
    return " ".join(text.split())
