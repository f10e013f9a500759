"""`dict_memory`: the agent's own notes, kept exactly."""

from __future__ import annotations

from scenario.runtime.stores import Store
from scenario.runtime.turn import Turn
from scenario_compiler.core.values import to_json
from scenario_compiler.effects.calls import Reply

_NEEDS = {"add": "dict", "update": "dict", "retrieve": "key_list", "remove": "key_list"}


class _Memory(Store):
    """Each note is a value of its own, so that a call costs only the notes that it names."""

    def keys(self) -> list[str]:
        return list(map(str, self._values))

    def remove(self, key: str) -> bool:
        if is_there := key in self._values:
            self._journal.remove(self._values, key)
        return is_there


def dict_memory(turn: Turn) -> Reply:
    args, operation = turn.call.args, turn.call.args["operation"]
    memory = turn.store(_Memory)
    if operation in _NEEDS and args[_NEEDS[operation]] is None:
        return Reply(f"Error: `{operation}` needs `{_NEEDS[operation]}`.", failed=True)
    if operation in ("add", "update"):
        for key, value in args["dict"].items():
            memory.put(key, value)
        return Reply(to_json({"stored": list(args["dict"])}))
    keys = memory.keys() if operation.endswith("_all") else args["key_list"]
    if operation.startswith("retrieve"):
        return Reply(to_json({key: memory.get(key) for key in keys}))
    return Reply(to_json({"removed": [key for key in keys if memory.remove(key)]}))
