"""A tool, with its schema and its defaults."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from scenario_compiler.analysis.symbols import Local
from scenario_compiler.analysis.tool_specs import ToolSpec
from scenario_compiler.checks.schemas import record_schema
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, plain
from scenario_compiler.evaluator.frame import Code
from scenario_compiler.evaluator.statements import Compiler
from scenario_compiler.schema.validation import JsonSchema, Validator, is_nullable
from scenario_compiler.syntax import nodes

_CURSOR = {
    "anyOf": [{"type": "string"}, {"type": "null"}],
    "description": "The `next_cursor` of an earlier reply, to get the next page.",
}


class Tool:
    def __init__(self, spec: ToolSpec, compiler: Compiler, evaluate: Callable[[nodes.Expr], Value]) -> None:
        source = spec.source
        self.name = spec.name
        self.builtin = spec.builtin
        self.extends_builtin = spec.extends_builtin
        self.service = spec.service
        self.talks = spec.talks
        self.paginated = spec.paginated
        self.read_only = spec.read_only
        self.argument_rule = spec.argument_rule
        self.key = key_of("tool", spec.name)
        self.replaces: Tool | None = Tool(spec.replaces, compiler, evaluate) if spec.replaces else None
        self.description: str = source.description or (self.replaces.description if self.replaces else "")
        self.node = source if isinstance(source, nodes.Tool) else None
        self.code = spec.code  # The declaration that holds its statements.
        self._spec = spec
        self._compiler = compiler
        if isinstance(source, nodes.Tool):
            schemas = compiler.analysis.schemas
            self.own_parameters = _parameters(source, schemas, evaluate)
            returns = schemas[source.returns] if source.returns else None
        else:
            self.own_parameters, returns = source.parameters, source.returns
        self.returns = Validator(returns) if returns else None
        self.may_answer_in_text = not isinstance(source, nodes.Tool) and source.may_answer_in_text
        converts = self.argument_rule == "coerced"
        self.arguments = Validator(self.own_parameters, fill_nulls=self.node is not None, converts=converts)
        properties = self.own_parameters.get("properties", {})
        self.defaults = {name: s.get("default") if isinstance(s, dict) else None for name, s in properties.items()}
        if self.node:  # A record in a default gains its nullable fields, as one that the agent sends does.
            self.defaults = self.arguments.coerce(self.defaults)

    @cached_property
    def parameters(self) -> JsonSchema:
        """As the agent sees them."""
        own = self.own_parameters
        return {**own, "properties": {**own.get("properties", {}), "cursor": _CURSOR}} if self.paginated else own

    @cached_property
    def body(self) -> Code | None:
        return self._compiler.block(self.code.body) if self.code else None

    @cached_property
    def locals(self) -> dict[str, Local]:
        return {key: self._compiler.local(name) for key, name in self._spec.local_names.items()}

    def definition(self) -> dict[str, Value]:
        """In OpenAI's format. It is the caller's own copy."""
        function = {"name": self.name, "description": self.description, "parameters": plain(self.parameters)}
        return {"type": "function", "function": function}


def _parameters(
    node: nodes.Tool, schemas: dict[nodes.TypeExpr, JsonSchema], evaluate: Callable[[nodes.Expr], Value]
) -> JsonSchema:
    properties: dict[str, JsonSchema] = {}
    for parameter in node.parameters:
        schema = dict(schemas[parameter.type]) if parameter.type else {}
        if parameter.description:
            schema["description"] = parameter.description
        if parameter.default:
            default = evaluate(parameter.default)
            if default is None and schema.keys() - {"description"} and not is_nullable(schema):
                hint = f"write `{parameter.type.span.text}?` for a type that may be null" if parameter.type else None
                raise EvaluationError(parameter.default.span, f"`{parameter.name.id}` cannot default to null", hint)
            if complaint := Validator(schema).complaint(default):
                raise EvaluationError(parameter.default.span, f"this default does not fit its type: {complaint}")
            schema["default"] = default
        properties[parameter.name.id] = schema
    return record_schema(properties, [n for n, s in properties.items() if "default" not in s and not is_nullable(s)])
