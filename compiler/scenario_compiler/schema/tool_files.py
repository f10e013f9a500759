"""Reads an MCP `tools/list` result or an OpenAI tools array, keeping each schema whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, measure, plain
from scenario_compiler.schema.validation import JsonSchema, follow

_SHAPES = "it should hold an MCP `tools/list` result or an OpenAI tools array"


class ImportedTool(NamedTuple):
    name: str
    description: str
    parameters: JsonSchema
    returns: JsonSchema | None
    read_only: bool = False


class ListedTool(NamedTuple):
    """Only its name has been read, so that one which cannot be imported can still be left out."""

    name: str
    entry: dict[str, Value]
    place: str


def list_tools(content: Value, file: str) -> list[ListedTool]:
    measure(content)
    content = plain(content)
    for wrapper in ("result", "tools"):
        if isinstance(content, dict) and wrapper in content:
            content = content[wrapper]
    if not isinstance(content, list):
        raise Fault(f"{file} has no list of tools", _SHAPES)
    return [_listed(entry, f"tool {number} of {file}") for number, entry in enumerate(content, 1)]


def _listed(entry: Value, place: str) -> ListedTool:
    if isinstance(entry, dict) and isinstance(entry.get("function"), dict):
        entry = entry["function"]
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str) or not entry["name"]:
        raise Fault(f"{place} has no name", _SHAPES)
    return ListedTool(entry["name"], entry, f"{place} (`{entry['name']}`)")


def read_tool(listed: ListedTool) -> ImportedTool:
    name, entry, place = listed
    if name == "submit":
        raise Fault(
            f"{place} cannot be imported: `submit` is how an agent ends the episode",
            "rename it, or leave it out with `except`",
        )
    given = (entry[key] for key in ("inputSchema", "input_schema", "parameters") if entry.get(key))
    parameters = next(given, {"type": "object", "properties": {}})
    returns = entry.get("outputSchema") or None
    for schema in filter(None, (parameters, returns)):
        _check_schema(schema, place)
    annotations = entry.get("annotations")
    read_only = isinstance(annotations, dict) and annotations.get("readOnlyHint") is True
    return ImportedTool(name, str(entry.get("description") or ""), parameters, returns, read_only)


def _check_schema(schema: Any, place: str) -> None:
    from jsonschema import SchemaError
    from jsonschema.validators import Draft202012Validator, validator_for

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise Fault(f"{place} has a schema that is not a JSON Schema object")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise Fault(f"{place} has a schema that is not valid, at {error.json_path}: {error.message[:200]}") from None
    for reference in _references(schema):
        if follow(reference, schema) is None:
            raise Fault(f"{place} refers to `{reference}`, which is not in its schema", "put it under `$defs`")


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get("$ref"), str):
        yield schema["$ref"]
    if isinstance(schema, (dict, list)):
        for item in schema.values() if isinstance(schema, dict) else schema:
            yield from _references(item)
