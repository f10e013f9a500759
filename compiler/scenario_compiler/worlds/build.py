"""Builds one variant of a world. Each cell is drawn on its own, when first needed, so fields may refer both ways."""

from __future__ import annotations

from scenario_compiler.core import limits
from scenario_compiler.core.dice import key_of, nth_key
from scenario_compiler.core.errors import EvaluationError, Fault
from scenario_compiler.core.values import Entity, Kind, Value, describe, plain, preview, to_text
from scenario_compiler.data.host import Host
from scenario_compiler.evaluator.arguments import as_record
from scenario_compiler.evaluator.expressions import placed
from scenario_compiler.evaluator.frame import Code, Frame
from scenario_compiler.evaluator.statements import Compiler
from scenario_compiler.evaluator.world import World
from scenario_compiler.syntax import nodes
from scenario_compiler.worlds.labels import checked_labels
from scenario_compiler.worlds.pages import build_pages

_DEEPEST = 12  # Cells that wait on one another in Python's stack. Longer chains wait in a list.
_STEPS_A_CELL = 20


def build_world(node: nodes.World, variant: int, compiler: Compiler, host: Host, values: dict[str, Value]) -> World:
    rejected = 0
    for attempt in range(limits.DRAW_TRIES):
        builder = Builder(node, key_of("world", node.name.id, variant, attempt), compiler, host, values)
        builder.fill()
        unmet = next(
            (r for r in node.requires if not builder.evaluate(r.condition, "require", r.condition.span.text)), None
        )
        if unmet is None:
            lore, narrate = node.get("lore"), node.get("narrate")
            return World(
                node.name.id,
                variant,
                to_text(builder.evaluate(lore, "lore")) if lore else "",
                bool(builder.evaluate(narrate, "narrate")) if narrate else True,
                builder.kinds,
                build_pages(node, builder),
                labels=builder.labels(node.get("labels")),
            )
        rejected += builder.entities
        if rejected > 2 * limits.ENTITIES:
            break
    assert unmet
    raise EvaluationError(unmet.span, f"this `require` did not hold in {attempt + 1:,} tries, in variant {variant}")


class _TooDeep(Exception):
    def __init__(self, entity: Entity, field: str) -> None:
        self.cell = entity, field


class _Column:
    def __init__(self, entry: nodes.Entry, code: Code, key: int, in_order: bool) -> None:
        self.entry = entry
        self.code = code
        self.key = key
        self.in_order = in_order  # `unique` depends on the rows before, so they come first whoever asks.
        self.next_row = 0
        self.seen: dict[Value, None] = {}


class _Values(dict[str, Value]):
    """Makes a kind's rows when the kind is first named, since one kind's count may depend on another."""

    builder: Builder

    def __missing__(self, name: str) -> Kind:
        return self.builder.make_kind(name)


