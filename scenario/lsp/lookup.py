"""Finds what the word at a place stands for, for hover and for go to definition."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from scenario.lsp import vocabulary
from scenario.lsp.descriptions import SCRIPT_CALLS, About, of_meaning, of_node, of_tool, signature
from scenario.lsp.documents import Document
from scenario_compiler.analysis.findings import Analysis
from scenario_compiler.analysis.sites import FORMS
from scenario_compiler.analysis.symbols import Local
from scenario_compiler.analysis.types import ANY
from scenario_compiler.checks.calls import tool_name
from scenario_compiler.core.diagnostics import Span, whole_file
from scenario_compiler.core.resources import resource
from scenario_compiler.data.files import beside
from scenario_compiler.syntax import nodes

Path = list[nodes.Node]
"""From a declaration down to the innermost node at a place."""

_KEYWORDS = vocabulary.DECLARATIONS | vocabulary.WORLD_ITEMS


def path_to(document: Document, offset: int) -> Path:
    """A node's span need not hold its children's, so all of the declaration is searched."""
    written = [node for node in [*document.declarations, *document.includes] if not isinstance(node, nodes.Broken)]
    begun = sorted((node for node in written if node.span.start <= offset), key=lambda node: node.span.start)
    pending: list[Path] = [[node] for node in begun[-1:]]
    found = []
    while pending:
        path = pending.pop()
        pending += [[*path, child] for child in path[-1].children()]
        if path[-1].span.start <= offset <= path[-1].span.end:
            found.append(path)
    # Where two nodes touch, the cursor is on the later.
    return max(found, key=lambda path: (path[-1].span.start, len(path)), default=[])


def look_up(document: Document, offset: int) -> tuple[Span, About] | None:
    path = path_to(document, offset)
    if not path:
        return None
    node, word = path[-1], re.match(r"\w+", path[-1].span.text)
    is_declared = isinstance(node, nodes.Declaration) or (len(path) == 2 and node.span.start == path[0].span.start)
    words = vocabulary.WIDGETS if isinstance(node, nodes.Widget) else _KEYWORDS if is_declared else {}
    if word and word[0] in words and offset <= node.span.start + word.end():
        return Span(document.source, node.span.start, node.span.start + word.end()), About(word[0], words[word[0]])
    about = next(_readings(document.analysis, path), None)
    # What the checks know of `a.b` is kept under the whole of it, not under `b`.
    typed = path[-2] if len(path) > 1 and isinstance(path[-2], nodes.Field) and path[-2].name is node else node
    kind = str(document.analysis.types.get(typed, "any")) if isinstance(node, nodes.Name) else "any"
    if kind != "any":
        about = about or About(node.span.text)
        about = about._replace(words=f"Type: `{kind}`\n\n{about.words}".strip())
    return (node.span, about) if about else None


def _readings(analysis: Analysis, path: Path) -> Iterator[About]:
    node = path[-1]
    if isinstance(node, nodes.ModuleName | nodes.ToolFile):
        yield _file(node)
    elif isinstance(node, nodes.Name | nodes.Literal) and len(path) > 1:
        yield from _as_tool(analysis, path)
        yield from _as_screen(analysis, path)
        if node in analysis.meanings:
            yield of_meaning(analysis.meanings[node])
        if isinstance(node, nodes.Name):
            yield from _as_part(analysis, node, path)


def _file(node: nodes.ModuleName | nodes.ToolFile) -> About:
    if isinstance(node, nodes.ModuleName) and not node.is_path:
        path = str(resource("library", f"{node.text.replace('.', '/')}.scn"))
    else:
        path = beside(node.span, node.path if isinstance(node, nodes.ToolFile) else node.text)
    return About(path, place=whole_file(path) if os.path.isfile(path) else None)


def _as_tool(analysis: Analysis, path: Path) -> Iterator[About]:
    *_, parent, node = path
    entry = path[1] if isinstance(path[1], nodes.Entry) and node is not path[1].name else None
    is_listed = entry and any(
        isinstance(path[0], vocabulary.BLOCKS[block]) and entry.name.id == field
        for block, field in vocabulary.TOOL_FIELDS
    )
    is_called = isinstance(parent, nodes.Call) and parent.callee is node and _calls_tool(analysis, parent)
    is_declared = isinstance(parent, nodes.Tool | nodes.Implement) and parent.name is node
    is_declared |= isinstance(path[0], nodes.ReadOnly | nodes.ToolFile) and node is not getattr(parent, "name", None)
    name = tool_name(node) if isinstance(node, nodes.Expr) else None
    if name and (is_listed or is_called or is_declared):
        if name.id in analysis.tools:
            yield of_tool(analysis.tools[name.id])
        elif command := analysis.programs.get(name.id):
            yield of_node(command, command.name)
        elif called := SCRIPT_CALLS.get(name.id):
            yield About(called.code, called.words)


def _as_screen(analysis: Analysis, path: Path) -> Iterator[About]:
    name = tool_name(path[-1]) if isinstance(path[-1], nodes.Expr) else None
    is_aimed_at = isinstance(path[0], nodes.Perturb | nodes.Event) and path[0].get("on") in path
    if name and (is_aimed_at or isinstance(path[-2], nodes.Show)):
        yield from (of_node(it, it.name) for it in analysis.each(nodes.Screen) if it.name.id == name.id)


def _calls_tool(analysis: Analysis, call: nodes.Node) -> bool:
    return any(call is written for written, _ in analysis.tool_calls)


def _as_part(analysis: Analysis, name: nodes.Name, path: Path) -> Iterator[About]:
    """A name that is no value of its own: a field, a type, an argument's name, or the name being declared."""
    parent, symbols = path[-2], analysis.main.symbols
    if isinstance(parent, nodes.Field) and parent in analysis.meanings:
        yield of_meaning(analysis.meanings[parent])
    elif isinstance(parent, nodes.Field):
        yield from _entity_field(analysis, parent)
    elif isinstance(parent, nodes.NamedType):
        imported = symbols.get(parent.module.id) if parent.module else None
        module = imported.module if imported else analysis.main
        if imported and name is parent.module:
            yield of_meaning(imported)
        elif module and name.id in module.types:
            yield of_node(module.types[name.id], module.types[name.id].name)
    elif name.id in symbols and symbols[name.id].name is name:
        yield of_meaning(symbols[name.id])
    elif isinstance(parent, nodes.Entry):
        yield from _as_key(analysis, name, path[-3])


def _entity_field(analysis: Analysis, field: nodes.Field) -> Iterator[About]:
    kind = analysis.types.get(field.owner, ANY).entity
    return (of_node(entry, entry.name) for entry in (kind.entries if kind else ()) if entry.name.id == field.name.id)


def _as_key(analysis: Analysis, name: nodes.Name, holder: nodes.Node) -> Iterator[About]:
    if isinstance(holder, nodes.Block) and type(holder) in FORMS:
        if name.id in FORMS[type(holder)].fields:
            yield About(name.id, vocabulary.FIELDS.get(name.id, ""))
    elif isinstance(holder, nodes.Script) and name.id in analysis.main.symbols:
        yield of_meaning(analysis.main.symbols[name.id])
    elif isinstance(holder, nodes.Call):
        tool = tool_name(holder.callee) if _calls_tool(analysis, holder) else None
        callee = analysis.tools.get(tool.id) if tool else analysis.meanings.get(holder.callee)
        called = None if callee is None or isinstance(callee, str | Local) else signature(callee)
        if called and name.id in called.parameters:
            yield About(called.parameters[name.id], f"An argument of `{called.name}`.")
