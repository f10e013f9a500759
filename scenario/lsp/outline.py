"""A file's declarations, as a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lsprotocol import types
from lsprotocol.types import SymbolKind as Kind

from scenario.lsp.cursor import extent, first_word
from scenario.lsp.documents import Document
from scenario_compiler.syntax import nodes

_KINDS: dict[type, Kind] = {
    nodes.Header: Kind.Module,
    nodes.Param: Kind.Property,
    nodes.Constant: Kind.Constant,
    nodes.Fn: Kind.Function,
    nodes.TypeAlias: Kind.TypeParameter,
    nodes.Tool: Kind.Method,
    nodes.Implement: Kind.Method,
    nodes.Command: Kind.Method,
    nodes.Each: Kind.Constant,
    nodes.World: Kind.Namespace,
    nodes.Entity: Kind.Class,
    nodes.Screen: Kind.Interface,
    nodes.Page: Kind.File,
    nodes.Perturb: Kind.Event,
    nodes.Event: Kind.Event,
    nodes.Reward: Kind.Number,
    nodes.Solution: Kind.Function,
    nodes.Test: Kind.Function,
    nodes.Entry: Kind.Field,
}


def outline(document: Document) -> list[types.DocumentSymbol]:
    return list(_symbols(document, document.declarations))


def _symbols(document: Document, found: Iterable[nodes.Node]) -> Iterator[types.DocumentSymbol]:
    for node in found:
        if isinstance(node, nodes.Named | nodes.Entry) and not isinstance(node, nodes.ToolFile):
            keyword = "" if isinstance(node, nodes.Entry) else first_word(node.span.text)
            yield types.DocumentSymbol(
                name=node.name.id.strip() or '""',  # Clients refuse an empty name.
                detail="" if keyword == node.name.id else keyword,
                kind=_KINDS.get(type(node), Kind.Struct),
                range=document.workspace.range(extent(node)),
                selection_range=document.workspace.range(node.name.span),
                children=list(_symbols(document, _members(node))),
            )


def _members(node: nodes.Node) -> Iterable[nodes.Node]:
    if isinstance(node, nodes.World):
        return sorted([*node.entities, *node.pages], key=lambda member: member.span.start)
    return node.entries if isinstance(node, nodes.Hidden | nodes.Entity) else ()
