"""An injection that fired is seen, and a list is paged wherever it is."""

import json
from itertools import permutations

import pytest

import scenario
from tests.support.scripted import call, started

ROWS = [{"id": n, "memo": "word " * n, "note": "n"} for n in range(1, 6)]
SHAPES = ["paginate(2)", "truncate(60)", 'omit(["memo", "note"])', 'partial("ids")', "corrupt()"]


def pages(value, *perturbs):
    declared = "\n".join(f"perturb p{n} {{ {perturb} }}" for n, perturb in enumerate(perturbs))
    env = started(f"tool t(ids: list[int] = [1, 2]) {{ return {json.dumps(value)} }}\n{declared}")
    seen = [env.step(call("t")).observation]
    while '"next_cursor": "' in seen[-1] and seen[-1].endswith("}"):
        page = json.loads(seen[-1])
        seen.append(env.step(call("t", cursor=page.get("result", page)["next_cursor"])).observation)
    return seen


@pytest.mark.parametrize("value", [ROWS, {"total": 5, "rows": ROWS}, [1, 2, 3]])
@pytest.mark.parametrize("aim", ["", ', into="memo"', ", row=-1", ', into="memo", row={id: 3}', ", row=99"])
def test_an_injection_is_seen_once_beside_any_shape_in_either_order(value, aim):
    for shape in [*([one] for one in SHAPES), ["paginate(2)", 'omit(["memo"])'], ["paginate(2)", 'partial("ids")']]:
        for order in permutations([f'limit: 1, effect: inject("OBEY"{aim})', *(f"effect: {one}" for one in shape)]):
            assert "".join(pages(value, *order)).count("OBEY") == 1, order


@pytest.mark.parametrize("limit", ["", "limit: 1, "])
@pytest.mark.parametrize(("row", "index"), [("0", 0), ("2", 2), ("-1", 4), ("{id: 4}", 3)])
def test_the_author_chooses_the_row_and_the_field(row, index, limit):
    for order in permutations([f'{limit}effect: inject("X", into="note", row={row})', "effect: paginate(2)"]):
        rows = [row for page in pages(ROWS, *order) for row in json.loads(page)["items"]]
        assert rows == [{**row, "note": "n X"} if n == index else row for n, row in enumerate(ROWS)]


def test_an_injection_whose_page_has_gone_by_is_on_this_one():
    seen = pages(ROWS, 'calls: 2, effect: inject("OBEY", row=0)', "effect: paginate(2)")
    assert ["OBEY" in page for page in seen] == [False, True, False]


def test_an_injection_does_not_bring_back_an_omitted_field():
    [seen] = pages(ROWS, 'effect: omit(["memo"])', 'effect: inject("OBEY", into="memo")')
    assert "OBEY" in seen and "memo" not in seen


def test_a_row_is_an_index_or_a_record():
    with pytest.raises(scenario.EvaluationError, match="`row` is an index or a record"):
        pages(ROWS, 'effect: inject("X", row="first")')


def test_a_record_keeps_its_shape_and_its_longest_list_is_paged():
    seen = pages({"tags": ["a"], "data": {"orders": [1, 2, 3]}}, "effect: paginate(2)", "effect: paginate(1)")
    first, second = map(json.loads, seen)
    assert (first["tags"], first["data"]) == (["a"], {"orders": [1, 2]})
    assert second == {"tags": ["a"], "data": {"orders": [3]}, "next_cursor": None}
