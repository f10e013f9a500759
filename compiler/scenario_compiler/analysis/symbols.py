"""What a name can stand for."""

from __future__ import annotations

from typing import Literal

from scenario_compiler.core.diagnostics import Span
from scenario_compiler.syntax import nodes

SymbolKind = Literal["param", "let", "fn", "state", "world", "kind", "module", "task", "service"]


class Uses:
    """What a piece of code depends on, with the first place that says so. Once ordered, it takes in what it calls."""

    __slots__ = ("builtins", "changes", "context", "draws", "edits", "symbols")

    def __init__(self) -> None:
        self.symbols: dict[Symbol, Span] = {}
        self.context: dict[str, Span] = {}
        self.builtins: set[str] = set()
        self.draws = False
        self.changes: dict[str, Span] = {}  # The state that it assigns to by name, and `clock`.
        self.edits = False  # It may change a list or a record in place, and that may be a part of the state.

    @property
    def varies_within_episode(self) -> bool:
        return bool(self.context) or any(symbol.kind == "state" for symbol in self.symbols)


class Symbol:
    """A top-level name."""

    __slots__ = ("fixed", "key", "kind", "module", "name", "node", "uses", "world")

    def __init__(self, kind: SymbolKind, name: nodes.Name, node: nodes.Node, key: str) -> None:
        self.kind = kind
        self.name = name
        self.node = node
        self.key = key  # Names its value, and seeds its draws.
        self.uses = Uses()
        self.fixed = False  # The parameters alone decide it.
        self.module: Module | None = None  # What an import stands for.
        self.world: Symbol | None = None  # The world that holds a kind.


class Local:
    """A parameter, a loop variable or a `let` statement's name. Frames hold its value under this object."""

    __slots__ = ("name",)

    def __init__(self, name: nodes.Name) -> None:
        self.name = name


class Module:
    """A file, with all that it includes."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix  # Of its symbols' keys. Empty for the scenario's own file.
        self.declarations: list[nodes.Declaration] = []
        self.written: list[nodes.Declaration] = []  # Those of its own file, before anything was included.
        self.builtin_tools: list[nodes.Tool] = []
        self.symbols: dict[str, Symbol] = {}
        self.types: dict[str, nodes.TypeAlias] = {}
        self.doubtful: set[str] = set()  # Names that a broken declaration may have declared.
        self.incomplete = False  # A file that it includes could not be read.

    def may_lack(self, name: str) -> bool:
        """Whether an error already reported could be why `name` is unknown."""
        return self.incomplete or name in self.doubtful
