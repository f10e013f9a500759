"""The type pass: sends each piece of code to be inferred, and checks statements."""

from __future__ import annotations

from scenario_compiler.analysis import types as t
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import SCRIPT
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.checks import expectations
from scenario_compiler.checks.calls import builtin_called, performed
from scenario_compiler.checks.inference import Inference
from scenario_compiler.syntax import nodes

_RETURNED = t.DATA | {"failure", "outcome"}
_OUTCOME = frozenset(["failed", "observation", "result", "turn", "history"])
_WITH_STATEMENTS = (nodes.Tool, nodes.Implement, nodes.Command, nodes.Do, nodes.Script, nodes.Screen, nodes.Handler)
_CONTAINERS = t.kinds("list record")


def check_types(analysis: Analysis) -> None:
    inference = Inference(analysis)
    inference.find_gained_fields()
    # In this order a long chain of constants needs no deep stack.
    for symbol in analysis.order:
        inference.variables.symbol(symbol)
    walker = _Walker(inference)
    for root in analysis.units:
        walker.unit(root)
    for node in analysis.main.declarations:
        if isinstance(node, nodes.Block):
            expectations.check_fields(node, inference)
        elif isinstance(node, (nodes.Require, nodes.Invariant)):
            expectations.check_condition(node, inference)
    for local in analysis.sources:
        inference.variables.local(local)


class _Walker:
    """There is one `check_` method for each statement that holds code."""

    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self.analysis = inference.analysis
        self.examples = {call for call, site in self.analysis.tool_calls if site is not SCRIPT}
        self.root: nodes.Node | None = None

    def unit(self, root: nodes.Node) -> None:
        self.root, inference = root, self.inference
        if isinstance(root, nodes.Call) and root in self.examples:
            self._tool_call(root)
        elif isinstance(root, nodes.Expr):
            inference.of(root)
        elif isinstance(root, nodes.Fn):
            if owner := self.analysis.units[root].owner:
                inference.variables.symbol(owner)
            if isinstance(root.body, nodes.Procedure):
                self.block(root.body.body)
        elif isinstance(root, nodes.Page):
            inference.clauses(root.clauses)
            for entry in root.entries:
                inference.of(entry.value)
            expectations.check_fields(root, inference)
        elif isinstance(root, _WITH_STATEMENTS):
            self.block(root.body)

    def block(self, body: list[nodes.Statement]) -> None:
        for statement in body:
            if check := getattr(self, f"check_{type(statement).__name__}", None):
                check(statement)

    def check_Let(self, node: nodes.Let) -> None:
        self.inference.unpack(node.pattern, self.inference.of(node.value))

    def check_Assign(self, node: nodes.Assign) -> None:
        inference, target = self.inference, node.target
        value = inference.of(node.value)
        if isinstance(target, (nodes.Field, nodes.Index)):
            inference.need(target.owner, _CONTAINERS, "cannot change a part of {}")
        if node.op != "=":
            inference.operation(node.op, inference.of(target), value, node.span)
        elif isinstance(target, nodes.Index):
            inference.of(target.key)

    def check_Delete(self, node: nodes.Delete) -> None:
        self.inference.of(node.target)

    def check_If(self, node: nodes.If) -> None:
        for branch in node.branches:
            self.inference.of(branch.condition)
            self.block(branch.body)
        self.block(node.otherwise)

    def check_For(self, node: nodes.For) -> None:
        self.inference.loop(node)
        self.block(node.body)

    def check_Widget(self, node: nodes.Widget) -> None:
        inference = self.inference
        inference.need(node.label, t.DATA, "{} is not data, so it cannot be shown")
        if node.choices:
            inference.need(node.choices, t.kinds("list"), "`from` needs a list, not {}")
        for option in node.options:
            inference.of(option.value)
        if node.target:
            inference.of(node.target)
            state = self.analysis.meanings.get(node.target)
            if node.role == "field" and isinstance(state, Symbol) and isinstance(state.node, nodes.Entry):
                first = inference.of(state.node.value)
                if first.cannot_be(t.kinds("text null date")):
                    hint = "keep what is typed as text, and convert it where it is used"
                    self.analysis.report.error(node.target.span, f"a `field` holds text, not {first.noun}", hint)
        self.block(node.body)

    def check_Retry(self, node: nodes.Retry) -> None:
        expectations.check_retry(node, self.inference)
        self.block(node.body)

    def check_Expect(self, node: nodes.Expect | nodes.Require) -> None:
        expectations.check_condition(node, self.inference)

    check_Require = check_Expect

    def check_Return(self, node: nodes.Return) -> None:
        if node.value and isinstance(self.root, nodes.Handler):
            hint = "a widget's block returns a message, `fail` or `end`"
            self.inference.need(node.value, _RETURNED, "a widget cannot return {}", hint)
            if (name := builtin_called(node.value, self.analysis)) in ("simulate", "default"):
                self.analysis.report.error(node.value.span, f"a widget cannot return `{name}(…)`", hint)
        if node.value is None or not isinstance(self.root, (nodes.Tool, nodes.Implement, nodes.Command)):
            return
        hint = "a body returns a value, `fail`, `simulate`, `default` or `end`; other effects belong in a `perturb`"
        self.inference.need(node.value, _RETURNED, "a tool cannot return {}", hint)
        analysis, tool = self.analysis, self.analysis.tools.get(self.root.name.id)
        if builtin_called(node.value, analysis) != "default" or tool is None or tool.replaces:
            return
        if analysis.one(nodes.Header) and not analysis.main.may_lack(tool.name):
            message = f"`{tool.name}` replaces no built-in or imported tool, so it has no `default()`"
            analysis.report.error(node.value.span, message, "to have the model answer, return `simulate(…)`")

    def check_Perform(self, node: nodes.Perform) -> None:
        if isinstance(node.value, nodes.Call) and isinstance(self.root, nodes.Script):
            self._tool_call(performed(node.value, self.analysis))
        elif node.value in self.analysis.fn_calls or node.value in self.analysis.service_calls:
            wanted = t.DATA if isinstance(self.root, nodes.Do) else t.DATA | {"failure"}
            self.inference.need(node.value, wanted, "this gives {}, which is never used", "`return` it from a tool")

    def _tool_call(self, call: nodes.Call) -> None:
        for argument in (*call.arguments, *[entry.value for entry in call.keywords]):
            self.inference.of(argument)
        for spread in call.spreads:
            self.inference.need(spread.value, t.kinds("record entity"), "`**` spreads a record, not {}")
        assert self.root
        # A test that looks at how its calls went may make a bad one on purpose.
        if not isinstance(self.root, nodes.Test) or _OUTCOME.isdisjoint(self.analysis.uses(self.root).context):
            expectations.check_tool_arguments(call, self.inference)
