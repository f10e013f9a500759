"""Whether a piece of a reply is a value and nothing more."""

from __future__ import annotations

import datetime
import re
import string
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator
from decimal import Decimal

from scenario_compiler.core.values import Entity, Value, to_text
from scenario_compiler.text import dates, numbers
from scenario_compiler.text.folds import Span, fold, squash
from scenario_compiler.text.latex import plain_math
from scenario_compiler.text.mentions import Day, Number, Phrase, View, needle
from scenario_compiler.text.replies import json_collection
from scenario_compiler.text.signs import only_dress, signs_agree

_BLANKS = {"", "null", "none", "n/a", "na", "unknown"}
_BOOLS = {True: ("true", "yes", "是"), False: ("false", "no", "否")}
_ARTICLE = re.compile(r"([\W_]{0,8}+)(the|an?) ++", re.IGNORECASE)
_NUMBERING = r"\(?[0-9]{1,4}\)|[0-9]{1,4}[*_]{0,3}\.|\(?[a-z]\)|\[[0-9]{1,3}\]|#[0-9]{1,3}[.:]?"
_BULLET = re.compile(
    rf"^[ \t]*+(?:(?:[-*+–—>]|#{{1,6}}|\[[ x]\]|[*_]{{0,3}}(?:{_NUMBERING})[*_]{{0,3}})[ \t]++(?=\S)"
    r"|[•◦▪●·・①-⑳] ?|[0-9]{1,3}[.．、）](?=[^\W\d])(?![a-z])|（[0-9]{1,3}）){1,3}",
    re.MULTILINE,
)
_NUMBERED_IN_LINE = re.compile(r"(?<!\S)[*_]{0,3}\(?([0-9]{1,3})[.)][*_]{0,3} (?=\S)")
_LETTERED = re.compile(r"^[ \t]*+([a-z])\. ", re.MULTILINE)
_BREAK = re.compile(r"<br ?/?>|</?(?:li|ul|ol)>|\\\\(?=\s)", re.IGNORECASE)
_AND = "|".join(map(fold, ("and", "&", "und", "et", "y", "e", "en", "och", "og", "и", "و", "및", "·", "•")))
_SEPARATOR = re.compile(
    rf"[;、，；،؛・\t]|\|(?= )|(?<= )\||(?<=\w)\|(?=\w)|"
    rf"(?<![0-9]),|,(?![0-9]{{3}}(?![0-9]))"
    rf"|(?<= )(?:{_AND})(?= )|(?<=[^\W\d]{{2}} )/(?= )"
    r"|(?<=[^\n])(?:以及|[和及与與と])(?=[ -~])|(?<=[^ -~])(?:以及|[和及与與と])"
)
_BARE_NUMBERS = re.compile(r"[^0-9,]{0,3}[0-9.]++(?:,-?(?!0[0-9])[0-9.]++)++(?:,? and [0-9.]++)?[^0-9,]{0,3}")
_ONE_NUMBER = re.compile(r"[^0-9]*+[0-9]{1,2}(?:,[0-9]{3})++[^0-9]*+")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def same(text: str, value: Value) -> bool:
    """Whether `text` spells `value`. The order of a list does not matter, nor does an article before words."""
    return _same_as_written(text, value) or _same_after_article(text, value)


def _without_article(text: str) -> tuple[str, str]:
    """The article that `text` begins with, if any, and the text without it."""
    found = _ARTICLE.match(text)
    return (found[2].lower(), found[1] + text[found.end() :]) if found else ("", text)


def _same_after_article(text: str, value: Value) -> bool:
    article, rest = _without_article(text.strip())
    wanted = needle(value) if article and isinstance(value, (str, Entity)) else None
    if not isinstance(wanted, Phrase):
        return False
    # `A` may be an option or an initial and `An` a name, so they count only before a common noun.
    is_common = len(wanted.letters) > 2 and str(value)[0].islower()
    return (article == "the" or is_common) and _same_as_written(rest, value)


