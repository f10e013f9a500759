"""A turn's changes to the state, each with its old value."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from scenario.traces.records import Change
from scenario.viewer.states import ABSENT, as_json, if_small, in_common
from scenario_compiler.prompt.facts import path_text

_Path = tuple[str | int, ...]
_MOST_MATCHED = 300  # Matching two lists can cost the square of their length.
_MOST_PARTS = 20


def shown_changes(changes: list[Change], state: dict[str, Any]) -> Iterator[dict[str, str | None]]:
    """Makes the changes, and gives the value on both sides of each. A side on which there was none is null."""
    for change in changes:
        whole = tuple(change.path), _applied(change, state), ABSENT if change.removed else change.value
        parts = list(_parts(*whole))
        for path, before, after in parts if 0 < len(parts) <= _MOST_PARTS else [whole]:
            yield {
                "path": path_text(path) if path else "",
                "before": None if before is ABSENT else if_small(before),
                "after": None if after is ABSENT else as_json(after),
            }


def _applied(change: Change, state: dict[str, Any]) -> Any:
    """Gives the value that was there."""
    before = ABSENT
    try:
        holder: Any = state
        key: Any
        *steps, key = change.path
        for step in steps:  # Only the way to the change is copied: the rest stays shared with the trace.
            holder[step] = copy.copy(holder[step])
            holder = holder[step]
        if isinstance(holder, list) and key == len(holder):
            holder.append(None)
        elif isinstance(holder, list) or key in holder:
            before = holder[key]
        if change.removed:
            del holder[key]
        else:
            holder[key] = change.value
    except (LookupError, TypeError, ValueError):
        pass  # A key made and removed within one turn, or a trace that was edited: the change is still worth showing.
    return before


def _parts(path: _Path, before: Any, after: Any) -> Iterator[tuple[_Path, Any, Any]]:
    """A trace may record a whole list or record where only some of it differs."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            if (old := before.get(key, ABSENT)) != (new := after.get(key, ABSENT)):
                yield from _parts((*path, key), old, new)
    elif isinstance(before, list) and isinstance(after, list):
        for gone, come in _edits(before, after):
            if len(gone) == len(come):
                for old, new in zip(gone, come, strict=True):
                    yield from _parts((*path, new), before[old], after[new])
            else:
                yield from (((*path, index), before[index], ABSENT) for index in gone)
                yield from (((*path, index), ABSENT, after[index]) for index in come)
    else:
        yield path, before, after


def _edits(before: list[Any], after: list[Any]) -> list[tuple[range, range]]:
    """Each run of items that went, with the run that took its place."""
    start, end = in_common(before, after)
    gone, come = range(start, len(before) - end), range(start, len(after) - end)
    if max(len(gone), len(come)) > _MOST_MATCHED:
        return [(gone, come)]
    old, new = [json.dumps(before[index]) for index in gone], [json.dumps(after[index]) for index in come]
    runs = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(gone[a:b], come[c:d]) for kind, a, b, c, d in runs if kind != "equal"]
