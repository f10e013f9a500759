"""What the checks learn about a file, for the evaluator, the prompt and the editor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from scenario_compiler.checks.report import Report
from scenario_compiler.checks.sites import Site
from scenario_compiler.symbols import Local, Module, Symbol, Uses
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.builtins.registry import Builtin
    from scenario_compiler.domains import Domain
    from scenario_compiler.toolset import ToolSpec
    from scenario_compiler.validation import JsonSchema

D = TypeVar("D", bound=nodes.Declaration)

Meaning: TypeAlias = "Symbol | Local | Builtin | str"
"""What a name stands for. Text is a name that the runtime gives a value, such as `args`."""


class Unit(NamedTuple):
    """A piece of code that is evaluated as one: a field's value, or a block of statements."""

    site: Site
    uses: Uses
    owner: Symbol | None
    """The symbol that it helps to define."""


class Analysis:
    def __init__(self, main: Module, imported: list[Module], report: Report, domain: Domain) -> None:
        self.main = main
        self.modules = [*imported, main]
        self.report = report
        self.domain = domain
        self.tools: dict[str, ToolSpec] = {}
        self.task: dict[str, Symbol] = {}  # Each field of `task` that the file gives.
        self.meanings: dict[nodes.Node, Meaning] = {}  # Of each `Name`, and each `Field` of a module or of `task`.
        self.units: dict[nodes.Node, Unit] = {}
        self.schemas: dict[nodes.TypeExpr, JsonSchema] = {}
        self.tool_calls: list[tuple[nodes.Expr, Site]] = []  # In scripts and examples.
        self.order: list[Symbol] = []  # Each symbol after all that it needs.

    def each(self, cls: type[D]) -> Iterator[D]:
        return (node for node in self.main.declarations if isinstance(node, cls))

    def one(self, cls: type[D]) -> D | None:
        return next(self.each(cls), None)

    def uses(self, node: nodes.Node) -> Uses:
        return self.units[node].uses
