"""Strict JSON, safe to run on anyone's text."""

from __future__ import annotations

import json
import math
import re

from scenario_compiler.core import limits
from scenario_compiler.core.values import Value

_MAX_DIGITS = math.ceil(limits.INTEGER_BITS * math.log10(2))
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')

MAX_ITEMS = limits.DATA_ITEMS
_ITEM_MARKS = ",[{{"  # A record is large, so it counts twice.
TOO_MANY = f"it is past the size limit of {MAX_ITEMS:,} items"
TOO_DEEP = f"it is past the nesting limit of {limits.NESTING}"


def parse_json(text: str, *, unique_keys: bool = False) -> Value:
    """The value that `text` spells. Raises `ValueError` if it is not JSON, or holds what no value can."""
    if len(text) > MAX_ITEMS:
        check_size(text)
    # The check of each integer costs a call, so text too short to hold a huge one goes without.
    decoder = _UNIQUE if unique_keys else _SHORT if len(text) < _MAX_DIGITS else _LONG
    try:
        # `decode` also searches for white space at both ends, which takes as long as parsing a short call.
        value, end = decoder.raw_decode(text) if text[:1] == "{" and text[-1] == "}" else (None, -1)
        if end != len(text):
            value = decoder.decode(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if len(text) > 2 * limits.NESTING and text.count("[") + text.count("{") > limits.NESTING:
        _check_depth(value)
    return value


def check_size(text: str) -> None:
    """Refuses JSON or JSON Lines text that holds too many items, without building them."""
    items = sum(map(text.count, _ITEM_MARKS))
    if items <= MAX_ITEMS:
        return
    for seen, string in enumerate(_STRING.finditer(text)):
        if seen > 2 * MAX_ITEMS:
            break
        items -= sum(map(string[0].count, _ITEM_MARKS))
    if items > MAX_ITEMS:
        raise ValueError(TOO_MANY)


def parse_integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS + 1 or (number := int(digits)).bit_length() > limits.INTEGER_BITS:
        raise ValueError(f"the integer {digits[:12]}… is past the limit of {limits.INTEGER_BITS:,} bits")
    return number


def parse_float(digits: str) -> float:
    number = float(digits)
    if not math.isfinite(number):
        raise ValueError(f"{digits[:24]} is not a finite number")
    return number


def _unique_record(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = next(key for (key, _), kept in zip(pairs, [*record, None], strict=False) if key != kept)
        raise ValueError(f"a record has the key {repeated!r} twice")
    return record


def _check_depth(value: Value) -> None:
    level = [value] if isinstance(value, (list, dict)) else []
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (list, dict))
        ]
        if not level:
            return
    raise ValueError(TOO_DEEP)


_SHORT = json.JSONDecoder(parse_float=parse_float, parse_constant=parse_float)
_LONG = json.JSONDecoder(parse_float=parse_float, parse_constant=parse_float, parse_int=parse_integer)
_UNIQUE = json.JSONDecoder(
    parse_float=parse_float, parse_constant=parse_float, parse_int=parse_integer, object_pairs_hook=_unique_record
)
