"""What can be written at the cursor, and the signature of the call that it is in."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from scenario.lsp import vocabulary
from scenario.lsp.cursor import Cursor, Level, cursor_at, first_word
from scenario.lsp.descriptions import (
    SCRIPT_CALLS,
    About,
    Signature,
    of_meaning,
    of_node,
    of_tool,
    signature,
    tool_signature,
)
from scenario.lsp.documents import Document
from scenario.lsp.lookup import path_to
from scenario_compiler.analysis import sites
from scenario_compiler.analysis.builtins import BUILTINS
from scenario_compiler.analysis.domains import DOMAINS
from scenario_compiler.analysis.symbols import Symbol
from scenario_compiler.analysis.tool_specs import ARGUMENT_RULES
from scenario_compiler.analysis.types import ANY
from scenario_compiler.analysis.widgets import CONTROLS
from scenario_compiler.checks.linker import standard_modules
from scenario_compiler.syntax import nodes

Items = Iterator[types.CompletionItem]

_KINDS = {"fn": Kind.Function, "module": Kind.Module, "state": Kind.Variable, "kind": Kind.Class, "world": Kind.Module}
_SITES = {
    "tool": sites.BODY,
    "implement": sites.BODY,
    "command": sites.COMMAND,
    "screen": sites.HANDLER,
    "fn": sites.FN,
    "invariant": sites.INVARIANT,
    "perturb": sites.PERTURB,
    "event": sites.EVENT,
    "reward": sites.REWARD,
    "solution": sites.SCRIPT,
    "test": sites.SCRIPT,
}
_BOUND = re.compile(r"\b(?:let|for)\s+([\w\s,()]+?)\s*(?:=|\bin\b)")
_OPENS_STATEMENTS = (
    "if",
    "elif",
    "else",
    "for",
    "retry",
    "do",
    "tool",
    "implement",
    "command",
    "fn",
    "solution",
    "test",
)


def _item(label: str, kind: Kind, about: About, insert: str | None = None) -> types.CompletionItem:
    markup = about.markup() if about.code or about.words else None
    return types.CompletionItem(label, kind=kind, documentation=markup, insert_text=insert)


def _words(labels: Iterable[str], kind: Kind, about: Mapping[str, str] | None = None, suffix: str = "") -> Items:
    return (_item(label, kind, About(words=(about or {}).get(label, "")), label + suffix) for label in labels)


def _symbols(symbols: Mapping[str, Symbol]) -> Items:
    return (_item(name, _KINDS.get(s.kind, Kind.Constant), of_meaning(s)) for name, s in symbols.items())


def completions(document: Document, offset: int) -> list[types.CompletionItem]:
    found: dict[str, types.CompletionItem] = {}
    for item in _Place(document, offset).items():
        item.sort_text = f"{len(found):05}"  # The nearest names come first.
        found.setdefault(item.label, item)
    return list(found.values())


def signature_help(document: Document, offset: int) -> types.SignatureHelp | None:
    place = _Place(document, offset)
    for depth, level in reversed(list(enumerate(place.cursor.levels))):
        if called := place.callee(depth):
            named = re.match(r"\s*(\w+)\s*=(?!=)", document.text[level.start : offset])
            names = list(called.parameters)
            position = min(len(level.items), names.index("*")) if "*" in names else len(level.items)
            active = names.index(named[1]) if named and named[1] in names else position
            parameters = [types.ParameterInformation(written) for written in called.parameters.values()]
            shown = types.SignatureInformation(called.code, About(words=called.words).markup(), parameters)
            return types.SignatureHelp([shown], 0, active)
    return None


class _Place:
    def __init__(self, document: Document, offset: int) -> None:
        self.document, self.offset = document, offset
        self.analysis = document.analysis
        self.symbols = self.analysis.main.symbols
        self.cursor: Cursor = cursor_at(document.text, offset)
        # A comprehension binds its names after they are used, so the rest of the line counts too.
        self.around = self.cursor.declaration + " " + document.text[offset : offset + 500].partition("\n")[0]
        self.broken = [node for node in document.declarations if isinstance(node, nodes.Broken)]

    def items(self) -> Items:
        cursor = self.cursor
        level, item = cursor.levels[-1], cursor.item.lstrip()
        if cursor.in_text or re.search(r"(?<![\w.])\d[\d_]*\.$", item):
            return iter(())
        if len(cursor.levels) == 1 and (module := re.fullmatch(r"(?:import|include)\s+([\w.]*)", item)):
            rests = [name.removeprefix(module[1]) for name in standard_modules() if name.startswith(module[1])]
            return _words(rests, Kind.Module)
        if self._is_type():
            return self._types(item)
        if owner := re.search(r"(?<!\.)(\w*)\.$", item[-200:]):
            return iter(()) if item.endswith("..") and not owner[1] else self._members(owner[1])
        if cursor.keyword == "screen" and re.fullmatch(r"show\s+", item):
            return _words((node.name.id for node in self.analysis.each(nodes.Screen)), Kind.Interface)
        if len(cursor.levels) == 1:
            return self._at_top(item)
        if self._in_parameters():
            return self._values() if "=" in item else iter(())
        if not item and level.opener == "{":
            return self._item_start(level)
        return self._in_field() or self._values()

    def _at_top(self, item: str) -> Items:
        if not item:
            return _words(vocabulary.DECLARATIONS, Kind.Keyword, vocabulary.DECLARATIONS)
        if self.cursor.keyword in ("implement", "readonly"):
            return self._tools()
        if self.cursor.keyword == "track":
            return _symbols({name: s for name, s in self.symbols.items() if s.kind == "state"})
        if re.search(r"^test\b.*(?:\bwith|,)\s+$", item):
            return _symbols({name: s for name, s in self.symbols.items() if s.kind == "param"})
        is_value = "=" in item or self.cursor.keyword in ("require", "invariant", "rule")
        is_value |= bool(re.match(r"each\s+\w+\s+in\s", item))
        return self._values() if is_value else iter(())

    def _item_start(self, level: Level) -> Items:
        opened_by = first_word(level.head)
        is_named = not re.match(r"\s*\w+\s*:", level.head)
        if self.cursor.keyword == "screen" and is_named:
            yield from self._in_screen()
        if opened_by in vocabulary.BLOCKS and is_named:
            form, given = sites.FORMS[vocabulary.BLOCKS[opened_by]], set(map(first_word, level.items))
            yield from _words([name for name in form.fields if name not in given], Kind.Field, vocabulary.FIELDS, ": ")
            yield from _words(["do"] if form.do else [], Kind.Keyword)
            yield from _words(vocabulary.WORLD_ITEMS if opened_by == "world" else (), Kind.Keyword)
        elif opened_by in _OPENS_STATEMENTS and is_named and self._is_script():
            yield from self._tools()
            for name, called in SCRIPT_CALLS.items():
                if name not in self.analysis.tools:
                    yield _item(name, Kind.Function, About(called.code, called.words))
            yield from _words(vocabulary.SCRIPT_STATEMENTS, Kind.Keyword)
        elif opened_by in _OPENS_STATEMENTS and is_named and self.cursor.keyword != "screen":
            yield from _words(vocabulary.BODY_STATEMENTS, Kind.Keyword)
            yield from self._values()

    def _in_screen(self) -> Items:
        if any(first_word(level.head) in CONTROLS for level in self.cursor.levels):
            yield from _words(["show", *vocabulary.BODY_STATEMENTS], Kind.Keyword)
            yield from self._values()
        else:
            yield from _words(
                [*vocabulary.WIDGETS, "let", "if", "elif", "else", "for"], Kind.Keyword, vocabulary.WIDGETS
            )

    def _in_field(self) -> Items | None:
        """The fields that hold names, not code."""
        levels = self.cursor.levels
        entry = levels[2].head if len(levels) > 2 else self.cursor.item
        place = (self.cursor.keyword, first_word(entry))
        if place == ("scenario", "arguments"):
            return _words(map(json.dumps, ARGUMENT_RULES), Kind.EnumMember)
        if place in (("tools", "only"), ("tools", "except")):
            return self._tools()
        if place == ("scenario", "domain"):
            return _words(DOMAINS, Kind.EnumMember)
        if place in (("perturb", "on"), ("event", "on")) and self.analysis.programs:
            return chain(self._tools(), _words(filter(str.isidentifier, self.analysis.programs), Kind.Method))
        if place in vocabulary.TOOL_FIELDS or (place == ("example", "action") and len(levels) == 2):
            return self._tools()
        return None

    def _is_script(self) -> bool:
        return self.cursor.keyword in ("solution", "test")

    def _in_parameters(self) -> bool:
        levels = self.cursor.levels
        is_open = len(levels) > 1 and levels[1].opener == "("
        return is_open and bool(re.fullmatch(r"\s*(?:tool|fn|extern\s+fn)\s+\S+\s*", levels[1].head))

    def _is_type(self) -> bool:
        cursor = self.cursor
        outer = cursor.levels[1].head if len(cursor.levels) > 1 else cursor.item
        if self._in_parameters():
            parameter = self._field()
            return ":" in parameter and "=" not in parameter
        if cursor.keyword == "tool":
            return "->" in outer and (len(cursor.levels) == 1 or outer.rstrip().endswith(("->", "list", "dict")))
        return bool(re.match(r"\s*(?:type\s+\w+\s*=|param\s+\w+\s*:[^=]*$)", outer))

    def _types(self, item: str) -> Items:
        qualified = re.search(r"(\w+)\.$", item[-200:])
        imported = self.symbols.get(qualified[1]) if qualified else None
        module = (imported and imported.module) if qualified else self.analysis.main
        for name, alias in module.types.items() if module else ():
            yield _item(name, Kind.Struct, of_node(alias, alias.name))
        yield from _words(() if qualified else vocabulary.TYPES, Kind.Keyword)

    def _tools(self) -> Items:
        for name, tool in self.analysis.tools.items():
            yield _item(name, Kind.Function, of_tool(tool), name if name.isidentifier() else json.dumps(name))

    def callee(self, depth: int) -> Signature | None:
        """What is called by the bracket at this depth."""
        level = self.cursor.levels[depth]
        found = re.search(r'(?:(\w+)\.)?(\w+|"[^"]*")$', level.head) if level.opener == "(" else None
        if not found or (depth == 1 and self._in_parameters()):
            return None
        name, before = found[2].strip('"'), level.head[: found.start()].strip()
        if (self._is_script() and not before) or (
            self.cursor.keyword == "example" and re.fullmatch("action *:", before)
        ):
            tool = self.analysis.tools.get(name)
            return tool_signature(tool) if tool else SCRIPT_CALLS.get(name)
        owner = self.symbols.get(found[1]) if found[1] else None
        symbol = (owner.module.symbols if owner and owner.module else self.symbols).get(name)
        callee = symbol if symbol and symbol.kind == "fn" else None if found[1] else BUILTINS.get(name)
        return signature(callee) if callee else None

    def _values(self) -> Items:
        cursor = self.cursor
        called = None if cursor.item.strip() else self.callee(len(cursor.levels) - 1)
        if called:
            given = {first_word(item) for item in cursor.levels[-1].items if "=" in item}
            for name, written in called.parameters.items():
                if name.isidentifier() and name not in given:
                    yield _item(f"{name}=", Kind.Property, About(written))
        yield from _words(self._locals(), Kind.Variable)
        yield from _words(sorted(self._runtime_names()), Kind.Variable, vocabulary.RUNTIME_NAMES)
        yield from _symbols(self.symbols)
        yield from _words(self._broken_names(), Kind.Variable)
        yield from (_item(name, Kind.Function, of_meaning(builtin)) for name, builtin in BUILTINS.items())
        yield from _words(vocabulary.OPERATORS, Kind.Keyword)

    def _locals(self) -> list[str]:
        names = [name for bound in _BOUND.findall(self.around.lstrip()[1:]) for name in re.findall(r"\w+", bound)]
        unquoted = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", self.cursor.declaration)
        if header := re.match(r"\s*(?:tool|fn)\s+\w*\s*(\([^)]*\))", unquoted):
            names += re.findall(r"[(,]\s*([^\W\d]\w*)", re.sub(r"\{[^}]*\}|\[[^]]*\]", "", header[1]))
        implemented = re.match(r'\s*implement\s+(\w+|"[^"]*")', self.cursor.declaration)
        if implemented and (tool := self.analysis.tools.get(implemented[1].strip('"'))):
            names += filter(str.isidentifier, tool.own_names)
        return [*names, *sites.COMMAND_LOCALS] if self.cursor.keyword == "command" else names

    def _runtime_names(self) -> set[str]:
        in_entity = any(first_word(level.head) == "entity" for level in self.cursor.levels)
        site = sites.ENTITY if in_entity else _SITES.get(self.cursor.keyword, sites.RESET)
        if self.cursor.keyword == "user" and len(self.cursor.levels) > 1:
            site = sites.SIGHT if first_word(self._field()) == "sees" else site
        unknown = set() if self.analysis.domain.has_screen else {"screen", "target"}
        task = {"task"} if self.analysis.task and self.cursor.keyword != "world" else set()
        return (task | (site.context & sites.CONTEXT_NAMES)) - unknown

    def _field(self) -> str:
        """The text of the field or parameter that the cursor is in, up to the cursor or its first open bracket."""
        levels = self.cursor.levels
        return levels[2].head if len(levels) > 2 else self.cursor.item

    def _broken_names(self) -> Iterator[str]:
        """What a declaration with a syntax error looks like it declares."""
        for node in self.broken:
            if node.keyword in ("let", "each", "param", "fn"):
                yield from node.words[:1]
            elif node.keyword == "hidden":
                yield from re.findall(r"(?m)(?:^[ \t]*|\Ahidden\s*\{\s*)(\w+)\s*:", node.span.text)
            elif node.keyword == "world":
                yield from re.findall(r"\bentity\s+(\w+)", node.span.text)

    def _members(self, owner: str) -> Items:
        symbol = self.symbols.get(owner)
        if owner == "task":
            return _words(sites.TASK_DEFAULTS, Kind.Field, vocabulary.FIELDS)
        if owner == "initial":
            return _symbols({name: s for name, s in self.symbols.items() if s.kind == "state"})
        if symbol and symbol.module:
            return _symbols(symbol.module.symbols)
        fields = self._fields()
        return (_item(name, Kind.Field, About(kind)) for name, kind in fields.items() if name.isidentifier())

    def _fields(self) -> dict[str, str]:
        """Mends the text until it parses, and asks the type pass what stands before the dot."""
        document, offset = self.document, self.offset
        before, after = f"{document.text[:offset]}x", document.text[offset:]
        line, _, below = after.partition("\n")
        inner = Cursor([level for level in self.cursor.levels if level.start > before.rfind("\n")], "", "", False)
        following = re.search(r"(?m)^\w", below)
        endings = [
            after,
            f"{inner.closers}\n{below}",
            f"{line} {{}}\n{below}",  # The head of an `if` or a `for`.
            f"{self.cursor.closers}\n{below[following.start() :] if following else ''}",
        ]
        for ending in dict.fromkeys(endings):
            mended = Document(document.workspace, document.source.name, before + ending)
            field = next((n for n in reversed(path_to(mended, offset)) if isinstance(n, nodes.Field)), None)
            if field and field.owner in mended.analysis.types:
                found = mended.analysis.types[field.owner]
                entries = found.entity.entries if found.entity else []
                typed = {entry.name.id: mended.analysis.types.get(entry.value, ANY) for entry in entries}
                dates = dict.fromkeys(["year", "month", "day"], "int") if found.kinds == {"date"} else {}
                return {name: str(kind) for name, kind in {**(found.fields or {}), **typed}.items()} | dates
        return {}
