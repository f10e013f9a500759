"""A program with its parameters set: all that is the same for every seed."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Diagnostic, did_you_mean
from scenario_compiler.core.dice import key_of
from scenario_compiler.core.errors import CompileError, EvaluationError, Fault
from scenario_compiler.core.json_text import parse_json
from scenario_compiler.core.values import Date, Value, check_data, freeze, measure, plain, preview
from scenario_compiler.data.host import Host
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.world import World
from scenario_compiler.program.banks import Banks
from scenario_compiler.program.tools import Tool
from scenario_compiler.schema.validation import JsonSchema, Validator, json_type, with_nulls
from scenario_compiler.syntax import nodes
from scenario_compiler.worlds.baked import serve_baked
from scenario_compiler.worlds.build import build_world

if TYPE_CHECKING:
    from scenario_compiler.program.program import Program


class Draw(NamedTuple):
    """One step in drawing an episode: a `let`, a `hidden` value, a field of `task`, or a `require`."""

    kind: str
    name: str
    key: int
    code: Code
    node: nodes.Node


class Binding:
    def __init__(self, program: Program, given: Mapping[str, Value]) -> None:
        self.program = program
        self.host = Host(program.files, program.functions)
        self.values: dict[str, Value] = {}
        self.initial: dict[str, Value] = {}
        self.params: dict[str, Value] = {}
        self.draws: list[Draw] = []
        self.rendered: dict[type, tuple[str, str]] = {}  # The shared sections of each kind of prompt.
        self.derived: dict[str, Any] = {}  # What the runtime works out from it once, such as who answers each tool.
        self._frame = Frame(0, self.host, self.values, self.initial, {})
        self._check_names(given)
        self._plan(given)
        self.banks = Banks(program.analysis.main, lambda items: self._run(self._draw("each", "", items)))
        self.all_tools = {
            name: Tool(spec, program.compiler, self.plain_value) for name, spec in program.analysis.tools.items()
        }
        self.user_tools = {name: tool for name, tool in self.all_tools.items() if program.analysis.tools[name].for_user}
        # The agent's: nothing that it is shown may come from `all_tools`.
        self.tools = {name: tool for name, tool in self.all_tools.items() if name not in self.user_tools}
        self.worlds = [symbol for symbol in program.analysis.order if symbol.kind == "world"]
        self.state_names = [name for name, symbol in program.analysis.main.symbols.items() if symbol.kind == "state"]

    def _check_names(self, given: Mapping[str, Value]) -> None:
        known = self.program.parameter_names
        for name in given:
            if name not in known:
                hint = did_you_mean(str(name), known) or (f"it has {listed(known)}" if known else "it has none")
                raise self.program.misuse(f"the scenario has no parameter `{name}`", hint)

    def _plan(self, given: Mapping[str, Value]) -> None:
        """Evaluates what the parameters decide, and lists the rest. Each `require` comes as early as it can."""
        analysis = self.program.analysis
        varying: dict[Symbol, int] = {}
        guarded: set[Symbol] = set()  # No seed changes them, but they wait for any `require` that may guard them.
        for symbol in analysis.order:
            if isinstance(symbol.node, nodes.Param):
                self.values[symbol.key] = self._parameter(symbol, symbol.node, given)
            elif isinstance(symbol.node, (nodes.Constant, nodes.Entry)):
                draw = self._draw(symbol.kind, symbol.key, symbol.node.value)
                is_seeded = symbol.uses.draws or any(o in varying and o not in guarded for o in symbol.uses.symbols)
                if is_seeded or (not symbol.fixed and analysis.one(nodes.Require)):
                    if not is_seeded:
                        guarded.add(symbol)
                    self.draws.append(draw if is_seeded else draw._replace(code=_once(draw.code)))
                    varying[symbol] = len(self.draws)
                else:
                    (self.initial if symbol.kind == "state" else self.values)[symbol.key] = self._run(draw)
            else:
                varying[symbol] = 0
        requires = [
            (
                max((varying.get(symbol, 0) for symbol in analysis.uses(node.condition).symbols), default=0),
                node.condition,
            )
            for node in analysis.each(nodes.Require)
        ]
        for position, condition in sorted(requires, key=lambda found: found[0])[::-1]:
            self.draws.insert(position, self._draw("require", condition.span.text, condition))

    def _draw(self, kind: str, name: str, node: nodes.Expr) -> Draw:
        code = self.program.compiler.expression(node)
        checked = _state(code) if kind == "state" else _data(code) if kind == "task" else code
        return Draw(kind, name, key_of(kind, name), checked, node)

    def _run(self, draw: Draw) -> Value:
        try:
            return self._frame.constant(draw.code(self._frame))
        except Fault as fault:
            raise placed(fault, draw.node.span) from None

    def plain_value(self, node: nodes.Expr) -> Value:
        """The value of code that sees only the parameters."""
        return plain(self._run(self._draw("task", "", node)))

    def _parameter(self, symbol: Symbol, node: nodes.Param, given: Mapping[str, Value]) -> Value:
        name = symbol.key
        default = self._run(self._draw("task", name, node.default))
        validator = Validator(self.program.analysis.schemas[node.type] if node.type else _schema_of(default))
        value = default
        if name in given:
            try:
                value = validator.coerce(parse_json(given_as_json(given[name])))
            except (TypeError, ValueError, RecursionError) as error:
                raise self._refuse(node, f"the value given for `{name}` is not JSON data: {error}") from None
        if complaint := validator.complaint(plain(value)):
            what = "the value given for" if name in given else "the default of"
            raise self._refuse(node, f"{what} `{name}` does not fit its type: {complaint}")
        if self.program.analysis.path_params.get(name, value) != value:
            message = f"`{name}` chooses the file of tools, so it can be set only when the scenario is loaded"
            raise self._refuse(node, f"{message}: use `load(params=)`, `--set` or `--params`")
        if node.type and isinstance(value, (list, dict)):
            value = with_nulls(value, validator.schema)
        if isinstance(default, Date) and (value := Date.read(value)) is None:
            raise self._refuse(node, f"`{name}` needs a date such as {default}, not {preview(given[name])}")
        if type(value) is int and validator.schema.get("type") == "number" and abs(value) < 2**53:
            value = float(value)
        if name in self.program.analysis.main.symbols:
            self.params[name] = plain(value)
        return freeze(value)

    def _refuse(self, node: nodes.Param, message: str) -> CompileError:
        return CompileError([Diagnostic(node.span, message)])

    def variants_of(self, symbol: Symbol) -> int:
        node = symbol.node
        assert isinstance(node, nodes.World)
        written = node.get("variants")
        variants = self.program.compiler.expression(written)(self._scratch()) if written else 1
        if type(variants) is not int or variants < 1:
            raise EvaluationError(
                (written or node).span, f"`variants` needs a whole number from 1, not {preview(variants)}"
            )
        return variants

    def world(self, symbol: Symbol, seed: int) -> World:
        variant = seed % self.variants_of(symbol)
        key = (symbol.key, variant, repr([self.values[other.key] for other in _parameters_under(symbol)]))
        return self.program.worlds.get(key, lambda: self._with_baked_pages(symbol, self.unbaked_world(symbol, seed)))

    def _with_baked_pages(self, symbol: Symbol, world: World) -> World:
        assert isinstance(symbol.node, nodes.World)
        written = symbol.node.get("baked")
        if written and (file := self.program.compiler.expression(written)(self._scratch())) is not None:
            try:
                if not isinstance(file, str):
                    raise Fault(f"`baked` needs a file's path, not {preview(file)}")
                serve_baked(world, world.derived["host"].data("load", file, written.span, None), file)
            except Fault as fault:
                raise placed(fault, written.span) from None
        return world

    def unbaked_world(self, symbol: Symbol, seed: int) -> World:
        """Built afresh, whether or not its file of baked pages exists yet."""
        node, variant = symbol.node, seed % self.variants_of(symbol)
        assert isinstance(node, nodes.World)
        values = {other.key: self.values[other.key] for other in symbol.uses.symbols if other.fixed}
        host = Host(self.program.files, self.program.functions)
        world = build_world(node, variant, self.program.compiler, host, values)
        world.derived["host"] = host
        return world

    def _scratch(self) -> Frame:
        return Frame(0, self.host, self.values, {}, {})


def _parameters_under(symbol: Symbol) -> list[Symbol]:
    """The parameters that a world depends on. Setting any other does not build it again."""
    found = {symbol: None}
    pending = [symbol]
    while pending:
        new = [other for other in pending.pop().uses.symbols if other.fixed and other not in found]
        found |= dict.fromkeys(new)
        pending += new
    return [other for other in found if other.kind == "param"]


def _data(code: Code) -> Code:
    def run(frame: Frame) -> Value:
        value = frame.weigh(code(frame))
        check_data(value)
        return value

    return run


def _state(code: Code) -> Code:
    """Episodes share the constants in their state, so those cost no steps, and may be as large as a loaded file."""

    def run(frame: Frame) -> Value:
        value = code(frame)
        if isinstance(value, (list, dict)):
            frame.spend(measure(value, constants=False))
            measure(value, most=limits.DATA_ITEMS)
        check_data(value)
        return value

    return run


def _once(code: Code) -> Code:
    """Code that keeps its value for later seeds, unless an `extern fn` may have had a part in it."""
    kept: list[tuple[Value, dict[str, None]]] = []

    def run(frame: Frame) -> Value:
        host = frame.host
        if kept:
            value, read = kept[0]
        else:
            # It has a budget of its own, so that the first seed to be drawn has as many steps left as any other.
            earlier, host.read, steps, frame.steps = host.read, {}, frame.steps, limits.STEPS
            value = frame.constant(code(frame))
            read, host.read, used, frame.steps = host.read, earlier, limits.STEPS - frame.steps, steps
            if host.calls:
                frame.spend(used)
            else:
                kept.append((value, read))
        host.read |= read
        return value

    return run


def _schema_of(default: Value) -> JsonSchema:
    return {} if default is None else {"type": json_type(default)}


def given_as_json(given: object) -> str:
    return json.dumps(given, default=_portable)


def _portable(value: object) -> Value:
    """What Python programs pass for plain data: dates, paths, ranges, and NumPy's numbers and arrays."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")
