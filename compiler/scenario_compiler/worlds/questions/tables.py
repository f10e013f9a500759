"""`ask_table`: a question whose answer is a row for every entity that meets a condition."""

from __future__ import annotations

from collections.abc import Sequence

from scenario_compiler.diagnostics import did_you_mean
from scenario_compiler.dice import Dice
from scenario_compiler.errors import Fault
from scenario_compiler.text.mentions import mentions
from scenario_compiler.values import Entity, Kind, Value, preview
from scenario_compiler.worlds.model import World
from scenario_compiler.worlds.questions.facts import Facts, askable_fields, is_single
from scenario_compiler.worlds.questions.plans import Selection
from scenario_compiler.worlds.questions.selections import selections
from scenario_compiler.worlds.questions.wording import Writer

_CANDIDATES = 40


def ask_table(
    dice: Dice, world: World, kind: Kind, rows: Sequence[int] | int = range(5, 16), columns: int | list[str] = 3
) -> dict[str, Value]:
    """A question, as `{text, answer, evidence}`. Each row of the answer has `name` and the `columns`."""
    facts, sizes = Facts.of(world), _sizes(rows, kind)
    fields, count = _columns(kind, columns)
    choices, words = Dice(dice.bits()), Dice(dice.bits())
    usable = [field for field in askable_fields(kind) if any(facts.states(entity, field) for entity in kind)]
    fields = [field for field in fields if field in usable and is_single(facts.example(kind, field))]
    found: list[tuple[Selection, list[str]]] = []
    for group in selections(choices, facts, kind, usable, sizes) if len(fields) >= count else ():
        tested = {condition.field for condition in group.conditions}
        if not all(facts.states(entity, field) for field in tested for entity in group.members):
            continue
        # A column that the condition gives away is the last resort.
        offered = sorted(choices.shuffled(fields), key=tested.__contains__)
        chosen = [field for field in offered if all(_is_cell(facts, entity, field) for entity in group.members)][:count]
        if len(chosen) == count:
            found.append((group, [field for field in fields if field in chosen]))
            if tested.isdisjoint(chosen):
                return _question(Writer(words, facts), *found[-1])
            if len(found) == _CANDIDATES:
                break
    if found:
        return _question(Writer(words, facts), *found[0])
    raise Fault(
        f"no condition on `{kind.name}` gives a table of that many rows with {count} column{'s' * (count > 1)}",
        "every cell must be one value, stated in the text of its entity's first page and not in its title or URL; "
        "widen `rows`, or ask for fewer `columns`",
    )


def _question(writer: Writer, group: Selection, columns: list[str]) -> dict[str, Value]:
    answer = [{field: _cell(entity.field(field)) for field in ("name", *columns)} for entity in group.members]
    return {"text": writer.table(group, columns), "answer": answer, "evidence": list(group.members)}


def _cell(value: Value) -> Value:
    return value.name if isinstance(value, Entity) else value


def _is_cell(facts: Facts, entity: Entity, field: str) -> bool:
    """Whether the value is on the entity's page, and a search still lists that page while the value is hidden."""
    value = entity.field(field)
    if not is_single(value) or not facts.states(entity, field):
        return False
    return not any(mentions(text, value) for text in (entity.name, entity.url, facts.page(entity).title))


def _sizes(rows: Value, kind: Kind) -> list[int]:
    sizes = [rows] if type(rows) is int else rows
    if not isinstance(sizes, list | tuple | range) or not sizes or any(type(size) is not int for size in sizes):
        raise Fault(f"`rows` must be a number or a range such as `5..15`, not {preview(rows)}")
    return sorted({size for size in sizes if 0 < size <= len(kind)})


def _columns(kind: Kind, columns: Value) -> tuple[list[str], int]:
    """The fields to choose from, and how many to choose."""
    askable = askable_fields(kind)
    if type(columns) is int and columns > 0:
        if columns > len(askable):
            raise Fault(f"`{kind.name}` has too few fields for {columns} columns: {len(askable)}, besides `name`")
        return askable, columns
    if not isinstance(columns, list | tuple) or not all(isinstance(field, str) for field in columns):
        raise Fault(f"`columns` must be a count from 1 or a list of fields, not {preview(columns)}")
    fields = [field for field in dict.fromkeys(columns) if field != "name"]
    for field in fields:
        if field not in askable:
            raise Fault(f"`{kind.name}` shows no field `{field}`", did_you_mean(field, askable))
    if not fields:
        raise Fault("`columns` needs a field besides `name`")
    return fields, len(fields)
