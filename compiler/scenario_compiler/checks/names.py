"""Finds what each name in a piece of code stands for, and what the code depends on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain

from scenario_compiler.analysis.builtins import BUILTINS, Builtin
from scenario_compiler.analysis.findings import Analysis, Meaning, Unit
from scenario_compiler.analysis.report import listed
from scenario_compiler.analysis.sites import CONTEXT_NAMES, FN, HANDLER, SERVICES, TASK_DEFAULTS, WHERE_KNOWN, Site
from scenario_compiler.analysis.symbols import Local, Module, Symbol, Uses
from scenario_compiler.checks import calls
from scenario_compiler.checks.linker import standard_modules
from scenario_compiler.checks.writes import root_of
from scenario_compiler.core.diagnostics import Label, Span
from scenario_compiler.core.registry import PluginError
from scenario_compiler.syntax import nodes

_CONSTANT_NOUNS = {"param": "a parameter", "let": "a constant", "task": "a constant", "fn": "a function"}
# As it would be in an f-string. `${name}` is the shell's, and `{{name}}` some template's.
_HOLE = re.compile(
    r"(?<![{$\\%])\{(?P<name>[^\W\d]\w*+)(?:\.\w++|\[[\w'\"-]++\])*+(?:![rs])?(?::[<>^,.\d]++[a-z%]?)?\}"
)
_FOREIGN = {
    **dict.fromkeys(["nil", "none", "NULL", "undefined"], "write `null`"),
    **dict.fromkeys(["yes", "no", "TRUE", "FALSE"], "write `true` or `false`"),
    **dict.fromkeys(["random", "math", "re", "datetime", "os"], "there are no Python modules: use the built-ins"),
    **dict.fromkeys(["state", "hidden"], "use the name declared in `hidden`, with no prefix"),
    **{name: f"a `command` has `{name}`, and a trigger on it has `args.{name}`" for name in ("argv", "stdin", "cwd")},
    **dict.fromkeys(["params", "param"], "use the parameter's name, with no prefix"),
    **dict.fromkeys(["filter", "map", "list"], "write a comprehension: `[… for x in items if …]`"),
    "print": "there is no `print`: `return` a value from a tool, or `expect` it in a script",
    "set": "there are no sets: `keys({x: true for x in items})` has each item once",
    "dict": "write a record: `{key: value}`",
    "bool": "write `not not value`, or a comparison",
    "next": "index a comprehension: `[… for x in items][0]`",
    "answer": "the task's answer is `task.answer`",
}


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
        self._shadowed: list[tuple[str, Local | None]] = []  # What to put back as each comprehension ends.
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

    def bind(self, pattern: nodes.Expr, source: nodes.Node) -> None:
        """As in Python, a statement's names last to the end of the body, and a comprehension's are its own."""
        is_clause = isinstance(source, nodes.Clause)
        for name in (pattern,) if isinstance(pattern, nodes.Name) else pattern.find(nodes.Name):
            if is_clause:
                self._shadowed.append((name.id, self.locals.get(name.id)))
            if is_clause or name.id not in self.locals:
                self.locals[name.id] = Local(name)
                self.analysis.within[name] = self.root
            local = self.analysis.meanings[name] = self.locals[name.id]
            self.analysis.sources.setdefault(local, []).append(source)

    # Names

    def visit_Literal(self, node: nodes.Literal) -> None:
        if not isinstance(node.value, str) or "{" not in node.value or node.span.text.lstrip("( ")[0] in "rR":
            return
        for hole in _HOLE.finditer(node.value):
            name = hole["name"]
            symbol = self.module.symbols.get(name)
            is_given = name in self.site.context and self.site is not FN
            if name in self.locals or is_given or (symbol and symbol.kind != "fn") or hole[0].startswith("{task."):
                self.analysis.unformatted.append((node, hole[0]))
                return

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
        written = [key for key in keys if isinstance(key, nodes.Literal)]
        if len({str(key.value) for key in written}) < len(written):
            self.report.distinct("the key", [nodes.Name(key.span, str(key.value)) for key in written])
        self.visit_all(node.pairs)

    def _lookup(self, name: str) -> Meaning | None:
        found = self.locals.get(name) or self.module.symbols.get(name) or BUILTINS.ours.get(name)
        return found or (name if name in CONTEXT_NAMES else None)

    def _resolve(self, node: nodes.Name, noun: str = "name", otherwise: str | None = None) -> Meaning | None:
        meaning = self._lookup(node.id)
        if meaning is not None:
            return self._record(node, meaning)
        if not self.module.may_lack(node.id):
            known = chain(self.locals, self.site.context - {SERVICES}, self.module.symbols, BUILTINS)
            if node.id in self.analysis.tools:
                self.report.error(
                    node.span, f"`{node.id}` is a tool", "call it as a statement of its own, in a `solution` or `test`"
                )
            elif node.id in _FOREIGN and otherwise is None:
                self.report.error(node.span, f"unknown {noun} `{node.id}`", _FOREIGN[node.id])
            else:
                self.report.unknown(noun, node, known, otherwise or self._unimported(node.id))
        return None

    def _unimported(self, name: str) -> str | None:
        module = f"std.{name}"
        return f"add `import {module}`" if module in standard_modules() else None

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
            self.analysis.within[node] = self.root
            self._use_context(meaning, node.span)
        return meaning

    def _use_context(self, name: str, span: Span) -> None:
        self.uses.context.setdefault(name, span)
        if name not in self.site.context:
            self.report.error(span, f"`{name}` has no value in {self.site.noun}", WHERE_KNOWN.get(name))
        elif name in ("screen", "target") and self._lacks_screen():
            message = f"`{name}` has no value in the {self.analysis.domain.name} domain"
            self.report.error(span, message, "the web, os and android domains have a screen")

    def _lacks_screen(self) -> bool:
        analysis = self.analysis
        return (
            not analysis.domain.has_screen and bool(analysis.one(nodes.Header)) and not analysis.main.may_lack("screen")
        )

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
            is_sure = not self.module.may_lack("task") and not self.module.may_lack("answer")
            if name.id == "answer" and is_sure and self.analysis.one(nodes.Header):
                self.report.error(node.span, "the task has no `answer`", "add one: `task { prompt: …, answer: … }`")
            elif name.id not in TASK_DEFAULTS:
                hint = self.report.suggestion(name.id, TASK_DEFAULTS) or f"it has {listed(TASK_DEFAULTS)}"
                self.report.error(name.span, f"`task` has no field `{name.id}`", hint)
            self.analysis.meanings[node.owner] = "task"
            return None
        owner = self.analysis.meanings[node.owner] = self.module.symbols[node.owner.id]
        assert owner.module
        if name.id in owner.module.symbols:
            return self._record(node, owner.module.symbols[name.id])
        if not owner.module.may_lack(name.id):
            known = owner.module.symbols
            hint = self.report.suggestion(name.id, known) or f"it has {listed(known) or 'none'}"
            self.report.error(name.span, f"the module `{node.owner.id}` has no name `{name.id}`", hint)
        return None

    def _as_value(self, node: nodes.Expr, meaning: Meaning | None) -> None:
        text = node.span.text
        if isinstance(meaning, Builtin) or (isinstance(meaning, Symbol) and meaning.kind == "fn"):
            self.report.error(node.span, f"`{text}` is a function, not a value", f"call it: `{text}(…)`")
        elif isinstance(meaning, Symbol) and meaning.kind == "module":
            self.report.error(node.span, f"`{text}` is a module, not a value", f"use one of its names: `{text}.name`")
        elif isinstance(meaning, Symbol) and meaning.kind == "service":
            self.report.error(node.span, f"`{text}` is a service, not a value", f"call a method: `{text}.state()`")

    # Calls

    def visit_Call(self, node: nodes.Call) -> None:
        self.visit_all([*node.arguments, *node.keywords, *node.spreads])
        callee = node.callee
        if isinstance(callee, nodes.Field) and (service := self._service_of(callee)):
            self._call_service(node, callee, service)
            return
        if isinstance(callee, nodes.Name):
            meaning = self._resolve_function(callee)
        elif isinstance(callee, nodes.Field) and self._is_qualified(callee):
            meaning = self._resolve_member(callee)
        else:
            self.visit(callee)
            if not (isinstance(callee, nodes.Field) and self._is_unknown(callee.owner)):
                calls.refuse_callee(node, self.report)
            return
        if isinstance(meaning, Symbol) and meaning.kind == "fn":
            self.analysis.fn_calls[node] = self.site
        if meaning is not None:
            calls.check_function_call(node, meaning, self.root, self.site, self.report)

    def _service_of(self, callee: nodes.Expr) -> Symbol | None:
        owner = callee.owner if isinstance(callee, nodes.Field) else None
        if not isinstance(owner, nodes.Name) or owner.id in self.locals:
            return None
        symbol = self.module.symbols.get(owner.id)
        return symbol if symbol and symbol.kind == "service" else None

    def _call_service(self, node: nodes.Call, method: nodes.Field, service: Symbol) -> None:
        """Only the caller binds a service, so its methods are checked when an environment is made."""
        self.analysis.meanings[method.owner] = service
        self.analysis.service_calls[node] = service.key
        self.uses.context.setdefault(SERVICES, method.span)
        self.report.distinct("the argument", [keyword.name for keyword in node.keywords])
        if method.name.id.startswith("_"):
            self.report.error(method.name.span, f"`{method.name.id}` is private", "call a public method")

    def _resolve_function(self, callee: nodes.Name) -> Meaning | None:
        # A value can never be called, so `let date = date("2041-03-09")` or a parameter named `url` hides no function.
        found = self.module.symbols.get(callee.id)
        try:
            function = found if found and found.kind == "fn" else BUILTINS.get(callee.id)
        except PluginError as error:
            self.report.error(callee.span, str(error))
            return None
        if function:
            return self._record(callee, function)
        for broken in BUILTINS.broken:
            self.report.note(callee.span, str(broken))
        return self._resolve(callee, "function")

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
            self.bind(clause.pattern, clause)
            self.visit_all(clause.conditions)

    def _comprehension(self, clauses: list[nodes.Clause], *results: nodes.Expr) -> None:
        outer = len(self._shadowed)
        self.visit_clauses(clauses)
        self.visit_all(results)
        while len(self._shadowed) > outer:
            name, local = self._shadowed.pop()
            if local:
                self.locals[name] = local
            else:
                del self.locals[name]

    def visit_ListFor(self, node: nodes.ListFor) -> None:
        self._comprehension(node.clauses, node.item)

    def visit_RecordFor(self, node: nodes.RecordFor) -> None:
        self._comprehension(node.clauses, node.key, node.value)

    # Statements

    def visit_Let(self, node: nodes.Let) -> None:
        self.visit(node.value)
        self.bind(node.pattern, node)

    def visit_For(self, node: nodes.For) -> None:
        self.visit(node.items)
        self.bind(node.pattern, node)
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
            if self.site is not FN:
                self._only_in(node, "return", "body")
            self.visit(node.value)

    def visit_Show(self, node: nodes.Show) -> None:
        if self.site is not HANDLER:
            hint = "to take the agent off a screen from elsewhere, give that screen a `when`"
            self.report.error(node.span, "this `show` belongs in a widget's block", hint)

    def visit_Expect(self, node: nodes.Expect | nodes.Require) -> None:
        self._only_in(node, type(node).__name__.lower(), "script")
        self.visit(node.condition)

    visit_Require = visit_Expect

    def _only_in(self, node: nodes.Statement, keyword: str, role: str) -> None:
        if self.site.role != role:
            place = "a `solution` or `test`" if role == "script" else "a tool's body or a `fn`"
            self.report.error(node.span, f"this `{keyword}` belongs in {place}")

    def visit_Perform(self, node: nodes.Perform) -> None:
        if self.site.role == "script" and isinstance(node.value, nodes.Call) and calls.tool_name(node.value.callee):
            self.visit_tool_call(calls.performed(node.value, self.analysis))
        elif isinstance(node.value, nodes.Call) and self._may_have_statements(node.value.callee):
            self.visit(node.value)
        else:
            calls.refuse_statement(node.value, self.analysis)

    def _may_have_statements(self, callee: nodes.Expr) -> bool:
        """Whether it names a `fn` that is worth calling for what it does, or is most likely a misspelling of one."""
        if self._service_of(callee):
            return self.site.role != "script"  # An agent acts only by calling tools.
        module: Module | None = self.module
        if isinstance(callee, nodes.Field) and isinstance(callee.owner, nodes.Name):
            owner = self.module.symbols.get(callee.owner.id)
            module, callee = owner.module if owner else None, callee.name
        if module is None or not isinstance(callee, nodes.Name):
            return False
        if found := module.symbols.get(callee.id):
            return isinstance(found.node, nodes.Fn) and isinstance(found.node.body, nodes.Procedure)
        return not (callee.id in BUILTINS or callee.id in self.analysis.tools or callee.id in _FOREIGN)

    def visit_Assign(self, node: nodes.Assign) -> None:
        self.visit(node.value)
        self._visit_target(node.target)
        self.uses.edits |= node.op == "+=" and not isinstance(node.value, nodes.Literal)
        self.analysis.assignments.append((node, self.root))

    def visit_Delete(self, node: nodes.Delete) -> None:
        if isinstance(node.target, nodes.Name):
            self.report.error(node.target.span, "`del` removes a key or an item, not a name", "set it to `null`")
        else:
            self._visit_target(node.target)

    def _visit_target(self, target: nodes.Expr) -> None:
        root = root_of(target)
        if not isinstance(root, nodes.Name):
            self.report.error(target.span, "this cannot be assigned to", "assign to a name, a field or an item")
        elif root is target and self._lookup(root.id) is None and root.id != "task":
            self._resolve(root, otherwise=f"declare it in `hidden`, or write `let {root.id} = …` for a local")
        else:
            self.visit(target)
            self._check_writable(root, is_whole=root is target)
            self.uses.edits |= root is not target

    def _check_writable(self, root: nodes.Name, is_whole: bool) -> None:
        meaning = self.analysis.meanings.get(root, "task" if root.id == "task" else None)
        if meaning is None or isinstance(meaning, (Local, Builtin)) or self.module.may_lack(root.id):
            return
        is_state = meaning.kind == "state" if isinstance(meaning, Symbol) else meaning == "clock" and is_whole
        if is_state and self.site.role == "script":
            self.report.error(root.span, f"a script cannot change `{root.id}`", "an agent acts only by calling tools")
        elif is_state:
            self.uses.changes.setdefault(root.id, root.span)
        elif isinstance(meaning, str):
            self.report.error(root.span, f"cannot change `{root.id}`: the runtime sets it")
        else:
            message = f"cannot change `{root.id}`: it is {_CONSTANT_NOUNS.get(meaning.kind, 'a constant')}"
            self.report.error(
                root.span, message, "declare mutable state in `hidden`", (Label(meaning.name.span, "declared here"),)
            )
