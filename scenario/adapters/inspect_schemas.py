"""A tool's schema in the keywords that all of Inspect's providers pass on. The others move into its descriptions."""

from __future__ import annotations

import json
from typing import Any

from scenario_compiler.schema.validation import JsonSchema, follow

__all__: list[str] = []

_PASSED_ON = {"type", "description", "default", "enum", "format", "required"}
_OF_PARAMETERS = ["properties", "required", "additionalProperties"]
_DEFINITIONS = {"$defs", "definitions"}
_MOST_REFERENCES = 200  # Definitions that each use the next one twice would otherwise fill the memory.


def portable(description: str, parameters: JsonSchema) -> tuple[str, JsonSchema]:
    """A tool's description and parameters, with nothing left that a provider would drop."""
    writer = _Writer(parameters)
    schema = writer.write(parameters, ("#",))
    own = {key: schema.pop(key) for key in _OF_PARAMETERS if key in schema}
    told = schema.pop("description", "")
    rest = {key: value for key, value in schema.items() if key != "type"}
    if "$ref" in json.dumps([told, own]):
        rest |= {key: parameters[key] for key in _DEFINITIONS if key in parameters}
    return _with_rest(" ".join(filter(None, [description, told])), rest), {"additionalProperties": None, **own}


def _with_rest(description: str, rest: JsonSchema) -> str:
    return f"{description} JSON Schema: {json.dumps(rest, ensure_ascii=False)}".strip() if rest else description


class _Writer:
    def __init__(self, root: JsonSchema) -> None:
        self._root, self._left = root, _MOST_REFERENCES

    def write(self, schema: Any, within: tuple[str, ...]) -> JsonSchema:
        """`within` has the references that are being written out, so a recursive one stays a reference."""
        if isinstance(schema, bool):
            schema = {} if schema else {"not": {}}
        reference = schema.get("$ref")
        if reference and reference not in within and self._left and (inlined := self._inlined(schema)) is not None:
            self._left -= 1
            return self.write(inlined, (*within, reference))
        kept: JsonSchema = {}
        rest: JsonSchema = {}
        for key, value in schema.items():
            if key == "properties":
                kept[key] = {name: self.write(part, within) for name, part in value.items()}
            elif key in ("items", "additionalProperties") and isinstance(value, dict):
                kept[key] = self.write(value, within)
            elif key == "anyOf" or (key == "oneOf" and "anyOf" not in schema):
                kept["anyOf"] = [self.write(part, within) for part in value]
            elif key == "const" and "enum" not in schema:
                kept["enum"] = [value]
            elif key == "additionalProperties" or (key in _PASSED_ON and value is not None):
                kept[key] = value
            elif key not in _DEFINITIONS:
                rest[key] = value
        return kept | ({"description": _with_rest(kept.get("description", ""), rest)} if rest else {})

    def _inlined(self, schema: JsonSchema) -> JsonSchema | None:
        """None if a keyword beside the reference would replace one of its target's."""
        target, beside = follow(schema["$ref"], self._root), {key: schema[key] for key in schema if key != "$ref"}
        if not isinstance(target, dict) or (target.keys() & beside.keys()) - {"description", "default", "title"}:
            return None
        return target | beside
