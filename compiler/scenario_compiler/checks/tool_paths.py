"""The path in `tools f"{folder}/tools.json"`. The checks need the tools, so its parameters are read before them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.core.values import Value
from scenario_compiler.syntax import nodes

_EXAMPLE = 'declare `param folder = "data"`, and write `tools f"{folder}/tools.json"`'


def resolve_tool_paths(analysis: Analysis, given: Mapping[str, Value]) -> None:
    for file in analysis.each(nodes.ToolFile):
        written = file.template.parts if file.template else [file.path]
        parts = [part if isinstance(part, str) else _filling(part, analysis, given) for part in written]
        if None in parts:
            analysis.main.incomplete = True
        else:
            analysis.tool_paths[file] = "".join(filter(None, parts))


def _filling(hole: nodes.Hole, analysis: Analysis, given: Mapping[str, Value]) -> str | None:
    name = hole.value
    symbol = analysis.main.symbols.get(name.id) if isinstance(name, nodes.Name) else None
    if symbol is None or not isinstance(symbol.node, nodes.Param | nodes.Constant) or hole.conversion or hole.spec:
        analysis.report.error(name.span, "the path of a file of tools can hold only a parameter's name", _EXAMPLE)
        return None
    analysis.meanings[name] = symbol
    # A `let` may stand here, since an includer's `let` replaces a `param`.
    default = symbol.node.default if isinstance(symbol.node, nodes.Param) else symbol.node.value
    if not (isinstance(default, nodes.Literal) and isinstance(default.value, str)):
        message = f"`{symbol.key}` is in the path of a file of tools, so it must be declared as plain text"
        analysis.report.error(default.span, message, _EXAMPLE)
        return None
    text = given.get(symbol.key, default.value) if symbol.kind == "param" else default.value
    if not isinstance(text, str | os.PathLike):
        analysis.report.error(symbol.name.span, f"the value given for `{symbol.key}` must be text, since it is a path")
        return None
    return analysis.path_params.setdefault(symbol.key, os.fsdecode(text))
