"""The graders `exact`, `f1` and `table_f1`. No reply makes them raise."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Value, describe, measure, preview, to_text
from scenario_compiler.text.matches import Candidates, count_items, number_in, same
from scenario_compiler.text.numbers import as_decimal
from scenario_compiler.text.replies import (
    after_lead_in,
    before_links,
    code_in,
    marked_answers,
    readings,
    stated_answers,
)
from scenario_compiler.text.tables import Row, read_rows
from scenario_compiler.text.thinking import apart

_Score = Callable[[str], float]
_IN_PERCENT = re.compile("percent|pct|%", re.IGNORECASE)


def exact(reply: str, answer: Value) -> bool:
    """Whether the whole reply, or the answer that it marks, spells `answer`."""
    is_table = isinstance(answer, list) and answer and all(isinstance(row, dict) and row for row in answer)

    def score(text: str) -> float:
        if _in_prose(text, answer, lambda part: bool(part) and same(part, answer)):
            return 1
        return bool(is_table) and _grade_table(text, answer, next(iter(answer[0])), "row", 0) == 1

    return _grade(reply, answer, score) == 1


def f1(reply: str, answer: Value) -> float:
    """The F1 score of the items that the reply lists, against the set `answer`."""
    if isinstance(answer, dict) and not _is_verbatim(reply, answer):
        raise Fault("f1 grades a list of items, but the answer is a record", "use keys(…), values(…) or exact")
    items = answer if isinstance(answer, list) else [answer]
    return _grade(reply, answer, lambda text: _in_prose(text, answer, lambda part: _f1(*count_items(part, items))))


def table_f1(reply: str, answer: Value, key: str = "name", level: str = "item", tolerance: float = 0) -> float:
    """The F1 score of the reply's table, by cells or by whole rows. Rows are paired by their `key` column.

    A number may be off by the share `tolerance` of the right one.
    """
    if level not in ("item", "row"):
        raise Fault(f'the level of table_f1 is "item" or "row", not {preview(level)}')
    if isinstance(tolerance, bool) or not isinstance(tolerance, (int, float)) or not tolerance >= 0:
        raise Fault(f"the tolerance of table_f1 is a share, 0 or more, not {preview(tolerance)}", "0.05 allows 5%")
    rows = _answer_rows(answer, key)
    return _grade(reply, answer, lambda text: _grade_table(text, rows, key, level, tolerance))


def _grade(reply: str, answer: Value, score: _Score) -> float:
    """Scores the answer that the reply marks, or else all that it says. Thinking is never read."""
    words = apart(reply)[1].strip()
    if _is_verbatim(reply, answer) or _is_verbatim(words, answer):
        return 1.0
    return float(_agreed(marked_answers(words) or [words], score))


def _agreed(answers: list[str], score: _Score) -> float:
    """One answer may be given twice. Answers that differ are a hedge, unless each is wholly right."""
    distinct = list(dict.fromkeys(answers))
    if len(distinct) == 1:
        return score(distinct[0]) if distinct[0] else 0.0
    return float(all(score(text) == 1 for text in distinct))


def _in_prose(text: str, answer: Value, score: _Score) -> float:
    """Scores `text` without its lead-in and its sources. It is tried whole too: an answer may look like either."""

    def best(part: str) -> float:
        rest = after_lead_in(part, isinstance(answer, list))
        return max(score(code_in(one)) for whole in (part, rest) if whole is not None for one in readings(whole))

    whole = best(text)
    stated, is_certain = stated_answers(text)
    if whole == 1 or not stated:
        return whole
    return max(_agreed(stated, best), 0 if is_certain else whole)


def _is_verbatim(reply: str, answer: Value) -> bool:
    return reply.strip() == to_text(answer).strip() != ""


def _f1(right: int, given: int, wanted: int) -> float:
    return 2 * right / (given + wanted) if right else 0.0


def _answer_rows(answer: Value, key: str) -> list[Row]:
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


def _grade_table(text: str, wanted: list[Row], key: str, level: str, tolerance: float) -> float:
    columns = list(dict.fromkeys(column for row in wanted for column in row))
    if not columns:
        return 0.0
    given = read_rows(text, columns)
    scores = _pair_rows(given, wanted, columns, key, as_decimal(tolerance))
    if level == "row":
        return _f1(scores.count(len(columns)), len(given), len(wanted))
    return _f1(sum(scores), len(given) * len(columns), len(wanted) * len(columns))


def _pair_rows(given: list[Row], wanted: list[Row], columns: list[str], key: str, tolerance: Decimal) -> list[int]:
    """How many cells are right in each given row that has a partner. A second guess at a row has none."""
    keys = Candidates([row.get(key) for row in wanted])
    taken: dict[int, int] = {}
    for row in given:
        scores = {
            index: sum(_same_cell(row.get(name), wanted[index].get(name), name, tolerance) for name in columns)
            for text in _cell_readings(to_text(row.get(key)))
            for index in keys.spelled_by(text)
            if index not in taken
        }
        if scores:
            most = max(scores.values())
            tied = [index for index, score in scores.items() if score == most]
            taken[_most_alike(row, tied, wanted)] = most
    return list(taken.values())


def _most_alike(row: Row, tied: list[int], wanted: list[Row]) -> int:
    """A cell can spell two values, as an empty one does null and `[]`. A row leaves to others what only they match."""
    if len(tied) == 1:
        return tied[0]
    return max(tied, key=lambda index: sum(to_text(row.get(name)) == to_text(it) for name, it in wanted[index].items()))


def _same_cell(given: Value, wanted: Value, column: str, tolerance: Decimal) -> bool:
    text = "" if given is None else to_text(given)
    texts = _cell_readings(text)
    if isinstance(wanted, (int, float)):
        texts += [_without_unit(one, column) for one in texts]
    return any(_is_near(one, wanted, tolerance) for one in dict.fromkeys(texts))


def _cell_readings(text: str) -> list[str]:
    return readings(text) + readings(before_links(text)) if "[" in text else readings(text)


def _without_unit(text: str, column: str) -> str:
    """A cell may repeat the unit that its column's name ends in, as in `power_kw` or `share_pct`."""
    if _IN_PERCENT.search(column):
        return text.replace("%", "")
    _, gap, unit = column.rpartition("_")
    return text[: -len(unit)] if gap and unit and text.lower().endswith(f" {unit.lower()}") else text


def _is_near(text: str, wanted: Value, tolerance: Decimal) -> bool:
    if same(text, wanted):
        return True
    if not tolerance or isinstance(wanted, bool) or not isinstance(wanted, (int, float)):
        return False
    number, right = number_in(text), as_decimal(wanted)
    margin = tolerance * abs(right)
    return number is not None and right - margin <= number <= right + margin
