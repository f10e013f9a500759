"""The syntax tree. Nodes compare by identity, so later passes can keep tables of facts about them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar, dataclass_transform

from scenario_compiler.core.diagnostics import Span
from scenario_compiler.core.values import Value

N = TypeVar("N", bound="Node")


@dataclass_transform(eq_default=False)
class _Fields:
    """Gives subclasses a positional constructor. `@dataclass` would cost a millisecond a class at every start."""

    _names: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        cls._names += tuple(cls.__annotations__)

    def __init__(self, *values: Any) -> None:
        self.__dict__.update(zip(self._names, values, strict=True))


class Node(_Fields):
    span: Span

    def children(self) -> list[Node]:
        found: list[Node] = []
        for value in self.__dict__.values():
            if isinstance(value, Node):
                found.append(value)
            elif isinstance(value, list):
                found += [item for item in value if isinstance(item, Node)]
        return found

    def find(self, cls: type[N]) -> Iterator[N]:
        """Every node of a class in this tree, in source order."""
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, cls):
                yield node
            pending += reversed(node.children())


# Expressions


class Expr(Node):
    pass


class Literal(Expr):
    value: Value


class Hole(Node):
    value: Expr
    conversion: str | None
    spec: FString | None


class FString(Expr):
    parts: list[str | Hole]


class Name(Expr):
    id: str


class Spread(Expr):
    value: Expr


class ListOf(Expr):
    items: list[Expr]


class Pair(Node):
    key: Expr
    value: Expr


class RecordOf(Expr):
    pairs: list[Pair | Spread]


class Clause(Node):
    pattern: Expr
    """A `Name`, or a `ListOf` patterns."""
    items: Expr
    conditions: list[Expr]


class ListFor(Expr):
    item: Expr
    clauses: list[Clause]
    lazy: bool
    """Written as a generator."""


class RecordFor(Expr):
    key: Expr
    value: Expr
    clauses: list[Clause]


class Unary(Expr):
    op: str
    operand: Expr


class Arithmetic(Expr):
    ops: list[str]
    operands: list[Expr]


class Compare(Expr):
    ops: list[str]
    operands: list[Expr]


class Logic(Expr):
    op: str
    operands: list[Expr]


class Conditional(Expr):
    then: Expr
    condition: Expr
    otherwise: Expr


class Range(Expr):
    low: Expr
    high: Expr


class Field(Expr):
    owner: Expr
    name: Name


class Index(Expr):
    owner: Expr
    key: Expr


class Slice(Expr):
    owner: Expr
    start: Expr | None
    stop: Expr | None
    step: Expr | None


class Entry(Node):
    """`name: value` in a block of fields, or `name=value` in a call."""

    name: Name
    value: Expr


class Call(Expr):
    callee: Expr
    arguments: list[Expr]
    keywords: list[Entry]
    spreads: list[Spread]


# Types


class TypeExpr(Node):
    pass


class NamedType(TypeExpr):
    module: Name | None
    name: Name


class ContainerType(TypeExpr):
    name: Name
    item: TypeExpr


class FieldType(Node):
    name: Name
    type: TypeExpr


class RecordType(TypeExpr):
    fields: list[FieldType]


class RangeType(TypeExpr):
    low: int | float
    high: int | float


class LiteralType(TypeExpr):
    value: Value


class UnionType(TypeExpr):
    options: list[TypeExpr]


# Statements


class Statement(Node):
    pass


class Body(list[Statement]):
    """The statements of a block. `span` is all that is between its braces, less a tool's description."""

    span: Span


class Let(Statement):
    pattern: Expr
    value: Expr


class Assign(Statement):
    target: Expr
    op: str
    value: Expr


class Delete(Statement):
    target: Expr


class Branch(Node):
    condition: Expr
    body: list[Statement]


class If(Statement):
    branches: list[Branch]
    otherwise: list[Statement]


class For(Statement):
    pattern: Expr
    items: Expr
    body: list[Statement]


class Break(Statement):
    pass


class Continue(Statement):
    pass


class Return(Statement):
    value: Expr | None


class Expect(Statement):
    condition: Expr


class Retry(Statement):
    times: Expr
    body: list[Statement]


class Perform(Statement):
    """An expression on its own. Only a script's call of a tool may be one."""

    value: Expr


class Procedure(Expr):
    """The body of a function that has statements. Its value is what they return."""

    body: Body


# Screens


class Show(Statement):
    name: Name


class Given(Expr):
    """What the agent has put in a widget. It is never written: `field "Name" = name` assigns it to `name`."""

    role: str


class Handler(Node):
    """What a widget does. One that is bound to the state begins by assigning the `Given` value."""

    body: list[Statement]


class Widget(Statement):
    role: str
    """Its keyword."""
    label: Expr
    choices: Expr | None
    options: list[Entry]
    handler: Handler | None
    body: list[Statement]
    """What a list, a dialog or a banner holds."""

    @property
    def target(self) -> Expr | None:
        """The part of the state that it shows and changes."""
        first = self.handler.body[0] if self.handler and self.handler.body else None
        return first.target if isinstance(first, Assign) and isinstance(first.value, Given) else None


# Declarations


class Declaration(Node):
    pass


class Require(Declaration, Statement):
    condition: Expr


class Named(Declaration):
    name: Name


class Do(Node):
    body: Body


class Block(Named):
    """A declaration made of fields. One that has no name of its own is named by its keyword."""

    entries: list[Entry]
    dos: list[Do]

    def get(self, field: str) -> Expr | None:
        return next((entry.value for entry in self.entries if entry.name.id == field), None)


class Header(Block):
    pass


class Hidden(Block):
    pass


class Example(Block):
    pass


class Perturb(Block):
    pass


class Event(Block):
    pass


class User(Block):
    pass


class Task(Block):
    pass


class Reward(Block):
    pass


class Service(Block):
    pass


class Entity(Block):
    count: Expr | None
    rows: Expr | None


class Page(Block):
    clauses: list[Clause]


class World(Block):
    entities: list[Entity]
    pages: list[Page]
    requires: list[Require]


class Screen(Block):
    body: Body


class ModuleName(Node):
    text: str
    is_path: bool


class Import(Declaration):
    module: ModuleName
    alias: Name | None


class Include(Declaration):
    module: ModuleName


class Param(Named):
    type: TypeExpr | None
    default: Expr


class Constant(Named):
    value: Expr


class Each(Named):
    items: Expr


class Parameter(Node):
    name: Name
    type: TypeExpr | None
    default: Expr | None
    description: str | None


class Fn(Named):
    parameters: list[Parameter]
    body: Expr | None
    """None for an `extern fn`."""
    timeout: float | None
    """The seconds that an `extern fn` may take, if it says."""


class TypeAlias(Named):
    type: TypeExpr


class Track(Declaration):
    names: list[Name]


class Invariant(Declaration):
    condition: Expr


class Rule(Declaration):
    text: Expr


class Tool(Named):
    parameters: list[Parameter]
    returns: TypeExpr | None
    description: str
    body: Body


class ToolFile(Block):
    """Its `span` is the path's. If that is an f-string, it is the `template`, and `path` is it as written."""

    path: str
    template: FString | None


class Implement(Named):
    body: Body


class Shell(Block):
    pass


class Command(Named):
    """A program of the shell."""

    body: Body


class ReadOnly(Declaration):
    names: list[Name]


class Script(Named):
    settings: list[Entry]
    body: list[Statement]


class Solution(Script):
    pass


class Test(Script):
    pass


class Broken(Declaration):
    """A declaration with a syntax error. Its words are kept, so that their uses are not reported as unknown too."""

    keyword: str
    words: list[str]
