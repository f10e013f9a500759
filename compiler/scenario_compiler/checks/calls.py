"""Checks a call against what it calls."""

from __future__ import annotations

from collections.abc import Sequence

from scenario_compiler.analysis.builtins import Builtin
from scenario_compiler.analysis.findings import Analysis, Meaning
from scenario_compiler.analysis.report import Report, listed
from scenario_compiler.analysis.sites import REWARD, Site
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.syntax import nodes

_METHODS = {
    "append": "write `xs += [item]`",
    "extend": "write `xs += items`",
    "remove": "write `xs = [x for x in xs if x != item]`",
    "pop": "write `del xs[key]`",
    "update": "write `r = {**r, **other}`",
    "format": 'write an f-string: f"…{value}…"',
    "replace": "write `substitute(text, old, new)`",
    "startswith": 'write `matches(text, "^…")`',
    "endswith": 'write `matches(text, "…$")`',
    "join": "write `join(items, separator)`",
    "get": "write `get(record, key, default)`",
    **{name: f"write `{name}(value)`" for name in ("keys", "values", "items", "lower", "upper", "strip", "split")},
}
BY_NAME = ("name", "arguments")  # The parameters of `call`.
_ARGUMENT_SLIPS = {(name, "key"): 'write `by="field"`' for name in ("sorted", "min", "max")}


def refuse_callee(call: nodes.Call, report: Report) -> None:
    if isinstance(call.callee, nodes.Field):
        name = call.callee.name
        report.error(name.span, f"values have no methods, so `.{name.id}(…)` cannot be called", _METHODS.get(name.id))
    else:
        report.error(call.callee.span, "this is not a function")


def refuse_statement(value: nodes.Expr, analysis: Analysis) -> None:
    report = analysis.report
    if isinstance(value, nodes.Call) and isinstance(value.callee, nodes.Field) and value.callee.name.id in _METHODS:
        refuse_callee(value, report)
        return
    hint = "`return` it, or assign it"
    if isinstance(value, nodes.Compare) and value.ops == ["=="]:
        hint = "assign with `=`, or check with `expect`"
    elif isinstance(value, nodes.FString):
        hint = "a tool's description is a plain string; `return` anything else"
    elif isinstance(value, nodes.Literal) and isinstance(value.value, str):
        hint = "a tool's description is one string, first in its body; `return` anything else"
    elif isinstance(value, nodes.Name) and value.id == "pass":
        hint = "there is no `pass`: a block may be empty"
    elif isinstance(value, nodes.Call) and isinstance(value.callee, nodes.Name):
        if value.callee.id == "print":
            hint = "there is no `print`: the agent sees what a tool returns"
        elif value.callee.id in analysis.tools:
            hint = "only a script calls tools; share code between tools with a `fn`"
    report.error(value.span, "this value is never used", hint)


def builtin_called(node: nodes.Node | None, analysis: Analysis) -> str | None:
    """The name of the built-in that this is a call of."""
    meaning = analysis.meanings.get(node.callee) if isinstance(node, nodes.Call) else None
    return meaning.name if isinstance(meaning, Builtin) else None


def check_function_call(call: nodes.Call, meaning: Meaning, root: nodes.Node, site: Site, report: Report) -> None:
    name = call.callee.span.text
    if report.is_full:
        return
    for spread in call.spreads:
        report.error(spread.span, "`**` spreads only into a record or a tool's arguments")
    if isinstance(meaning, Builtin):
        if meaning.name == "judge" and (call is not root or site is not REWARD):
            report.error(
                call.span, "`judge` must be the entire `score` or `gate`", "use a separate reward, with a `weight`"
            )
        if meaning.open_keywords:  # Its keywords name fields, so one may be called as its own parameter is.
            report.distinct("the field", [keyword.name for keyword in call.keywords])
            call = nodes.Call(call.span, call.callee, call.arguments, [], [])
        _check_arguments(call, name, meaning.names, meaning.required, report, meaning.positional)
    elif isinstance(meaning, Symbol) and isinstance(meaning.node, nodes.Fn):
        parameters = meaning.node.parameters
        names = [parameter.name.id for parameter in parameters]
        required = [parameter.name.id for parameter in parameters if parameter.default is None]
        _check_arguments(call, name, names, required, report, len(names))
    else:
        report.error(call.callee.span, f"`{name}` is not a function")


