"""Checks the form of each declaration, and sends its code to the resolver."""

from __future__ import annotations

from collections import defaultdict

from scenario_compiler.analysis import sites
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.sites import FORMS, Site
from scenario_compiler.analysis.symbols import Module, Symbol
from scenario_compiler.checks import calls
from scenario_compiler.checks.names import Resolver
from scenario_compiler.checks.schemas import SchemaBuilder
from scenario_compiler.checks.screens import ViewResolver, is_place, place_names
from scenario_compiler.syntax import nodes

_SINGLE: dict[type[nodes.Named], str] = {
    nodes.Header: "scenario",
    nodes.Task: "task",
    nodes.User: "user",
    nodes.Shell: "shell",
    nodes.Solution: "solution",
}
_NAME_SPACES: dict[tuple[type[nodes.Named], ...], str] = {
    (nodes.Tool,): "the tool",
    (nodes.Perturb, nodes.Event): "the trigger",
    (nodes.Command,): "the command",
    (nodes.Screen,): "the screen",
    (nodes.Reward,): "the reward",
    (nodes.Test,): "the test",
}

_KEYWORDS: dict[type[nodes.Block], str] = {nodes.ToolFile: "tools", nodes.Service: "extern service"}
_MISPLACED = {
    ("event", "effect"): "an event changes state in its `do { … }` block; a `perturb` has an `effect`",
    ("event", "do"): "write `do { … }`, with no colon",
    ("perturb", "do"): "write `do { … }`, with no colon",
    ("scenario", "description"): "did you mean `about`?",
    ("scenario", "name"): "the name follows the keyword: `scenario NAME { … }`",
    ("perturb", "probability"): "did you mean `chance`?",
    ("perturb", "tool"): "did you mean `on`?",
    ("perturb", "if"): "did you mean `when`?",
}


def check_declarations(analysis: Analysis) -> None:
    task = analysis.one(nodes.Task)
    for entry in task.entries if task else ():
        analysis.task[entry.name.id] = Symbol("task", entry.name, entry, f"task.{entry.name.id}")
    for classes, noun in _NAME_SPACES.items():
        analysis.report.distinct(noun, [node.name for node in analysis.main.declarations if isinstance(node, classes)])
    for cls, keyword in _SINGLE.items():
        analysis.report.distinct("the block", [nodes.Name(node.name.span, keyword) for node in analysis.each(cls)])
    schemas = SchemaBuilder(analysis)
    for module in analysis.modules:
        checker = DeclarationChecker(analysis, module, schemas)
        for declaration in [*module.builtin_tools, *module.declarations]:
            getattr(checker, f"check_{type(declaration).__name__}", checker.check_nothing)(declaration)


def tools_named(on: nodes.Expr) -> list[nodes.Expr]:
    return on.items if isinstance(on, nodes.ListOf) else [on]


