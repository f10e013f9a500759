"""The types that operators take and give. `evaluator/operators.py` does the same with values."""

from __future__ import annotations

from functools import lru_cache

from scenario_compiler.analysis.types import ANY, DATA, NOTHING, NUMERIC, TEXTUAL, Type, join, kinds

_WHOLE = ("int", "bool")
_KEYS = NUMERIC | TEXTUAL | kinds("entity null")


def _result(op: str, left: str, right: str) -> str:
    """The kinds that two kinds give, or "" if the operator refuses them."""
    if left in NUMERIC and right in NUMERIC:
        return "float" if op == "/" or "float" in (left, right) else "int float" if op == "**" else "int"
    if op == "-" and left == "date":
        return "int" if right == "date" else "date" if right in _WHOLE else ""
    if op == "+" and left in TEXTUAL and right in TEXTUAL:
        return "text"
    if op == "+" and left == right == "list":
        return "list"
    other = right if left in _WHOLE else left if right in _WHOLE else ""
    return {"+date": "date", "*list": "list", "*text": "text", "*date": "text"}.get(op + other, "")


@lru_cache(maxsize=1024)
def _results(op: str, left: frozenset[str], right: frozenset[str]) -> frozenset[str]:
    return kinds(" ".join(_result(op, one, other) for one in left for other in right))


def _is_null(operand: Type) -> bool:
    return operand.kinds <= {"null"}


def arithmetic(op: str, left: Type, right: Type) -> Type | None:
    """None if it can only fail."""
    found = _results(op, left.kinds, right.kinds)
    if not found:
        return ANY if _is_null(left) or _is_null(right) else None
    if "list" not in found:
        return Type(found)
    return Type(found, join([side.item or ANY for side in (left, right) if "list" in side.kinds]))


def _both(left: Type, right: Type, *families: frozenset[str]) -> bool:
    return any(left.kinds & family and right.kinds & family for family in families)


def can_compare(op: str, left: Type, right: Type) -> bool:
    if _is_null(left) or _is_null(right):
        return True
    if op in ("<", "<=", ">", ">="):
        return _both(left, right, NUMERIC, TEXTUAL, kinds("list"))
    if op in ("in", "not in"):
        in_record = "record" in right.kinds and left.kinds & _KEYS
        in_text = right.kinds & TEXTUAL and left.kinds & (TEXTUAL | {"entity"})
        return bool("list" in right.kinds or in_record or in_text)
    return True


def can_be_equal(left: Type, right: Type) -> bool:
    if _is_null(left) or _is_null(right) or not left.kinds | right.kinds <= DATA:
        return True
    return _both(left, right, NUMERIC, TEXTUAL | {"entity"}, kinds("list"), kinds("record"), kinds("null"))


def hint(op: str, left: Type, right: Type) -> str | None:
    left, right = (side if len(side.kinds) <= 4 else NOTHING for side in (left, right))
    sides = left.kinds | right.kinds
    if op == "-" and "list" in sides:
        return "to take an item out of a list, write `xs = [x for x in xs if x != item]`"
    if op == "+" and "list" in left.kinds:
        return "put an item in brackets to add it to a list: `xs + [item]`"
    if op == "+" and "record" in left.kinds & right.kinds:
        return "merge records with `{**first, **second}`"
    if op in ("+", "%") and sides & {"text", "entity"}:
        return 'build text with an f-string: f"…{value}…"'
    if "in" in op:
        return "convert it to text with `str(…)`" if right.kinds & TEXTUAL else None
    if "list" in sides and sides & NUMERIC and op[0] in "<>":
        return "`len(…)` counts a list's items"
    return "convert text to a number with `int(…)` or `float(…)`" if "text" in sides and sides & NUMERIC else None
