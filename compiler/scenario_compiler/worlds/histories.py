"""Fields whose value has changed. Beside `chair`, an entity has `_chair_history`: a list of `{since, value}`."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Date, Entity, Value, preview


class Period(NamedTuple):
    """A value holds from `since` until the day before the next period."""

    since: Date
    value: Value


def history_field(field: str) -> str:
    return f"_{field}_history"


def history_of(entity: Entity, field: str) -> list[Period]:
    """Oldest first. It is empty if the entity has no private field of that name and shape."""
    name = history_field(field)
    rows = entity.field(name) if name in entity.kind.fields else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) and "value" in row for row in rows):
        return []
    periods = [Period(day, row["value"]) for row in rows if (day := _day(row.get("since")))]
    return periods if len(periods) == len(rows) else []


def _day(value: Value) -> Date | None:
    return value if isinstance(value, Date) else Date.read(value)


def value_on(entity: Entity, field: str, day: Date) -> Value:
    """None before the history begins."""
    return next((period.value for period in reversed(history_of(entity, field)) if period.since <= day), None)


def check_history(entity: Entity, field: str) -> None:
    """Refuses a history that contradicts itself or the field, since pages and questions would then disagree."""
    periods, whose = history_of(entity, field), f"`{history_field(field)}` of {entity.name}"
    if not periods:
        raise Fault(f"{whose} is not a history", "it needs a list of `{since: DATE, value: VALUE}`, oldest first")
    for earlier, later in pairwise(periods):
        if earlier.since >= later.since:
            raise Fault(f"{whose} has {later.since} after {earlier.since}", "list its values oldest first")
    if periods[-1].value != entity.field(field):
        message = f"{whose} ends with {preview(periods[-1].value)}, but `{field}` is {preview(entity.field(field))}"
        raise Fault(message, f"write `{field}: self.{history_field(field)}[-1].value`")
