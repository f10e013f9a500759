"""Operators, fields and indexes, with Python's meaning."""

from __future__ import annotations

import datetime
import math
import operator
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.errors import Fault, PastLimit
from scenario_compiler.core.values import Date, Entity, FrozenRecord, Value, describe, preview, to_json, to_text
from scenario_compiler.evaluator.frame import Frame
from scenario_compiler.evaluator.views import RecordView

Operator: TypeAlias = Callable[[Frame, Value, Value], Value]

_NUMBERS = (int, float)
_RECORDS = frozenset({dict, FrozenRecord, RecordView})  # Quicker to ask than `isinstance`.
_LARGEST = 1 << limits.INTEGER_BITS


def checked(number: Any) -> int | float:
    if type(number) is float:
        if math.isfinite(number):
            return number
    elif type(number) is complex:
        raise Fault("this has no real result")
    elif -_LARGEST < number < _LARGEST:
        return int(number)
    raise _too_large()


def _too_large() -> Fault:
    return PastLimit(f"this number is past the size limit: {limits.INTEGER_BITS:,} bits for an int, 1e308 for a float")


def _mismatch(symbol: str, left: Value, right: Value) -> Fault:
    texts = isinstance(left, (str, Entity)) or isinstance(right, (str, Entity))
    hint = 'build text with an f-string: f"…{value}…"' if texts and symbol in "+%" else None
    if symbol == "+" and isinstance(left, list):
        hint = "put an item in brackets to add it to a list: `xs + [item]`"
    return Fault(f"`{symbol}` cannot take {describe(left)} and {describe(right)}", hint)


def _numeric(symbol: str, operation: Callable[[Any, Any], Any]) -> Operator:
    def apply(frame: Frame, left: Value, right: Value) -> Value:
        if not (isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS)):
            raise _mismatch(symbol, left, right)
        try:
            return checked(operation(left, right))
        except ZeroDivisionError:
            raise Fault("division by zero") from None
        except OverflowError:
            raise _too_large() from None

    return apply


def _power(base: Any, exponent: Any) -> Any:
    if (
        isinstance(base, int)
        and isinstance(exponent, int)
        and (abs(base).bit_length() - 1) * exponent > limits.INTEGER_BITS
    ):
        raise OverflowError
    return base**exponent


_sum, _difference, _product = _numeric("+", operator.add), _numeric("-", operator.sub), _numeric("*", operator.mul)


def _days_after(date: Date, days: int) -> Date:
    try:
        return Date.of(date.calendar + datetime.timedelta(days))
    except OverflowError:
        raise PastLimit("this date is outside the years 1 to 9999") from None


def add(frame: Frame, left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        frame.make_text(len(left) + len(right))
    elif isinstance(left, list) and isinstance(right, list):
        frame.make_items(len(left) + len(right))
    elif isinstance(left, Date) and isinstance(right, int):
        return _days_after(left, right)
    elif isinstance(left, int) and isinstance(right, Date):
        return _days_after(right, left)
    else:
        return _sum(frame, left, right)
    return operator.add(left, right)


def subtract(frame: Frame, left: Value, right: Value) -> Value:
    if isinstance(left, Date) and isinstance(right, Date):
        return (left.calendar - right.calendar).days
    if isinstance(left, Date) and isinstance(right, int):
        return _days_after(left, -right)
    return _difference(frame, left, right)


def multiply(frame: Frame, left: Value, right: Value) -> Value:
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    if isinstance(repeated, (str, list)) and isinstance(times, int):
        (frame.make_text if isinstance(repeated, str) else frame.make_items)(len(repeated) * times)
        return repeated * (max(times, 0) if repeated else 0)
    return _product(frame, left, right)


ARITHMETIC: dict[str, Operator] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": _numeric("/", operator.truediv),
    "//": _numeric("//", operator.floordiv),
    "%": _numeric("%", operator.mod),
    "**": _numeric("**", _power),
}


def signed(symbol: str, value: Value) -> Value:
    if not isinstance(value, _NUMBERS):
        raise Fault(f"`{symbol}` cannot take {describe(value)}")
    return -value if symbol == "-" else +value


def equal(frame: Frame, left: Value, right: Value) -> bool:
    if type(left) is str and len(left) <= 4096:
        return bool(left == right)
    if isinstance(left, (list, dict)) and isinstance(right, (list, dict)) and len(left) == len(right):
        frame.weigh(left)
    elif isinstance(left, str) and len(left) > 4096:
        frame.spend(len(left) >> 12)
    return bool(left == right)


def _ordering(symbol: str, operation: Callable[[Any, Any], Any]) -> Operator:
    def apply(frame: Frame, left: Value, right: Value) -> Value:
        try:
            return operation(frame.weigh(left), right)
        except TypeError:
            raise _mismatch(symbol, left, right) from None

    return apply