def _same_as_written(text: str, value: Value) -> bool:
    text = text.strip()
    if text == to_text(value).strip():
        return True
    if isinstance(value, list):
        return any(_pair_off(items, value) for items in _listings(text, value))
    if isinstance(value, dict):
        record = json_collection(text)
        if not isinstance(record, dict) or record.keys() != value.keys():
            return False
        return all(same(to_text(record[key]), item) for key, item in value.items())
    return _same_scalar(View(plain_math(text)), _plain(value))


def _plain(value: Value) -> Value:
    return plain_math(value) if isinstance(value, str) else value


def _same_scalar(view: View, value: Value) -> bool:
    if isinstance(value, bool):
        return view.squashed in _BOOLS[value]
    wanted = needle(value)
    if wanted is None:
        return view.folded.strip(" .*_-—") in _BLANKS
    if isinstance(wanted, Phrase):
        return (
            wanted.letters == view.squashed
            and signs_agree(view.folded, fold(to_text(value)), wanted.is_code)
            and any(wanted.find(view))
        )
    if isinstance(wanted, Day):
        weekday = _WEEKDAYS[wanted.day.weekday()]
        view = View(re.sub(rf"\b(?:{weekday}|{weekday[:3]})\b[., ]*+", "", view.folded))
    if isinstance(wanted, Number) and wanted.written and number_in(view.text) not in (None, wanted.number):
        return False  # `12.34567` is no way to group the digits of a code.
    if isinstance(wanted, (Number, Day)):
        return any(_is_all(view, span) for span in wanted.find(view))
    return view.folded.strip(" .*`\"'") == fold(to_text(value)).strip()


def _is_all(view: View, span: Span) -> bool:
    if span[0] > 20 or len(view.folded) - span[1] > 20:
        return False
    return only_dress(view.folded[: span[0]], view.folded[span[1] :])


def number_in(text: str) -> Decimal | None:
    """The number that all of `text` spells."""
    view = View(plain_math(text.strip()))
    found = (*numbers.find_in_figures(view.folded), *numbers.find_in_words(view.folded))
    return next((number for number, span in found if _is_all(view, span) and view.is_as_read(span)), None)


class Candidates:
    """Values, indexed so that a text is compared only with those that it might spell."""

    def __init__(self, values: list[Value]) -> None:
        self._values = values
        self._by_key: dict[Hashable, list[int]] = {}
        self._by_text: dict[str, list[int]] = {}
        for index, value in enumerate(values):
            self._by_key.setdefault(_key(value), []).append(index)
            self._by_text.setdefault(to_text(value), []).append(index)
        self._kinds = set(map(type, self._by_key))

    def spelled_by(self, text: str) -> list[int]:
        """With both `The Tern` and `Tern` among the values, a text spells only one."""
        if found := [index for index in self._near(text) if _same_as_written(text, self._values[index])]:
            return found
        article, rest = _without_article(text.strip())
        return (
            [index for index in self._near(rest) if _same_after_article(text, self._values[index])] if article else []
        )

    def _near(self, text: str) -> list[int]:
        near = {index for key in self._keys(fold(plain_math(text))) for index in self._by_key.get(key, ())}
        return sorted(near.union(self._by_text.get(text, ())))

    def _keys(self, folded: str) -> Iterator[Hashable]:
        yield from (None, squash(folded))
        for kind, finder in _FINDERS:
            if kind in self._kinds:
                yield from (found for found, _ in finder(folded))


_FINDERS = (
    (Decimal, numbers.find_in_figures),
    (Decimal, numbers.find_in_words),
    (datetime.date, dates.find_dates),
)


def _key(value: Value) -> Hashable:
    match None if isinstance(value, (list, dict, bool)) else needle(_plain(value)):
        case Phrase(letters=letters):
            return letters
        case Number(number=number, written=None):
            return number
        case Day(day=day):
            return day
    return None


