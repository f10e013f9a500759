"""Chooses the one answerer of each tool, when a scenario is bound to its parameters."""

from __future__ import annotations

from collections.abc import Mapping

from scenario.runtime.answerers import Answerer, Model
from scenario.runtime.bodies import Body
from scenario.runtime.domain import Domain
from scenario.runtime.user.person import User
from scenario_compiler.analysis.tool_specs import SAY
from scenario_compiler.program.binding import Binding
from scenario_compiler.program.tools import Tool
from scenario_compiler.syntax import nodes


def answerers_of(binding: Binding) -> Mapping[str, Answerer]:
    if "answerers" not in binding.derived:
        domain = binding.program.domain
        assert isinstance(domain, Domain)
        screens = domain.screen_answerers() if binding.program.screens else {}
        chosen: dict[str, Answerer] = {}
        builtins = {**domain.answerers(), **screens, SAY: User(chosen)}
        if binding.program.analysis.one(nodes.Shell):
            builtins |= domain.shell_answerers()
        chosen.update({name: _choose(tool, builtins) for name, tool in binding.all_tools.items()})
        binding.derived["answerers"] = chosen
    answerers: Mapping[str, Answerer] = binding.derived["answerers"]
    return answerers


def _choose(tool: Tool, builtins: Mapping[str, Answerer]) -> Answerer:
    replaced = _choose(tool.replaces, builtins) if tool.replaces else None
    if tool.body:
        return Body(replaced)
    if tool.service:
        from scenario.runtime.services.answerer import Served

        return Served(tool, tool.service)
    # A module may declare one of a domain's tools, as `std.keys` does.
    if tool.name in builtins and (tool.builtin or (replaced is None and builtins[tool.name].suits(tool))):
        return builtins[tool.name]
    # Declaring a tool again with no statements changes its description, not what it does.
    if replaced and tool.replaces and (tool.replaces.service or tool.replaces.defaults.keys() <= tool.defaults.keys()):
        return replaced
    return Model(replaced)
