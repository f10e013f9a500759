"""A checked file, ready to draw episodes from."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.checks.passes import analyse
from scenario_compiler.core.caches import Recent
from scenario_compiler.core.diagnostics import Diagnostic, Source, Span, did_you_mean, whole_file
from scenario_compiler.core.errors import CompileError, Fault
from scenario_compiler.core.values import Value
from scenario_compiler.data.catalogue import family_source
from scenario_compiler.data.files import Files, source_from_text
from scenario_compiler.data.host import Functions
from scenario_compiler.evaluator.frame import Code
from scenario_compiler.evaluator.procedures import ProcedureCompiler
from scenario_compiler.evaluator.world import World
from scenario_compiler.program.binding import Binding, given_as_json
from scenario_compiler.program.screens import Screen
from scenario_compiler.program.triggers import Trigger
from scenario_compiler.syntax import nodes


def open_source(name: str, files: Files, text: str | None = None) -> Source:
    """The file `name`, or the family of the catalogue that has that name, or `text` under that name."""
    try:
        if text is None and f"source:{name}" not in files.contents:
            text = family_source(name)
        if text is not None:
            files.contents[f"source:{name}"] = source_from_text(name, text).text
        return files.source(name)
    except Fault as fault:
        raise CompileError([Diagnostic(whole_file(name), fault.message, fault.hint)]) from None


class Check(NamedTuple):
    """An invariant."""

    node: nodes.Expr
    code: Code
    timed: bool
    """It reads the turn or the clock, so it can break with no change to the state."""


class Program:
    """It never changes once made, apart from its caches, so threads can share it."""

    def __init__(self, analysis: Analysis, source: Source, files: Files, functions: Functions) -> None:
        self.analysis = analysis
        self.source = source
        self.files = files
        self.functions = functions
        self.domain = analysis.domain
        self.compiler = ProcedureCompiler(analysis)
        self.header = analysis.one(nodes.Header)
        self.name = self.header.name.id if self.header else ""
        self.worlds: Recent[World] = Recent(16)
        self._bindings: Recent[Binding] = Recent(64)

    @classmethod
    def compile(
        cls,
        source: Source,
        files: Files,
        functions: Functions | None = None,
        module: bool = False,
        params: Mapping[str, Value] | None = None,
    ) -> Program:
        """Raises `CompileError` with every fault in the file. A module is refused, unless `module` is set.

        Of `params`, it reads only those in the path of a file of tools. `bind` sets them all.
        """
        analysis = analyse(source, files, params)
        report = analysis.report
        if not module and not report.failed and analysis.one(nodes.Header) is None:
            message = "this file is a module, not a scenario: it has no `scenario` block"
            report.error(Span(source, 0, 0), message, "begin it with `scenario NAME { domain: mcp }`")
        if report.failed:
            raise CompileError(report.diagnostics)
        program = cls(analysis, source, files, dict(functions or {}))
        program._check_functions()
        return program

    def _check_functions(self) -> None:
        for name, function in self.functions.items():
            if name not in self.externs:
                message = f"the file declares no `extern fn {name}` or `extern service {name}`"
                raise self.misuse(message, did_you_mean(str(name), self.externs))
            if not callable(function):
                if name in self.services:
                    hint = "bind the class itself, and each episode gets its own instance"
                    raise self.misuse(f"what is bound to `{name}` is not a class or a function", hint)
                raise self.misuse(f"what is bound to `{name}` is not a function")

    def misuse(self, message: str, hint: str | None = None) -> CompileError:
        """The error for something wrong that the caller passed."""
        return CompileError([Diagnostic(whole_file(self.source.name), message, hint)])

    def bind(self, params: Mapping[str, Value] | None = None) -> Binding:
        given = params or {}
        try:
            # Not by `repr`, which rounds an array's numbers and leaves out the middle of a long one.
            key = given_as_json(sorted(given.items())) if given else ""
        except (TypeError, ValueError, RecursionError):
            return Binding(self, given)  # It says which parameter is at fault.
        return self._bindings.get(key, lambda: Binding(self, given))

    @cached_property
    def parameter_names(self) -> list[str]:
        return [node.name.id for node in self.analysis.each(nodes.Param)]

    def takes_text(self, parameter: str) -> bool:
        """Whether a parameter is declared as text, so that `007` typed for it must stay as it is."""
        node = next((node for node in self.analysis.each(nodes.Param) if node.name.id == parameter), None)
        if node and node.type:
            schema = self.analysis.schemas[node.type]
            return any(option.get("type") == "string" for option in schema.get("anyOf", [schema]))
        default = node.default if node else None
        return isinstance(default, nodes.FString) or (
            isinstance(default, nodes.Literal) and isinstance(default.value, str)
        )

    @cached_property
    def externs(self) -> list[str]:
        """All the names that the caller binds."""
        return [*self.extern_fns, *self.services]

    @cached_property
    def extern_fns(self) -> dict[str, nodes.Fn]:
        declared = (node for module in self.analysis.modules for node in module.declarations)
        return {node.name.id: node for node in declared if isinstance(node, nodes.Fn) and node.body is None}

    @cached_property
    def services(self) -> dict[str, nodes.Service]:
        return {node.name.id: node for node in self.analysis.each(nodes.Service)}

    @cached_property
    def perturbs(self) -> list[Trigger]:
        return [Trigger(node, self.analysis, self.compiler) for node in self.analysis.each(nodes.Perturb)]

    @cached_property
    def events(self) -> list[Trigger]:
        return [Trigger(node, self.analysis, self.compiler) for node in self.analysis.each(nodes.Event)]

    @cached_property
    def screens(self) -> dict[str, Screen]:
        return {node.name.id: Screen(node, self.compiler) for node in self.analysis.each(nodes.Screen)}

    @cached_property
    def invariants(self) -> list[Check]:
        conditions = [node.condition for node in self.analysis.each(nodes.Invariant)]
        return [
            Check(c, self.compiler.expression(c), bool(self.analysis.uses(c).context.keys() - {"initial"}))
            for c in conditions
        ]

    @cached_property
    def tracked(self) -> list[str]:
        return list(dict.fromkeys(name.id for node in self.analysis.each(nodes.Track) for name in node.names))

    @cached_property
    def remembers_calls(self) -> bool:
        """Whether some effect needs what the same call last returned."""
        return any("stale" in unit.uses.builtins for unit in self.analysis.units.values())

    @cached_property
    def rewards(self) -> list[nodes.Reward]:
        return list(self.analysis.each(nodes.Reward))

    @cached_property
    def user(self) -> nodes.User | None:
        return self.analysis.one(nodes.User)