def tool_name(node: nodes.Expr) -> nodes.Name | None:
    """A tool is named by an identifier, or by a string."""
    if isinstance(node, nodes.Literal) and isinstance(node.value, str):
        return nodes.Name(node.span, node.value)
    return node if isinstance(node, nodes.Name) else None


def is_by_name(call: nodes.Call, analysis: Analysis) -> bool:
    """Whether a script's statement is `call(name, arguments)`. A tool that is itself named `call` comes first."""
    return isinstance(call.callee, nodes.Name) and call.callee.id == "call" and "call" not in analysis.tools


def is_persistent(call: nodes.Call, analysis: Analysis) -> bool:
    """Whether a script's statement is `persist(…)`. A tool that is itself named `persist` comes first."""
    return isinstance(call.callee, nodes.Name) and call.callee.id == "persist" and "persist" not in analysis.tools


def performed(call: nodes.Call, analysis: Analysis) -> nodes.Call:
    """The call of a tool that a script's statement makes."""
    if is_persistent(call, analysis) and len(call.arguments) == 1 and not (call.keywords or call.spreads):
        (inner,) = call.arguments
        if isinstance(inner, nodes.Call) and (name := tool_name(inner.callee)) and name.id != "submit":
            return inner
    return call


def arguments_by_name(call: nodes.Call, names: Sequence[str]) -> dict[str, nodes.Expr]:
    return dict(zip(names, call.arguments, strict=False)) | {entry.name.id: entry.value for entry in call.keywords}


def check_tool_name(name: nodes.Name, analysis: Analysis) -> bool:
    # A module's triggers and scripts may name tools of the file that includes it.
    if name.id not in analysis.tools and not analysis.main.may_lack(name.id) and analysis.one(nodes.Header):
        otherwise = f"the tools are {listed(analysis.tools)}" if 0 < len(analysis.tools) <= 12 else None
        analysis.report.unknown("tool", name, analysis.tools, otherwise)
    return name.id in analysis.tools


def check_tool_call(call: nodes.Expr, analysis: Analysis, site: Site) -> None:
    report = analysis.report
    name = tool_name(call.callee) if isinstance(call, nodes.Call) else None
    if name is None or not isinstance(call, nodes.Call):
        report.error(call.span, "expected a call of a tool", 'such as `get_order(id="A-1")`')
    elif name.id == "submit" and site.role == "script":
        _check_arguments(call, "submit", ["reply"], [], report, 1)
    elif site.role == "script" and is_persistent(call, analysis):
        if analysis.one(nodes.Header) and not analysis.main.may_lack("persist"):
            report.error(call.span, "`persist` takes one call of a tool", 'write `persist(get_order(id="A-1"))`')
    elif site.role == "script" and is_by_name(call, analysis):
        # A module cannot know whether the file that includes it has a tool named `call`.
        if analysis.one(nodes.Header) and not analysis.main.may_lack("call"):
            _check_arguments(call, "call", BY_NAME, [] if call.spreads else ["name"], report, 2)
    elif check_tool_name(name, analysis):
        tool = analysis.tools[name.id]
        required = [] if call.spreads else tool.required
        _check_arguments(call, name.id, tool.names, required, report, len(tool.names), tool.is_open)


def _check_arguments(
    call: nodes.Call,
    name: str,
    names: Sequence[str],
    required: Sequence[str],
    report: Report,
    positional: int | None,
    open_keywords: bool = False,
) -> None:
    """`positional` is how many arguments may come without a name, or None for any number."""

    def takes() -> str:
        return f"`{name}` takes {listed(names) or 'no arguments'}"

    if positional is not None and len(call.arguments) > positional:
        report.error(call.arguments[positional].span, f"too many arguments for `{name}`", takes())
    known = set(names) if len(call.keywords) > 8 else names
    given = set(names[: len(call.arguments) if positional is not None else 0])
    misnamed = False
    for keyword in call.keywords:
        if keyword.name.id in given:
            report.error(keyword.name.span, f"the argument `{keyword.name.id}` is given twice")
        elif keyword.name.id not in known and not open_keywords:
            report.unknown("argument", keyword.name, names, _ARGUMENT_SLIPS.get((name, keyword.name.id)) or takes())
            misnamed = True
        given.add(keyword.name.id)
    missing = [parameter for parameter in required if parameter not in given]
    if missing and not misnamed:
        report.error(call.span, f"this call of `{name}` is missing {listed(missing)}", takes())
