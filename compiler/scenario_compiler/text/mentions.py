"""Whether a text mentions a value, and where.

A value becomes `Needle`s, one for each leaf, and a text becomes a `Reading`. Both do their work lazily, so the
usual "no" costs one fold of the text and one substring search.
"""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, Protocol

from scenario_compiler.core.values import Value, leaves, measure, to_text
from scenario_compiler.text import dates, numbers
from scenario_compiler.text.folds import TOKEN, Span, fold, squash, unfold
from scenario_compiler.text.hits import mask_frames

_Finder = Callable[[str], Iterable[tuple[Any, Span]]]
_ESCAPED_SPACE = re.compile(r"\\[nrtbf]")
_NUMBER_TEXT = re.compile(r"(-?)((?:0|[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]*)(?:\.[0-9]+)?)")
_CACHED_CHARS = 200
_MARKUP = re.compile(
    r"(?P<inline><\\?/?(?:a|b|i|u|em|strong|span|mark|code|small|font|wbr)\b[^<>]{0,500}+>|\]\([^()\s]{1,2000}+\))"
    r"|<\\?/?[a-z][a-z0-9]*+(?:\s[^<>]{0,500}+)?/?>",
    re.IGNORECASE,
)
_NAME = re.compile(r"((?:[^\W\d_][\w'’.-]*+ ){1,3})([^\W\d_][\w'’-]++)")
_ANOTHER_NAME = re.compile(r" ([^\W\d_]{2})")


def mentions(text: str, value: Value) -> bool:
    """Whether `text` has `value`, or every leaf of a list or record, as whole tokens in any usual spelling."""
    wanted = needles(value)
    return bool(wanted) and all(map(Reading(text).has, wanted))


def needles(value: Value) -> list[Needle]:
    """What to look for, for each leaf of `value` that is neither null nor blank."""
    if isinstance(value, (list, dict)):
        measure(value)
    return [found for leaf in leaves(value) if (found := needle(leaf))]


def needle(leaf: Value) -> Needle | None:
    if leaf is None:
        return None
    if isinstance(leaf, (int, float)) and not isinstance(leaf, bool):
        number = numbers.as_decimal(leaf)
        # 2.9999999999999996 counts as 3, but has none of its digits.
        return Number.of(number) if isinstance(leaf, int) or float(number) == leaf else Number.rounded(number)
    text = to_text(leaf)
    return _cached_text_needle(text) if len(text) <= _CACHED_CHARS else _text_needle(text)


def _text_needle(text: str) -> Needle | None:
    folded = fold(text).strip()
    if day := dates.read_iso_date(folded):
        return Day(day)
    phrase = Phrase.of(folded)
    if phrase is None:
        return Symbols(folded) if folded else None
    if figures := _NUMBER_TEXT.fullmatch(folded):
        return Number.of(numbers.read_number(figures[2]) or Decimal(0), negate=bool(figures[1]), written=phrase)
    if folded[-1].isdigit() and len(folded) < 30:
        days = {day for day, span in dates.find_dates(folded) if span == (0, len(folded))}
        if len(days) == 1 and not folded.replace(".", "").isdigit():
            return Day(days.pop())
    if (name := _NAME.fullmatch(text)) and text[0].isupper() and name[2][0].isupper():
        return replace(phrase, surname_first=Phrase.of(fold(f"{name[2]} {name[1]}")))
    return phrase


_cached_text_needle = lru_cache(maxsize=4096)(_text_needle)


def _blank(markup: re.Match[str]) -> str:
    """As many characters, which fold to nothing, or to one space where the markup parts words."""
    return ("" if markup["inline"] else " ").ljust(len(markup[0]), "\u200b")


class Reading:
    """A text, ready to be searched for many values."""

    __slots__ = ("views",)

    def __init__(self, text: str) -> None:
        text = mask_frames(text)
        self.views = [View(text)]
        # `\n` is a line break in JSON, and a letter of `C:\nina`. Look both ways.
        if "\\" in text and (spaced := _ESCAPED_SPACE.sub("//", text)) != text:
            self.views.append(View(spaced))
        # A tag may stand inside a mention, and a mention inside a tag.
        if ("<" in text or "](" in text) and (bare := _MARKUP.sub(_blank, text)) != text:
            self.views.append(View(bare))

    def has(self, wanted: Needle) -> bool:
        for view in self.views:
            for _ in wanted.find(view):
                return True
        return False

    def spans(self, wanted: Iterable[Needle]) -> list[Span]:
        wanted = list(wanted)
        found: set[Span] = set()
        for view in self.views:
            found.update(unfold(view.text, [span for one in wanted for span in one.find(view)]))
        return sorted(found)


