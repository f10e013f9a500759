"""Strict JSON, safe to run on anyone's text."""

from __future__ import annotations

import json
import math

from scenario_compiler import limits
from scenario_compiler.values import Value

_MAX_DIGITS = math.ceil(limits.INTEGER_BITS * math.log10(2))
TOO_DEEP = f"it is past the nesting limit of {limits.NESTING}"


def parse_json(text: str) -> Value:
    """The value that `text` spells. Raises `ValueError` if it is not JSON, or holds what no value can."""
    try:
        # The check of each integer costs a call, so text too short to hold a huge one goes without.
        value = (_SHORT if len(text) < _MAX_DIGITS else _LONG).decode(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if len(text) > 2 * limits.NESTING and text.count("[") + text.count("{") > limits.NESTING:
        _check_depth(value)
    return value


def parse_integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS + 1 or (number := int(digits)).bit_length() > limits.INTEGER_BITS:
        raise ValueError(f"the integer {digits[:12]}… is past the limit of {limits.INTEGER_BITS:,} bits")
    return number


def parse_float(digits: str) -> float:
    number = float(digits)
    if not math.isfinite(number):
        raise ValueError(f"{digits[:24]} is not a finite number")
    return number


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
