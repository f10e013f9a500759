"""The action space: the domain's tools, imported ones and declared ones."""

from __future__ import annotations

from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.tool_specs import ARGUMENT_RULES, ToolSpec
from scenario_compiler.checks.calls import check_tool_name, tool_name
from scenario_compiler.checks.declarations import tools_named
from scenario_compiler.checks.linker import parse_domain
from scenario_compiler.core.diagnostics import Label
from scenario_compiler.core.errors import Fault
from scenario_compiler.data.files import Files
from scenario_compiler.schema.tool_files import ListedTool, list_tools, read_tool
from scenario_compiler.syntax import nodes


def collect_tools(analysis: Analysis, files: Files) -> None:
    tools = analysis.tools
    for node in analysis.main.builtin_tools:
        tools[node.name.id] = ToolSpec(node.name.id, node.span, node, builtin=True)
    shipped = parse_domain(analysis.domain)
    _mark_read_only(shipped.declarations if shipped else [], analysis)
    for file, path in analysis.tool_paths.items():
        service = _service_of(file, analysis)
        try:
            found = list_tools(files.data("load", path, file.span), path)
            for imported in map(read_tool, _chosen(found, file, analysis)):
                earlier = tools.get(imported.name)
                if earlier and not earlier.builtin:
                    label = Label(earlier.span, "first imported here")
                    analysis.report.error(file.span, f"the tool `{imported.name}` is imported twice", None, (label,))
                tools[imported.name] = ToolSpec(imported.name, file.span, imported)
                tools[imported.name].service = service
        except Fault as fault:
            analysis.report.error(file.span, fault.message, fault.hint)
            analysis.main.incomplete = True
    for node in analysis.each(nodes.Tool):
        spec = ToolSpec(node.name.id, node.span, node)
        spec.replaces = tools.get(spec.name)
        tools[spec.name] = spec
    for implement in analysis.each(nodes.Implement):
        _implement(implement, analysis)
    _mark_read_only(analysis.main.declarations, analysis)


def _service_of(file: nodes.ToolFile, analysis: Analysis) -> str | None:
    written = file.get("by")
    if written is None:
        return None
    known = [name for name, symbol in analysis.main.symbols.items() if symbol.kind == "service"]
    if not isinstance(written, nodes.Name):
        analysis.report.error(written.span, "`by` takes the name of an `extern service`, with no quotes")
    elif written.id in known:
        analysis.meanings[written] = analysis.main.symbols[written.id]
        return written.id
    elif not analysis.main.may_lack(written.id):
        analysis.report.unknown("service", written, known, f"declare it: `extern service {written.id}`")
    return None


def _chosen(found: list[ListedTool], file: nodes.ToolFile, analysis: Analysis) -> list[ListedTool]:
    known = dict.fromkeys(tool.name for tool in found)
    for field in ("only", "except"):
        if written := file.get(field):
            names = set()
            for item in tools_named(written):
                if (name := tool_name(item)) and name.id in known:
                    names.add(name.id)
                    continue
                analysis.main.incomplete = True  # Or each use of the tool that was meant would be reported too.
                if name:
                    analysis.report.unknown("tool", name, known, f"the file has {listed(known) or 'none'}")
                else:
                    analysis.report.error(item.span, f"`{field}` takes a tool's name, or a list of them")
            found = [tool for tool in found if (tool.name in names) == (field == "only")]
    return found


def set_argument_rules(analysis: Analysis) -> None:
    header = analysis.one(nodes.Header)
    written = header.get("arguments") if header else None
    if written is None:
        return
    rule = tool_name(written)
    if rule is None or rule.id not in ARGUMENT_RULES:
        hint = analysis.report.suggestion(rule.id, ARGUMENT_RULES) if rule else None
        analysis.report.error(written.span, '`arguments` is "coerced", "strict" or "unchecked"', hint)
        return
    for tool in analysis.tools.values():
        # Our own code answers a built-in tool, and relies on its schema. The user's model is asked again instead.
        if rule.id != "unchecked" or not (tool.extends_builtin or tool.for_user):
            tool.argument_rule = rule.id


def _implement(node: nodes.Implement, analysis: Analysis) -> None:
    if not check_tool_name(node.name, analysis):
        return
    tool = analysis.tools[node.name.id]
    if tool.code:
        label = Label(tool.code.name.span, "its body is here")
        analysis.report.error(node.name.span, f"the tool `{tool.name}` already has a body", None, (label,))
    else:
        analysis.tools[tool.name] = tool.implemented(node)


def _mark_read_only(declarations: list[nodes.Declaration], analysis: Analysis) -> None:
    for name in (name for node in declarations if isinstance(node, nodes.ReadOnly) for name in node.names):
        if check_tool_name(name, analysis):
            analysis.tools[name.id].read_only = True


def tools_of(trigger: nodes.Block, analysis: Analysis) -> list[str]:
    """The tools that a trigger is `on`. It meets one of the user's, or a shell's program, only by naming it."""
    if trigger.get("on") is None:
        return [name for name, tool in analysis.tools.items() if not tool.for_user]
    names = names_on(trigger)
    if not analysis.places.isdisjoint(names):  # Any action of the domain's may be made on a screen, or at a widget.
        names += [name for name, tool in analysis.tools.items() if tool.extends_builtin and not tool.talks]
    return [name for name in dict.fromkeys(names) if name in analysis.tools or name in analysis.programs]


def places_of(trigger: nodes.Block, analysis: Analysis) -> list[str]:
    """The screens and the widgets that a trigger is `on`."""
    return [name for name in names_on(trigger) if name in analysis.places]


def names_on(trigger: nodes.Block) -> list[str]:
    on = trigger.get("on")
    return [name.id for name in map(tool_name, tools_named(on)) if name] if on else []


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
