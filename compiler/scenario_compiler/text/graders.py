"""The graders `exact`, `f1` and `table_f1`. No reply makes them raise."""

from __future__ import annotations

from decimal import Decimal

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Value, describe, measure, preview, to_text
from scenario_compiler.text.folds import fold, squash
from scenario_compiler.text.matches import Candidates, count_items, number_in, same
from scenario_compiler.text.numbers import as_decimal
from scenario_compiler.text.replies import Table, code_in, final_answer, read_table

_Row = dict[str, Value]


def exact(reply: str, answer: Value) -> bool:
    """Whether the whole reply, or its single marked answer, spells `answer`."""
    if _is_verbatim(reply, answer):
        return True
    text = final_answer(reply)
    if not text:
        return False
    if same(code_in(text), answer):
        return True
    is_table = isinstance(answer, list) and answer and all(isinstance(row, dict) and row for row in answer)
    return bool(is_table) and _grade_table(text, answer, next(iter(answer[0])), "row", 0) == 1


def f1(reply: str, answer: Value) -> float:
    """The F1 score of the items that the reply lists, against the set `answer`."""
    if _is_verbatim(reply, answer):
        return 1.0
    if isinstance(answer, dict):
        raise Fault("f1 grades a list of items, but the answer is a record", "use keys(…), values(…) or exact")
    items = answer if isinstance(answer, list) else [answer]
    return _f1(*count_items(code_in(final_answer(reply)), items))


def table_f1(reply: str, answer: Value, key: str = "name", level: str = "item", tolerance: float = 0) -> float:
    """The F1 score of the reply's table, by cells or by whole rows. Rows are paired by their `key` column.

    A number may be off by the share `tolerance` of the right one.
    """
    if level not in ("item", "row"):
        raise Fault(f'the level of table_f1 is "item" or "row", not {preview(level)}')
    if isinstance(tolerance, bool) or not isinstance(tolerance, (int, float)) or not tolerance >= 0:
        raise Fault(f"the tolerance of table_f1 is a share, 0 or more, not {preview(tolerance)}", "0.05 allows 5%")
    rows = _answer_rows(answer, key)
    return 1.0 if _is_verbatim(reply, answer) else _grade_table(final_answer(reply), rows, key, level, tolerance)


def _is_verbatim(reply: str, answer: Value) -> bool:
    return reply.strip() == to_text(answer).strip() != ""


def _f1(right: int, given: int, wanted: int) -> float:
    return 2 * right / (given + wanted) if right else 0.0


def _answer_rows(answer: Value, key: str) -> list[_Row]:
    if not isinstance(answer, list):
        raise Fault(f"table_f1 needs a list of records as its answer, not {describe(answer)}")
    measure(answer)
    rows = [row.record() if isinstance(row, Entity) else row for row in answer]
    for row in rows:
        if not isinstance(row, dict):
            raise Fault(f"table_f1 needs a list of records as its answer, but it holds {describe(row)}", "use f1")
        if not isinstance(key, str) or key not in row:
            raise Fault(f"a row of the answer has no column {preview(key)}", f"set key= to one of {preview(list(row))}")
    return rows


def _grade_table(text: str, wanted: list[_Row], key: str, level: str, tolerance: float) -> float:
    columns = list(dict.fromkeys(column for row in wanted for column in row))
    if not columns:
        return 0.0
    given = _given_rows(text, columns)
    scores = _pair_rows(given, wanted, columns, key, as_decimal(tolerance))
    if level == "row":
        return _f1(scores.count(len(columns)), len(given), len(wanted))
    return _f1(sum(scores), len(given) * len(columns), len(wanted) * len(columns))


def _pair_rows(given: list[_Row], wanted: list[_Row], columns: list[str], key: str, tolerance: Decimal) -> list[int]:
    """How many cells are right in each given row that has a partner. A second guess at a row has none."""
    keys = Candidates([row.get(key) for row in wanted])
    taken: dict[int, int] = {}
    for row in given:
        scores = {
            index: sum(_same_cell(row.get(column), wanted[index].get(column), tolerance) for column in columns)
            for index in keys.spelled_by(to_text(row.get(key)))
            if index not in taken
        }
        if scores:
            best = max(scores, key=scores.__getitem__)
            taken[best] = scores[best]
    return list(taken.values())


def _same_cell(given: Value, wanted: Value, tolerance: Decimal) -> bool:
    text = "" if given is None else to_text(given)
    if same(text, wanted):
        return True
    if not tolerance or isinstance(wanted, bool) or not isinstance(wanted, (int, float)):
        return False
    number, right = number_in(text), as_decimal(wanted)
    margin = tolerance * abs(right)
    return number is not None and right - margin <= number <= right + margin


def _given_rows(text: str, columns: list[str]) -> list[_Row]:
    table = read_table(text)
    if isinstance(table, Table):
        return _name_cells(table, columns)
    names: dict[tuple[str, ...], list[str | None]] = {}
    for header in map(tuple, table):
        if header not in names:
            names[header] = _match_header(list(header), columns)
    return [_row(names[tuple(record)], list(record.values())) for record in table]


def _name_cells(table: Table, columns: list[str]) -> list[_Row]:
    if not table.rows:
        return []
    header = table.rows[0]
    if not table.has_header and not set(map(_label, header)) & set(map(_label, columns)):
        return [_row(list(columns), row) for row in table.rows]
    names = _match_header(header, columns)
    return [_row(names, row) for row in table.rows if row != header]


def _row(names: list[str | None], cells: list[Value]) -> _Row:
    return {name: cell for name, cell in zip(names, cells, strict=False) if name is not None}


def _match_header(header: list[str], columns: list[str]) -> list[str | None]:
    """The answer's column for each heading: the one of that name, or else, if as many are left, the next one."""
    left = list(columns)
    labels = {_label(column): column for column in reversed(columns)}
    names: list[str | None] = []
    for heading in header:
        column = heading if heading in left else labels.get(_label(heading))
        names.append(column if column in left else None)
        if column in left:
            left.remove(column)
    if names.count(None) == len(left):
        return [left.pop(0) if name is None else name for name in names]
    return names


def _label(heading: str) -> str:
    return squash(fold(heading))
