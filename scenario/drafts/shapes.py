"""Infers a JSON Schema from values, loosely enough for values that were not among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from scenario_compiler.core.values import to_json
from scenario_compiler.schema.validation import JsonSchema

_FIELD = re.compile(r"[_$@]*[^\W\d_](?:[^\W\d]|-)*\d{0,2}(?:[^\W\d]|-)*|sha\d+")
_WHOLE = re.compile(r"(?:^|_)(?:id|ids|count|limit|page|offset|index|number|quantity|year)$|[a-z]Ids?$")
_DEEPEST = 8
_MOST_FIELDS = 200
ENOUGH = 5
"""The different values after which what all of them have is taken for a rule."""


def arguments_schema(calls: Sequence[dict[str, Any]]) -> JsonSchema:
    """Other arguments are allowed. One is required only if many different calls all gave it."""
    calls = _distinct(calls)
    fields = _fields(calls)
    required = [name for name, values in fields.items() if sum(v is not None for v in values) == len(calls) >= ENOUGH]
    properties: dict[str, JsonSchema] = {}
    for name, values in fields.items():
        nullable = name not in required
        if _WHOLE.search(name) and set(map(type, values)) - {type(None)} == {int}:
            properties[name] = {"type": ["integer", "null"] if nullable else "integer"}
        else:
            properties[name] = _schema(values, 1, nullable)
    return {"type": "object", "properties": properties, "required": required}


def reply_options(replies: Sequence[Any]) -> list[JsonSchema]:
    """The alternatives for these records and lists. Any field may be null or new, and all but a few may be absent."""
    return _options(_distinct(replies), 0, is_outer=True)


def either(options: list[JsonSchema]) -> JsonSchema:
    if len(options) == 1:
        return options[0]
    if sum(len(option) > 1 for option in options) > 1 or len({option["type"] for option in options}) < len(options):
        return {"anyOf": options}
    details = {key: value for option in options for key, value in option.items() if key != "type"}
    return {"type": [option["type"] for option in options], **details}


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({to_json(value): value for value in values}.values())


def _schema(values: Sequence[Any], depth: int, nullable: bool = True, is_outer: bool = False) -> JsonSchema:
    options = _options(values, depth, is_outer) if depth < _DEEPEST else []
    # A place that was always null could hold anything, and so could one that has held this many kinds.
    return either(options + [{"type": "null"}] * nullable) if 0 < len(options) < 3 else {}


def _options(values: Sequence[Any], depth: int, is_outer: bool) -> list[JsonSchema]:
    options: list[JsonSchema] = []
    if records := [value for value in values if isinstance(value, dict)]:
        options.append(_record(records, depth, is_outer))
    if lists := [value for value in values if isinstance(value, list)]:
        items = [item for listed in lists for item in listed]
        schema = _schema(items, depth + 1, None in items, is_outer and depth == 0)
        options.append({"type": "array", "items": schema} if schema else {"type": "array"})
    kinds = set(map(type, values))
    scalars: dict[str, set[type]] = {"string": {str}, "number": {int, float}, "boolean": {bool}}
    return options + [{"type": name} for name, classes in scalars.items() if kinds & classes]


def _fields(records: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    for record in records:
        for name, value in record.items():
            fields.setdefault(name, []).append(value)
    return fields


def _record(records: list[dict[str, Any]], depth: int, is_outer: bool) -> JsonSchema:
    fields = _fields(records)
    if not fields:
        return {"type": "object"}
    if _is_keyed_by_data(records, fields):
        values = [value for found in fields.values() for value in found]
        return {"type": "object", "additionalProperties": _schema(values, depth + 1)}
    named = {name: _schema(values, depth + 1) for name, values in fields.items() if _is_field(name, fields, records)}
    schema: JsonSchema = {"type": "object", "properties": named}
    if not is_outer:
        return schema
    # Something must tell this tool's reply from any other record: its leading fields, or else that it has no others.
    if constant := [name for name in named if len(fields[name]) == len(records)]:
        return schema | {"required": constant[: 2 if min(len(records), len(constant)) > ENOUGH else 1]}
    return schema | {"additionalProperties": False} if len(named) == len(fields) else schema


def _is_field(name: str, fields: dict[str, list[Any]], records: list[dict[str, Any]]) -> bool:
    return bool(_FIELD.fullmatch(name)) or (len(fields[name]) == len(records) >= ENOUGH and "@" not in name)


def _is_keyed_by_data(records: list[dict[str, Any]], fields: dict[str, list[Any]]) -> bool:
    """Whether its keys are ids, dates, paths or names, and so no part of its type."""
    count = len(fields)
    if count > _MOST_FIELDS or sum(not _is_field(name, fields, records) for name in fields) > count / 2:
        return True
    # A row under its own id, as in {"ann": {"login": "ann"}}.
    if all(isinstance(found[0], dict) and name in found[0].values() for name, found in fields.items()):
        return True
    kinds = {type(value) for found in fields.values() for value in found} - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        return False
    # Values of one kind, under keys that seldom come again.
    return count >= ENOUGH and len(records) > 2 and max(map(len, fields.values())) <= len(records) * 2 / 3
