"""Turns the language's types into JSON Schema."""

from __future__ import annotations

from itertools import chain, groupby

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.symbols import Module
from scenario_compiler.core import limits
from scenario_compiler.core.errors import Fault
from scenario_compiler.schema.validation import JsonSchema, is_nullable, json_type
from scenario_compiler.syntax import nodes

_SIMPLE: dict[str, JsonSchema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "any": {},
    "list": {"type": "array", "items": {}},
    "dict": {"type": "object"},
}
_MOST_PARTS = 100_000
_SLIPS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}


class SchemaBuilder:
    def __init__(self, analysis: Analysis) -> None:
        self.report = analysis.report
        self.built = analysis.schemas
        self._open: list[nodes.TypeAlias] = []
        self._depth = self._merged = 0
        self._sizes: dict[nodes.Node | None, int] = {}
        self._aliased: dict[nodes.Node, nodes.TypeExpr] = {}

    def build(self, node: nodes.TypeExpr, module: Module) -> JsonSchema:
        if node not in self.built:
            self._depth += 1
            try:
                if self._depth > 2 * limits.NESTING:
                    raise Fault(f"this type is past the nesting limit of {limits.NESTING}")
                schema = getattr(self, f"_{type(node).__name__}")(node, module)
                if self._size(node) > _MOST_PARTS:
                    raise Fault(f"this type is past the limit of {_MOST_PARTS:,} parts")
            except Fault as fault:
                self.report.error(node.span, fault.message)
                schema, self._sizes[node] = {}, 1
            self._depth -= 1
            self.built[node] = schema
        return self.built[node]

    def _size(self, node: nodes.TypeExpr) -> int:
        """How many parts it has when written out. An alias counts each time that it is named."""
        parts = [child.type if isinstance(child, nodes.FieldType) else child for child in node.children()]
        self._sizes[node] = 1 + sum(self._sizes.get(part, 0) for part in (*parts, self._aliased.get(node)))
        return self._sizes[node]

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
                    self.report.unknown("module", node.module, (n for n, s in module.symbols.items() if s.module))
                return {}
            module = imported.module
        name = node.name.id
        if name in module.types:
            self._aliased[node] = module.types[name].type
            return self.build_alias(module.types[name], module)
        if name in _SIMPLE and not node.module:
            return _SIMPLE[name]
        if name in _SLIPS:
            self.report.error(node.span, f"unknown type `{name}`", f"did you mean `{_SLIPS[name]}`?")
        elif not module.may_lack(name):
            self.report.unknown("type", node.name, chain(_SIMPLE, module.types))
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
        built = [self.build(written, module) for written in node.options]
        if self._size(node) > _MOST_PARTS or self._merged > 20 * _MOST_PARTS:
            return {}
        options: list[JsonSchema] = []
        has_null = False
        flat = (option for schema in built for option in schema.get("anyOf", [schema]))
        for kind, group in groupby(flat, key=lambda option: option["type"] if "enum" in option else None):
            if kind:
                options.append(self._one_enum(list(group)))
            for option in () if kind else group:
                is_null = option.get("type") == "null"
                options += [] if is_null and has_null else [option]
                has_null |= is_null
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _one_enum(self, options: list[JsonSchema]) -> JsonSchema:
        if len(options) == 1:
            return options[0]
        self._merged += sum(len(option["enum"]) for option in options)
        if self._merged > 20 * _MOST_PARTS:
            raise Fault(f"the file's types are past the limit of {20 * _MOST_PARTS:,} parts")
        return {**options[0], "enum": list(dict.fromkeys(value for option in options for value in option["enum"]))}


def record_schema(properties: dict[str, JsonSchema], required: list[str]) -> JsonSchema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
