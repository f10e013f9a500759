"""What the checks learn about a file, for the evaluator, the prompt and the editor."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from scenario_compiler.analysis.report import Report
from scenario_compiler.analysis.sites import Site
from scenario_compiler.analysis.symbols import Local, Module, Symbol, Uses
from scenario_compiler.syntax import nodes

if TYPE_CHECKING:
    from scenario_compiler.analysis.builtins import Builtin
    from scenario_compiler.analysis.domains import Format
    from scenario_compiler.analysis.tool_specs import ToolSpec
    from scenario_compiler.analysis.types import Type
    from scenario_compiler.schema.validation import JsonSchema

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
    def __init__(self, main: Module, imported: list[Module], report: Report, domain: Format) -> None:
        self.main = main
        self.modules = [*imported, main]
        self.report = report
        self.domain = domain
        self.tools: dict[str, ToolSpec] = {}
        self.programs: dict[str, nodes.Command | None] = {}  # Of the shell: those that `on` may name.
        self.command_locals: dict[nodes.Command, list[nodes.Name]] = {}  # They are written nowhere.
        self.tool_paths: dict[nodes.ToolFile, str] = {}  # With the parameters filled in.
        self.path_params: dict[str, str] = {}  # The parameters in those paths, with the values that were checked.
        self.task: dict[str, Symbol] = {}  # Each field of `task` that the file gives.
        self.meanings: dict[nodes.Node, Meaning] = {}  # Of each `Name`, and each `Field` of a module or of `task`.
        self.units: dict[nodes.Node, Unit] = {}
        self.schemas: dict[nodes.TypeExpr, JsonSchema] = {}
        self.tool_calls: list[tuple[nodes.Expr, Site]] = []  # In scripts and examples.
        self.fn_calls: dict[nodes.Expr, Site] = {}  # Each call of a `fn`, and where it stands.
        self.service_calls: dict[nodes.Expr, str] = {}  # Each call of a service's method, and that service's name.
        self.order: list[Symbol] = []  # Each symbol after all that it needs.
        self.types: dict[nodes.Node, Type] = {}  # Of each expression but a literal, and each name that is declared.
        self.sources: dict[Local, list[nodes.Node]] = {}  # The parameters, `let`s and loops that give each its value.
        self.assignments: list[tuple[nodes.Assign, nodes.Node]] = []  # Each with the root of its unit.
        self.within: dict[nodes.Node, nodes.Node] = {}  # The unit of each local's name, and of each name like `args`.
        self.domain_state: list[Symbol] = []  # What the domain's own tools change.
        self.places: set[str] = set()  # The screens, and the labels of widgets, that triggers are `on`.
        self.misaimed: set[nodes.Node] = set()  # Triggers that are `on` something that is no tool.
        self.unformatted: list[tuple[nodes.Literal, str]] = []  # Plain strings, each with a `{name}` that is in scope.
        self._by_class: dict[type, list[Any]] = {}

    def each(self, cls: type[D]) -> Iterator[D]:
        if cls not in self._by_class:
            self._by_class[cls] = [node for node in self.main.declarations if isinstance(node, cls)]
        return iter(self._by_class[cls])

    def one(self, cls: type[D]) -> D | None:
        return next(self.each(cls), None)

    def is_own(self, node: nodes.Node) -> bool:
        """Whether it is in the scenario's own file. A module serves many scenarios, so parts of it may lie idle."""
        header = self.one(nodes.Header)
        return header is not None and node.span.source is header.span.source

    def uses(self, node: nodes.Node) -> Uses:
        return self.units[node].uses
