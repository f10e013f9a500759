"""How `fact` tells the page builder what a page states.

It puts a mark after the value, which the builder takes out again. So a fact counts only if it ends up on the page,
and it counts for the part that it ends up in.
"""

from __future__ import annotations

import re

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, Entity, Value, to_text
from scenario_compiler.evaluator.world import Fact
from scenario_compiler.text.dates import MONTHS
from scenario_compiler.worlds.histories import check_history, history_field, history_of, value_on
from scenario_compiler.worlds.links import absolute, write_link

CONTEXT = "statements"  # Where a frame has them, while a page's text is written. It is no name of the language.

# A mark is one character, so that no function of text can break it. Unicode leaves this plane for private use.
_FIRST_MARK, _MOST_MARKS = 0x100000, 0xFFFE
_MARK = re.compile("([\U00100000-\U0010fffd])")
_HISTORY = re.compile("_(.+)_history")


class Statements:
    """The facts that one page's text has asked for."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []

    def state(self, entity: Entity, field: str, words: str | None) -> str:
        value = _value(entity, field)
        if value is None or value in ("", []):
            raise Fault(f"{entity.name} has no `{field}` to state", "write the fact only `if` the field has a value")
        if field.startswith("_") and (history := _HISTORY.fullmatch(field)) and history[1] in entity.cells:
            check_history(entity, history[1])
            words = _timeline(entity, history[1]) if words is None else words
        if len(self.facts) >= _MOST_MARKS:
            raise Fault(f"this page is past the limit of {_MOST_MARKS:,} facts")
        self.facts.append((entity, field))
        return (written(value) if words is None else words) + chr(_FIRST_MARK + len(self.facts) - 1)

    def take(self, text: str) -> tuple[str, tuple[Fact, ...]]:
        """The text without its marks, and the facts that they stood for."""
        if not self.facts:
            return text, ()
        pieces = _MARK.split(text)
        facts: dict[Fact, None] = {}
        for at in range(1, len(pieces), 2):
            if (number := ord(pieces[at]) - _FIRST_MARK) < len(self.facts):
                facts[self.facts[number]], pieces[at] = None, ""
        return "".join(pieces), tuple(facts)


def past_value(entity: Entity, field: str, day: Date) -> str:
    _value(entity, field)
    if history_field(field) not in entity.cells:
        raise Fault(f"`{field}` has no history", f"give `{entity.kind.name}` the field `{history_field(field)}`")
    check_history(entity, field)
    if (value := value_on(entity, field, day)) is None:
        raise Fault(f"{entity.name} had no `{field}` on {day}")
    return written(value)


def _value(entity: Entity, field: str) -> Value:
    if field not in entity.cells:
        raise Fault(f"`{entity.kind.name}` has no field `{field[:80]}`", did_you_mean(field, entity.kind.fields))
    return entity.cells[field]


def written(value: Value) -> str:
    """A value as a page gives it."""
    if isinstance(value, Entity):
        return write_link(value.name, absolute(value.url))
    if isinstance(value, Date):
        return f"{int(value[8:])} {MONTHS[int(value[5:7]) - 1]} {value[:4]}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)  # A year has no comma.
    return ", ".join(map(written, value)) if isinstance(value, list) else to_text(value)


def _timeline(entity: Entity, field: str) -> str:
    return "\n".join(f"- From {written(it.since)}: {written(it.value)}" for it in history_of(entity, field))
