"""A tool as the file has it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from scenario_compiler.core.diagnostics import Span
from scenario_compiler.schema.tool_files import ImportedTool
from scenario_compiler.syntax import nodes

SAY = "say"
"""The tool that a `user` block adds."""

ARGUMENT_RULES = ("coerced", "strict", "unchecked")
"""What `arguments` in the `scenario` block can be. The first is the default."""


class ToolSpec:
    """A tool as the file has it, before its defaults have values."""

    def __init__(self, name: str, span: Span, source: nodes.Tool | ImportedTool, builtin: bool = False) -> None:
        self.name = name
        self.span = span
        self.source = source
        self.builtin = builtin
        self.replaces: ToolSpec | None = None
        self.service: str | None = None  # The `extern service` that answers it.
        self.paginated = False
        self.for_user = False  # Only the simulated user can call it.
        self.read_only = isinstance(source, ImportedTool) and source.read_only
        self.argument_rule = ARGUMENT_RULES[0]
        self.implementation: nodes.Implement | None = None

    def implemented(self, node: nodes.Implement) -> ToolSpec:
        """The same tool with a body. This one stays behind it, to answer `default()`."""
        spec = ToolSpec(self.name, self.span, self.source)
        spec.replaces, spec.read_only, spec.implementation = self, self.read_only, node
        return spec

    @property
    def code(self) -> nodes.Tool | nodes.Implement | None:
        """The declaration that holds its statements, if it has any."""
        return self.implementation or (
            self.source if isinstance(self.source, nodes.Tool) and self.source.body else None
        )

    @cached_property
    def local_names(self) -> dict[str, nodes.Name]:
        """The name under which its body knows each argument. Those of an `implement` are written nowhere."""
        if self.implementation:
            return {name: nodes.Name(self.implementation.name.span, name) for name in self.own_names}
        return {name: parameter.name for name, parameter in self.declared.items()}

    @cached_property
    def declared(self) -> dict[str, nodes.Parameter]:
        return {p.name.id: p for p in self.source.parameters} if isinstance(self.source, nodes.Tool) else {}

    @cached_property
    def own_names(self) -> list[str]:
        if isinstance(self.source, nodes.Tool):
            return list(self.declared)
        return list(self.source.parameters.get("properties", {}))

    @property
    def names(self) -> list[str]:
        return self.own_names + ["cursor"] * self.paginated

    @cached_property
    def required(self) -> list[str]:
        """Those that are plainly required. A type's alias may make one more nullable; the runtime has the last word."""
        if isinstance(self.source, nodes.Tool):
            return [p.name.id for p in self.source.parameters if p.default is None and _is_plainly_required(p.type)]
        return list(self.source.parameters.get("required", []))

    @property
    def extends_builtin(self) -> bool:
        return self.builtin or (self.replaces is not None and self.replaces.extends_builtin)

    @property
    def talks(self) -> bool:
        """Whether it speaks to the simulated user, and so is no part of the environment."""
        return self.name == SAY and self.extends_builtin

    @property
    def is_open(self) -> bool:
        return isinstance(self.source, ImportedTool) and not self.own_names


def _is_plainly_required(written: Any) -> bool:
    if isinstance(written, nodes.UnionType):
        return all(map(_is_plainly_required, written.options))
    if isinstance(written, nodes.NamedType):
        return written.name.id in ("str", "int", "float", "bool", "any", "list", "dict")
    return not (isinstance(written, nodes.LiteralType) and written.value is None)
