"""The `result` of a call. Most are never read, so an observation is parsed only when code first reads `history`."""

from __future__ import annotations

from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Value, freeze


def result_of(text: str) -> Value:
    """An observation as JSON, or None."""
    if text.lstrip()[:1] not in '{["-0123456789tf':
        return None
    try:
        return freeze(parse_json(text))
    except ValueError:
        return None


def with_results(history: list[dict[str, Value]]) -> list[dict[str, Value]]:
    """Fills in the results that are missing. It goes from the first to the last, because forks share the calls."""
    start = len(history)
    while start and "result" not in history[start - 1]:
        start -= 1
    for call in history[start:]:
        call["result"] = result_of(call["observation"])
    return history
