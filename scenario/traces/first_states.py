"""A large first state: its digest, and its value for a reader. Each costs only what the seed drew."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from scenario.traces.contents import SharedList, SharedRecord, compact, digest_of, is_large
from scenario.traces.sources import large_files
from scenario_compiler.core.values import Value
from scenario_compiler.program.instance import Instance

_LONG_TEXT = 1024

Combine: TypeAlias = Callable[[Any], Any]
"""Takes a long text, or a list or record whose own parts it has already been given."""

Results: TypeAlias = dict[int, Any]
"""By the identity of a part of a constant, whose owner keeps it alive."""


def has_large_state(instance: Instance) -> bool:
    """The part that no seed changes is weighed once, and is often large by itself."""
    derived = instance.binding.derived
    if "large state" not in derived:
        derived["large state"] = is_large(instance.binding.initial)
    return bool(derived["large state"]) or is_large(instance.initial)


def state_digest(instance: Instance) -> str:
    """Stored traces hold these, so the method must not change."""
    [digest] = _over_state(instance, _hashed)
    return str(digest)


def shared_state(instance: Instance) -> dict[str, Any]:
    state: dict[str, Any] = _over_state(instance, _sealed)
    return state


def _hashed(part: Any) -> list[str]:
    return [digest_of(compact(part))]


def _sealed(part: Any) -> Any:
    return SharedRecord(part) if isinstance(part, dict) else SharedList(part) if isinstance(part, list) else part


def _over_state(instance: Instance, combine: Combine) -> Any:
    """The results for large files, and for what no seed changes, are kept from episode to episode."""
    binding, known = instance.binding, list[Results]()
    for large in large_files(instance.program.files, instance.files_read).values():
        if combine not in large.folds:
            large.folds[combine] = _results(large.constant, combine, [])
        known.append(large.folds[combine])
    name = f"first state, {combine.__name__}"
    if name not in binding.derived:
        constants = [*binding.values.values(), *binding.initial.values()]
        binding.derived[name] = constants, _results(constants, combine, known)
    return _fold(instance.initial, combine, [binding.derived[name][1], *known], {})


def _results(constant: Value, combine: Combine, known: list[Results]) -> Results:
    found: Results = {}
    _fold(constant, combine, [found, *known], found)
    return found


def _fold(value: Value, combine: Combine, known: list[Results], found: Results) -> Any:
    if value is None or isinstance(value, (int, float)):
        return value
    if not isinstance(value, (list, dict)) and len(text := str(value)) <= _LONG_TEXT:
        return text
    for results in known:
        if id(value) in results:
            return results[id(value)]
    if isinstance(value, dict):
        result = combine({key: _fold(item, combine, known, found) for key, item in value.items()})
    elif isinstance(value, list):
        result = combine([_fold(item, combine, known, found) for item in value])
    else:
        result = combine(text)
    found[id(value)] = result
    return result