class View:
    """One folding of a text, and the indexes of it that needles have asked for."""

    __slots__ = ("_indexes", "_tokens", "folded", "squashed", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.folded = fold(text)
        self.squashed = squash(self.folded)
        self._indexes: dict[_Finder, dict[Hashable, list[Span]]] = {}
        self._tokens: tuple[list[Span], dict[int, int]] | None = None

    def tokens(self) -> tuple[list[Span], dict[int, int]]:
        """The span of each token, and which token starts at each place in `squashed`."""
        if self._tokens is None:
            spans = [token.span() for token in TOKEN.finditer(self.folded)]
            places = accumulate([end - start for start, end in spans], initial=0)
            self._tokens = spans, {place: index for index, place in enumerate(places)}
        return self._tokens

    def is_as_read(self, number: Span) -> bool:
        """`5M` is five million and `5m` five metres, which folding cannot tell apart."""
        if not numbers.may_end_in_a_unit(self.folded, number):
            return True
        return self.text[unfold(self.text, [number])[0][1] - 1].isupper()

    def look_up(self, finder: _Finder, key: Hashable) -> list[Span]:
        if finder not in self._indexes:
            index = defaultdict(list)
            for found, span in finder(self.folded):
                index[found].append(span)
            self._indexes[finder] = index
        return self._indexes[finder].get(key, [])


class Needle(Protocol):
    def find(self, view: View) -> Iterable[Span]:
        """The spans of its mentions in `view.folded`."""


@dataclass(frozen=True, slots=True)
class Day:
    day: datetime.date

    def find(self, view: View) -> Iterable[Span]:
        return view.look_up(dates.find_dates, self.day) if str(self.day.year) in view.folded else ()


@dataclass(frozen=True, slots=True)
class Number:
    number: Decimal
    digits: str  # A text without these digits, or one of these words, need not be scanned.
    words: tuple[str, ...]
    written: Phrase | None  # Long digits given as text are a card or phone number, which people group as they like.

    @staticmethod
    @lru_cache(maxsize=1024)
    def _hints(number: Decimal) -> tuple[str, tuple[str, ...]]:
        return numbers.significant_digits(number), numbers.first_words(number)

    @classmethod
    def of(cls, number: Decimal, negate: bool = False, written: Phrase | None = None) -> Number:
        is_code = written is not None and written.is_code and not written.breaks and not negate
        hints = cls._hints(number) if number.adjusted() < _CACHED_CHARS else ("", ())
        return cls(number.copy_negate() if negate else number, *hints, written if is_code else None)

    @classmethod
    def rounded(cls, number: Decimal) -> Number:
        return cls(number, "", numbers.first_words(number), None)

    def find(self, view: View) -> Iterator[Span]:
        if self.digits in view.squashed:
            yield from filter(view.is_as_read, view.look_up(numbers.find_in_figures, self.number))
        if any(map(view.folded.__contains__, self.words)):
            yield from view.look_up(numbers.find_in_words, self.number)
        if self.written:
            yield from self.written.find(view)


@dataclass(frozen=True, slots=True)
class Symbols:
    """A value with no letter or digit, such as an emoji."""

    text: str

    def find(self, view: View) -> Iterator[Span]:
        start = view.folded.find(self.text)
        while start >= 0:
            yield start, start + len(self.text)
            start = view.folded.find(self.text, start + len(self.text))


_SIGN = re.compile(r"\+\+$|(?<![a-z0-9])[a-z][#+-]$")
_DECIMAL_POINT = re.compile(r"[0-9]\.[0-9]")
_THOUSANDS = re.compile(r"[0-9][,' ][0-9]{3}(?![0-9])")
_NUMBER_GOES_ON = re.compile(r"[0-9]\.0*+[1-9]|(?<![a-z])(?<![a-z][0-9])(?<![0-9]{3})[0-9],[0-9]{3}(?![0-9])")
_LONG_PHRASE = 256
_CODE_DIGITS = 7


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words. They match a run of whole tokens that has the same letters and digits."""

    letters: str
    breaks: frozenset[int]  # The places in `letters` where a token starts,
    number_breaks: frozenset[int]  # and those of them that part two numbers.
    sign: str  # What tells `C++` from `C`.
    is_code: bool
    surname_first: Phrase | None = None  # A name as a list files it: `Li, José`.

    @classmethod
    def of(cls, folded: str) -> Phrase | None:
        tokens = list(TOKEN.finditer(folded))
        if not tokens:
            return None
        letters = "".join(token[0] for token in tokens)
        places = accumulate(len(token[0]) for token in tokens)
        gaps = {place: token.end() for place, token in zip(places, tokens[:-1], strict=False)}
        number_breaks = [
            place
            for place, end in gaps.items()
            if letters[place - 1 : place + 1].isdigit() and not _THOUSANDS.match(folded, end - 1)
        ]
        sign = folded[tokens[-1].end() :] if _SIGN.search(folded, max(0, len(folded) - 2)) else ""
        is_code = sum(map(str.isdigit, letters)) >= _CODE_DIGITS and not _DECIMAL_POINT.search(folded)
        return cls(letters, frozenset(gaps), frozenset(number_breaks), sign, is_code)

    def find(self, view: View) -> Iterator[Span]:
        if self.letters in view.squashed:
            yield from self._as_written(view)
        if self.surname_first and self.surname_first.letters in view.squashed:
            spans = [span for span in self.surname_first.find(view) if view.folded.count(",", *span) == 1]
            for span, (_, end) in zip(spans, unfold(view.text, spans), strict=True):
                after = _ANOTHER_NAME.match(view.text, end)
                if not (after and after[1].istitle()):  # `Ada Li, José Cruz` names two others.
                    yield span

    def _as_written(self, view: View) -> Iterator[Span]:
        place = view.squashed.find(self.letters)
        # A long phrase that repeats itself could be tried at each place of a text that does too, at quadratic cost.
        tries = len(view.squashed) // len(self.letters) + 8 if len(self.letters) > _LONG_PHRASE else len(view.squashed)
        while place >= 0:
            spans, token_at = view.tokens()
            first, after = token_at.get(place), token_at.get(place + len(self.letters))
            if first is None and self.number_breaks and view.squashed[place - 1] == "v":  # As in `v2.4.1`.
                first = token_at.get(place - 1)
            if first is not None and after is not None and self._fits(view.folded, spans[first:after]):
                yield spans[first][0], spans[after - 1][1] + len(self.sign)
                tries, place = tries + 1, place + len(self.letters) - 1
            elif tries <= 0:
                place += len(self.letters) - 1
            tries -= 1
            place = view.squashed.find(self.letters, place + 1)

    def _fits(self, folded: str, tokens: list[Span]) -> bool:
        """Whether tokens that have the right letters are also parted in a way that keeps the meaning."""
        start, end = tokens[0][0], tokens[-1][1]
        if not folded.startswith(self.sign, end) or _NUMBER_GOES_ON.match(folded, end - 1):
            return False
        if start >= 2 and (_DECIMAL_POINT.match(folded, start - 2) or _NUMBER_GOES_ON.match(folded, start - 2)):
            return False
        kept = 0
        place = len(self.letters) - sum(right - left for left, right in tokens)  # -1 after a `v`.
        for (left, gap_start), (gap_end, _) in pairwise(tokens):
            place += gap_start - left
            if place in self.number_breaks:
                kept += 1
            elif not self._may_part(place, folded, gap_start, gap_end):
                return False
        return self.is_code or kept == len(self.number_breaks)

    def _may_part(self, place: int, folded: str, start: int, end: int) -> bool:
        gap = folded[start:end]
        if self.letters[place - 1 : place + 1].isdigit():
            return bool(_THOUSANDS.match(folded, start - 1)) or (self.is_code and len(gap) <= 3)
        # `New Haven` and `U.S.A.` spell one word, but `no. Ah` is not Noah.
        return place in self.breaks or len(gap) == 1 or not any(map(str.isspace, gap))
