"""Applies a tracker's reply to the state, and holds each value to its kind.

The reply is a JSON Patch (RFC 6902) under a key that no variable can have. Any other key is a variable's whole value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from scenario.runtime.turn import Turn
from scenario_compiler.core.errors import Unfit
from scenario_compiler.core.values import Date, Entity, Value, describe, plain, preview, thaw
from scenario_compiler.evaluator.state import Path
from scenario_compiler.program.program import Program
from scenario_compiler.prompt.excerpts import value_at
from scenario_compiler.prompt.facts import path_text
from scenario_compiler.schema.validation import JsonSchema, json_type
from scenario_compiler.syntax import nodes

PATCH = "json-patch"
_INDEX = re.compile("0|[1-9][0-9]{0,15}")
_MOST_EXAMPLES = 100


def pointer(path: Path) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def patch_schema(state: Mapping[str, Value], initial: Mapping[str, Value]) -> JsonSchema:
    """A variable that is a number, text or a bool can only be replaced by another."""

    def operation(names: list[str], **fields: JsonSchema) -> JsonSchema:
        properties = {"op": {"type": "string", "enum": names}, **fields}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    kinds = {name: {_kind(value), _kind(initial[name])} for name, value in state.items()}
    scalars = {name: min(kind) for name, kind in kinds.items() if kind in ({"number"}, {"string"}, {"boolean"})}
    options = [
        operation(
            ["replace"], path={"enum": [f"/{name}" for name in scalars if scalars[name] == kind]}, value={"type": kind}
        )
        for kind in dict.fromkeys(scalars.values())
    ]
    if len(scalars) < len(state):
        path = {"type": "string"}
        options += [
            operation(["add", "replace"], path=path, value={}),
            operation(["remove"], path=path),
            operation(["move", "copy"], **{"from": path, "path": path}),
        ]
    patch = {"type": "array", "items": {"anyOf": options}}
    return {"type": "object", "properties": {PATCH: patch}, "additionalProperties": False}


class Patcher:
    """`partial` has the collections that the model saw only in part. `unmasked` puts hidden values back."""

    def __init__(self, turn: Turn, partial: Sequence[Path], unmasked: Callable[[Value], Value]) -> None:
        self.turn = turn
        self.state = turn.episode.state
        self.instance = turn.episode.instance
        self.partial = partial
        self.unmasked = unmasked

    def apply(self, reply: Value) -> None:
        """It raises `Unfit` or a `Fault`, and then the caller undoes what was done."""
        if not isinstance(reply, dict):
            raise Unfit(f'it was not a JSON object such as {{"{PATCH}": […]}}')
        for name, value in reply.items():
            if name != PATCH:
                self._put((self._variable(self.unmasked(name)),), self.unmasked(value))
                continue
            if not isinstance(value, list) or not all(isinstance(operation, dict) for operation in value):
                raise Unfit(f"`{PATCH}` must be a list of operations")
            for operation in value:
                self._run(operation)

    def _variable(self, name: Value) -> str:
        if name not in (tracked := self.instance.program.tracked):
            raise Unfit(f"{preview(name)} is not one of the variables, which are {', '.join(tracked)}")
        return str(name)

    def _run(self, operation: dict[str, Value]) -> None:
        name = operation.get("op")
        if name == "remove":
            self._remove(self._path(operation.get("path")))
            return
        if name in ("move", "copy"):
            source = self._path(operation.get("from"))
            value = plain(value_at(self.state.values, source))
            if name == "move":
                self._remove(source)
        elif name not in ("add", "replace"):
            raise Unfit(f"`op` must be add, replace, remove, move or copy, not {preview(name)}")
        elif "value" not in operation:
            raise Unfit(f"`{name}` needs a `value`")
        else:
            value = self.unmasked(operation["value"])
        self._put(self._path(operation.get("path"), is_new=name != "replace"), value, inserts=name != "replace")

    def _path(self, text: Value, is_new: bool = False) -> Path:
        """What a JSON Pointer names. It must be there, or with `is_new` its parent."""
        if not isinstance(text, str) or not text.startswith("/"):
            raise Unfit(f'a path must be text such as "/{self.instance.program.tracked[0]}", not {preview(text)}')
        name, *keys = (self.unmasked(key.replace("~1", "/").replace("~0", "~")) for key in text[1:].split("/"))
        path: Path = (self._variable(name),)
        for count, key in enumerate(keys, 1):
            parent, may_be_new = value_at(self.state.values, path), is_new and count == len(keys)
            if isinstance(parent, list) and (key == "-" or _INDEX.fullmatch(str(key))):
                key = len(parent) if key == "-" else int(key)
                is_there = key < len(parent) + may_be_new
            else:
                is_there = isinstance(parent, dict) and (may_be_new or key in parent)
            if not is_there:
                raise Unfit(f"there is nothing at {preview(text)} (`add` makes a new key, and a `/` in a key is `~1`)")
            path = (*path, key)
        return path

    def _examples(self, path: Path) -> list[Value]:
        """What has stood here: now, at reset, and in a list's other items."""
        examples: list[Value] = [self.state.values, self.instance.initial]
        for key in path:
            if isinstance(key, str):
                examples = _fields(examples, key)
            else:
                lists = [example for example in examples if isinstance(example, list)]
                examples = [items[key] for items in lists if key < len(items)]
                examples += [item for items in lists for item in islice(items, _MOST_EXAMPLES)]
        return examples

    def _put(self, path: Path, value: Value, inserts: bool = False) -> None:
        parent, key = value_at(self.state.values, path[:-1]), path[-1]
        inserts = inserts and isinstance(key, int)
        if path in self.partial and value and not inserts:
            raise Unfit(f"`{path_text(path)}` is shown only in part, so change its rows with a `{PATCH}`")
        examples = self._examples(path)
        _check_kind(self.instance.program, path, self.turn.frame.weigh(value), examples)
        if not isinstance(key, int) or not inserts:
            _write(self.turn, parent, key, value)
        elif key == len(parent):
            self.state.extend(parent, [_restored(value, examples)])
        else:
            items = [*thaw(parent[:key]), _restored(value, examples), *thaw(parent[key:])]
            self.state.put(value_at(self.state.values, path[:-2]), path[-2], items)

    def _remove(self, path: Path) -> None:
        if len(path) == 1:
            raise Unfit(f"the variable `{path[0]}` cannot be removed")
        records = [example for example in self._examples(path[:-1]) if isinstance(example, dict)]
        if (
            records
            and all(path[-1] in record for record in records)
            and path[-1] in _fields_read(self.instance.program)
        ):
            raise Unfit(f"`{path_text(path[:-1])}` must keep its field `{path[-1]}`")
        self.state.remove(value_at(self.state.values, path[:-1]), path[-1])


