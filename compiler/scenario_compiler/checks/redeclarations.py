"""Warns where a declaration quietly drops or hides something that the author cannot see from it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.tool_specs import ToolSpec
from scenario_compiler.core.diagnostics import Label
from scenario_compiler.schema.tool_files import ImportedTool
from scenario_compiler.schema.validation import JsonSchema, follow
from scenario_compiler.syntax import nodes

_MOST_NAMED = 5
_NOUNS = {
    "type": "type",
    "description": "description",
    "default": "default",
    **dict.fromkeys(["enum", "const"], "choices"),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], "range"),
    **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems"], "length"),
    **dict.fromkeys(["pattern", "format"], "format"),
    "items": "type of item",
    "properties": "fields",
}


def check_redeclarations(analysis: Analysis) -> None:
    for tool in analysis.tools.values():
        if tool.implementation:
            _hidden_names(tool, analysis)
        declared = tool.replaces if tool.implementation else tool
        old = declared.replaces.source if declared and declared.replaces else None
        if isinstance(tool.source, nodes.Tool) and isinstance(old, ImportedTool):
            lost = list(_losses(tool, tool.source, old, analysis))
            if lost:
                more = f", and {len(lost) - _MOST_NAMED} more" if len(lost) > _MOST_NAMED else ""
                message = f"declaring the imported `{tool.name}` again loses {', '.join(lost[:_MOST_NAMED])}{more}"
                written = tool.source.name.span.text
                hint = (
                    f"`implement {written} {{ … }}` keeps its schema; to replace it, list it in the import's `except`"
                )
                analysis.report.warning(tool.source.name.span, message, hint)


def _losses(tool: ToolSpec, node: nodes.Tool, old: ImportedTool, analysis: Analysis) -> Iterator[str]:
    for name, schema in old.parameters.get("properties", {}).items():
        parameter = tool.declared.get(name)
        if parameter is None:
            yield f"the argument `{name}`"
            continue
        own = analysis.schemas.get(parameter.type, {}) if parameter.type else {}
        kept = _said({**own, "description": parameter.description}, own, set())
        kept |= {"default"} if parameter.default else set()
        kept |= {"type"} if "choices" in kept else set()
        if lost := _said(schema, old.parameters, set()) - kept:
            yield f"the {' and '.join(sorted(lost))} of `{name}`"
    if old.returns and node.returns is None:
        yield "the type that it returns"
    if old.read_only and not tool.read_only and analysis.one(nodes.Track):
        yield "its read-only mark"


def _said(schema: Any, root: JsonSchema, followed: set[str]) -> set[str]:
    """The kinds of thing that a schema says of a value, or of the values inside it."""
    if not isinstance(schema, dict):
        return set()
    found = {noun for keyword, noun in _NOUNS.items() if schema.get(keyword) not in (None, "", {})}
    inner = [schema.get("items"), *schema.get("properties", {}).values()]
    inner += [option for keyword in ("anyOf", "oneOf", "allOf") for option in schema.get(keyword, ())]
    if "$ref" in schema and schema["$ref"] not in followed:
        followed.add(schema["$ref"])
        inner.append(follow(schema["$ref"], root))
    return found.union(*(_said(part, root, followed) for part in inner))


def _hidden_names(tool: ToolSpec, analysis: Analysis) -> None:
    """An `implement` does not list its arguments, so its author may mean the name that one of them hides."""
    assert tool.implementation
    symbols = analysis.main.symbols
    hiding = {analysis.meanings[name] for key, name in tool.local_names.items() if key in symbols}
    for name in tool.implementation.find(nodes.Name) if hiding else ():
        if (local := analysis.meanings.get(name)) in hiding:
            hiding.remove(local)
            message = f"`{name.id}` here is the argument of `{tool.name}`, which hides another `{name.id}`"
            hint = f"write `args.{name.id}` for the argument, or rename the other"
            analysis.report.warning(name.span, message, hint, (Label(symbols[name.id].name.span, "this is hidden"),))
