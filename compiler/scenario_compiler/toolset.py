"""The action space: the domain's tools, imported ones and declared ones."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from scenario_compiler.checks.analysis import Analysis
from scenario_compiler.checks.calls import tool_name
from scenario_compiler.checks.declarations import tools_named
from scenario_compiler.diagnostics import Label, Span
from scenario_compiler.errors import Fault
from scenario_compiler.files import Files
from scenario_compiler.syntax import nodes
from scenario_compiler.tool_files import ImportedTool, read_tools


class ToolSpec:
    """A tool as the file has it, before its defaults have values."""

    def __init__(self, name: str, span: Span, source: nodes.Tool | ImportedTool, builtin: bool = False) -> None:
        self.name = name
        self.span = span
        self.source = source
        self.builtin = builtin
        self.replaces: ToolSpec | None = None
        self.paginated = False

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
        return self.builtin or (self.replaces is not None and self.replaces.builtin)

    @property
    def is_open(self) -> bool:
        return isinstance(self.source, ImportedTool) and not self.own_names


def _is_plainly_required(written: Any) -> bool:
    if isinstance(written, nodes.UnionType):
        return all(map(_is_plainly_required, written.options))
    if isinstance(written, nodes.NamedType):
        return written.name.id in ("str", "int", "float", "bool", "any", "list", "dict")
    return not (isinstance(written, nodes.LiteralType) and written.value is None)


def collect_tools(analysis: Analysis, files: Files) -> None:
    tools = analysis.tools
    for node in analysis.main.builtin_tools:
        tools[node.name.id] = ToolSpec(node.name.id, node.span, node, builtin=True)
    for file in analysis.each(nodes.ToolFile):
        try:
            for imported in read_tools(files.data("load", file.path, file.span), file.path):
                earlier = tools.get(imported.name)
                if earlier and not earlier.builtin:
                    label = Label(earlier.span, "first imported here")
                    analysis.report.error(file.span, f"the tool `{imported.name}` is imported twice", None, (label,))
                tools[imported.name] = ToolSpec(imported.name, file.span, imported)
        except Fault as fault:
            analysis.report.error(file.span, fault.message, fault.hint)
            analysis.main.incomplete = True
    for node in analysis.each(nodes.Tool):
        spec = ToolSpec(node.name.id, node.span, node)
        spec.replaces = tools.get(spec.name)
        tools[spec.name] = spec


def tools_of(trigger: nodes.Block, analysis: Analysis) -> list[str]:
    """The tools that a trigger is `on`."""
    on = trigger.get("on")
    names = [name.id for name in map(tool_name, tools_named(on)) if name] if on else analysis.tools
    return [name for name in names if name in analysis.tools]


def add_cursors(analysis: Analysis) -> None:
    """Gives a `cursor` to each tool that `paginate` may shape."""
    unpaged = dict(analysis.tools)
    for perturb in analysis.each(nodes.Perturb):
        effect = perturb.get("effect")
        if not unpaged or effect is None or "paginate" not in analysis.uses(effect).builtins:
            continue
        for tool in filter(None, [unpaged.pop(name, None) for name in tools_of(perturb, analysis)]):
            tool.paginated = True
            if "cursor" in tool.own_names:
                message = f"`paginate` adds a `cursor` to `{tool.name}`, which already has one"
                analysis.report.error(effect.span, message)
