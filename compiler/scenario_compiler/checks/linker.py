"""Follows imports and includes, and gives each module its table of names."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from scenario_compiler.analysis.domains import Format
from scenario_compiler.analysis.report import Report
from scenario_compiler.analysis.sites import CONTEXT_NAMES
from scenario_compiler.analysis.symbols import Module, Symbol, SymbolKind
from scenario_compiler.checks.variants import Variant, is_scenario
from scenario_compiler.core import limits
from scenario_compiler.core.diagnostics import Source
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.resources import resource
from scenario_compiler.data.catalogue import CATALOGUE, family_named
from scenario_compiler.data.files import Files, beside, normalised, read_source
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.parser import Parsed, parse

_IMPORTABLE = (nodes.Constant, nodes.Each, nodes.Fn, nodes.TypeAlias, nodes.Param, nodes.Import, nodes.Broken)
_KINDS: dict[type, SymbolKind] = {
    nodes.Param: "param",
    nodes.Constant: "let",
    nodes.Each: "let",
    nodes.Fn: "fn",
    nodes.World: "world",
    nodes.Service: "service",
}
_PYTHON_MODULES = ("random", "math", "json", "re", "datetime", "os", "sys", "time", "typing")
_DECLARE_ONE = (
    "let",
    "each",
    "param",
    "fn",
    "extern",
    "type",
    "reward",
    "test",
    "solution",
    "rule",
    "invariant",
    "require",
)


class Includers(NamedTuple):
    """What the files that include this one do to it."""

    included: set[str]
    """All that the module has included so far."""
    tuned: frozenset[str] = frozenset()
    """Their `param`s and `let`s, which replace its `param`s of the same name."""
    variants: tuple[Variant, ...] = ()
    """Those that are variants of it, the nearest first."""


@lru_cache(maxsize=64)
def _parse_shipped(name: str, path: Path) -> Parsed | None:
    return parse(Source(name, normalised(read_source(str(path))), path)) if path.is_file() else None


def parse_library(*parts: str) -> Parsed | None:
    return _parse_shipped("/".join(parts), resource("library", *parts))


def parse_domain(domain: Format) -> Parsed | None:
    return _parse_shipped(f"{domain.name}/tools.scn", domain.file("tools.scn"))


def tools_in(parsed: Parsed | None) -> list[nodes.Tool]:
    return [node for node in parsed.declarations if isinstance(node, nodes.Tool)] if parsed else []


def user_tools() -> list[nodes.Tool]:
    return tools_in(parse_library("user", "tools.scn"))


@lru_cache(maxsize=1)
def standard_modules() -> list[str]:
    root = resource("library")
    return sorted(".".join(path.relative_to(root).with_suffix("").parts) for path in root.glob("std/**/*.scn"))


class Linker:
    def __init__(self, files: Files, report: Report) -> None:
        self.files = files
        self.report = report
        self.imported: dict[str, Module] = {}
        self._open: list[str] = []
        self._prefixes: set[str] = set()
        self._read_ahead: dict[nodes.Include, Parsed] = {}

    def link(self, source: Source) -> Module:
        return self._module(source.name, parse(source), prefix="")

    def add_builtins(self, main: Module, domain: Format) -> list[Symbol]:
        """Adds the domain's tools, and the state that they need unless the file declares it. Gives that state."""
        state: list[Symbol] = []
        has_user = any(isinstance(node, nodes.User) for node in main.declarations) or "user" in main.doubtful
        parsed = parse_domain(domain)
        self.report.extend(parsed.diagnostics if parsed else ())
        main.builtin_tools = tools_in(parsed) + (user_tools() if has_user else [])
        declarations = list(parsed.declarations if parsed else ())
        has_shell = any(isinstance(node, nodes.Shell) for node in main.declarations) or "shell" in main.doubtful
        if has_shell and (shell := parse_library("shell", "state.scn")):
            declarations += shell.declarations
        for node in declarations:
            if isinstance(node, nodes.Hidden):
                for entry in node.entries:
                    declared = main.symbols.get(entry.name.id)
                    if declared is None:
                        main.declarations.append(nodes.Hidden(node.span, node.name, [entry], []))
                        self._bind(main, "state", entry.name, entry)
                    elif declared.kind != "state":
                        message = (
                            f"the {domain.name} domain's tools work on `{entry.name.id}`, so it belongs in `hidden`"
                        )
                        self.report.error(declared.name.span, message)
                    state.append(main.symbols[entry.name.id])
        return list(dict.fromkeys(state))

    def _module(self, name: str, parsed: Parsed, prefix: str) -> Module:
        module = Module(prefix)
        module.written = parsed.declarations
        self._add(module, name, parsed, Includers({name}))
        return module

    def _add(self, module: Module, name: str, parsed: Parsed, outer: Includers) -> None:
        declarations = parsed.declarations
        own = {node.name.id for node in declarations if isinstance(node, (nodes.Param, nodes.Constant, nodes.Each))}
        inner = outer._replace(tuned=outer.tuned | own)
        self.report.extend(parsed.diagnostics)
        self._open.append(name)
        # A base comes first wherever its `include` is, so that its modules and its `each`es draw as they do alone.
        if bases := self._bases(declarations):
            variant = Variant(declarations)
            for base in bases:
                self._include(module, base, inner._replace(variants=(variant, *outer.variants)))
            declarations, inner = variant.rest(), inner._replace(tuned=inner.tuned.union(module.symbols))
        for declaration in declarations:
            if isinstance(declaration, nodes.Include):
                self._include(module, declaration, inner)
            elif not (isinstance(declaration, nodes.Param) and declaration.name.id in outer.tuned):
                self._place(module, declaration, outer.variants)
        self._open.pop()

    def _place(self, module: Module, declaration: nodes.Declaration, variants: tuple[Variant, ...]) -> None:
        for variant in variants:
            if (changed := variant.changed(declaration)) is None:
                return
            declaration = changed
        if not module.prefix or isinstance(declaration, _IMPORTABLE):
            module.declarations.append(declaration)
            self._declare(module, declaration)

    def _bases(self, declarations: list[nodes.Declaration]) -> list[nodes.Include]:
        """The scenarios that a scenario includes. A module changes nothing in what it includes, so it has no base."""
        bases = []
        for node in declarations if is_scenario(declarations) else ():
            if isinstance(node, nodes.Include) and (parsed := self._parse(node.module, self._name(node.module))):
                self._read_ahead[node] = parsed
                bases += [node] if is_scenario(parsed.declarations) else []
        return bases

    def _include(self, module: Module, include: nodes.Include, includers: Includers) -> None:
        name = self._name(include.module)
        if name in includers.included and name not in self._open:
            return
        parsed = self._read_ahead.pop(include, None) or self._parse(include.module, name)
        if parsed is None:
            module.incomplete = True
        else:
            includers.included.add(name)
            self._add(module, name, parsed, includers)

    def _name(self, written: nodes.ModuleName) -> str:
        if written.is_path:
            return beside(written.span, written.text)
        family = family_named(written.text)
        return f"{CATALOGUE}.{family.split}.{family.path.stem}" if family else written.text

    def _parse(self, written: nodes.ModuleName, name: str) -> Parsed | None:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            self.report.error(written.span, f"these files depend on each other in a cycle: {cycle}")
        elif len(self._open) >= limits.NESTING:
            self.report.error(written.span, f"imports and includes are past the nesting limit of {limits.NESTING}")
        elif written.is_path:
            try:
                return parse(self.files.source(name))
            except Fault as fault:
                self.report.error(written.span, fault.message, fault.hint)
        elif name.startswith("std.") and (parsed := parse_library(*f"{name.replace('.', '/')}.scn".split("/"))):
            return parsed
        else:
            known = standard_modules()
            hint = self.report.suggestion(name, known) or self.report.suggestion(f"std.{name}", known)
            hint = f"did you mean `std.{name}`?" if f"std.{name}" in known else hint
            if name in _PYTHON_MODULES:
                hint = "there are no Python modules: built-ins such as `randint`, `json` and `matches` need no import"
            hint = hint or 'a file of your own goes in quotes: "./x.scn"'
            self.report.error(written.span, f"unknown module `{name}`", hint)
        return None

    def _declare(self, module: Module, node: nodes.Declaration) -> None:
        if isinstance(node, nodes.Import):
            self._import(module, node)
        elif isinstance(node, nodes.Hidden):
            for entry in node.entries:
                self._bind(module, "state", entry.name, entry)
        elif isinstance(node, nodes.TypeAlias):
            first = module.types.setdefault(node.name.id, node)
            if first is not node:
                self.report.duplicate("the type", node.name, first.name)
        elif isinstance(node, nodes.Broken):
            module.doubtful.update(node.words[:3] if node.keyword in _DECLARE_ONE else node.words)
            module.doubtful.add(node.keyword)
            module.incomplete |= node.keyword in ("include", "tools")
        elif isinstance(node, nodes.Named) and type(node) in _KINDS:
            symbol = self._bind(module, _KINDS[type(node)], node.name, node)
            for entity in node.entities if isinstance(node, nodes.World) else ():
                self._bind(module, "kind", entity.name, entity).world = symbol

    def _bind(self, module: Module, kind: SymbolKind, name: nodes.Name, node: nodes.Node) -> Symbol:
        symbol = Symbol(kind, name, node, module.prefix + name.id)
        if name.id in CONTEXT_NAMES or name.id == "task":
            self.report.error(name.span, f"`{name.id}` is reserved: the runtime sets it", "choose another name")
        elif module.symbols.setdefault(name.id, symbol) is not symbol:
            self.report.duplicate("the name", name, module.symbols[name.id].name)
        return symbol

    def _import(self, module: Module, node: nodes.Import) -> None:
        name = self._name(node.module)
        stem = PurePath(name).stem if node.module.is_path else name.rpartition(".")[2]
        alias = node.alias or nodes.Name(node.module.span, stem)
        if name not in self.imported:
            parsed = self._parse(node.module, name)
            if parsed is None:
                module.doubtful.add(alias.id)
                return
            self.imported[name] = self._module(name, parsed, self._prefix(node.module))
        earlier = module.symbols.get(alias.id)
        if earlier is None or earlier.module is not self.imported[name]:
            self._bind(module, "module", alias, node).module = self.imported[name]

    def _prefix(self, written: nodes.ModuleName) -> str:
        """It seeds the module's draws, so it is the path as written: the same wherever the files are kept."""
        prefix = f"{PurePath(written.text).as_posix()}:"
        while prefix in self._prefixes:
            prefix += ":"
        self._prefixes.add(prefix)
        return prefix
