"""Builds nodes as the parser reduces. There is one method for each `-> name` or rule in the grammar."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from scenario_compiler.core.diagnostics import Span
from scenario_compiler.syntax import nodes
from scenario_compiler.syntax.tokens import SyntaxFault, Token

Children: TypeAlias = list[Any]
T = TypeVar("T")

_CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_MOST_PARAMETERS = 255  # Each call is checked against them all.


def _span(children: Children) -> Span:
    """From the first child to the last one that has a place."""
    for last in reversed(children):
        if isinstance(last, (Token, nodes.Node)):
            first: Span = children[0].span
            return first.to(last.span)
    raise AssertionError("every rule has a token or a node")


def _only(cls: type[T], children: Children) -> list[T]:
    return [child for child in children if isinstance(child, cls)]


def _name(token: Token) -> nodes.Name:
    return nodes.Name(token.span, token.value)


def _block(cls: type[nodes.Block]) -> Callable[[Builder, Children], nodes.Block]:
    def build(_: Builder, children: Children) -> nodes.Block:
        *head, fields = children
        return cls(_span(head), _name(head[-1]), _only(nodes.Entry, fields), _only(nodes.Do, fields))

    return build


def _after_keyword(cls: Callable[..., T]) -> Callable[[Builder, Children], T]:
    return lambda _, children: cls(_span(children), *children[1:])


class Builder:
    def first(self, children: Children) -> Any:
        return children[0]

    def second(self, children: Children) -> Any:
        return children[1]

    hole = second

    def several(self, children: Children) -> list[nodes.Node]:
        return _only(nodes.Node, children)

    # Declarations

    header = _block(nodes.Header)
    hidden = _block(nodes.Hidden)
    example = _block(nodes.Example)
    perturb = _block(nodes.Perturb)
    event = _block(nodes.Event)
    user = _block(nodes.User)
    shell = _block(nodes.Shell)
    task = _block(nodes.Task)
    reward = _block(nodes.Reward)
    include = _after_keyword(nodes.Include)
    require = _after_keyword(nodes.Require)
    invariant = _after_keyword(nodes.Invariant)
    rule = _after_keyword(nodes.Rule)
    do = _after_keyword(nodes.Do)

    def module(self, children: Children) -> nodes.ModuleName:
        text = "".join(token.value for token in children)
        return nodes.ModuleName(_span(children), text, children[0].type == "STRING")

    def import_(self, children: Children) -> nodes.Import:
        _, module, alias = children
        return nodes.Import(_span(children), module, alias and _name(alias))

    def param(self, children: Children) -> nodes.Param:
        _, name, annotation, _, default = children
        return nodes.Param(_span(children), _name(name), annotation, default)

    def constant(self, children: Children) -> nodes.Constant:
        return nodes.Constant(_span(children), _name(children[1]), children[3])

    def each_(self, children: Children) -> nodes.Each:
        return nodes.Each(_span(children), _name(children[1]), children[3])

    def parameters(self, children: Children) -> list[nodes.Parameter]:
        found = _only(nodes.Parameter, children)
        if len(found) > _MOST_PARAMETERS:
            raise SyntaxFault(found[_MOST_PARAMETERS].span, f"this is past the limit of {_MOST_PARAMETERS} parameters")
        return found

    def fn(self, children: Children) -> nodes.Fn:
        _, name, parameters, _, body = children
        return nodes.Fn(_span(children), _name(name), parameters, body, None)

    def fn_with_statements(self, children: Children) -> nodes.Fn:
        _, name, parameters, body = children
        braces = Span(body.span.source, body.span.start - 1, body.span.end + 1)
        return nodes.Fn(children[0].span.to(braces), _name(name), parameters, nodes.Procedure(braces, body), None)

    def extern(self, children: Children) -> nodes.Fn:
        *head, fields = children
        return nodes.Fn(_span(head), _name(head[2]), head[3], None, _timeout(fields or []))

    def service(self, children: Children) -> nodes.Service:
        *head, fields = children
        entries, dos = _only(nodes.Entry, fields or []), _only(nodes.Do, fields or [])
        return nodes.Service(_span(head), _name(head[2]), entries, dos)

    def type_alias(self, children: Children) -> nodes.TypeAlias:
        return nodes.TypeAlias(_span(children), _name(children[1]), children[3])

    def track(self, children: Children) -> nodes.Track:
        return nodes.Track(_span(children), [_name(token) for token in children[1::2]])

    def parameter(self, children: Children) -> nodes.Parameter:
        name, annotation, default, description = children
        return nodes.Parameter(_span(children), _name(name), annotation, default, description and description.value)

    def tool(self, children: Children) -> nodes.Tool:
        _, name, parameters, returns, body = children
        return nodes.Tool(_span(children[:2]), _name(name), parameters, returns, *(body or ("", nodes.Body())))

    def tool_body(self, children: Children) -> tuple[str, nodes.Body]:
        doc = children[1]
        return doc.value if doc else "", self.block(children[1:] if doc else children)

    def tool_file(self, children: Children) -> nodes.ToolFile:
        keyword, path, fields = children
        entries, dos = _only(nodes.Entry, fields or []), _only(nodes.Do, fields or [])
        template = path.value if path.type == "FSTRING" else None
        written = path.span.text if template else path.value
        return nodes.ToolFile(path.span, _name(keyword), entries, dos, written, template)

    def implement(self, children: Children) -> nodes.Implement:
        return nodes.Implement(_span(children[:2]), _name(children[1]), children[2])

    def command(self, children: Children) -> nodes.Command:
        return nodes.Command(_span(children[:2]), _name(children[1]), children[2])

    def read_only(self, children: Children) -> nodes.ReadOnly:
        return nodes.ReadOnly(_span(children), [_name(token) for token in children[1::2]])

    def entry(self, children: Children) -> nodes.Entry:
        return nodes.Entry(_span(children), _name(children[0]), children[2])

    keyword = entry

    def world(self, children: Children) -> nodes.World:
        entries, dos = _only(nodes.Entry, children), _only(nodes.Do, children)
        parts = _only(nodes.Entity, children), _only(nodes.Page, children), _only(nodes.Require, children)
        return nodes.World(_span(children[:2]), _name(children[1]), entries, dos, *parts)

    def counted_entity(self, children: Children) -> nodes.Entity:
        return self._entity(children, children[3], None)

    def listed_entity(self, children: Children) -> nodes.Entity:
        return self._entity(children, None, children[3])

    def _entity(self, children: Children, count: nodes.Expr | None, rows: nodes.Expr | None) -> nodes.Entity:
        fields = children[-1] or []
        entries, dos = _only(nodes.Entry, fields), _only(nodes.Do, fields)
        return nodes.Entity(_span(children[:2]), _name(children[1]), entries, dos, count, rows)

    def page(self, children: Children) -> nodes.Page:
        _, name, clauses, fields = children
        entries, dos = _only(nodes.Entry, fields), _only(nodes.Do, fields)
        return nodes.Page(_span(children[:2]), _name(name), entries, dos, clauses or [])

    def solution(self, children: Children) -> nodes.Solution:
        return nodes.Solution(children[0].span, _name(children[0]), [], children[1])

    def test(self, children: Children) -> nodes.Test:
        _, name, settings, body = children
        return nodes.Test(_span(children[:2]), _name(name), settings or [], body)

    # Screens

    def screen(self, children: Children) -> nodes.Screen:
        _, name, view = children
        return nodes.Screen(_span(children[:2]), _name(name), _only(nodes.Entry, view), [], self.block(view))

    def view(self, children: Children) -> Children:
        return children

    def inner_view(self, children: Children) -> nodes.Body:
        for entry in _only(nodes.Entry, children[0]):
            hint = "a screen's own fields go directly inside `screen`, and a widget's options follow `with`"
            raise SyntaxFault(entry.name.span, f"`{entry.name.id}:` cannot stand here", hint)
        return self.block(children[0])

    def label(self, children: Children) -> nodes.Widget:
        return nodes.Widget(_span(children), children[0].value, children[1], None, [], None, [])

    def button(self, children: Children) -> nodes.Widget:
        keyword, label, options, body = children
        handler = nodes.Handler(body.span, body) if body else None
        return nodes.Widget(_span(children), keyword.value, label, None, options or [], handler, [])

    def input(self, children: Children) -> nodes.Widget:
        return self._bound_widget(children, None)

    def chooser(self, children: Children) -> nodes.Widget:
        return self._bound_widget(children, children[5])

    def _bound_widget(self, children: Children, choices: nodes.Expr | None) -> nodes.Widget:
        keyword, label, _, target, *_, options, body = children
        store = nodes.Assign(target.span, target, "=", nodes.Given(target.span, keyword.value))
        handler = nodes.Handler(target.span.to(body.span) if body else target.span, [store, *(body or ())])
        return nodes.Widget(_span(children), keyword.value, label, choices, options or [], handler, [])

    def container(self, children: Children) -> nodes.Widget:
        keyword, label, options, body = children
        return nodes.Widget(_span(children), keyword.value, label, None, options or [], None, body)

    def show(self, children: Children) -> nodes.Show:
        return nodes.Show(_span(children), _name(children[1]))

    # Types

    def union_type(self, children: Children) -> nodes.UnionType:
        return nodes.UnionType(_span(children), children[::2])

    def nullable_type(self, children: Children) -> nodes.UnionType:
        return nodes.UnionType(_span(children), [children[0], nodes.LiteralType(children[1].span, None)])

    def named_type(self, children: Children) -> nodes.NamedType:
        module = _name(children[0]) if len(children) > 1 else None
        return nodes.NamedType(_span(children), module, _name(children[-1]))

    def container_type(self, children: Children) -> nodes.ContainerType:
        return nodes.ContainerType(_span(children), _name(children[0]), children[2])

    def record_type(self, children: Children) -> nodes.RecordType:
        return nodes.RecordType(_span(children), _only(nodes.FieldType, children))

    def field_type(self, children: Children) -> nodes.FieldType:
        return nodes.FieldType(_span(children), _name(children[0]), children[2])

    def range_type(self, children: Children) -> nodes.RangeType:
        return nodes.RangeType(_span(children), children[0].value, children[2].value)

    def literal_type(self, children: Children) -> nodes.LiteralType:
        return nodes.LiteralType(children[0].span, children[0].value)

    def signed(self, children: Children) -> nodes.Literal:
        number = children[-1].value
        return nodes.Literal(_span(children), -number if len(children) > 1 else number)

    # Statements

    delete = _after_keyword(nodes.Delete)
    break_ = _after_keyword(nodes.Break)
    continue_ = _after_keyword(nodes.Continue)
    return_ = _after_keyword(nodes.Return)
    expect = _after_keyword(nodes.Expect)
    retry = _after_keyword(nodes.Retry)

    def block(self, children: Children) -> nodes.Body:
        body = nodes.Body(_only(nodes.Statement, children))
        body.span = Span(children[0].span.source, children[0].span.end, children[-1].span.start)
        return body

    def let(self, children: Children) -> nodes.Let:
        return nodes.Let(_span(children), children[1], children[3])

    def assign(self, children: Children) -> nodes.Assign:
        return nodes.Assign(_span(children), children[0], children[1].value, children[2])

    def branch(self, children: Children) -> nodes.Branch:
        return nodes.Branch(children[0].span, *children)

    def if_(self, children: Children) -> nodes.If:
        return nodes.If(_span(children[:2]), _only(nodes.Branch, children), children[-1] or [])

    def for_(self, children: Children) -> nodes.For:
        return nodes.For(_span(children), children[1], children[3], children[4])

    def perform(self, children: Children) -> nodes.Perform:
        return nodes.Perform(children[0].span, children[0])

    # Expressions

    spread = _after_keyword(nodes.Spread)

    def variable(self, children: Children) -> nodes.Name:
        return _name(children[0])

    def literal(self, children: Children) -> nodes.Expr:
        token = children[0]
        return token.value if isinstance(token.value, nodes.FString) else nodes.Literal(token.span, token.value)

    def constant_word(self, children: Children) -> nodes.Literal:
        return nodes.Literal(children[0].span, _CONSTANTS[children[0].value])

    def group(self, children: Children) -> nodes.Expr:
        inner: nodes.Expr = children[1]
        inner.span = _span(children)
        return inner

    def conditional(self, children: Children) -> nodes.Conditional:
        return nodes.Conditional(_span(children), *children[::2])

    def logic(self, children: Children) -> nodes.Logic:
        return nodes.Logic(_span(children), children[1].value, children[::2])

    def unary(self, children: Children) -> nodes.Unary:
        return nodes.Unary(_span(children), children[0].value, children[1])

    def comparator(self, children: Children) -> str:
        return " ".join(token.value for token in children)

    def compare(self, children: Children) -> nodes.Compare:
        return nodes.Compare(_span(children), children[1::2], children[::2])

    def range_(self, children: Children) -> nodes.Range:
        return nodes.Range(_span(children), *children[::2])

    def arithmetic(self, children: Children) -> nodes.Arithmetic:
        return nodes.Arithmetic(_span(children), [token.value for token in children[1::2]], children[::2])

    def field(self, children: Children) -> nodes.Field:
        return nodes.Field(_span(children), children[0], _name(children[2]))

    def index(self, children: Children) -> nodes.Index:
        return nodes.Index(_span(children), children[0], children[2])

    def slice(self, children: Children) -> nodes.Slice:
        owner, _, start, _, stop, step, _ = children
        return nodes.Slice(_span(children), owner, start, stop, step)

    def call(self, children: Children) -> nodes.Call:
        given = _only(nodes.Node, children[1:])
        keywords, spreads = _only(nodes.Entry, given), _only(nodes.Spread, given)
        arguments = [node for node in _only(nodes.Expr, given) if not isinstance(node, nodes.Spread)]
        if arguments and keywords and arguments[-1].span.start > keywords[0].span.start:
            raise SyntaxFault(arguments[-1].span, "an argument without a name cannot follow a named one")
        return nodes.Call(_span(children), children[0], arguments, keywords, spreads)

    def list_(self, children: Children) -> nodes.ListOf:
        return nodes.ListOf(_span(children), _only(nodes.Expr, children))

    def generator(self, children: Children) -> nodes.ListFor:
        item, clauses = children
        return nodes.ListFor(_span([item, *clauses]), item, clauses, True)

    def list_for(self, children: Children) -> nodes.ListFor:
        return nodes.ListFor(_span(children), children[1], children[2], False)

    def record(self, children: Children) -> nodes.RecordOf:
        return nodes.RecordOf(_span(children), [c for c in children if isinstance(c, nodes.Pair | nodes.Spread)])

    def pair(self, children: Children) -> nodes.Pair:
        key = children[0]
        if isinstance(key, nodes.Name) and key.span.text == key.id:
            key = nodes.Literal(key.span, key.id)
        return nodes.Pair(_span(children), _unbracketed(key), children[2])

    def record_for(self, children: Children) -> nodes.RecordFor:
        return nodes.RecordFor(_span(children), _unbracketed(children[1]), children[3], children[4])

    def clause(self, children: Children) -> nodes.Clause:
        return nodes.Clause(_span(children), children[1], children[3], children[5::2])


def _timeout(fields: Children) -> float | None:
    seconds = None
    for field in fields:
        is_first = seconds is None and isinstance(field, nodes.Entry) and field.name.id == "timeout"
        seconds = field.value.value if is_first and isinstance(field.value, nodes.Literal) else None
        if not isinstance(seconds, int | float) or isinstance(seconds, bool) or seconds <= 0:
            message = "an `extern fn` has one field: `timeout`, a number of seconds above 0"
            raise SyntaxFault(field.span, message, "write `extern fn name(a, b) { timeout: 30 }`")
    return seconds


def _unbracketed(key: nodes.Expr) -> nodes.Expr:
    """The expression in a `[computed]` key."""
    return key.items[0] if isinstance(key, nodes.ListOf) and len(key.items) == 1 else key