def count_items(text: str, values: list[Value]) -> tuple[int, int, int]:
    """How many distinct items of a list are right, how many it gives, and how many `values` has."""
    values = list({to_text(value): value for value in values}.values())
    candidates = Candidates(values)
    counts = []
    for items in _listings(text, values):
        right: set[int] = set()
        wrong: set[str] = set()
        for item in dict.fromkeys(items):
            if found := candidates.spelled_by(item):
                right.update(found)
            else:
                wrong.add(squash(fold(item)))
        counts.append((len(right), len(right) + len(wrong), len(values)))
    return max(counts, key=lambda count: count[0])


def _pair_off(items: list[str], values: list[Value]) -> bool:
    """Whether each item spells a value of its own, and none is left: repeats count."""
    if len(items) != len(values):
        return False
    given, wanted = Counter(items), Counter(map(to_text, values))
    given, wanted = given - wanted, wanted - given
    left = list({text: value for value in values if (text := to_text(value)) in wanted}.items())
    candidates = Candidates([value for _, value in left])
    for item, count in given.items():
        for index in candidates.spelled_by(item):
            taken = min(count, wanted[left[index][0]])
            wanted[left[index][0]] -= taken
            count -= taken
        if count:
            return False
    return True


def _listings(text: str, values: list[Value]) -> Iterator[list[str]]:
    """The items that `text` lists. `101,102` has two readings: one number, or two."""
    listed = json_collection(text)
    if isinstance(listed, list):
        yield list(map(to_text, listed))
        return
    text = _BULLET.sub("", _one_a_line(plain_math(_BREAK.sub("\n", text))))
    yield _split_items(text, values)
    if len(values) > 1 and _BARE_NUMBERS.fullmatch(text):
        items = re.split(",? and |,", text)
        # `4,200` is most likely one number, so it earns nothing for having a 4 in it.
        if not _ONE_NUMBER.fullmatch(text) or all(map(Candidates(values).spelled_by, items)):
            yield items


def _one_a_line(text: str) -> str:
    """Breaks up `1. Ada 2. Bo`, and drops the letters of `a. Ada`. Alone, either could be part of an item."""
    letters = "".join(_LETTERED.findall(text))
    if len(letters) > 1 and string.ascii_lowercase.startswith(letters):
        return _LETTERED.sub("", text)
    numbers_given = [int(found[1]) for found in _NUMBERED_IN_LINE.finditer(text)]
    counts_up = len(numbers_given) > 1 and numbers_given == list(range(1, len(numbers_given) + 1))
    return _NUMBERED_IN_LINE.sub("\n", text) if counts_up else text


def _split_items(text: str, values: list[Value]) -> list[str]:
    """The items of a list in prose. A comma or `and` inside a wanted value does not part it."""
    view = View(text)
    pieces = list(_pieces(view.folded))
    starts, ends = [start for start, _ in pieces], [end for _, end in pieces]
    reach: dict[int, int] = {}
    for value in values:
        wanted = None if isinstance(value, (list, dict)) else needle(_plain(value))
        for start, end in wanted.find(view) if wanted else ():
            first, last = bisect_right(starts, start) - 1, min(bisect_left(ends, end), len(ends) - 1)
            if first >= 0 and reach.get(first, first) < last and same(view.folded[starts[first] : ends[last]], value):
                reach[first] = last
    items, index = [], 0
    while index < len(pieces):
        last = reach.get(index, index)
        items.append(view.folded[starts[index] : ends[last]])
        index = last + 1
    return items


def _pieces(folded: str) -> Iterator[Span]:
    for line in re.finditer(r".+", folded):
        if line[0].rstrip(" \r*").endswith(":"):  # A lead-in.
            continue
        # A question that names the candidates is not a list of them.
        separators = [] if "?" in line[0] else [found.span() for found in _SEPARATOR.finditer(folded, *line.span())]
        start = line.start()
        for end, after in [*separators, (line.end(), line.end())]:
            if folded[start:end].strip(" \r.-*_。"):
                yield start, end
            start = after
