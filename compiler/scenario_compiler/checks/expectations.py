"""Holds the fields of declarations, and the arguments of tool calls, to what each needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from scenario_compiler.analysis import types as t
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.tool_specs import ToolSpec
from scenario_compiler.analysis.types import kinds
from scenario_compiler.checks.calls import (
    BY_NAME,
    arguments_by_name,
    builtin_called,
    check_tool_name,
    is_by_name,
    tool_name,
)
from scenario_compiler.checks.inference import Inference
from scenario_compiler.checks.literals import UNKNOWN, literal, text_of
from scenario_compiler.checks.toolset import tools_of
from scenario_compiler.core.values import Value, preview
from scenario_compiler.schema.validation import JsonSchema, Validator, type_text
from scenario_compiler.syntax import nodes


class Need(NamedTuple):
    noun: str
    kinds: frozenset[str]
    fits: Callable[[Value], bool] = lambda value: True
    """Asked only of a value of one of those kinds, or of null."""
    hint: str | None = None


def _count(least: int) -> Need:
    return Need(f"a whole number from {least}", kinds("int"), lambda value: value is not None and value >= least)


def _optional(need: Need) -> Need:
    return need._replace(kinds=need.kinds | {"null"}, fits=lambda value: value is None or need.fits(value))


def _is_share(value: Value) -> bool:
    return value is not None and 0 <= value <= 1


def _are_calls(value: Value) -> bool:
    return all(type(call) is int and call >= 1 for call in (value if isinstance(value, list) else [value]))


def _are_names(value: Value) -> bool:
    return value is not None and all(isinstance(name, str) for name in value)


def _given(value: Value) -> bool:
    return value is not None


_FLAG = Need("true or false", kinds("bool int"))
_CONDITION = Need("a condition", t.DATA, lambda value: not isinstance(value, str), "write it without quotes")
_TRIGGER = {
    "when": _CONDITION,
    "until": _CONDITION,
    "calls": _optional(Need("a call's number from 1, a range or a list of them", kinds("int list"), _are_calls)),
    "every": _optional(_count(1)),
    "chance": _optional(Need("a probability from 0 to 1", t.NUMERIC, _is_share)),
    "limit": _optional(_count(0)),
    "effect": Need(
        "an effect", kinds("effect failure"), _given, "to make the call fail with a reply, write `fail(reply)`"
    ),
}
SERVICE_FIELDS = {
    "with": Need("a record of the service's arguments", kinds("record"), _given),
    "errors": Need('a list of the names of exceptions, such as `["ValueError"]`', kinds("list"), _are_names),
    "timeout": Need("a number of seconds above 0", t.NUMERIC, lambda value: value is not None and value > 0),
}
_GRADE, _GRADING = t.NUMERIC, 'write a condition, or `judge("…")` to have a model grade it'
_NEEDS: dict[type, dict[str, Need]] = {
    nodes.Perturb: _TRIGGER,
    nodes.Event: _TRIGGER,
    nodes.Service: SERVICE_FIELDS,
    nodes.Task: {"max_turns": _count(1), "idle_ok": _FLAG},
    nodes.User: {"opens": _FLAG, "ends": _FLAG},
    nodes.Screen: {"when": _CONDITION, "narrate": _FLAG},
    nodes.World: {"variants": _count(1), "narrate": _FLAG},
    nodes.Page: {
        **dict.fromkeys(["listed", "outdated", "unreliable"], _CONDITION),
        "mirrors": Need("a list of URLs", kinds("list")),
        "part_words": _optional(_count(1)),
    },
    nodes.Reward: {
        "when": _CONDITION,
        "score": Need("true, false or a number from 0 to 1", _GRADE, _is_share, _GRADING),
        "gate": Need("true or false", _GRADE, lambda value: value in (0, 1), _GRADING),
        "weight": Need("a number from 0", t.NUMERIC, lambda value: value is not None and value >= 0),
    },
}
_ROWS = Need("a list of records", kinds("list"))


def check_fields(block: nodes.Block, inference: Inference) -> None:
    needs = _NEEDS.get(type(block), {})
    for entry in block.entries:
        if entry.name.id in needs and (entry.value in inference.analysis.units or isinstance(block, nodes.Page)):
            _hold(f"`{entry.name.id}`", entry.value, needs[entry.name.id], inference)
        elif isinstance(block, (nodes.Hidden, nodes.Task)):
            inference.need(entry.value, t.DATA, "{} is not data, so it cannot be stored or shown")
    if isinstance(block, nodes.Perturb) and (effect := block.get("effect")):
        for call in effect.find(nodes.Call):
            if builtin_called(call, inference.analysis) == "partial":
                _check_partial(call, block, inference)
    for entity in block.entities if isinstance(block, nodes.World) else ():
        if size := entity.count or entity.rows:
            _hold(f"`{entity.name.id}`", size, _count(0) if entity.count else _ROWS, inference)


def check_condition(node: nodes.Require | nodes.Invariant | nodes.Expect, inference: Inference) -> None:
    hint = (
        "write it without quotes, or use a `rule` for prose" if isinstance(node, nodes.Invariant) else _CONDITION.hint
    )
    _hold(f"`{type(node).__name__.lower()}`", node.condition, _CONDITION._replace(hint=hint), inference)


def check_retry(node: nodes.Retry, inference: Inference) -> None:
    _hold("`retry`", node.times, _count(1), inference)


def _hold(what: str, node: nodes.Expr, need: Need, inference: Inference) -> None:
    found, value = inference.of(node), literal(node, inference.analysis)
    if value is not UNKNOWN:
        found = t.OF_CLASS.get(type(value)) or (t.LIST if isinstance(value, list) else t.RECORD)
    if need.kinds == t.DATA and not isinstance(node, nodes.Literal):
        value = UNKNOWN  # A constant that holds text is as good a condition as any.
    is_wrong_kind = found.cannot_be(need.kinds)
    if is_wrong_kind or (value is not UNKNOWN and not need.fits(value)):
        shown = found.noun if value is UNKNOWN else preview(value, 40)
        hint = need.hint if is_wrong_kind or not isinstance(value, (int, float)) else None
        inference.report.error(node.span, f"{what} needs {need.noun}, not {shown}", hint)


def _check_partial(call: nodes.Call, perturb: nodes.Perturb, inference: Inference) -> None:
    analysis = inference.analysis
    written = next((entry.value for entry in call.keywords if entry.name.id == "arg"), None)
    written = call.arguments[0] if call.arguments else written
    name, args = text_of(written), inference.variables.args(perturb)
    if written is None or name is None or args.fields is None or args.rest or not analysis.is_own(call):
        return
    lists = [field for field, found in args.fields.items() if "list" in found.kinds]
    if name not in lists and not analysis.report.is_full:
        tools = tools_of(perturb, analysis)
        which = f"`{tools[0]}` has no" if len(tools) == 1 else "none of these tools has a"
        hint = analysis.report.suggestion(name, lists) or (f"`partial` takes {listed(lists)}" if lists else None)
        analysis.report.error(written.span, f"{which} list argument `{name[:80]}`", hint)


def check_tool_arguments(call: nodes.Call, inference: Inference) -> None:
    """Of a call in a script or an example, by the rule that the runtime holds an agent to."""
    analysis, name = inference.analysis, tool_name(call.callee)
    tool = analysis.tools.get(name.id) if name else None
    if is_by_name(call, analysis) and analysis.one(nodes.Header):
        _check_call_by_name(call, inference)
    if tool is None or tool.argument_rule == "unchecked" or analysis.report.is_full:
        return
    given = arguments_by_name(call, tool.names)
    values = {key: value for key, node in given.items() if (value := literal(node, analysis)) is not UNKNOWN}
    converts = tool.argument_rule == "coerced"
    is_builtin = tool.extends_builtin and converts
    if is_builtin:
        values = analysis.domain.repair(tool.name, values) if len(values) == len(given) else {}
    for key, node in given.items():
        schema = _schema_of(tool, key, inference)
        if schema is None:
            continue
        found, value = inference.of(node), values.get(key)
        validator = Validator(schema, converts=converts)
        complaint = None if value is None else validator.complaint(validator.coerce(value))
        if complaint or (not is_builtin and found.cannot_be(t.of_schema(schema).kinds | _COERCED | _as_whole(schema))):
            written = tool.declared[key].type if key in tool.declared else None
            wanted = " ".join(written.span.text.split()) if written else type_text(schema, schema)
            shown = found.noun if value is None else preview(value, 40)
            is_plain = written is not None and "type" in schema and not isinstance(written, nodes.NamedType)
            hint = complaint if isinstance(value, (list, dict)) or not (is_plain or wanted in _PLAIN_TYPES) else None
            analysis.report.error(node.span, f"`{tool.name}` needs `{wanted[:80]}` for `{key}`, not {shown}", hint)


def _check_call_by_name(call: nodes.Call, inference: Inference) -> None:
    given = arguments_by_name(call, BY_NAME)
    if name := given.get("name"):
        inference.need(name, kinds("text"), "`call` needs a tool's name, not {}")
        if (text := text_of(name)) not in (None, "submit"):
            check_tool_name(nodes.Name(name.span, text), inference.analysis)
    if arguments := given.get("arguments"):
        inference.need(arguments, kinds("record entity text null"), "`call` needs a record of arguments, not {}")


_PLAIN_TYPES = ("str", "int", "float", "bool")
_COERCED = kinds("text date entity")  # Text is read as JSON where no text is allowed.


def _as_whole(schema: JsonSchema) -> frozenset[str]:
    return t.NUMBER.kinds if "int" in t.of_schema(schema).kinds else frozenset()


def _schema_of(tool: ToolSpec, name: str, inference: Inference) -> JsonSchema | None:
    if isinstance(tool.source, nodes.Tool):
        written = tool.declared[name].type if name in tool.declared else None
        return inference.analysis.schemas.get(written) if written else None
    whole = tool.source.parameters
    schema = whole.get("properties", {}).get(name)
    if not isinstance(schema, dict) or "$ref" in repr(schema):
        return None
    return {**schema, "$schema": whole["$schema"]} if "$schema" in whole else schema