def contains(frame: Frame, item: Value, collection: Value) -> bool:
    if type(item) is str and type(collection) in _RECORDS:
        return item in collection
    if isinstance(collection, dict):
        return item is not None and record_key(item) in collection
    if isinstance(collection, list):
        before = frame.steps
        frame.weigh(item)
        frame.spend(len(collection) * (1 + before - frame.steps) // 16)
        return item in collection
    if isinstance(collection, str) and isinstance(item, (str, Entity)):
        frame.spend(len(collection) >> 8)
        return str(item) in collection
    raise _mismatch("in", item, collection)


def _same(frame: Frame, left: Value, right: Value) -> bool:
    return left is right or (type(left) is type(right) and isinstance(left, (str, int, float)) and left == right)


COMPARISONS: dict[str, Operator] = {
    "==": equal,
    "!=": lambda frame, left, right: not equal(frame, left, right),
    "<": _ordering("<", operator.lt),
    "<=": _ordering("<=", operator.le),
    ">": _ordering(">", operator.gt),
    ">=": _ordering(">=", operator.ge),
    "in": contains,
    "not in": lambda frame, left, right: not contains(frame, left, right),
    "is": _same,
    "is not": lambda frame, left, right: not _same(frame, left, right),
}


def inclusive_range(frame: Frame, low: Value, high: Value) -> list[int]:
    if not (isinstance(low, int) and isinstance(high, int)):
        raise Fault(f"a range needs two ints, not {describe(low)} and {describe(high)}", "compare with `a <= x <= b`")
    frame.make_items(high - low + 1)
    return list(range(low, high + 1))


def record_key(key: Value) -> str:
    """Records are JSON, so their keys are text: `r[1]`, `r[1.0]` and `r["1"]` are one field."""
    if type(key) is str:
        return key
    if type(key) is float and key.is_integer():
        return str(int(key))
    if isinstance(key, (str, int, float, Entity)):
        return to_text(key)
    raise Fault(f"a record's key must be text or a number, not {describe(key)}")


def field(owner: Value, name: str) -> Value:
    try:
        if type(owner) in _RECORDS or isinstance(owner, dict):
            return owner[name]
        if isinstance(owner, Entity):
            return owner.field(name)
    except KeyError:
        raise missing_field(owner, name) from None
    if isinstance(owner, Date) and name in ("year", "month", "day"):
        return getattr(owner.calendar, name)
    hint = "convert it with `date(…)`" if isinstance(owner, str) and name in ("year", "month", "day") else None
    raise Fault(f"{describe(owner)} has no field `{name[:80]}`", hint)


def missing_field(owner: dict[str, Value] | Entity, name: str) -> Fault:
    names = owner.kind.fields if isinstance(owner, Entity) else [key for key, _ in zip(owner, range(200), strict=False)]
    noun = f"`{owner.kind.name}`" if isinstance(owner, Entity) else "this record"
    return Fault(f"{noun} has no field `{name[:80]}`", did_you_mean(name, names) or f"it has {preview(names)}")


def position(items: list[Value] | str, key: Value) -> int:
    if not isinstance(key, int):
        raise Fault(f"{describe(items)} is indexed by an int, not by {describe(key)}")
    if not -len(items) <= key < len(items):
        raise Fault(f"index {key} is outside {describe(items)} of length {len(items)}")
    return key % len(items)


def index(owner: Value, key: Value) -> Value:
    if type(key) is str and type(owner) in _RECORDS:
        return field(owner, key)
    if isinstance(owner, (list, str)):
        return owner[position(owner, key)]
    if isinstance(owner, (dict, Entity)):
        return field(owner, record_key(key))
    raise Fault(f"{describe(owner)} cannot be indexed")


def sliced(frame: Frame, owner: Value, *bounds: Value) -> Value:
    if not isinstance(owner, (list, str)):
        raise Fault(f"{describe(owner)} cannot be sliced")
    if not all(bound is None or isinstance(bound, int) for bound in bounds) or bounds[2] == 0:
        raise Fault("a slice takes ints, and a step that is not 0")
    part = owner[slice(*bounds)]
    (frame.make_text if isinstance(part, str) else frame.make_items)(len(part))
    return part


def items_of(frame: Frame, value: Value) -> list[Value]:
    """What a loop goes over: a list's items, a record's keys or a text's characters."""
    if isinstance(value, list):
        return value
    if isinstance(value, (dict, str)):
        frame.make_items(len(value))
        return list(value)
    raise Fault(
        f"cannot loop over {describe(value)}", "count with `range(n)` or `1..n`" if isinstance(value, int) else None
    )


def formatted(frame: Frame, value: Value, conversion: str | None, spec: str) -> str:
    frame.weigh(value)
    if conversion:
        value = to_json(value) if conversion == "r" else to_text(value)
    if not spec:
        return to_text(value)
    if isinstance(value, Date) and "%" in spec:
        value = value.calendar
    elif isinstance(value, bool) or not isinstance(value, _NUMBERS):
        value = to_text(value)
    frame.make_text(sum(int(width[:12]) for width in re.findall(r"[1-9]\d*", spec)))
    try:
        return format(value, spec)
    except (ValueError, OverflowError) as error:
        kind = PastLimit if isinstance(error, OverflowError) else Fault
        raise kind(f"the format `{spec[:40]}` does not suit {describe(value)}: {error}") from None
