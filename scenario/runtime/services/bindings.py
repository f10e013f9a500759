"""Joins each `extern service` to what the caller bound to it, and draws its fields for an episode."""

from __future__ import annotations

from scenario.core.functions import resolved
from scenario.runtime.services.base import TIMEOUT, Needs, Provider, Terms
from scenario.runtime.services.objects import Objects
from scenario_compiler.checks.expectations import SERVICE_FIELDS
from scenario_compiler.checks.literals import text_of
from scenario_compiler.core.errors import EvaluationError
from scenario_compiler.core.values import Value, plain, preview
from scenario_compiler.program.binding import Binding
from scenario_compiler.program.instance import Instance
from scenario_compiler.program.tools import Tool
from scenario_compiler.syntax import nodes


def providers_of(binding: Binding) -> dict[str, tuple[Provider, Needs]]:
    """Raises `CompileError` if a service is not bound, or plainly lacks what the scenario needs."""
    if "providers" not in binding.derived:
        needed = [_needs(binding, node) for node in binding.program.services.values()]
        binding.derived["providers"] = {needs.name: (_provider(binding, needs), needs) for needs in needed}
    providers: dict[str, tuple[Provider, Needs]] = binding.derived["providers"]
    return providers


def _provider(binding: Binding, needs: Needs) -> Provider:
    name = needs.name
    if name not in binding.program.functions:
        hint = f'pass `functions={{"{name}": …}}` to `load`, or `--functions FILE.py` with a file that defines `{name}`'
        raise needs.unmet(f"the extern service `{name}` is not bound", hint)
    bound = resolved(binding.program.functions[name])
    provider = bound if isinstance(bound, Provider) else Objects(bound)
    provider.check(needs)
    return provider


def _needs(binding: Binding, node: nodes.Service) -> Needs:
    name, analysis = node.name.id, binding.program.analysis
    callees = [
        call.callee
        for call, service in analysis.service_calls.items()
        if service == name and isinstance(call, nodes.Call)
    ]
    methods = {callee.name.id for callee in callees if isinstance(callee, nodes.Field)}
    if any("same_state" in unit.uses.builtins for unit in analysis.units.values()):
        methods.add("state")
    tools = {key: found for key, tool in binding.all_tools.items() if (found := _served(tool, name, binding))}
    return Needs(node, tools, frozenset(methods), _fields(node.get("with")))


def _served(tool: Tool, service: str, binding: Binding) -> Tool | None:
    """The service's own tool, if calls of this one can reach it."""
    if tool.service == service:
        return tool
    if tool.replaces is None or (tool.code and "default" not in binding.program.analysis.uses(tool.code).builtins):
        return None
    return _served(tool.replaces, service, binding)


def _fields(written: nodes.Expr | None) -> list[str] | None:
    if not isinstance(written, nodes.RecordOf):
        return None if written else []
    keys = [text_of(pair.key) if isinstance(pair, nodes.Pair) else None for pair in written.pairs]
    return None if None in keys else list(filter(None, keys))


def terms_of(instance: Instance, node: nodes.Service) -> Terms:
    def drawn(field: str, default: Value, *classes: type) -> Value:
        written = node.get(field)
        if written is None:
            return default
        value, need = instance.evaluate(written, "service", node.name.id, field), SERVICE_FIELDS[field]
        if not isinstance(value, classes) or not need.fits(value):
            raise EvaluationError(written.span, f"`{field}` needs {need.noun}, not {preview(value)}")
        return plain(value)

    return Terms(drawn("with", {}, dict), frozenset(drawn("errors", [], list)), drawn("timeout", TIMEOUT, int, float))