class Builder:
    def __init__(self, node: nodes.World, key: int, compiler: Compiler, host: Host, values: dict[str, Value]) -> None:
        self.key = key
        self.compiler = compiler
        self.host = host
        self.values = _Values(values)
        self.values.builder = self
        self.declared = {entity.name.id: entity for entity in node.entities}
        self.kinds: dict[str, Kind] = {}
        self.entities = 0
        self.steps = 2 * limits.STEPS  # For the whole world, over and above what each cell may take.
        self._columns: dict[tuple[str, str], _Column] = {}
        self._making: list[str] = []
        self._waiting: dict[tuple[Entity, str], None] = {}
        self._depth = 0

    def frame(self, key: int, context: dict[str, Value]) -> Frame:
        return Frame(key, self.host, self.values, {}, context)

    def run(self, code: Code, frame: Frame, at: nodes.Node) -> Value:
        frame.steps = limits.STEPS
        try:
            value = frame.constant(code(frame))
            self.steps += _STEPS_A_CELL - (limits.STEPS - frame.steps)
            if self.steps < 0:
                raise Fault("this world is past its limit of steps", "`where(Kind, field=…)` is cheaper than a loop")
        except Fault as fault:
            raise placed(fault, at.span) from None
        return value

    def evaluate(self, node: nodes.Expr, *place: str) -> Value:
        return self.run(self.compiler.expression(node), self.frame(self.key ^ key_of(*place), {}), node)

    def labels(self, node: nodes.Expr | None) -> dict[str, dict[str, str]]:
        if node is None:
            return {}
        try:
            return checked_labels(self.evaluate(node, "labels"), self.kinds)
        except Fault as fault:
            raise placed(fault, node.span) from None

    def fill(self) -> None:
        self.kinds = {name: self.values[name] for name in self.declared}
        for name, kind in self.kinds.items():
            for entry in self.declared[name].entries:
                field = entry.name.id
                for entity in kind:
                    if field not in entity.cells:
                        self._cell(entity, field)
            self._check_names(kind)
        for kind in self.kinds.values():
            kind.resolve = None

    def make_kind(self, name: str) -> Kind:
        node = self.declared[name]
        if name in self._making:
            cycle = " -> ".join([*self._making[self._making.index(name) :], name])
            raise EvaluationError(node.span, f"the rows of `{name}` depend on themselves, in a cycle: {cycle}")
        self._making.append(name)
        try:
            rows = self._rows(node)
        finally:
            self._making.pop()
        self.entities += len(rows)
        own = [entry.name.id for entry in node.entries]
        kind = Kind(name, list(dict.fromkeys([*(field for row in rows for field in row), *own])), self._cell)
        given = dict.fromkeys(field for field in kind.fields if field not in own)
        kind.extend(Entity(kind, index, {field: row.get(field) for field in given}) for index, row in enumerate(rows))
        for entry in node.entries:
            in_order = "unique" in self.compiler.analysis.uses(entry.value).builtins
            key = self.key ^ key_of("field", name, entry.name.id)
            self._columns[name, entry.name.id] = _Column(entry, self.compiler.expression(entry.value), key, in_order)
        self.values[name] = kind
        return kind

    def _rows(self, node: nodes.Entity) -> list[dict[str, Value]]:
        written = node.count or node.rows
        assert written
        value = self.evaluate(written, "rows", node.name.id)
        if not (type(value) is int and value >= 0 if node.count else isinstance(value, list)):
            wanted = "a whole number from 0" if node.count else "a list of records"
            raise EvaluationError(written.span, f"`{node.name.id}` needs {wanted} here, not {preview(value)}")
        if self.entities + (value if node.count else len(value)) > limits.ENTITIES:
            raise EvaluationError(written.span, f"this world is past the limit of {limits.ENTITIES:,} entities")
        if node.count:
            return [{}] * int(value)
        frame = self.frame(0, {})
        records = [{"name": row} if isinstance(row, str) else as_record(frame, row) for row in value]
        if None in records:
            at = records.index(None)
            raise EvaluationError(written.span, f"row {at + 1} is {describe(value[at])}, not a record")
        return [record for record in records if record is not None]

    def _cell(self, entity: Entity, field: str) -> Value:
        if self._depth > _DEEPEST:
            raise _TooDeep(entity, field)
        if self._depth:
            return self._compute(entity, field)
        pending = {(entity, field): None}
        while pending:
            try:
                self._compute(*next(reversed(pending)))
                pending.popitem()
            except _TooDeep as deep:
                if deep.cell in pending:
                    raise self._cycle(list(pending), deep.cell) from None
                pending[deep.cell] = None
        return entity.cells[field]

    def _compute(self, entity: Entity, field: str) -> Value:
        column = self._columns[entity.kind.name, field]
        while column.in_order and column.next_row < entity.index:
            self._draw(entity.kind[column.next_row], field, column)
        return entity.cells[field] if field in entity.cells else self._draw(entity, field, column)

    def _draw(self, entity: Entity, field: str, column: _Column) -> Value:
        cell = entity, field
        if cell in self._waiting:
            raise self._cycle(list(self._waiting), cell)
        frame = self.frame(nth_key(column.key, entity.index), {"self": entity, "index": entity.index})
        frame.seen, seen = column.seen, len(column.seen)
        self._waiting[cell] = None
        self._depth += 1
        try:
            value = entity.cells[field] = self.run(column.code, frame, column.entry.value)
        except _TooDeep:
            while len(column.seen) > seen:
                column.seen.popitem()
            raise
        finally:
            self._depth -= 1
            del self._waiting[cell]
        if not isinstance(value, (str, int, float, Entity)):
            self.run(lambda frame: plain(frame.weigh(value)) and None, frame, column.entry.value)
        column.next_row += 1
        return value

    def _cycle(self, waiting: list[tuple[Entity, str]], cell: tuple[Entity, str]) -> EvaluationError:
        cycle = [
            f"{entity.kind.name}[{entity.index}].{field}" for entity, field in [*waiting[waiting.index(cell) :], cell]
        ]
        shown = cycle if len(cycle) <= 8 else [*cycle[:6], "…", cycle[-1]]
        span = self._columns[cell[0].kind.name, cell[1]].entry.name.span
        return EvaluationError(span, f"this value depends on itself, in a cycle: {' -> '.join(shown)}")

    def _check_names(self, kind: Kind) -> None:
        node = self.declared[kind.name]
        span = (node.get("name") or node).span
        rows: dict[str, int] = {}
        for entity in kind:
            name = entity.cells.get("name")
            if not isinstance(name, (str, int)) or not str(name).strip():
                raise EvaluationError(
                    span, f"row {entity.index + 1} of `{kind.name}` needs a `name` that is text, not {preview(name)}"
                )
            if rows.setdefault(str(name), entity.index) != entity.index:
                message = (
                    f"rows {rows[str(name)] + 1} and {entity.index + 1} of `{kind.name}` are both named {preview(name)}"
                )
                raise EvaluationError(span, message, "draw names with `unique(…)`")
