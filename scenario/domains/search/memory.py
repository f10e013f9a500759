"""`dict_memory`: the agent's own notes, kept exactly."""

from __future__ import annotations

from scenario.runtime.stores import Store
from scenario.runtime.turn import Turn
from scenario_compiler.core.values import Value, to_json
from scenario_compiler.effects.calls import Reply

_NEEDS = {"add": "dict", "update": "dict", "retrieve": "key_list", "remove": "key_list"}


class _Memory(Store):
    """Its one key is `notes`."""


def dict_memory(turn: Turn) -> Reply:
    args, operation = turn.call.args, turn.call.args["operation"]
    memory = turn.store(_Memory)
    notes: dict[str, Value] = memory.get("notes", {})
    if operation in _NEEDS and args[_NEEDS[operation]] is None:
        return Reply(f"Error: `{operation}` needs `{_NEEDS[operation]}`.", failed=True)
    if operation in ("add", "update"):
        memory.put("notes", {**notes, **args["dict"]})
        return Reply(to_json({"stored": list(args["dict"])}))
    keys = list(notes) if operation.endswith("_all") else args["key_list"]
    if operation.startswith("retrieve"):
        return Reply(to_json({key: notes.get(key) for key in keys}))
    removed = dict.fromkeys(key for key in keys if key in notes)
    memory.put("notes", {key: value for key, value in notes.items() if key not in removed})
    return Reply(to_json({"removed": list(removed)}))
