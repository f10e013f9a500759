"""Turns the language's types into JSON Schema."""

from __future__ import annotations

from scenario_compiler import limits
from scenario_compiler.checks.analysis import Analysis
from scenario_compiler.errors import Fault
from scenario_compiler.symbols import Module
from scenario_compiler.syntax import nodes
from scenario_compiler.validation import JsonSchema, is_nullable, json_type
from scenario_compiler.values import measure

_SIMPLE: dict[str, JsonSchema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "any": {},
    "list": {"type": "array", "items": {}},
    "dict": {"type": "object"},
}
_SLIPS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}


class SchemaBuilder:
    def __init__(self, analysis: Analysis) -> None:
        self.report = analysis.report
        self.built = analysis.schemas
        self._open: list[nodes.TypeAlias] = []
        self._depth = 0

    def build(self, node: nodes.TypeExpr, module: Module) -> JsonSchema:
        if node not in self.built:
            self._depth += 1
            try:
                if self._depth > 2 * limits.NESTING:
                    raise Fault(f"this type is past the nesting limit of {limits.NESTING}")
                schema = getattr(self, f"_{type(node).__name__}")(node, module)
                if self._depth == 1 and measure(schema) > 100_000:
                    raise Fault("this type is past the limit of 100,000 parts")
            except Fault as fault:
                self.report.error(node.span, fault.message)
                schema = {}
            self._depth -= 1
            self.built[node] = schema
        return self.built[node]

    def build_alias(self, alias: nodes.TypeAlias, module: Module) -> JsonSchema:
        if alias in self._open:
            cycle = " -> ".join(other.name.id for other in [*self._open[self._open.index(alias) :], alias])
            self.report.error(alias.name.span, f"the type `{alias.name.id}` depends on itself, in a cycle: {cycle}")
            return {}
        self._open.append(alias)
        schema = self.build(alias.type, module)
        self._open.pop()
        return schema

    def _NamedType(self, node: nodes.NamedType, module: Module) -> JsonSchema:
        if node.module:
            imported = module.symbols.get(node.module.id)
            if imported is None or imported.module is None:
                if not module.may_lack(node.module.id):
                    self.report.unknown("module", node.module, [n for n, s in module.symbols.items() if s.module])
                return {}
            module = imported.module
        name = node.name.id
        if name in module.types:
            return self.build_alias(module.types[name], module)
        if name in _SIMPLE and not node.module:
            return _SIMPLE[name]
        if name in _SLIPS:
            self.report.error(node.span, f"unknown type `{name}`", f"did you mean `{_SLIPS[name]}`?")
        elif not module.may_lack(name):
            self.report.unknown("type", node.name, [*module.types, *_SIMPLE])
        return {}

    def _ContainerType(self, node: nodes.ContainerType, module: Module) -> JsonSchema:
        item = self.build(node.item, module)
        if node.name.id == "list":
            return {"type": "array", "items": item}
        if node.name.id == "dict":
            return {"type": "object", "additionalProperties": item}
        hint = (
            "write `T?` for a value that may be null" if node.name.id == "Optional" else "write `list[T]` or `dict[T]`"
        )
        self.report.unknown("type", node.name, ["list", "dict"], hint)
        return {}

    def _RecordType(self, node: nodes.RecordType, module: Module) -> JsonSchema:
        self.report.distinct("the field", [field.name for field in node.fields])
        properties = {field.name.id: self.build(field.type, module) for field in node.fields}
        return record_schema(properties, [name for name, schema in properties.items() if not is_nullable(schema)])

    def _RangeType(self, node: nodes.RangeType, module: Module) -> JsonSchema:
        if node.low > node.high:
            self.report.error(node.span, "this range is empty", f"write `{node.high}..{node.low}`")
        whole = isinstance(node.low, int) and isinstance(node.high, int)
        return {"type": "integer" if whole else "number", "minimum": node.low, "maximum": node.high}

    def _LiteralType(self, node: nodes.LiteralType, module: Module) -> JsonSchema:
        return {"type": "null"} if node.value is None else {"type": json_type(node.value), "enum": [node.value]}

    def _UnionType(self, node: nodes.UnionType, module: Module) -> JsonSchema:
        options: list[JsonSchema] = []
        for written in node.options:
            schema = self.build(written, module)
            for option in schema.get("anyOf", [schema]):
                if "enum" in option and options and "enum" in options[-1] and options[-1]["type"] == option["type"]:
                    options[-1] = {**option, "enum": list(dict.fromkeys(options[-1]["enum"] + option["enum"]))}
                elif option.get("type") != "null" or option not in options:
                    options.append(option)
        return options[0] if len(options) == 1 else {"anyOf": options}


def record_schema(properties: dict[str, JsonSchema], required: list[str]) -> JsonSchema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
