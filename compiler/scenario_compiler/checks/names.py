"""Finds what each name in a piece of code stands for, and what the code depends on."""

from __future__ import annotations

from collections.abc import Iterable

from scenario_compiler.builtins import BUILTINS
from scenario_compiler.builtins.registry import Builtin
from scenario_compiler.checks import calls
from scenario_compiler.checks.analysis import Analysis, Meaning, Unit
from scenario_compiler.checks.sites import CONTEXT_NAMES, TASK_DEFAULTS, WHERE_KNOWN, Site
from scenario_compiler.diagnostics import Label, Span
from scenario_compiler.symbols import Local, Module, Symbol, Uses
from scenario_compiler.syntax import nodes

_CONSTANT_NOUNS = {"param": "a parameter", "let": "a constant", "task": "a constant", "fn": "a function"}


class Resolver:
    """Walks one unit of code."""

    def __init__(self, analysis: Analysis, module: Module, root: nodes.Node, site: Site, owner: Symbol | None) -> None:
        self.analysis = analysis
        self.report = analysis.report
        self.module = module
        self.root = root
        self.site = site
        self.uses = Uses()
        self.locals: dict[str, Local] = {}
        self.loops = 0
        analysis.units[root] = Unit(site, self.uses, owner)

    def visit(self, node: nodes.Node) -> None:
        visitor = getattr(self, f"visit_{type(node).__name__}", None)
        if visitor:
            visitor(node)
        else:
            self.visit_all(node.children())

    def visit_all(self, found: Iterable[nodes.Node]) -> None:
        for node in found:
            self.visit(node)

    def bind(self, pattern: nodes.Expr, fresh: bool = False) -> None:
        """As in Python, a statement's names last to the end of the body, and a comprehension's are its own."""
        for name in pattern.find(nodes.Name):
            if fresh or name.id not in self.locals:
                self.locals[name.id] = Local(name)
            self.analysis.meanings[name] = self.locals[name.id]

    # Names

    def visit_Literal(self, node: nodes.Literal) -> None:
        pass

    def visit_Name(self, node: nodes.Name) -> None:
        if node.id == "task" and node.id not in self.locals:
            self.analysis.meanings[node] = "task"
            for symbol in self.analysis.task.values():
                self.uses.symbols.setdefault(symbol, node.span)
        else:
            self._as_value(node, self._resolve(node))

    def visit_Field(self, node: nodes.Field) -> None:
        if self._is_qualified(node):
            self._as_value(node, self._resolve_member(node))
        else:
            self.visit(node.owner)

    def visit_Entry(self, node: nodes.Entry) -> None:
        self.visit(node.value)

    def visit_RecordOf(self, node: nodes.RecordOf) -> None:
        keys = [pair.key for pair in node.pairs if isinstance(pair, nodes.Pair)]
        self.report.distinct(
            "the key", [nodes.Name(k.span, str(k.value)) for k in keys if isinstance(k, nodes.Literal)]
        )
        self.visit_all(node.pairs)

    def _lookup(self, name: str) -> Meaning | None:
        found = self.locals.get(name) or self.module.symbols.get(name) or BUILTINS.get(name)
        return found or (name if name in CONTEXT_NAMES else None)

    def _resolve(self, node: nodes.Name, noun: str = "name", otherwise: str | None = None) -> Meaning | None:
        meaning = self._lookup(node.id)
        if meaning is not None:
            return self._record(node, meaning)
        if not self.module.may_lack(node.id):
            known = [*self.locals, *self.module.symbols, *self.site.context, *BUILTINS]
            if node.id in self.analysis.tools:
                self.report.error(
                    node.span, f"`{node.id}` is a tool", "only a whole statement of a script calls a tool"
                )
            else:
                self.report.unknown(noun, node, known, otherwise)
        return None

    def _record(self, node: nodes.Expr, meaning: Meaning) -> Meaning:
        self.analysis.meanings[node] = meaning
        if isinstance(meaning, Symbol):
            self.uses.symbols.setdefault(meaning, node.span)
        elif isinstance(meaning, Builtin):
            self.uses.builtins.add(meaning.name)
            self.uses.draws |= meaning.draws
            if meaning.needs:
                self._use_context(meaning.needs, node.span)
        elif isinstance(meaning, str):
            self._use_context(meaning, node.span)
        return meaning

    def _use_context(self, name: str, span: Span) -> None:
        self.uses.context.setdefault(name, span)
        if name not in self.site.context:
            self.report.error(span, f"`{name}` has no value in {self.site.noun}", WHERE_KNOWN.get(name))
        elif name in ("screen", "target") and not self.analysis.domain.has_screen and self.analysis.one(nodes.Header):
            message = f"`{name}` has no value in the {self.analysis.domain.name} domain"
            self.report.error(span, message, "the web, os and android domains have a screen")

    def _is_qualified(self, node: nodes.Field) -> bool:
        if not isinstance(node.owner, nodes.Name) or node.owner.id in self.locals:
            return False
        owner = self.module.symbols.get(node.owner.id)
        return node.owner.id == "task" or (owner is not None and owner.kind == "module")

    def _resolve_member(self, node: nodes.Field) -> Meaning | None:
        assert isinstance(node.owner, nodes.Name)
        name = node.name
        if node.owner.id == "task":
            if name.id in self.analysis.task:
                return self._record(node, self.analysis.task[name.id])
            if name.id == "answer" and not self.module.may_lack("task") and self.analysis.one(nodes.Header):
                self.report.error(node.span, "the task has no `answer`", "add one: `task { prompt: …, answer: … }`")
            elif name.id not in TASK_DEFAULTS:
                self.report.unknown("field of `task`", name, TASK_DEFAULTS)
            self.analysis.meanings[node.owner] = "task"
            return None
        owner = self.analysis.meanings[node.owner] = self.module.symbols[node.owner.id]
        assert owner.module
        if name.id in owner.module.symbols:
            return self._record(node, owner.module.symbols[name.id])
        if not owner.module.may_lack(name.id):
            self.report.unknown(f"name in `{node.owner.id}`:", name, owner.module.symbols)
        return None

    def _as_value(self, node: nodes.Expr, meaning: Meaning | None) -> None:
        text = node.span.text
        if isinstance(meaning, Builtin) or (isinstance(meaning, Symbol) and meaning.kind == "fn"):
            self.report.error(node.span, f"`{text}` is a function, not a value", f"call it: `{text}(…)`")
        elif isinstance(meaning, Symbol) and meaning.kind == "module":
            self.report.error(node.span, f"`{text}` is a module, not a value", f"name something in it: `{text}.name`")

    # Calls

    def visit_Call(self, node: nodes.Call) -> None:
        self.visit_all([*node.arguments, *node.keywords, *node.spreads])
        callee = node.callee
        if isinstance(callee, nodes.Name):
            meaning = self._resolve_function(callee)
        elif isinstance(callee, nodes.Field) and self._is_qualified(callee):
            meaning = self._resolve_member(callee)
        else:
            self.visit(callee)
            if not (isinstance(callee, nodes.Field) and self._is_unknown(callee.owner)):
                calls.refuse_callee(node, self.report)
            return
        if meaning is not None:
            calls.check_function_call(node, meaning, self.root, self.site, self.report)

    def _resolve_function(self, callee: nodes.Name) -> Meaning | None:
        # A value can never be called, so `let date = date("2041-03-09")` or a parameter named `url` hides no function.
        found = self.module.symbols.get(callee.id)
        function = found if found and found.kind == "fn" else BUILTINS.get(callee.id)
        return self._record(callee, function) if function else self._resolve(callee, "function")

    def _is_unknown(self, node: nodes.Expr) -> bool:
        return isinstance(node, nodes.Name) and node not in self.analysis.meanings

    def visit_tool_call(self, node: nodes.Expr) -> None:
        if isinstance(node, nodes.Call):
            self.visit_all([*node.arguments, *node.keywords, *node.spreads])
        self.analysis.tool_calls.append((node, self.site))

    # Comprehensions

    def visit_clauses(self, clauses: list[nodes.Clause]) -> None:
        for clause in clauses:
            self.visit(clause.items)
            self.bind(clause.pattern, fresh=True)
            self.visit_all(clause.conditions)

    def _comprehension(self, clauses: list[nodes.Clause], *results: nodes.Expr) -> None:
        outer = dict(self.locals)
        self.visit_clauses(clauses)
        self.visit_all(results)
        self.locals = outer

    def visit_ListFor(self, node: nodes.ListFor) -> None:
        self._comprehension(node.clauses, node.item)

    def visit_RecordFor(self, node: nodes.RecordFor) -> None:
        self._comprehension(node.clauses, node.key, node.value)

    # Statements

    def visit_Let(self, node: nodes.Let) -> None:
        self.visit(node.value)
        self.bind(node.pattern)

    def visit_For(self, node: nodes.For) -> None:
        self.visit(node.items)
        self.bind(node.pattern)
        self._loop(node.body)

    def visit_Retry(self, node: nodes.Retry) -> None:
        self._only_in(node, "retry", "script")
        self.visit(node.times)
        self._loop(node.body)

    def _loop(self, body: list[nodes.Statement]) -> None:
        self.loops += 1
        self.visit_all(body)
        self.loops -= 1

    def visit_Break(self, node: nodes.Statement) -> None:
        if not self.loops:
            self.report.error(node.span, f"`{node.span.text}` is outside any loop")

    visit_Continue = visit_Break

    def visit_Return(self, node: nodes.Return) -> None:
        if node.value:
            self._only_in(node, "return", "body")
            self.visit(node.value)

    def visit_Expect(self, node: nodes.Expect | nodes.Require) -> None:
        self._only_in(node, type(node).__name__.lower(), "script")
        self.visit(node.condition)

    visit_Require = visit_Expect

    def _only_in(self, node: nodes.Statement, keyword: str, role: str) -> None:
        if self.site.role != role:
            place = "a `solution` or `test`" if role == "script" else "a tool's body"
            self.report.error(node.span, f"this `{keyword}` belongs in {place}")

    def visit_Perform(self, node: nodes.Perform) -> None:
        if self.site.role == "script" and isinstance(node.value, nodes.Call) and calls.tool_name(node.value.callee):
            self.visit_tool_call(node.value)
        else:
            calls.refuse_statement(node.value, self.report)

    def visit_Assign(self, node: nodes.Assign) -> None:
        self.visit(node.value)
        self._visit_target(node.target)

    def visit_Delete(self, node: nodes.Delete) -> None:
        if isinstance(node.target, nodes.Name):
            self.report.error(node.target.span, "`del` removes a key or an item, not a name", "set it to `null`")
        else:
            self._visit_target(node.target)

    def _visit_target(self, target: nodes.Expr) -> None:
        root = target
        while isinstance(root, (nodes.Field, nodes.Index)):
            root = root.owner
        if not isinstance(root, nodes.Name):
            self.report.error(target.span, "this cannot be assigned to", "assign to a name, a field or an item")
        elif root is target and self._lookup(root.id) is None and root.id != "task":
            self._resolve(root, otherwise=f"declare it in `hidden`, or write `let {root.id} = …` for a local")
        else:
            self.visit(target)
            self._check_writable(root, is_whole=root is target)

    def _check_writable(self, root: nodes.Name, is_whole: bool) -> None:
        meaning = self.analysis.meanings.get(root, "task" if root.id == "task" else None)
        if meaning is None or isinstance(meaning, (Local, Builtin)):
            return
        is_state = meaning.kind == "state" if isinstance(meaning, Symbol) else meaning == "clock" and is_whole
        if is_state and self.site.role == "script":
            self.report.error(root.span, f"a script cannot change `{root.id}`", "an agent acts only by calling tools")
        elif isinstance(meaning, str) and not is_state:
            self.report.error(root.span, f"cannot change `{root.id}`: the runtime gives it its value")
        elif isinstance(meaning, Symbol) and not is_state:
            message = f"cannot change `{root.id}`: it is {_CONSTANT_NOUNS.get(meaning.kind, 'a constant')}"
            self.report.error(
                root.span, message, "what changes goes in `hidden`", (Label(meaning.name.span, "declared here"),)
            )
