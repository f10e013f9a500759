"""Writes state for the model to read."""

from __future__ import annotations

from scenario_compiler.core.quoting import code, fenced, inert_json
from scenario_compiler.core.values import Value
from scenario_compiler.evaluator.state import Path

_SHORT = 100


def path_text(path: Path) -> str:
    steps = (
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{inert_json(step)}]" for step in path[1:]
    )
    return f"{path[0]}{''.join(steps)}"


def _is_document(value: Value) -> bool:
    return isinstance(value, str) and "\n" in value


def stated(path: Path, value: Value) -> str:
    """A list item that gives one value: in its line if short, else an item or a document at a time."""
    name = code(path_text(path))
    if _is_document(value):
        return f"- {name} is this text:\n{fenced(value.removesuffix(chr(10)))}"
    if isinstance(value, dict) and any(map(_is_document, value.values())):
        keys = f"- {name} has these keys and no others: {inert_json(list(value))}"
        return "\n".join([keys, *(stated((*path, key), item) for key, item in value.items())])
    text = inert_json(value)
    if len(text) <= _SHORT or not isinstance(value, (list, dict)):
        return f"- {name} = {text}"
    if isinstance(value, list):
        lines = [inert_json(item) for item in value]
    else:
        lines = [f"{inert_json(key)}: {inert_json(item)}" for key, item in value.items()]
    return f"- {name} = {text[0]}\n    " + ",\n    ".join(lines) + f"\n  {text[-1]}"
