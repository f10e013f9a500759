import re

import pytest

from scenario_compiler.core.dice import Dice
from scenario_compiler.core.errors import Fault
from scenario_compiler.worlds.questions import ask_table
from tests.compiler.worlds.tiny import plainly, world_of

BOATS = [
    {
        "name": f"Boat {chr(65 + n)}x",
        "port": ["Oslo", "Riga"][n % 2],
        "crew": 100 + n // 2,
        "draught": 20.5 + n,
        "_id": n,
    }
    for n in range(24)
]


def tables(world, count=30, **options):
    return [ask_table(Dice(seed), world, world.kinds["Boat"], **options) for seed in range(count)]


def test_a_row_has_the_name_and_so_many_columns_that_the_condition_does_not_give_away():
    for question in tables(world_of(Boat=BOATS), rows=range(5, 13), columns=2):
        assert 5 <= len(question["answer"]) <= 12
        assert question["evidence"] == [row["name"] for row in question["answer"]]
        name, *columns = question["answer"][0]
        assert name == "name" and len(columns) == 2 and "_id" not in columns
        assert not any(f"whose {column}" in question["text"] for column in columns)
        assert " | ".join(["name", *columns]) in question["text"]


def test_listed_columns_keep_their_order():
    (question,) = tables(world_of(Boat=BOATS), 1, columns=["draught", "name", "crew"])
    assert list(question["answer"][0]) == ["name", "draught", "crew"]


def test_a_range_selects_just_its_rows_and_never_splits_a_tie():
    for question in tables(
        world_of(Boat=[{**boat, "port": "Oslo"} for boat in BOATS]), rows=range(3, 6), columns=["draught"]
    ):
        low, high = map(float, re.search(r"crew is between (\S+) and (\S+) \(inclusive", question["text"]).groups())
        assert question["evidence"] == [boat["name"] for boat in BOATS if low <= boat["crew"] <= high]


def test_a_condition_uses_a_column_when_nothing_else_will_do():
    assert all(len(question["answer"]) == 12 for question in tables(world_of(Boat=BOATS), 5, rows=12, columns=3))


def test_a_small_kind_is_asked_for_whole():
    (question,) = tables(world_of(Boat=BOATS[:5]), 1)
    assert len(question["answer"]) == 5 and "whose" not in question["text"]


def test_a_cell_that_is_not_on_its_page_or_is_in_its_title_is_no_column():
    world = world_of(
        lambda boat: re.sub(r"Its crew is \d+", "", plainly(boat)),
        lambda boat: f"{boat} of {boat.field('port')}",
        Boat=BOATS,
    )
    assert {tuple(question["answer"][0]) for question in tables(world, columns=1)} == {("name", "draught")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": range(30, 40)}, "no condition on `Boat`"),
        ({"rows": "many"}, "`rows` must be a number or a range"),
        ({"columns": 4}, "too few fields for 4 columns"),
        ({"columns": 0}, "`columns` must be a count from 1"),
        ({"columns": ["_id"]}, "shows no field `_id`"),
        ({"columns": ["name"]}, "needs a field besides `name`"),
    ],
)
def test_a_table_that_cannot_be_made_says_why(options, message):
    with pytest.raises(Fault, match=message):
        tables(world_of(Boat=BOATS), 1, **options)