def _write(turn: Turn, container: Value, key: Value, new: Value) -> None:
    """Changes only what differs, so that the trace shows no more, and dates and entities stay what they are."""
    state = turn.episode.state
    if isinstance(container, dict) and key not in container:
        state.put(container, key, new)
        return
    old = container[key]
    if isinstance(old, dict) and isinstance(new, dict):
        for gone in [name for name in old if name not in new]:
            state.remove(old, gone)
        for name, item in new.items():
            _write(turn, old, name, item)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(new):
            _write(turn, old, index, item)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        state.put(container, key, _restored(new, [old]))


def _restored(new: Value, examples: list[Value]) -> Value:
    """What stands where a date, an entity or an int stood becomes one again."""
    if isinstance(new, float) and new.is_integer() and examples and all(type(old) is int for old in examples):
        return int(new) if abs(new) < 2**53 else new
    if isinstance(new, list):
        return [_restored(item, _items(examples)) for item in new]
    if isinstance(new, dict):
        return {key: _restored(item, _fields(examples, key)) for key, item in new.items()}
    example = next((example for example in examples if isinstance(example, (Date, Entity))), None)
    if example is None or not isinstance(new, str):
        return new
    restored: Date | Entity | None
    if isinstance(example, Date):
        restored = Date.read(new)
    else:
        restored = next((entity for entity in example.kind if entity.name == new), None)
    if restored is None:
        raise Unfit(f"{preview(new)} stands where {describe(example)} such as {preview(example)} belongs")
    return restored


def _kind(value: Value) -> str:
    return "string" if isinstance(value, Entity) else json_type(value).replace("integer", "number")


def _items(examples: list[Value]) -> list[Value]:
    return [item for example in examples if isinstance(example, list) for item in example]


def _fields(examples: list[Value], key: str) -> list[Value]:
    return [example[key] for example in examples if isinstance(example, dict) and key in example]


def _check_kind(program: Program, path: Path, new: Value, examples: list[Value]) -> None:
    """`examples` are what has stood here: now, at reset, and in a list's other items."""
    kinds = {_kind(example) for example in examples}
    if kinds and "null" not in kinds and _kind(new) not in kinds:
        raise Unfit(
            f"`{path_text(path)}` must stay {describe(examples[0]).replace('an int', 'a number')}, not {describe(new)}"
        )
    if isinstance(new, list):
        # Items of one shape say the same, and a long list would otherwise cost its square.
        items = list({repr(_shape(item)): item for item in _items(examples)}.values())
        for index, item in enumerate(new):
            _check_kind(program, (*path, index), item, items)
    elif isinstance(new, dict):
        records = [example for example in examples if isinstance(example, dict)]
        lost = [key for key in records[0] if key not in new and all(key in r for r in records)] if records else []
        if needed := lost and sorted(_fields_read(program).intersection(lost)):
            raise Unfit(f"`{path_text(path)}` must keep its field `{needed[0]}`")
        for key, item in new.items():
            _check_kind(program, (*path, key), item, _fields(examples, key))


def _fields_read(program: Program) -> set[str]:
    """Those that the scenario's code takes to be there: it writes `.name`, and never asks after `"name"`.

    A record that lost one would make that code raise, and the model's slip would pass for the author's bug.
    """
    declared = [node for module in program.analysis.modules for node in module.declarations]
    found = [part for node in declared if not isinstance(node, nodes.Script) for part in node.find(nodes.Node)]
    tested = [node.operands[0] for node in found if isinstance(node, nodes.Compare)]  # `"name" in record`
    tested += [argument for node in found if isinstance(node, nodes.Call) for argument in node.arguments]  # `get`
    asked = {node.value for node in tested if isinstance(node, nodes.Literal)}
    return {node.name.id for node in found if isinstance(node, nodes.Field)} - asked


def _shape(value: Value) -> object:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    return sorted({repr(_shape(item)) for item in value}) if isinstance(value, list) else _kind(value)
