"""Reads a file of tools: a list as MCP, a model's API or a benchmark writes one, or an OpenAPI specification."""

from __future__ import annotations

from functools import partial
from typing import Any

from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Value, measure, plain
from scenario_compiler.schema.dialects import Rewriter
from scenario_compiler.schema.imported import SUBMIT, ImportedTool, ListedTool, naming
from scenario_compiler.schema.validation import JsonSchema, follow

__all__ = ["ImportedTool", "ListedTool", "list_tools", "read_tool"]

_SHAPES = "it should hold an MCP `tools/list` result, an OpenAI tools array or an OpenAPI specification"
_GROUPS = ("functionDeclarations", "function_declarations")
_WRAPPERS = ("result", "tools", "functions", *_GROUPS)
_PARAMETERS = ("inputSchema", "input_schema", "parameters", "parametersJsonSchema")


def list_tools(content: Value, file: str) -> list[ListedTool]:
    measure(content)
    content = plain(content)
    if isinstance(content, dict) and content.keys() & {"openapi", "swagger"}:
        from scenario_compiler.schema.openapi import list_operations

        return list_operations(content, file)
    for wrapper in _WRAPPERS:
        if isinstance(content, dict) and wrapper in content:
            content = content[wrapper]
    if isinstance(content, dict) and "name" in content and content.keys() & _PARAMETERS:  # JSON Lines of one line.
        content = [content]
    if not isinstance(content, list):
        raise Fault(f"{file} has no list of tools", _SHAPES)
    entries = [entry for item in content for entry in _ungrouped(item)]
    return [_listed(entry, f"tool {number} of {file}") for number, entry in enumerate(entries, 1)]


def read_tool(listed: ListedTool) -> ImportedTool:
    with naming(listed.place):
        if listed.name == SUBMIT:
            hint = "rename it, or leave it out with `except`"
            raise Fault("cannot be imported: `submit` is how an agent ends the episode", hint)
        return listed.read()


def _ungrouped(item: Value) -> list[Value]:
    groups = (item[key] for key in _GROUPS if isinstance(item, dict) and isinstance(item.get(key), list))
    return next(groups, [item])


def _listed(entry: Value, place: str) -> ListedTool:
    if isinstance(entry, dict) and isinstance(entry.get("function"), dict):
        entry = entry["function"]
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str) or not entry["name"]:
        raise Fault(f"{place} has no name", _SHAPES)
    return ListedTool(entry["name"], f"{place} (`{entry['name']}`)", partial(_tool, entry))


def _tool(entry: dict[str, Value]) -> ImportedTool:
    parameters = next(filter(None, map(entry.get, _PARAMETERS)), {"type": "object", "properties": {}})
    structured, response, annotations = (entry.get(key) for key in ("outputSchema", "response", "annotations"))
    # `response` is BFCL's and Gemini's word. Other lists keep a sample reply under it.
    is_schema = isinstance(response, dict) and "type" in response and response.keys() & {"properties", "items"}
    returns = entry.get("replySchema") or structured or (response if is_schema else None)
    return ImportedTool(
        entry["name"],
        str(entry.get("description") or ""),
        _standard(parameters),
        _standard(returns) if returns else None,
        read_only=isinstance(annotations, dict) and annotations.get("readOnlyHint") is True,
        may_answer_in_text=bool(structured) and returns is structured,
    )


def _standard(schema: Any) -> JsonSchema:
    """A schema that names its draft and keeps to it stays as it was written."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise Fault("has a schema that is not a JSON Schema object")
    rewriter = Rewriter()
    rewritten: JsonSchema = rewriter.rewritten(schema)
    result = schema if "$schema" in schema and not rewriter.met_nullable and _keeps_to_its_draft(schema) else rewritten
    for reference in rewriter.references:
        if not isinstance(follow(reference, result), dict | bool):
            raise Fault(f"refers to `{reference}`, which is not in its schema", "put it under `$defs`")
    return result


def _keeps_to_its_draft(schema: JsonSchema) -> bool:
    from jsonschema.validators import Draft3Validator, Draft202012Validator, validator_for

    draft = validator_for(schema, Draft202012Validator)
    # The rest of our code reads `required` as a list, which in draft 3 it is not.
    return draft is not Draft3Validator and draft(draft.META_SCHEMA).is_valid(schema)
