"""Whether a piece of a reply is a value and nothing more."""

from __future__ import annotations

import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator
from decimal import Decimal

from scenario_compiler.core.values import Entity, Value, to_text
from scenario_compiler.text import dates, numbers
from scenario_compiler.text.folds import TOKEN, Span, fold, squash
from scenario_compiler.text.mentions import Day, Number, Phrase, View, needle
from scenario_compiler.text.replies import json_collection

_BLANKS = {"", "null", "none", "n/a", "na", "unknown"}
_BOOLS = {True: ("true", "yes", "是"), False: ("false", "no", "否")}
# Marks that change a meaning, where others only decorate: `<10`, `10+`, `C#`, `A-`, `-5 kg`.
_MEANINGFUL = re.compile(r"[<>≤≥±+]|!=|(?<=[a-z])#|(?<=[a-z0-9])-(?=\W*+$)|(?<![\w-])-(?=[0-9])")
_UNIT = re.compile("[$€£¥₹%]")
# After a year, a slash parts a season such as `2024/25`.
_OPERATOR = re.compile(r"(?<=[0-9])(?<![0-9]{4}) ?([/*^×÷]) ?(?=[0-9])")
_PLAIN_OPERATORS = str.maketrans("×÷", "*/")
_ARTICLE = re.compile(r"([\W_]{0,8}+)(the|an?) ++", re.IGNORECASE)
_BULLET = re.compile(r"^[ \t]*+(?:[-*+•]|[0-9]{1,4}[.)])[ \t]++(?=\S)", re.MULTILINE)
_SEPARATOR = re.compile(r"[;、，；|\t]|(?<![0-9]),|,(?![0-9]{3}(?![0-9]))|(?<= )(?:and|&)(?= )|(?<=[^ -~])[和及与]")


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
        right, given, wanted = count_items(text, value)
        return right == given == wanted
    if isinstance(value, dict):
        record = json_collection(text)
        if not isinstance(record, dict) or record.keys() != value.keys():
            return False
        return all(same(to_text(record[key]), item) for key, item in value.items())
    return _same_scalar(View(text), value)


def _same_scalar(view: View, value: Value) -> bool:
    if isinstance(value, bool):
        return view.squashed in _BOOLS[value]
    wanted = needle(value)
    if wanted is None:
        return view.folded.strip(" .*_-—") in _BLANKS
    if isinstance(wanted, Phrase):
        return (
            wanted.letters == view.squashed
            and _marks_agree(view.folded, fold(to_text(value)), wanted)
            and any(wanted.find(view))
        )
    if isinstance(wanted, (Number, Day)):
        return any(_is_all(view, span) for span in wanted.find(view))
    return view.folded.strip(" .*`\"'") == fold(to_text(value)).strip()


def _marks_agree(given: str, right: str, phrase: Phrase) -> bool:
    """Whether two folded texts that have the same letters and digits also mean the same."""
    if _MEANINGFUL.findall(given) != _MEANINGFUL.findall(right):
        return False
    units = [set(_UNIT.findall(text)) for text in (given, right)]
    if all(units) and units[0] != units[1]:  # A unit may be left out, but not changed.
        return False
    if phrase.is_code or len(phrase.number_breaks) != 1:  # People part a code or a date as they like.
        return True
    first, second = ("".join(_OPERATOR.findall(text)).translate(_PLAIN_OPERATORS) for text in (given, right))
    return first == second


def _is_all(view: View, span: Span) -> bool:
    if span[0] > 20 or len(view.folded) - span[1] > 20:
        return False
    rest = view.folded[: span[0]].removesuffix("+") + " " + view.folded[span[1] :]
    return not (TOKEN.search(rest) or _MEANINGFUL.search(rest))


def number_in(text: str) -> Decimal | None:
    """The number that all of `text` spells."""
    view = View(text.strip())
    found = (*numbers.find_in_figures(view.folded), *numbers.find_in_words(view.folded))
    return next((number for number, span in found if _is_all(view, span)), None)


class Candidates:
    """Values, indexed so that a text is compared only with those that it might spell."""

    def __init__(self, values: list[Value]) -> None:
        self._values = values
        self._by_key: dict[Hashable, list[int]] = {}
        for index, value in enumerate(values):
            self._by_key.setdefault(_key(value), []).append(index)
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
        return sorted({index for key in self._keys(fold(text)) for index in self._by_key.get(key, ())})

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
    match None if isinstance(value, (list, dict, bool)) else needle(value):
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
    listed = json_collection(text)
    items = list(map(to_text, listed)) if isinstance(listed, list) else _split_items(text, values)
    right: set[int] = set()
    wrong: set[str] = set()
    for item in dict.fromkeys(items):
        if found := candidates.spelled_by(item):
            right.update(found)
        else:
            wrong.add(squash(fold(item)))
    return len(right), len(right) + len(wrong), len(values)


def _split_items(text: str, values: list[Value]) -> list[str]:
    """The items of a list in prose. A comma or `and` inside a wanted value does not part it."""
    view = View(_BULLET.sub("", text))
    pieces = list(_pieces(view.folded))
    starts, ends = [start for start, _ in pieces], [end for _, end in pieces]
    reach: dict[int, int] = {}
    for value in values:
        wanted = None if isinstance(value, (list, dict)) else needle(value)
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
            if folded[start:end].strip(" \r.-"):
                yield start, end
            start = after
