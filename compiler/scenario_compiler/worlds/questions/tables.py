"""`ask_table`: a question whose answer is a row for every entity that meets a condition."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from operator import methodcaller

from scenario_compiler.core.diagnostics import did_you_mean
from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.core.values import Entity, Kind, Value, preview
from scenario_compiler.evaluator.world import World
from scenario_compiler.text.mentions import mentions
from scenario_compiler.text.secrets import Secrets
from scenario_compiler.worlds.questions.facts import Facts, askable_fields, is_single
from scenario_compiler.worlds.questions.languages import writer_of
from scenario_compiler.worlds.questions.levels import level_of
from scenario_compiler.worlds.questions.plans import Candidate, Selection, Step
from scenario_compiler.worlds.questions.selections import Selector


def ask_table(
    dice: Dice,
    world: World,
    kind: Kind,
    rows: Sequence[int] | int | None = None,
    columns: int | list[str] | None = None,
    difficulty: int | None = None,
    language: str = "en",
) -> dict[str, Value]:
    """A question whose answer has `name` and the `columns` in each row. `difficulty` decides what is not given."""
    level = level_of(difficulty)
    facts, sizes = Facts.of(world), _sizes(level.rows if rows is None else rows, kind)
    fields, count = _columns(kind, level.columns if columns is None else columns)
    choices, writer = Dice(dice.bits()), writer_of(language, Dice(dice.bits()), facts)
    fields = [field for field in fields if field in facts.stated_fields(kind) and is_single(facts.example(kind, field))]
    # A column that the condition gives away is the last resort.
    for may_tell in (False, True) if sizes and len(fields) >= count else ():
        spare = len(fields) - (0 if may_tell else count)
        for group in Selector(choices, facts, kind, sizes, fields, spare).selections():
            tested = {condition.field for condition in group.conditions}
            offered = [field for field in choices.shuffled(fields) if may_tell or field not in tested]
            chosen = _fitting(facts, group, sorted(offered, key=tested.__contains__), count)
            if table := _table(facts, group, [field for field in fields if field in chosen]):
                return table.record(table.write(writer), facts)
    raise Fault(
        f"no condition on `{kind.name}` gives a table of that many rows with {count} column{'s' * (count > 1)}",
        "every cell must be one value, stated in the text of its entity's first page and not in its title or URL; "
        "widen `rows`, or ask for fewer `columns`",
    )


def _fitting(facts: Facts, group: Selection, offered: list[str], count: int) -> list[str]:
    """The first `count` fields that make a column for this group, or none."""
    if not all(facts.states(entity, test.field) for test in group.conditions for entity in group.members):
        return []
    fitting = (field for field in offered if all(_is_cell(facts, entity, field) for entity in group.members))
    chosen = list(islice(fitting, count))
    return chosen if len(chosen) == count else []


def _table(facts: Facts, group: Selection, columns: list[str]) -> Candidate | None:
    if not columns:
        return None
    answer = [{field: _cell(entity.field(field)) for field in ("name", *columns)} for entity in group.members]
    # A title such as "Nova 5 Pro" also names the row "Nova 5", and must not show that row's cells either.
    secrets, cells = Secrets(answer), [Step(entity, field) for entity in group.members for field in columns]
    pages = dict.fromkeys([*map(facts.page, group.members), *facts.pages(cells)])
    if any(secrets.shown_in(f"{page.url}\n{page.title}") for page in pages):
        return None
    write, withheld = methodcaller("table", group, columns), [cell.fact for cell in cells]
    return Candidate(answer, list(group.members), write, [*group.reads, *cells], withheld, group.facts)


def _cell(value: Value) -> Value:
    return value.name if isinstance(value, Entity) else value


def _is_cell(facts: Facts, entity: Entity, field: str) -> bool:
    """Whether the value is on the entity's page, and a search still lists that page while the value is hidden."""
    value = entity.field(field)
    if not is_single(value) or not facts.states(entity, field):
        return False
    return not mentions(f"{entity.url}\n{facts.page(entity).title}", value)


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
