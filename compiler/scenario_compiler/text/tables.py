"""Finding the table in a reply, and naming its cells by the answer's columns."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

from scenario_compiler.core.values import Value, to_text
from scenario_compiler.text.folds import TOKEN, fold, squash
from scenario_compiler.text.replies import code_in, json_collection

Row = dict[str, Value]

_PIPE = re.compile(r"(?<!\\)\|(?![^\[\]|]{0,200}+\]\()")  # Not one that is escaped, or in a link's text.
_RULE = re.compile(r"[\s|:+]*+-[\s|:+-]*+")
_RECORDS_START, _RECORDS_END = re.compile(r"\[\s*+\{"), re.compile(r"\}\s*+\]")
_ASIDE = re.compile(r"\([^()]*+\)|\[[^\[\]]*+\]")
_NOTE = re.compile(r"[\s*_(]*+(?:sources?|notes?|references?)[*_]*+:", re.IGNORECASE)
# Headings that a policy adds of its own accord. They never stand for a column of another name.
_EXTRAS = {"", "no", "nr", "n", "index", "row", "rank", "url", "link", "links", "note", "notes", "ref", "evidence"}
_EXTRAS |= {"source", "sources", "sourceurl", "reference", "references", "citation", "citations"}
_HEADER_WITHIN = 50


@dataclass(frozen=True, slots=True)
class _Table:
    rows: list[list[str]]  # With the header, if there is one.
    has_header: bool  # False if the format does not say.


def read_rows(text: str, columns: list[str]) -> list[Row]:
    """The rows of the JSON, Markdown or CSV table in `text`. What stands around the table is no part of it."""
    body = code_in(text)
    data = _whole_json(body)
    tables = [table for table in _markdown(text) if not _lists_sources(table, columns)] if data is None else []
    if data is None and not tables:
        data = _json_among_prose(text)
    if data is not None:
        return _json_rows(data, columns)
    tables = tables or [_delimited(body, columns)]
    # Tables that name as many of the columns are parts of one, or second guesses.
    named = [_count_named(table.rows[0], columns) if table.rows else 0 for table in tables]
    best = max(named)
    return [
        row for table, count in zip(tables, named, strict=True) if count == best for row in _name_cells(table, columns)
    ]


def _lists_sources(table: _Table, columns: list[str]) -> bool:
    header = table.rows[0]
    is_about_pages = all(_label(heading) in _EXTRAS | {"title", "site", "page"} for heading in header)
    return table.has_header and is_about_pages and any(header) and not _count_named(header, columns)


def _whole_json(text: str) -> Value:
    whole = json_collection(text)
    if whole is None and text.startswith("{"):
        return json_collection("[" + ",".join(filter(str.strip, text.split("\n"))) + "]")
    return whole


def _json_among_prose(text: str) -> Value:
    start, ends = _RECORDS_START.search(text), [end.end() for end in _RECORDS_END.finditer(text)]
    return json_collection(text[start.start() : ends[-1]]) if start and ends else None


def _json_rows(data: Value, columns: list[str]) -> list[Row]:
    if isinstance(data, dict):
        lists = [item for item in data.values() if isinstance(item, list)]
        tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
        if len(data) == len(lists) == 1:
            data = lists[0]
        elif tables and not _count_named(data, columns):
            data = max(tables, key=lambda rows: _count_named(rows[0], columns))
        else:
            data = [data]
    if data and all(isinstance(row, list) for row in data):
        return _name_cells(_Table([list(map(to_text, row)) for row in data], has_header=False), columns)
    records = [row if isinstance(row, dict) else {} for row in data]
    names = {header: _match_header(list(header), columns) for header in set(map(tuple, records))}
    return [_row(names[tuple(record)], list(record.values())) for record in records]


def _cells(line: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _PIPE.split(line.removeprefix("|").removesuffix("|"))]


def _markdown(text: str) -> list[_Table]:
    """A table starts at a header with a rule under it, or else at the first line that starts with a pipe."""
    lines = [line.lstrip("> \t").strip() for line in text.split("\n")]
    tables: list[_Table] = []
    is_open = is_framed = False
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        if "|" not in line:
            is_open = is_open and bool(_RULE.fullmatch(line))
        elif _RULE.fullmatch(line):
            continue
        elif "|" in below and _RULE.fullmatch(below) and not (is_open and tables[-1].has_header):
            tables.append(_Table([_cells(line)], has_header=True))
            is_open, is_framed = True, line.startswith("|")
        elif line.startswith("|") or (is_open and not (is_framed and _is_prose(line, tables[-1]))):
            tables = tables or [_Table([], has_header=False)]
            tables[-1].rows.append(_cells(line))
    return tables


def _is_prose(line: str, table: _Table) -> bool:
    return not line.endswith("|") and (len(_cells(line)) != len(table.rows[0]) or line.endswith((".", '"')))


def _delimited(text: str, columns: list[str]) -> _Table:
    lines = [line.rstrip(" ") for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]
    lines = [line for line in lines if not line.endswith(":") and not _RULE.fullmatch(line)]
    heads = [
        (_count_named(line.split(mark), columns), -index, line.count(mark), mark)
        for index, line in enumerate(lines[:_HEADER_WITHIN])
        for mark in "\t;,|"
        if line.strip()
    ]
    if not heads:
        return _Table([], has_header=False)
    named, start, _, delimiter = max(heads)
    lines = lines[-start:]
    if named > 1:
        lines = _until_prose(lines, delimiter)
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines if line), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        rows = []
    rows = [[cell.strip() for cell in row] for row in rows]
    return _Table([row for row in rows if any(row)], has_header=False)


def _until_prose(lines: list[str], delimiter: str) -> list[str]:
    """Without the sentences and the sources that follow the rows."""
    kept, is_past_a_gap = [], False
    for line in lines:
        is_past_a_gap = is_past_a_gap or not line
        is_short = delimiter not in line
        is_sentence = line.endswith((".", "!", "?", "。"))
        is_prose = (is_short or is_sentence) if is_past_a_gap else (is_short and is_sentence)
        if not is_prose:
            kept.append(line)
    return kept


def _name_cells(table: _Table, columns: list[str]) -> list[Row]:
    rows = [row for row in table.rows if not _NOTE.match(row[0] if row else "")]
    if not rows:
        return []
    header = rows[0]
    if not table.has_header and not _count_named(header, columns):
        return [_row(list(columns), row) for row in rows]
    names = _match_header(header, columns)
    return [_row(names, row) for row in rows if row != header]


def _row(names: list[str | None], cells: list[Value]) -> Row:
    return {name: cell for name, cell in zip(names, cells, strict=False) if name is not None}


def _count_named(header: Iterable[str], columns: list[str]) -> int:
    labels = {label for heading in header for label in (_label(heading), _bare_label(heading))}
    return len(labels.intersection(map(_label, columns)))


def _match_header(header: list[str], columns: list[str]) -> list[str | None]:
    """The answer's column for each heading: by name, then by a word of it, then, if as many are left, by position."""
    names: list[str | None] = [None] * len(header)
    left = list(columns)

    def name(index: int, column: str) -> None:
        names[index] = column
        left.remove(column)

    def unnamed() -> list[int]:
        return [index for index, found in enumerate(names) if found is None]

    for label in (str, _label, _bare_label):
        for index in unnamed():
            if same := [column for column in left if label(column) == label(header[index])]:
                name(index, same[0])
    own = [index for index in unnamed() if _label(header[index]) not in _EXTRAS]
    for column in list(left):
        near = [index for index in own if names[index] is None and _overlap(header[index], column)]
        if len(near) == 1 and sum(_overlap(header[near[0]], other) for other in left) == 1:
            name(near[0], column)
    for indexes in (unnamed(), [index for index in own if names[index] is None]):
        if len(indexes) == len(left):
            for index, column in zip(indexes, list(left), strict=True):
                name(index, column)
    return names


def _overlap(heading: str, column: str) -> bool:
    """`Price in USD` and `price`, or `Power` and `power_kw`."""
    first, second = (set(TOKEN.findall(fold(text))) for text in (heading, column))
    return bool(first and second) and (first <= second or second <= first)


def _label(heading: str) -> str:
    return squash(fold(heading))


def _bare_label(heading: str) -> str:
    return _label(_ASIDE.sub("", heading)) or _label(heading)
