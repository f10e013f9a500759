"""CSV and TSV files, as people and spreadsheets save them: finding the delimiter, the header and the rows."""

from __future__ import annotations

import importlib.util
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from types import ModuleType
from typing import NamedTuple

from scenario_compiler.core import limits
from scenario_compiler.core.json_text import MAX_ITEMS, TOO_MANY
from scenario_compiler.core.values import Value
from scenario_compiler.data.columns import Column, looks_like_data, type_columns
from scenario_compiler.data.encodings import BadData

_DELIMITERS = "\t;,|"  # The first wins a tie: cells hold commas more often than tabs or semicolons.
_DECLARED = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)
_MAX_COLUMNS = 20_000
_SAMPLE_ROWS = 200
_SAMPLE_CHARS = 1 << 20
_INVISIBLE = " \t\n\xa0\u200b\ufeff\u3000\x1a"


def _own_csv() -> ModuleType:
    """A separate instance of the module behind `csv`, whose limit on a cell's length the process does not share."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.DATA_FILE_BYTES)
    return module


_csv = _own_csv()


class _BadQuote(BadData):
    """Worth a second, more forgiving reading."""


class _Row(NamedTuple):
    number: int  # As a spreadsheet counts: from 1, with empty rows.
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def place(self) -> str:
        return f"row {self.number}"


def read_csv(text: str) -> list[dict[str, Value]]:
    return _read_table(text, ",")


def read_tsv(text: str) -> list[dict[str, Value]]:
    return _read_table(text, "\t")


def _read_table(text: str, usual: str) -> list[dict[str, Value]]:
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _find_delimiter(text[:_SAMPLE_CHARS], usual)
    rows = _all_rows(text, delimiter)
    if not rows:
        raise BadData("", "it is empty", "a table needs a header row")
    start = _find_header(rows[:_SAMPLE_ROWS])
    header = rows[start]
    body = [row for row in islice(rows, start + 1, None) if row.cells != header.cells or header.filled == 1]
    columns = _columns(header, body)
    _check_is_header(header, columns)
    _check_no_totals(body)
    names = [column.name for column in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*type_columns(columns, delimiter), strict=True)]


def _rows(text: str, delimiter: str, strict: bool, quoted: bool = True) -> Iterator[_Row]:
    """The rows that hold anything."""
    lines, quote = io.StringIO(text), '"' if quoted else None
    number = kept = 0
    try:
        for cells in _csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quotechar=quote):
            number += 1
            if any(cells := [cell.strip(_INVISIBLE) for cell in cells]):
                kept += 1
                if strict:  # Otherwise the delimiter is only a guess.
                    _check_shape(number, kept, len(cells))
                yield _Row(number, cells)
    except _csv.Error:
        hint = 'end the cell with a quote, and write a quote inside a cell as ""'
        raise _BadQuote(f"row {number + 1}", "a quote is not closed where its cell ends", hint) from None


def _check_shape(number: int, rows: int, columns: int) -> None:
    if rows > limits.ENTITIES + 1:
        raise BadData(f"row {number}", f"the table is past the limit of {limits.ENTITIES:,} rows")
    if columns > _MAX_COLUMNS:
        raise BadData(f"row {number}", f"the table is past the limit of {_MAX_COLUMNS:,} columns")


def _all_rows(text: str, delimiter: str) -> list[_Row]:
    if text.count(delimiter) + text.count("\n") > MAX_ITEMS and _count_cells(text, delimiter) > MAX_ITEMS:
        raise BadData("", TOO_MANY)
    try:
        return list(_rows(text, delimiter, strict=True))
    except _BadQuote:
        if delimiter == "\t":  # Most programs that write TSV do not quote, so a quote there can be plain text.
            return list(_rows(text, delimiter, strict=True, quoted=False))
        padded = re.sub(rf'" ++(?=[{re.escape(delimiter)}\n]|\Z)', '"', text)
        return list(_rows(padded, delimiter, strict=True))


def _count_cells(text: str, delimiter: str) -> int:
    cells = text.count(delimiter) + text.count("\n")
    for quoted in islice(re.finditer(rf'(?<![^{re.escape(delimiter)}\n])"(?:[^"]++|"")*+"', text), MAX_ITEMS):
        cells -= quoted[0].count(delimiter) + quoted[0].count("\n")
    return cells


def _find_delimiter(sample: str, usual: str) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""

    def agreement(delimiter: str) -> int:
        widths = [len(row.cells) for row in islice(_rows(sample, delimiter, strict=False), _SAMPLE_ROWS)]
        for width, rows in Counter(width for width in widths if width > 1).most_common(1):
            below = len(widths) - widths.index(width)
            if delimiter == usual or (rows > below / 2 and rows >= min(2, len(widths))):
                return rows
        return 0

    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS if delimiter in sample}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else usual


def _find_header(rows: list[_Row]) -> int:
    """The index of the first row that is not a title or a note above the table."""
    widest = max(row.filled for row in rows)
    for index, row in enumerate(rows[:-1]):
        set_apart = rows[index + 1].number > row.number + 1
        if widest == 1:
            is_title = index == 0 and set_apart and len(rows) > 2 and rows[2].number == rows[1].number + 1
        elif row.filled == 1:
            is_title = row.cells[0] != "" or len(row.cells) > 2 or set_apart
        else:
            is_note = set_apart or row.cells[0].endswith(":") or row.cells[0].startswith("#")
            is_title = is_note and row.filled < widest and row.cells[0] != "" and _is_fuller_below(rows, index)
        if not is_title:
            return index
    if len(rows) > 1 and widest > 1 and rows[-2].number + 1 == rows[-1].number:
        hint = "put a cell that holds the delimiter in quotes"
        raise BadData(rows[-1].place, f"it has {widest} cells, but the rows above have fewer", hint)
    return len(rows) - 1


def _is_fuller_below(rows: list[_Row], index: int) -> bool:
    """Whether the next row of several cells could be the header in place of this one."""
    below = next((row for row in rows[index + 1 :] if row.filled > rows[index].filled), None)
    return below is not None and not all(map(looks_like_data, below.cells[1:]))


def _columns(header: _Row, body: list[_Row]) -> list[Column]:
    names = [" ".join(cell.split()) for cell in header.cells]
    while not names[-1]:
        names.pop()
    for row in body:
        if len(row.cells) < len(names) or any(row.cells[len(names) :]):
            cause = f"it has {len(row.cells)} cell{'s' * (len(row.cells) > 1)}, but the header ({header.place})"
            hint = "give each row a cell for each column, and put a cell that holds the delimiter in quotes"
            raise BadData(row.place, f"{cause} names {len(names)}", hint)
    numbers = [row.number for row in body]
    columns: dict[str, Column] = {}
    for index, name in enumerate(names):
        cells = [row.cells[index] for row in body]
        if not name and (not any(cells) or (index == 0 and _is_row_count(cells))):
            continue
        if not name:
            raise BadData(header.place, f"column {index + 1} has values but no name", "name it in the header")
        if name in columns:
            raise BadData(header.place, f"two columns are named {name!r}", "rename one")
        columns[name] = Column(name, cells, numbers)
    return list(columns.values())


def _is_row_count(cells: list[str]) -> bool:
    """Whether a column is the numbering that pandas and R put before the others."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, first)) for first in (0, 1))


def _check_is_header(header: _Row, columns: list[Column]) -> None:
    """Refuses a table whose first row is data. Years, as in `country,2040,2041`, are fair names."""
    numeric = [column.name for column in columns if any(column.cells[:20]) and looks_like_data(max(column.cells[:20]))]
    years = len(numeric) < len(columns) and all(re.fullmatch("(19|20|21)[0-9]{2}", name) for name in numeric)
    if numeric and not years and all(map(looks_like_data, numeric)):
        cause = f"{numeric[0]!r} looks like a value, not the name of a column"
        raise BadData(header.place, cause, "add a header row that names the columns in words")


def _check_no_totals(body: list[_Row]) -> None:
    """Refuses a last row of totals, which would be read as one more thing."""
    if len(body) > 2:
        label, *sums = filter(None, body[-1].cells)
        if _TOTAL.fullmatch(label) and sums and all(map(looks_like_data, sums)):
            raise BadData(body[-1].place, f"{label!r} looks like a row of totals", "remove the row, or rename it")
