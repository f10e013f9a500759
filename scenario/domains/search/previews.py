"""The passage of a page that a search shows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from scenario.domains.search.query import tokens

WIDTH = 200
GAP = "\ufffc"
"""Stands where words were withheld. No passage that has one is shown."""


_BREAK = re.compile(
    r"\n\s*\n|\n(?=\s*(?:[-*|#>]|[0-9]+\. |[\w ]{1,30}: ))|(?<=[。！？])"
    r"|(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|No)\.)\s+(?![a-z])"
)
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]*)\]\([^()\s]*\)")
_MARKUP = re.compile(r"^\s*(?:[-*>#]+ +|\|)|\|\s*$|\*\*|`")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|es|ed|[sey])$")
_LETTER = re.compile(r"[^\W\d_]")
_PASSAGES = 2_000
_CACHED_CHARS = 4_000


class Passage(NamedTuple):
    text: str
    stems: frozenset[str]


def preview(text: str, topic: str, words: Iterable[str], is_safe: Callable[[str], bool]) -> str:
    """The passages of `text` that best match `words`, among those that are safe to show.

    `topic` is what the reader knows already, such as the title.
    """
    wanted, known = _stems(words), _stems(tokens(topic))
    passages = (_cached_passages if len(text) <= _CACHED_CHARS else _passages)(text)
    first = int(len(passages) > 1 and passages[0].stems <= known)  # Past a first line that repeats the title.
    scores = _scores(passages[first:], wanted, known)
    for at in sorted(range(first, len(passages)), key=lambda at: -scores[at - first]):
        if not is_safe(shown := _clipped(passages[at].text, wanted)):
            continue
        if shown != passages[at].text:
            return shown
        return _led_up_to(_extended(shown, passages[at + 1 :], is_safe), passages[:at], is_safe)
    # Every passage shows a secret. The caller ends this one early.
    return _clipped(passages[first].text, frozenset()) if passages else ""


def _passages(text: str) -> list[Passage]:
    prose = _HEADING.sub("\n", text)
    parts = _BREAK.split(_LINK.sub(r"\1", prose if prose.strip() else text), _PASSAGES)
    cleaned = (" ".join(_MARKUP.sub("", part).split()) for part in parts if GAP not in part)
    return [Passage(passage, stems) for passage in cleaned if (stems := _stems(tokens(passage)))]


_cached_passages = lru_cache(maxsize=512)(_passages)


def _scores(passages: list[Passage], wanted: frozenset[str], known: frozenset[str]) -> list[float]:
    """A word counts for less when many passages have it, and for little when the reader knows it already."""
    found = [sorted(wanted & passage.stems) for passage in passages]
    spread = Counter(word for words in found for word in words)
    return [sum((0.1 if word in known else 1) / spread[word] for word in words) for words in found]


def _extended(shown: str, following: list[Passage], is_safe: Callable[[str], bool]) -> str:
    for passage, _ in following:
        longer = _joined(shown, passage)
        if len(longer) > WIDTH or not is_safe(longer):
            break
        shown = longer
    return shown


def _led_up_to(shown: str, earlier: list[Passage], is_safe: Callable[[str], bool]) -> str:
    """A bare date or number says nothing without what comes before it."""
    for passage, _ in reversed(earlier):
        longer = _joined(passage, shown)
        if _LETTER.search(shown) or len(longer) > WIDTH or not is_safe(longer):
            break
        shown = longer
    return shown


def _joined(first: str, second: str) -> str:
    return first + (" " if first.endswith((*'.!?:"”。！？',)) else " · ") + second


def _clipped(passage: str, wanted: frozenset[str]) -> str:
    """A passage that is too long, cut to whole words around the first that is wanted."""
    if len(passage) <= WIDTH:
        return passage
    pieces = re.finditer(r"[!-~À-ɏ]+|\S", passage) if wanted else ()
    first = next((piece.start() for piece in pieces if not wanted.isdisjoint(_stems(tokens(piece[0])))), 0)
    start = 0 if first < WIDTH * 3 // 4 else passage.find(" ", first - WIDTH // 4, first) + 1 or first
    end = start + WIDTH
    if end < len(passage) and (space := passage.rfind(" ", end - 40, end + 1)) > 0:
        end = space
    return "... " * (start > 0) + passage[start:end] + " ..." * (end < len(passage))


def _stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(_ENDING.sub("", word) for word in words)
