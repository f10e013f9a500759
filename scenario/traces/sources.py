"""Carries a scenario's files inside a trace."""

from __future__ import annotations

from typing import Any

from scenario_compiler.core.values import Date, Value
from scenario_compiler.program.program import Program


def packed(program: Program) -> dict[str, Any]:
    own = f"source:{program.source.name}"
    return {key: _pack(value) for key, value in list(program.files.contents.items()) if key != own}


def _pack(value: Value) -> Value:
    """JSON has no dates, so one is `{"$date": text}`, and a key that begins with `$` gains another."""
    if isinstance(value, dict):
        return {f"${key}" if key.startswith("$") else key: _pack(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_pack(item) for item in value]
    return {"$date": str(value)} if isinstance(value, Date) else value


def unpack(value: Value) -> Value:
    if isinstance(value, dict):
        return Date(value["$date"]) if "$date" in value else {k.removeprefix("$"): unpack(v) for k, v in value.items()}
    return [unpack(item) for item in value] if isinstance(value, list) else value
