"""Finding dates in folded text, however they are spelled."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator

from scenario_compiler.text.folds import Span, fold_characters

# Not from `calendar`, whose names follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
MONTH_NUMBERS = {name.lower()[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 9)}
MONTH_NUMBERS["sept"] = 9

_ISO = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_YEAR = "(?<![0-9])(?P<year>[0-9]{4})"
_DAY = "(?P<day>[0-9]{1,2})(?![0-9])(?:st|nd|rd|th)?"
_MONTH = "(?P<month>[0-9]{1,2})"
_MONTH_NAME = f"(?<![a-z])(?P<month>{'|'.join(MONTH_NUMBERS)})(?![a-z])"
_GAP = r"[\s,./_+*-]{0,4}"
_MARK = "[-/._ ]"
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?(?: ?[ap]m)?(?: [a-z]{1,5})?(?: ?[-+][0-9:]{2,5})?"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        f"{_YEAR}{_MARK}{_MONTH}{_MARK}{_DAY}",
        f"{_YEAR} ?年 ?{_MONTH} ?月 ?{_DAY}(?: ?[日号])?",
        fold_characters("{} ?년 ?{} ?월 ?{} ?일").format(_YEAR, _MONTH, _DAY),
        f"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})(?![0-9])",
        f"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}{_DAY}",
        f"{_MONTH_NAME}{_GAP}(?:the )?{_DAY}{_GAP}(?:of )?{_YEAR}(?![0-9])",
        f"(?<![0-9]){_DAY}{_GAP}(?:(?:day )?of{_GAP})?{_MONTH_NAME}{_GAP}{_YEAR}(?![0-9])",
        # As `date` and `git log` write it, with the time before the year.
        f"{_MONTH_NAME}{_GAP}{_DAY},? (?:at )?{_TIME},? {_YEAR}(?![0-9])",
        f"(?<![0-9]){_DAY}{_GAP}{_MONTH_NAME},? (?:at )?{_TIME},? {_YEAR}(?![0-9])",
        # Both orders are in use, so `03/09/2041` spells two dates.
        f"(?<![0-9]){_DAY}(?:[-/_]|\\. ?){_MONTH}(?:[-/_]|\\. ?){_YEAR}(?![0-9])",
        f"(?<![0-9]){_MONTH}[-/_]{_DAY}[-/_]{_YEAR}(?![0-9])",
    )
]


def read_iso_date(text: str) -> datetime.date | None:
    return _date(text[:4], text[5:7], text[8:]) if _ISO.fullmatch(text) else None


def find_dates(folded: str) -> Iterator[tuple[datetime.date, Span]]:
    for spelling in _SPELLINGS:
        position = 0
        while found := spelling.search(folded, position):
            position = found.start() + 1  # One date's year can be taken for the next one's, so matches may overlap.
            if day := _date(found["year"], found["month"], found["day"]):
                yield day, found.span()


def _date(year: str, month: str, day: str) -> datetime.date | None:
    try:
        return datetime.date(int(year), MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError:
        return None
