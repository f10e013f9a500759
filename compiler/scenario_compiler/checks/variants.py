"""What a scenario changes in another that it includes."""

from __future__ import annotations

from typing import TypeAlias

from scenario_compiler.syntax import nodes

Key: TypeAlias = tuple[str, str]

# Their fields are replaced one at a time, so `task { max_turns: 50 }` keeps the prompt.
_MERGED = (nodes.Header, nodes.Task, nodes.User, nodes.Shell)
_NAME_SPACES: dict[type, str] = {
    **dict.fromkeys([nodes.Param, nodes.Constant, nodes.Each, nodes.Fn, nodes.World, nodes.Service], "value"),
    **dict.fromkeys([nodes.Perturb, nodes.Event], "trigger"),
    **{
        cls: cls.__name__
        for cls in (
            nodes.Tool,
            nodes.Implement,
            nodes.Command,
            nodes.Screen,
            nodes.Reward,
            nodes.Solution,
            nodes.Test,
            nodes.TypeAlias,
        )
    },
}


def is_scenario(declarations: list[nodes.Declaration]) -> bool:
    return any(
        isinstance(node, nodes.Header) or (isinstance(node, nodes.Broken) and node.keyword == "scenario")
        for node in declarations
    )


def _key(node: nodes.Declaration) -> Key | None:
    if isinstance(node, _MERGED):
        return type(node).__name__, ""
    return (
        (_NAME_SPACES[type(node)], node.name.id)
        if isinstance(node, nodes.Named) and type(node) in _NAME_SPACES
        else None
    )


def _bodiless(tool: nodes.Tool) -> nodes.Tool:
    body = nodes.Body()
    body.span = tool.body.span
    return nodes.Tool(tool.span, tool.name, tool.parameters, tool.returns, tool.description, body)


class Variant:
    """A replacement takes the place of what it replaces, since the order of triggers and of `each`es has a meaning.

    Each replaces only once, so what either file declares twice is still reported.
    """

    def __init__(self, declarations: list[nodes.Declaration]) -> None:
        self._declarations = declarations
        self._own = {key: node for node in reversed(declarations) if (key := _key(node))}
        hidden = [node for node in declarations if isinstance(node, nodes.Hidden)]
        self._state = {entry.name.id: entry for node in hidden for entry in node.entries}
        self._tools = {node.name.id for node in declarations if isinstance(node, nodes.Tool)}
        self._implemented = {node.name.id for node in declarations if isinstance(node, nodes.Implement)}
        self._placed: set[nodes.Node] = set()

    def changed(self, base: nodes.Declaration) -> nodes.Declaration | None:
        """What stands in the variant for a declaration of its base."""
        if isinstance(base, nodes.Hidden):
            entries = [self._state.pop(entry.name.id, entry) for entry in base.entries]
            self._placed.update(entries)
            return nodes.Hidden(base.span, base.name, entries, base.dos)
        if isinstance(base, nodes.Implement) and base.name.id in self._tools:
            return None
        key = _key(base)
        own = self._own.pop(key, None) if key else None
        if own is None:
            return _bodiless(base) if isinstance(base, nodes.Tool) and base.name.id in self._implemented else base
        self._placed.add(own)
        if not (isinstance(own, _MERGED) and isinstance(base, _MERGED)):
            return own
        kept = [entry for entry in base.entries if own.get(entry.name.id) is None]
        return type(own)(own.span, own.name, [*kept, *own.entries], [*base.dos, *own.dos])

    def rest(self) -> list[nodes.Declaration]:
        """The variant's declarations that replaced nothing."""
        return [self._unplaced(node) for node in self._declarations if node not in self._placed]

    def _unplaced(self, node: nodes.Declaration) -> nodes.Declaration:
        if not isinstance(node, nodes.Hidden) or self._placed.isdisjoint(node.entries):
            return node
        return nodes.Hidden(node.span, node.name, [e for e in node.entries if e not in self._placed], node.dos)
