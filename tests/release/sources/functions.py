"""The examples' `extern fn`s. Bind them with `--functions examples/functions.py`.

`run_cases` grades code that an agent wrote, so it never hands that code to Python. It walks the syntax tree of a small
subset: functions over numbers, lists and tuples, with no import, attribute or text, under a budget of steps. Anything
else is a failed case that says what is not supported.

To grade a real repository, bind a function of the same shape that runs the code in a sandbox of your own, such as a
container with no network:

    scenario.load("fix_the_bug.scn", functions={"run_cases": run_in_my_sandbox})
"""

import ast
import operator
from collections.abc import Callable
from typing import Any

MOST_CHARACTERS = 20_000
MOST_STEPS = 20_000
MOST_ITEMS = 1_000
MOST_DEPTH = 60
LARGEST = 10**18

Scope = dict[str, Any]

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
BUILTINS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (abs, bool, divmod, float, int, len, max, min, sum)}
BUILTINS["round"] = lambda number, digits=None: round(number, digits and max(digits, -20))
BUILTINS["range"] = lambda *bounds: list(range(*bounds)[: MOST_ITEMS + 1])


class Refused(Exception):
    """The code is outside the subset, or past a limit."""


def run_cases(source: str, cases: list[str]) -> list[dict[str, Any]]:
    """Evaluates each expression in the module `source`. Each gives `{"value": …}` or `{"error": text}`."""
    return [_run_case(source, case) for case in cases]


def _run_case(source: str, case: str) -> dict[str, Any]:
    try:
        if len(source) > MOST_CHARACTERS:
            raise Refused(f"the file is longer than {MOST_CHARACTERS:,} characters")
        machine = _Machine()
        machine.block(ast.parse(source).body, machine.globals)
        value = machine.value(ast.parse(case, mode="eval").body, machine.globals)
        if not isinstance(value, int | float | None):
            raise Refused("the result is not a number")
        return {"value": value}
    except (Refused, SyntaxError, ArithmeticError, LookupError, NameError, TypeError, ValueError) as error:
        return {"error": f"{type(error).__name__}: {error}"}
    except (RecursionError, MemoryError):  # How Python's parser refuses deep nesting.
        return {"error": "Refused: the code is nested too deeply"}


def _size(value: Any) -> int:
    return 1 + sum(map(_size, value)) if isinstance(value, list | tuple) else 1


def _operate(op: ast.AST, *operands: Any) -> Any:
    if type(op) not in OPERATORS:
        raise Refused(f"{type(op).__name__} is not supported")
    if isinstance(op, ast.Mult) and not all(isinstance(operand, int | float) for operand in operands):
        raise Refused("only numbers can be multiplied")
    return OPERATORS[type(op)](*operands)


class _Machine:
    def __init__(self) -> None:
        self.globals: Scope = {}
        self.steps = 0
        self.depth = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS or self.depth > MOST_DEPTH:
            raise Refused("the code ran too long")

    def block(self, body: list[ast.stmt], scope: Scope) -> list[Any]:
        """Gives `[value]` if it returned, and `[]` if it ran to its end."""
        for node in body:
            self.spend(1)
            if returned := self.statement(node, scope):
                return returned
        return []

    def statement(self, node: ast.stmt, scope: Scope) -> list[Any]:
        match node:
            case ast.Return(value):
                return [self.value(value, scope) if value else None]
            case ast.If(test, body, otherwise):
                return self.block(body if self.value(test, scope) else otherwise, scope)
            case ast.For(target, items, body, []):
                for item in self.value(items, scope):
                    self.bind(target, item, scope)
                    if returned := self.block(body, scope):
                        return returned
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.bind(target, self.value(value, scope), scope)
            case ast.AugAssign(target, op, value):
                self.bind(target, self.value(ast.BinOp(target, op, value), scope), scope)
            case ast.FunctionDef(name, decorator_list=[]) if scope is self.globals:
                scope[name] = node
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise Refused(f"line {node.lineno}: this {type(node).__name__} statement is not supported")
        return []

    def bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets):
                for inner, item in zip(targets, value, strict=True):
                    self.bind(inner, item, scope)
            case _:
                raise Refused(f"line {target.lineno}: only a name can be assigned to")

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self.depth += 1
        value = self.expression(node, scope)
        self.depth -= 1
        size = _size(value)
        self.spend(size)
        if size > MOST_ITEMS or (isinstance(value, int | float) and not abs(value) <= LARGEST):
            raise Refused("a value grew too large")
        return value

    def expression(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(int() | float() | None as constant):
                return constant
            case ast.Name(name):
                if name not in scope and name not in self.globals:
                    raise NameError(f"name {name!r} is not defined")
                return scope.get(name, self.globals.get(name))
            case ast.List(items):
                return [self.value(item, scope) for item in items]
            case ast.Tuple(items):
                return tuple(self.value(item, scope) for item in items)
            case ast.Subscript(items, index):
                return self.value(items, scope)[self.value(index, scope)]
            case ast.UnaryOp(op, operand):
                return _operate(op, self.value(operand, scope))
            case ast.BinOp(left, op, right):
                return _operate(op, self.value(left, scope), self.value(right, scope))
            case ast.IfExp(test, then, otherwise):
                return self.value(then if self.value(test, scope) else otherwise, scope)
            case ast.BoolOp(op, operands):
                return self.logic(isinstance(op, ast.Or), operands, scope)
            case ast.Compare():
                return self.comparison(node, scope)
            case ast.ListComp(item, [clause]) | ast.GeneratorExp(item, [clause]):
                return self.comprehension(item, clause, dict(scope))
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(name, [self.value(argument, scope) for argument in arguments])
        raise Refused(f"line {node.lineno}: this {type(node).__name__} expression is not supported")

    def logic(self, stop_at: bool, operands: list[ast.expr], scope: Scope) -> Any:
        for operand in operands:
            if bool(value := self.value(operand, scope)) == stop_at:
                break
        return value

    def comparison(self, node: ast.Compare, scope: Scope) -> bool:
        left = self.value(node.left, scope)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            if not _operate(op, left, left := self.value(operand, scope)):
                return False
        return True

    def comprehension(self, item: ast.expr, clause: ast.comprehension, scope: Scope) -> list[Any]:
        made = []
        for each in self.value(clause.iter, scope):
            self.bind(clause.target, each, scope)
            if all(self.value(test, scope) for test in clause.ifs):
                made.append(self.value(item, scope))
        return made

    def call(self, name: str, arguments: list[Any]) -> Any:
        function = self.globals.get(name)
        if function is None and name in BUILTINS:
            return BUILTINS[name](*arguments)
        if not isinstance(function, ast.FunctionDef):
            raise NameError(f"there is no function {name!r}")
        names, defaults = [parameter.arg for parameter in function.args.args], function.args.defaults
        missing = len(names) - len(arguments)
        if not 0 <= missing <= len(defaults):
            raise TypeError(f"{name}() takes {len(names)} arguments, and was given {len(arguments)}")
        arguments += [self.value(default, self.globals) for default in defaults[len(defaults) - missing :]]
        returned = self.block(function.body, dict(zip(names, arguments, strict=True)))
        return returned[0] if returned else None
