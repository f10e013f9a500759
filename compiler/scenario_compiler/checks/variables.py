"""The types of names: declarations, locals, entities' fields and what the runtime provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scenario_compiler.analysis import types as t
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import TASK_DEFAULTS
from scenario_compiler.analysis.symbols import Local, Symbol
from scenario_compiler.analysis.tool_specs import ToolSpec
from scenario_compiler.analysis.types import ANY, Type
from scenario_compiler.checks import operators
from scenario_compiler.checks.toolset import tools_of
from scenario_compiler.checks.writes import Writes
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.checks.inference import Inference

_DEEPEST = 30  # A name's type is worked out when it is first needed, unless the stack is already this deep.
_ANY_TEXT = Type(t.kinds("text date entity"))  # A `fn` has no way to say "date" or "entity".
_BODIES = (nodes.Tool, nodes.Implement, nodes.Command)
_PROGRAM_ARGS = {"argv": t.list_of(t.TEXT), "stdin": t.TEXT, "cwd": t.TEXT, "env": t.RECORD}
_SIMPLE = {
    **dict.fromkeys(["observation", "reply", "screen", "target"], t.TEXT),
    "turn": t.INT,
    "index": t.INT,
    "clock": t.NUMBER,
    "failed": t.BOOL,
    "result": ANY,
    "reward": Type(t.kinds("float null")),
}


class Variables:
    def __init__(self, analysis: Analysis, inference: Inference) -> None:
        self.analysis = analysis
        self.inference = inference
        self.writes = Writes(analysis)
        self._known: dict[Any, Type] = {}
        main = analysis.main
        self._doubtful = {word for module in analysis.modules for word in module.doubtful}
        self._is_whole = analysis.one(nodes.Header) is not None and not main.incomplete and not main.doubtful

    def _once(self, key: Any, work: Callable[[Any], Type]) -> Type:
        if key not in self._known:
            if self.inference.depth > _DEEPEST:
                return ANY
            self._known[key] = ANY  # What a cycle meets.
            self._known[key] = t.known(work(key))
        return self._known[key]

    def forget(self) -> None:
        self._known.clear()

    # Declarations

    def symbol(self, symbol: Symbol) -> Type:
        """Of its value; for a `fn`, of what it gives."""
        found = self.analysis.types[symbol.name] = self._once(symbol, self._symbol)
        return found

    def _symbol(self, symbol: Symbol) -> Type:
        node, of = symbol.node, self.inference.of
        if symbol.name.id in self._doubtful:
            return ANY
        if isinstance(node, nodes.Param):
            return self._param(node)
        if isinstance(node, nodes.Each):
            hint = "write `values(record)` or `keys(record)`" if "record" in of(node.items).kinds else None
            return self.inference.need(node.items, t.kinds("list"), "`each` needs a list, not {}", hint).each
        if isinstance(node, nodes.Entity):
            return t.list_of(_entity(node))
        if isinstance(node, nodes.Fn):
            return of(node.body) if node.body else ANY
        if not isinstance(node, (nodes.Constant, nodes.Entry)):
            return Type(t.kinds("world")) if symbol.kind == "world" else ANY
        first = of(node.value)
        found = self._after_writes(symbol, first) if symbol.kind == "state" else first
        if symbol not in self.changed_outside:
            return found
        is_empty = t.NOTHING in (first.item, first.rest)  # A model may put anything in place of an empty collection.
        return ANY if is_empty else _given_as_json(found)

    @cached_property
    def changed_outside(self) -> set[Any]:
        """The state that a model, or a domain's own tool, may change."""
        tracked = {self.analysis.meanings.get(name) for node in self.analysis.each(nodes.Track) for name in node.names}
        return tracked | set(self.analysis.domain_state)

    def _param(self, node: nodes.Param) -> Type:
        default = self.inference.of(node.default)
        if node.type is None or "date" in default.kinds:
            return _given_as_json(default) if default.kinds != t.INT.kinds else t.INT
        return t.of_schema(self.analysis.schemas.get(node.type))

    def _after_writes(self, variable: Symbol | Local, first: Type) -> Type:
        assigns, of = self.writes.direct.get(variable, ()), self.inference.of
        whole = [assign for assign in assigns if isinstance(assign.target, nodes.Name)]
        found = t.join([first, *(of(assign.value) for assign in whole if assign.op == "=")])
        updates = [operators.arithmetic(a.op[0], found, of(a.value)) or found for a in whole if a.op != "="]
        found = t.join([found, *updates])
        if stored := [of(a.value) if a.op == "=" else ANY for a in assigns if isinstance(a.target, nodes.Index)]:
            value = t.join(stored)
            found = t.join([found, Type(found.kinds, value, {}, value)])
        return found.outline if variable in self.writes.blurred else found

    # Locals

    def local(self, local: Local) -> Type:
        found = self.analysis.types[local.name] = self._once(local, self._local)
        return found

    def _local(self, local: Local) -> Type:
        unit = self.analysis.within[local.name]
        if local.name.id in self._doubtful:
            return ANY
        first = t.join([self._bound(local.name.id, source, unit) for source in self.analysis.sources[local]])
        found = self._after_writes(local, first)
        return found.outline if unit in self.writes.blurred else found

    def _bound(self, name: str, source: nodes.Node, unit: nodes.Node) -> Type:
        if isinstance(source, nodes.Parameter):
            tool = self.analysis.tools.get(unit.name.id) if isinstance(unit, nodes.Tool) else None
            if tool and tool.argument_rule == "unchecked":
                return ANY
            return self._parameter(source, _ANY_TEXT if isinstance(unit, nodes.Fn) else t.TEXT)
        if isinstance(source, nodes.Command):
            return _PROGRAM_ARGS[name]
        if isinstance(source, nodes.Implement):
            return (self.args(source).fields or {}).get(name, ANY)
        assert isinstance(source, (nodes.Let, nodes.For, nodes.Clause))
        of = self.inference.of
        return _unpacked(
            name, source.pattern, of(source.value) if isinstance(source, nodes.Let) else of(source.items).each
        )

    def _parameter(self, node: nodes.Parameter, text: Type) -> Type:
        return t.of_schema(self.analysis.schemas.get(node.type), text) if node.type else ANY

    def declared(self, parameter: nodes.Parameter) -> Type:
        """What a `fn` says that it takes."""
        return self._once(parameter, lambda node: self._parameter(node, _ANY_TEXT))

    # Entities

    def cell(self, entity: nodes.Entity, name: str) -> Type | None:
        """None if the kind has no such field."""
        if value := self._columns[entity].get(name):
            return self._once(value, self.inference.of)
        rows = self.rows(entity)
        return ANY if rows.fields is None or rows.rest else rows.fields.get(name)

    def cell_names(self, entity: nodes.Entity) -> list[str]:
        return [*(self.rows(entity).fields or ()), *self._columns[entity]]

    def rows(self, entity: nodes.Entity) -> Type:
        """The record that each entity of the kind starts from."""
        if entity.rows is None:
            return t.record_of({})
        row = self._once(entity.rows, self.inference.of).each
        return t.record_of({"name": t.TEXT}) if row.kinds == {"text"} else row if row.kinds == {"record"} else ANY

    @cached_property
    def _columns(self) -> dict[nodes.Entity, dict[str, nodes.Expr]]:
        entities = [entity for world in self.analysis.each(nodes.World) for entity in world.entities]
        return {entity: {entry.name.id: entry.value for entry in entity.entries} for entity in entities}

    # What the runtime provides

    def context(self, name: str, node: nodes.Expr) -> Type:
        if name in _SIMPLE:
            return _SIMPLE[name]
        unit = self.analysis.within.get(node)
        block = self._blocks.get(unit, unit) if name in ("self", "args") else None
        if name == "self":
            return _entity(block) if isinstance(block, nodes.Entity) else ANY
        if isinstance(block, _BODIES) or (isinstance(block, nodes.Block) and self._is_aimed(block, unit)):
            return self.args(block)
        found = self.args(None) if name == "args" else self._once(name, self._episode)
        # A module may speak of tools and state that only some of the scenarios that use it have.
        return found if self.analysis.is_own(node) else found.outline

    def _is_aimed(self, trigger: nodes.Block, unit: nodes.Node | None) -> bool:
        """Whether this part of it meets only the calls in its `on`. An `until` that asks which tool meets all."""
        until = trigger.get("until")
        asks_which = until is not None and unit is until and "tool" in self.analysis.uses(until).context
        return trigger.get("on") is not None and not asks_which

    @cached_property
    def _blocks(self) -> dict[Any, nodes.Block]:
        """The trigger or entity that each unit is part of."""
        blocks: list[nodes.Block] = [*self.analysis.each(nodes.Perturb), *self.analysis.each(nodes.Event)]
        blocks += self._columns
        return {unit: b for b in blocks for unit in (*b.dos, *(entry.value for entry in b.entries))}

    def _episode(self, name: str) -> Type:
        analysis = self.analysis
        if name == "tool":
            return self._names([*analysis.tools, *analysis.programs])
        if name == "fired":
            return t.list_of(self._names(node.name.id for node in analysis.each(nodes.Perturb)))
        if name == "task":
            return t.record_of(dict.fromkeys(TASK_DEFAULTS, ANY))
        if name == "initial":
            state = {key: self.symbol(s) for key, s in analysis.main.symbols.items() if s.kind == "state"}
            return t.record_of(state) if self._is_whole else t.RECORD
        call = {"tool": self._names(name for name, tool in analysis.tools.items() if not tool.for_user)}
        call["fired"] = self._once("fired", self._episode)
        call["args"] = self.args(None)
        call |= {field: _SIMPLE[field] for field in ("turn", "clock", "failed", "observation", "result")}
        return t.list_of(t.record_of(call))

    def _names(self, names: Iterable[str]) -> Type:
        return t.one_of(names) if self._is_whole else t.TEXT

    def args(self, place: nodes.Named | None) -> Type:
        """Of the calls that a trigger or a body meets, or of all calls."""
        return self._once(place, self._args)

    def _args(self, place: nodes.Named | None) -> Type:
        tools = self.analysis.tools
        if isinstance(place, nodes.Block) and place.get("on") is None:
            return self.args(None)
        names = (
            tools
            if place is None
            else tools_of(place, self.analysis)
            if isinstance(place, nodes.Block)
            else [place.name.id]
        )
        is_sure = self._is_whole or (isinstance(place, _BODIES) and not self._doubtful)
        known = tools.keys() | self.analysis.programs.keys()
        if not is_sure or place in self.analysis.misaimed or not known.issuperset(names):
            return t.RECORD
        program = t.record_of(_PROGRAM_ARGS)
        return t.join([self._once(tools[name], self._arguments_of) if name in tools else program for name in names])

    def _arguments_of(self, tool: ToolSpec) -> Type:
        if tool.argument_rule == "unchecked":
            return t.RECORD
        if isinstance(tool.source, nodes.Tool):
            fields = {p.name.id: self._parameter(p, t.TEXT) for p in tool.source.parameters}
        elif tool.is_open or not tool.source.parameters.keys().isdisjoint(("allOf", "anyOf", "oneOf", "$ref")):
            return t.RECORD
        else:
            properties = tool.source.parameters["properties"]
            fields = {name: t.join([t.of_schema(schema), t.NULL]) for name, schema in properties.items()}
            if tool.source.parameters.get("additionalProperties"):
                return t.record_of(fields, ANY)
        return t.record_of(fields | ({"cursor": t.join([t.TEXT, t.NULL])} if tool.paginated else {}))


def _entity(node: nodes.Entity) -> Type:
    return Type(t.kinds("entity"), entity=node)


def _given_as_json(first: Type) -> Type:
    """A value that comes from outside keeps the JSON kind of the first, and no more."""
    if "null" in first.kinds:
        return ANY
    families = (t.NUMBER.kinds, t.kinds("date entity"))
    numbers, texts = (not first.kinds.isdisjoint(family) for family in families)
    return Type(first.kinds.union(t.NUMBER.kinds if numbers else (), ["text"] * texts))


def _unpacked(name: str, pattern: nodes.Expr, whole: Type) -> Type:
    """The type of one of a pattern's names."""
    if not isinstance(pattern, nodes.ListOf):
        return whole if isinstance(pattern, nodes.Name) and pattern.id == name else t.NOTHING
    if len(pattern.items) > 8 or "list" not in whole.kinds:
        return ANY
    parts = whole.parts if whole.parts and len(whole.parts) == len(pattern.items) else [whole.each] * len(pattern.items)
    return t.join([_unpacked(name, item, part) for item, part in zip(pattern.items, parts, strict=True)])