class DeclarationChecker:
    def __init__(self, analysis: Analysis, module: Module, schemas: SchemaBuilder) -> None:
        self.analysis = analysis
        self.report = analysis.report
        self.module = module
        self.schemas = schemas
        self._of_kind: defaultdict[str, dict[str, Symbol]] = defaultdict(dict)
        for name, symbol in module.symbols.items():
            self._of_kind[symbol.kind][name] = symbol

    def _unit(self, root: nodes.Node, site: Site, owner: Symbol | None = None) -> Resolver:
        return Resolver(self.analysis, self.module, root, site, owner)

    def _value(self, value: nodes.Expr, site: Site, owner: Symbol | None = None) -> None:
        self._unit(value, site, owner).visit(value)

    def _symbol(self, name: nodes.Name) -> Symbol | None:
        """The symbol that this name declares. A duplicate declares none."""
        symbol = self.module.symbols.get(name.id)
        return symbol if symbol and symbol.name is name else None

    def _form(self, block: nodes.Block) -> list[tuple[nodes.Entry, Site]]:
        """Checks a block's fields against its form, and gives those that hold code."""
        form = FORMS[type(block)]
        keyword = _KEYWORDS.get(type(block)) or block.span.text.split()[0]
        self.report.distinct("the field", [entry.name for entry in block.entries])
        unknown = [entry.name for entry in block.entries if entry.name.id not in form.fields]
        for name in unknown:
            hint = _MISPLACED.get((keyword, name.id)) or self.report.suggestion(name.id, form.fields)
            self.report.error(
                name.span, f"`{keyword}` has no field `{name.id}`", hint or f"it has {listed(form.fields)}"
            )
        missing = [field for field in form.required if block.get(field) is None and not self.module.may_lack(field)]
        if missing and not unknown:
            self.report.error(block.span, f"this `{keyword}` needs {listed(missing)}")
        self._dos(block, form.do)
        return [(entry, site) for entry in block.entries if (site := form.fields.get(entry.name.id))]

    def _dos(self, block: nodes.Block, site: Site | None) -> None:
        self.report.distinct("the block", [nodes.Name(do.span, "do") for do in block.dos])
        for do in block.dos:
            if site is None:
                self.report.error(do.span, "only a `perturb` or an `event` has a `do` block")
            else:
                self._unit(do, site).visit_all(do.body)

    def _block(self, block: nodes.Block, owner: Symbol | None = None) -> None:
        for entry, site in self._form(block):
            self._value(entry.value, site, owner)

    check_Header = check_Service = check_ToolFile = check_User = check_Shell = _block

    def check_nothing(self, node: nodes.Declaration) -> None:
        pass

    def check_Param(self, node: nodes.Param) -> None:
        if node.type:
            self.schemas.build(node.type, self.module)
        self._value(node.default, sites.DEFAULT, self._symbol(node.name))

    def check_Constant(self, node: nodes.Constant) -> None:
        self._value(node.value, sites.RESET, self._symbol(node.name))

    def check_Each(self, node: nodes.Each) -> None:
        self._value(node.items, sites.BANK, self._symbol(node.name))

    def check_TypeAlias(self, node: nodes.TypeAlias) -> None:
        self.schemas.build_alias(node, self.module)

    def _parameters(self, node: nodes.Fn | nodes.Tool, defaults: Site, owner: Symbol | None, body: Resolver) -> None:
        self.report.distinct("the parameter", [parameter.name for parameter in node.parameters])
        for parameter in node.parameters:
            if parameter.type:
                self.schemas.build(parameter.type, self.module)
            if parameter.default:
                self._value(parameter.default, defaults, owner)
            body.bind(parameter.name, parameter)

    def check_Fn(self, node: nodes.Fn) -> None:
        owner = self._symbol(node.name)
        body = self._unit(node, sites.FN, owner)
        self._parameters(node, sites.FN, owner, body)
        if node.body:
            body.visit(node.body)

    def check_Tool(self, node: nodes.Tool) -> None:
        if node.name.id == "submit":
            self.report.error(node.name.span, "no tool may be called `submit`: that is how an agent ends the episode")
        body = self._unit(node, sites.BODY)
        self._parameters(node, sites.DEFAULT, None, body)
        if node.returns:
            self.schemas.build(node.returns, self.module)
        body.visit_all(node.body)

    def check_Implement(self, node: nodes.Implement) -> None:
        tool = self.analysis.tools.get(node.name.id)
        if tool is None or tool.implementation is not node:
            return  # It has been reported, and without a tool each argument would be an unknown name.
        body = self._unit(node, sites.BODY)
        for name in tool.local_names.values():
            body.bind(name, node)
        body.visit_all(node.body)

    def check_Command(self, node: nodes.Command) -> None:
        body = self._unit(node, sites.COMMAND)
        names = self.analysis.command_locals[node] = [nodes.Name(node.name.span, name) for name in sites.COMMAND_LOCALS]
        for name in names:
            body.bind(name, node)
        body.visit_all(node.body)

    def check_Screen(self, node: nodes.Screen) -> None:
        self._block(node)
        ViewResolver(self.analysis, self.module, node, sites.VIEW, None).visit_all(node.body)

    def check_Hidden(self, node: nodes.Hidden) -> None:
        self._dos(node, None)
        for entry in node.entries:
            self._value(entry.value, sites.RESET, self._symbol(entry.name))

    def check_Track(self, node: nodes.Track) -> None:
        state = self._of_kind["state"]
        for name in node.names:
            if name.id in state:
                self.analysis.meanings[name] = state[name.id]
            elif not self.module.may_lack(name.id):
                self.report.unknown("state", name, state, "only a name in `hidden` can be tracked")

    def check_Require(self, node: nodes.Require) -> None:
        self._value(node.condition, sites.RESET)

    def check_Invariant(self, node: nodes.Invariant) -> None:
        self._value(node.condition, sites.INVARIANT)

    def check_Rule(self, node: nodes.Rule) -> None:
        self._value(node.text, sites.RESET)

    def check_Example(self, node: nodes.Example) -> None:
        self._block(node)
        if action := node.get("action"):
            self._unit(action, sites.RESET).visit_tool_call(action)

    def check_Task(self, node: nodes.Task) -> None:
        for entry, site in self._form(node):
            owner = self.analysis.task.get(entry.name.id)
            self._value(entry.value, site, owner if owner and owner.node is entry else None)

    def check_Perturb(self, node: nodes.Block) -> None:
        self._block(node)
        on = node.get("on")
        for written in tools_named(on) if on else ():
            name = calls.tool_name(written)
            if name is None or not self._check_target(name):
                self.analysis.misaimed.add(node)
            if name is None:
                self.report.error(written.span, "`on` takes a tool's name, or a list of them")

    def _check_target(self, name: nodes.Name) -> bool:
        analysis = self.analysis
        if is_place(name, analysis):
            analysis.places.add(name.id)
        if name.id in analysis.programs or name.id in analysis.tools or name.id in analysis.places:
            return True
        if analysis.one(nodes.Screen) and analysis.one(nodes.Header) and not analysis.main.may_lack(name.id):
            known = [*analysis.tools, *place_names(analysis)]
            self.report.unknown("tool, screen or widget", name, known, "a widget is named by its label, in quotes")
            return False
        if not analysis.one(nodes.Shell) or not analysis.one(nodes.Header) or analysis.main.may_lack(name.id):
            return calls.check_tool_name(name, analysis)
        hint = f'to strike a program that is no `command`, list it: `shell {{ programs: ["{name.id[:80]}"] }}`'
        self.report.unknown("tool or command", name, [*analysis.tools, *analysis.programs], hint)
        return False

    def check_Event(self, node: nodes.Event) -> None:
        self.check_Perturb(node)
        if not node.dos and not self.module.may_lack("do") and not (node.get("effect") or node.get("do")):
            self.report.error(node.span, "this `event` needs a `do { … }` block")

    def check_Reward(self, node: nodes.Reward) -> None:
        self._block(node)
        score, gate, weight = node.get("score"), node.get("gate"), node.get("weight")
        if score and gate:
            self.report.error(node.span, "a reward has a `score` or a `gate`, not both", "make it two rewards")
        elif gate and weight:
            self.report.error(weight.span, "a gate has no weight: when it is false, the total is 0")
        elif not (score or gate or self.module.may_lack("score") or self.module.may_lack("gate")) and all(
            entry.name.id in ("weight", "when") for entry in node.entries
        ):
            self.report.error(node.span, "this `reward` needs a `score` or a `gate`")

    def check_Solution(self, node: nodes.Script) -> None:
        parameters = self._of_kind["param"]
        self.report.distinct("the setting", [setting.name for setting in node.settings])
        for setting in node.settings:
            if setting.name.id not in parameters and not self.module.may_lack(setting.name.id):
                self.report.unknown("parameter", setting.name, parameters)
            self._value(setting.value, sites.DEFAULT)
        self._unit(node, sites.SCRIPT).visit_all(node.body)

    check_Test = check_Solution

    def check_World(self, node: nodes.World) -> None:
        owner = self._symbol(node.name)
        self._block(node, owner)
        for entity in node.entities:
            self._entity(entity, owner)
        self.report.distinct("the page", [page.name for page in node.pages])
        for page in node.pages:
            unit = self._unit(page, sites.WORLD, owner)
            unit.visit_clauses(page.clauses)
            unit.visit_all(entry for entry, _ in self._form(page))
        for require in node.requires:
            self._value(require.condition, sites.WORLD, owner)

    def _entity(self, node: nodes.Entity, owner: Symbol | None) -> None:
        self._dos(node, None)
        self.report.distinct("the field", [entry.name for entry in node.entries])
        if node.count and node.get("name") is None and not self.module.may_lack("name"):
            self.report.error(
                node.span, f"`{node.name.id}` needs a `name` field", "such as `name: unique(person_name())`"
            )
        for size in filter(None, (node.count, node.rows)):
            self._value(size, sites.WORLD, owner)
        for entry in node.entries:
            self._value(entry.value, sites.ENTITY, owner)
