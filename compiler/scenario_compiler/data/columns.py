"""The types of a table's columns.

A column is numbers or dates only if all its cells are, under one convention. When two conventions fit and
disagree, the other columns decide, and if they cannot it is an error.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from scenario_compiler.core.json_text import parse_float, parse_integer
from scenario_compiler.core.values import Date, Value
from scenario_compiler.data.encodings import BadData
from scenario_compiler.text.dates import MONTH_NUMBERS

# These mean "no value" among numbers and dates. Among text, `NA` is Namibia.
_MISSING = {"", "-", "--", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan", "\\n"}
_Reader = Callable[[str], Value]  # Gives None for a cell that it cannot read.


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    cells: list[str]
    rows: list[int]

    def error(self, cell: str, cause: str, hint: str | None = None) -> BadData:
        shown = cell if len(cell) <= 40 else cell[:39] + "…"
        return BadData(f"row {self.rows[self.cells.index(cell)]}, column {self.name!r}", f"{shown!r} {cause}", hint)


_CURRENCY = re.compile(r"^(-?)[$€£¥][ \xa0]?|[ \xa0]?[$€£¥]$")
_ASCII_FORMS = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
_SPACES = " \xa0\u202f\u2009'’"


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{group}{_SPACES}][0-9]{{3}})+|(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}})"
    fraction = f"[{point}][0-9]+"
    # An exponent needs a point or a sign, since `12E3` is more often a code.
    return re.compile(f"-?(?:0|[1-9][0-9]*|{grouped}|(?=[{point}]))(?:{fraction}(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)?")


def _read_number(pattern: re.Pattern[str], plain: dict[int, str | None], cell: str) -> Value:
    if not (cell.isdigit() and cell.isascii()):
        cell = _CURRENCY.sub(r"\1", cell.translate(_ASCII_FORMS), count=1)
        if cell.endswith("-"):
            cell = "-" + cell[:-1] if not cell[:-1].isdigit() else cell  # A ledger's minus, but `3-` is a grade.
        elif cell.startswith("(") and cell.endswith(")"):  # An accountant's minus, but `(1)` is a footnote.
            cell = "-" + _CURRENCY.sub("", cell[1:-1], count=1) if not cell[1:-1].isdigit() else cell
        elif cell.startswith("+") and len(cell) < 8:  # A longer one is a phone number.
            cell = cell[1:]
    if not pattern.fullmatch(cell):
        return None
    digits = cell.translate(plain)
    return parse_integer(digits) if digits.lstrip("-").isdigit() else parse_float(digits)


def _number_reader(point: str, group: str) -> _Reader:
    plain = {ord(point): ".", **dict.fromkeys(map(ord, group + _SPACES))}
    return partial(_read_number, _number_pattern(point, group), plain)


_MIDNIGHT = r"(?:[T ]0?0:00(?::00(?:\.0+)?)?Z?| 12:00(?::00)? AM)?"
_D, _M, _Y, _NAME = "(?P<d>[0-9]{1,2})", "(?P<m>[0-9]{1,2})", "(?P<y>[0-9]{4})", r"(?P<m>[a-z]{3,9})\.?"
_TH, _WEEKDAY = "(?:st|nd|rd|th)?", "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_PLAIN_DATES = (
    f"{_Y}[-/.]{_M}[-/.]{_D}",
    f"{_Y}年{_M}月{_D}日",
    rf"{_D}\. ?{_M}\. ?{_Y}",
    rf"{_WEEKDAY}{_D}{_TH}\.?[- ]{_NAME},?[- ]{_Y}",
    f"{_WEEKDAY}{_NAME} {_D}{_TH},? {_Y}",
)
_SHORT_YEAR = re.compile("[0-9]{1,2}(?:/[0-9]{1,2}/|-[A-Z][a-z]{2}-)[0-9]{2}|[0-3][0-9][.][01][0-9][.][0-9]{2}")


def _read_date(patterns: list[re.Pattern[str]], cell: str) -> Date | None:
    for pattern in patterns:
        if found := pattern.fullmatch(cell):
            try:
                month = MONTH_NUMBERS.get(found["m"].lower()) or int(found["m"])
                return Date.of(datetime.date(int(found["y"]), month, int(found["d"])))
            except ValueError:
                return None
    return None


def _date_reader(numeric: str) -> _Reader:
    return partial(_read_date, [re.compile(form + _MIDNIGHT, re.IGNORECASE) for form in (*_PLAIN_DATES, numeric)])


@dataclass(frozen=True, slots=True)
class _Type:
    noun: str
    conventions: dict[str, _Reader]
    hint: str


_BOOL = _Type("bool", {"words": lambda cell: {"true": True, "false": False}.get(cell.lower())}, "")
_NUMBER = _Type(
    "number",
    {"point": _number_reader(".", ","), "comma": _number_reader(",", ".")},
    "use one decimal mark and no thousands separator; if 1.234 is a fraction, write it as 1.2340",
)
_DATE = _Type(
    "date",
    {"day first": _date_reader(f"{_D}[-/]{_M}[-/]{_Y}"), "month first": _date_reader(f"{_M}[-/]{_D}[-/]{_Y}")},
    "write dates as year-month-day, such as 2041-03-09",
)
_CODE = re.compile(r"(?=.*[0-9])[\w+./-]+(?: [A-Z0-9]+)*")
_DATE_SHAPE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}([-/.])[0-9]{1,2}\\1[0-9]{4}")

# What a spreadsheet shows for a formula that failed, in several languages, or in a column that is too narrow.
_SHEET_ERROR = re.compile(
    r"#¡?(?:DIV/0|ДЕЛ/0|DEEL/0|DZIEL/0|VALUE|VALEUR|VALORE?|WERT|WAARDE|ЗНАЧ|REF|RIF|BEZUG|VERW|ССЫЛКА"
    r"|NUM|NÚM|NOMBRE|ZAHL|GETAL|ЧИСЛО|NULL|NULO?|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|ERROR)!"
    r"|#¿?(?:NAME|NOME?|NOMBRE|NAAM|ИМЯ)\?|#GETTING_DATA|#NV|#N/D|Err:[0-9]{3}|#{3,}"
)
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IP_ADDRESS = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PLAIN_VALUE = re.compile(
    r"-?(?:0|[1-9][0-9]*)|-?(?:0|[1-9][0-9]{0,8})\.(?:0|[0-9]{0,5}[1-9])|[0-9]{4}-[0-9]{2}-[0-9]{2}"
)
# The end of a header that says its cells name things, and so are not amounts.
_IDENTIFIES = re.compile(
    "(?:.* )?(?:id|identifier|uuid|version|ver|release|firmware|phone|telephone|tel|fax|msisdn|ip(?: address)?|zip"
    "|zipcode|postcode|code|sku|isbn|ean|iban|ssn|[a-z]+ (?:no|nr)|(?:account|card|invoice|mobile|order|part|phone"
    "|serial|telephone|tracking|version) number)"
)

# What each convention that fits makes of each distinct cell.
_Readings = dict[str, dict[str, Value]]


def looks_like_data(cell: str) -> bool:
    return len(cell) < 40 and _is_read_by(cell, _NUMBER, _DATE)


def _is_read_by(cell: str, *types: _Type) -> bool:
    try:
        return any(read(cell) is not None for kind in types for read in kind.conventions.values())
    except ValueError:
        return True


def type_columns(columns: list[Column], delimiter: str) -> list[list[Value]]:
    """The values of each column. An empty cell is null."""
    found = [_classify(column) for column in columns]
    proven = {name for _, readings in found if len(readings) == 1 for name in readings}
    typed: list[list[Value]] = []
    for column, (kind, readings) in zip(columns, found, strict=True):
        if kind is None:
            typed.append([cell or None for cell in column.cells])
        else:
            typed.append(list(map(_choose(column, kind, readings, proven, delimiter).get, column.cells)))
    return typed


def _classify(column: Column) -> tuple[_Type | None, _Readings]:
    cells = [cell for cell in dict.fromkeys(column.cells) if cell.lower() not in _MISSING]
    _check_no_sheet_errors(column, cells)
    if not cells or len({sign for sign in "$€£¥" for cell in cells if sign in cell}) > 1 or _are_names(column, cells):
        return None, {}
    for kind in (_BOOL, _NUMBER, _DATE):
        readings: _Readings = {}
        for name, read in kind.conventions.items():
            if values := _read_all(column, cells, read):
                readings[name] = values
        if readings:
            return kind, readings
    _check_is_text(column, cells)
    _check_no_strays(column)
    return None, {}


def _are_names(column: Column, cells: list[str]) -> bool:
    """Whether these are addresses, versions or the like, which would lose their spelling as numbers or dates."""
    if _IDENTIFIES.fullmatch(" ".join(_WORD.findall(column.name)).lower()):
        return any(any(map(str.isdigit, cell)) and not _is_written_plainly(cell, cells[0]) for cell in cells)
    numeric = (cell for cell in cells if _IP_ADDRESS.fullmatch(cell) or _is_read_by(cell, _NUMBER))
    return any(map(_IP_ADDRESS.fullmatch, cells)) and all(map(_IP_ADDRESS.fullmatch, numeric))


def _is_written_plainly(cell: str, first: str) -> bool:
    """Whether its value would be shown just so. One float makes floats of the whole column."""
    return _PLAIN_VALUE.fullmatch(cell) is not None and ("." in cell) == ("." in first)


def _check_no_sheet_errors(column: Column, cells: list[str]) -> None:
    """Refuses them however many they are, unless the column is text without them."""
    errors = dict.fromkeys(filter(_SHEET_ERROR.fullmatch, cells))
    if errors and all(cell in errors or _is_read_by(cell, _NUMBER, _DATE, _BOOL) for cell in cells):
        hint = "correct the formula, widen the column or empty the cell, and save the table again"
        raise column.error(next(iter(errors)), "is not a number, but a spreadsheet's error", hint)


def _read_all(column: Column, cells: list[str], read: _Reader) -> dict[str, Value] | None:
    values: dict[str, Value] = {}
    cell = ""
    try:
        for cell in cells:
            if (value := read(cell)) is None:
                return None
            values[cell] = value
        if any(isinstance(value, float) for value in values.values()):
            for cell in cells:
                values[cell] = float(values[cell])
    except (ValueError, OverflowError):
        raise column.error(cell, "is too large a number") from None
    return values


def _check_is_text(column: Column, cells: list[str]) -> None:
    """Refuses a column that is plainly numbers or dates, but fits no one convention."""
    for kind in (_NUMBER, _DATE):
        if all(_is_read_by(cell, kind) for cell in cells):
            odd = [_first_unread(cells, read) for read in kind.conventions.values()]
            first, second = sorted(odd, key=cells.index)
            raise column.error(second, f"is a {kind.noun} written another way than {first!r} above it", kind.hint)
    if all(_SHORT_YEAR.fullmatch(cell) or _DATE_SHAPE.fullmatch(cell) or _is_read_by(cell, _DATE) for cell in cells):
        cell = next(cell for cell in cells if not _is_read_by(cell, _DATE))
        cause = "has a year of two digits" if _SHORT_YEAR.fullmatch(cell) else "is not a day of the calendar"
        raise column.error(cell, cause, _DATE.hint)


def _check_no_strays(column: Column) -> None:
    """Refuses numbers or dates with a few notes among them (`about 5`, a row of units).

    One such cell would turn the whole column to text. Codes such as `007` and `12A` do so rightly.
    """
    cells = [cell for cell in column.cells if cell.lower() not in _MISSING]
    for kind in (_NUMBER, _DATE):
        strays = list(islice((cell for cell in cells if not _is_read_by(cell, kind)), min(len(cells) // 4, 1000) + 1))
        if 0 < len(strays) <= min(len(cells) // 4, 1000) and not any(map(_CODE.fullmatch, strays)):
            hint = "correct or empty the cell; for a column of text, keep the table as JSON or YAML"
            raise column.error(strays[0], f"is not a {kind.noun}, but most of its column is", hint)


def _first_unread(cells: Iterable[str], read: _Reader) -> str:
    return next(cell for cell in cells if read(cell) is None)


def _choose(column: Column, kind: _Type, readings: _Readings, proven: set[str], delimiter: str) -> dict[str, Value]:
    first, *others = readings.values()
    unclear = next((cell for other in others for cell in first if first[cell] != other[cell]), None)
    if unclear is None:
        return first
    known = proven & readings.keys()
    if len(known) == 1:
        return readings[known.pop()]
    # Where decimals have commas, spreadsheets part cells with semicolons.
    if kind is _NUMBER and not known and (delimiter == "," or (delimiter != ";" and "," not in unclear)):
        return readings["point"]
    raise column.error(unclear, f"could be {first[unclear]} or {others[0][unclear]}", kind.hint)
