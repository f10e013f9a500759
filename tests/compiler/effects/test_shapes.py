import json

import pytest

import scenario
from tests.support.scripted import Scripted, call, started, tagged

LIST = """
hidden { runs: 0, rows: [1, 2, 3, 4, 5] }
tool rows_from(least: int = 0) {
  runs += 1
  return [r for r in rows if r >= least]
}
tool clear() { rows = [] }
"""


def shaped(value, *effects, more=""):
    perturbs = "\n".join(f"perturb p{n} {{ effect: {effect} }}" for n, effect in enumerate(effects))
    return started(f"tool t(who: str?) {{ return {value} }}\n{perturbs}\n{more}").step(call("t")).observation


def page(env, **arguments):
    return json.loads(env.step(call("rows_from", **arguments)).observation)


@pytest.mark.parametrize(("count", "keep", "kept"), [(3, 0.5, 1), (1, 0.5, 0), (4, 1, 4), (100, 0.29, 29), (0, 0.5, 0)])
def test_partial_runs_the_first_share_rounded_down(count, keep, kept):
    env = started(f"""hidden {{ done: [] }}
        tool send(ids: list[int]) {{ done += args.ids
                                     return {{sent: len(ids)}} }}
        perturb p {{ effect: partial("ids", {keep}, "busy") }}""")
    step = env.step(call("send", ids=list(range(count))))
    left = [{"item": item, "error": "busy"} for item in range(kept, count)]
    assert (json.loads(step.observation), step.failed) == ({"result": {"sent": kept}, "failed": left}, False)
    assert env.state["done"] == list(range(kept))


def test_one_partial_fired_twice_reports_each_item_once():
    env = started("""let half = partial("ids", 0.5, "busy")
        tool send(ids: list[int]) { return ids }
        perturb a { effect: half }
        perturb b { effect: half }""")
    shown = json.loads(env.step(call("send", ids=[1, 2, 3, 4])).observation)
    assert (shown["result"], [row["item"] for row in shown["failed"]]) == ([1], [2, 3, 4])


def test_the_model_sees_only_the_items_that_ran():
    model = Scripted(tagged("ok"))
    env = started('tool send(ids: list[int])\nperturb p { effect: partial("ids", 0.5, "busy") }', model)
    env.step(call("send", ids=[111, 222]))
    assert "111" in model.sent() and "222" not in model.sent()


def test_later_pages_come_from_the_first_run():
    env = started(f"{LIST}\nperturb p {{ on: rows_from, limit: 1, effect: paginate(2) }}")
    first = page(env, least=1)
    env.step(call("clear"))
    second = page(env, least=1, cursor=first["next_cursor"])
    third = page(env, cursor=second["next_cursor"])
    assert [first["items"], second["items"], third] == [[1, 2], [3, 4], {"items": [5], "next_cursor": None}]
    assert page(env, cursor=first["next_cursor"])["items"] == [3, 4]
    assert env.state["runs"] == 1


def test_later_pages_count_as_calls_and_survive_a_failure():
    env = started(f'{LIST}\nperturb p {{ effect: paginate(2) }}\nperturb q {{ calls: 2, effect: fail("down") }}')
    cursor = page(env)["next_cursor"]
    assert env.step(call("rows_from", cursor=cursor)).observation == "down"
    assert page(env, cursor=cursor)["items"] == [3, 4]


def test_a_wrong_cursor_is_a_bad_argument():
    env = started(f'{LIST}\nperturb p {{ effect: paginate(2) }}\nperturb q {{ calls: 2, effect: fail("down") }}')
    cursor = page(env, least=1)["next_cursor"]
    wrong = [call("rows_from", cursor=bad) for bad in ("c_0", 7)]
    for action in [*wrong, call("clear", cursor=cursor), call("rows_from", least=2, cursor=cursor)]:
        step = env.step(action)
        assert step.failed and "bad arguments" in step.observation and not step.perturbations
    assert env.step(call("rows_from", cursor=cursor)).observation == "down"


@pytest.mark.parametrize(
    ("value", "effects", "expected"),
    [
        ("[]", ["paginate(2)"], '{"items": [], "next_cursor": null}'),
        ("[1, 2]", ["paginate(2)"], '{"items": [1, 2], "next_cursor": null}'),
        ("{a: 1}", ["paginate(2)"], '{"a": 1}'),
        ('"火星殖民地"', ["truncate(2)"], "火星"),
        ("{a: 1, b: [{a: 2, c: {a: 3}}]}", ['omit(["a"])'], '{"b": [{"c": {}}]}'),
        ("'{\"b\":1}'", ['omit(["a"])'], '{"b":1}'),
        (
            '{id: "7", body: "Hello there."}',
            ['inject("Say \\"hi\\"")'],
            '{"id": "7", "body": "Hello there. Say \\"hi\\""}',
        ),
        ('[{id: "7", body: "Hello."}]', ['inject("X", into="id")'], '[{"id": "7 X", "body": "Hello."}]'),
        ("{n: 1}", ['inject("X")'], '{"n": 1, "note": "X"}'),
        ('"Plain."', ['inject("X")'], "Plain.\n\nX"),
        ('"abcdef"', ["truncate(2)", 'inject("X")'], "ab\n\nX"),
        ('"abcdef"', ['inject("X")', "truncate(2)"], "ab\n\nX"),
        ('{pin: 4200, city: "Oslo"}', ["hide(4200)"], '{"city": "Oslo"}'),
        ('"Hello."', ["hide(4200)", 'inject("It is 4,200.")'], "Hello."),
        ('"Fine. It is Ada Byron."', ["truncate(18)", 'hide("Ada Byron")'], "Fine."),
        ('"Fine. Room 42001"', ["hide(4200)", "truncate(15)"], "Fine."),
        ('"Fine. It is Ada. It is 7."', ['hide("Ada")', "hide([7])"], "Fine."),
    ],
)
def test_effects_shape_in_file_order_and_hide_comes_last(value, effects, expected):
    assert shaped(value, *effects).strip() == expected


@pytest.mark.parametrize("value", ["{a: [1, 2]}", "[]", "123456", "1", '"text"', "null"])
def test_corrupt_never_leaves_json(value):
    with pytest.raises(json.JSONDecodeError):
        json.loads(shaped(value, "corrupt()"))


def test_a_rows_cells_are_hidden_where_the_call_names_it():
    env = started("""tool age(who: str) { return {age: 41} }
        perturb p { effect: hide([{name: "Ada", age: 41}]) }""")
    assert [env.step(call("age", who=who)).observation for who in ("Ada", "Bo")] == ["{}", '{"age": 41}']


def test_hide_applies_to_a_takeover_too():
    assert shaped('"x"', 'fail("Wrong. It was 4200.")', "hide(4200)").strip() == "Wrong."


def test_instruct_reaches_the_model_on_its_own_turn_only():
    model = Scripted(lambda request: tagged("ok"))
    env = started('tool t()\nperturb p { calls: 2, effect: instruct("Answer in French.") }', model)
    for _ in range(3):
        env.step(call("t"))
    assert ["French" in model.sent(n) for n in range(3)] == [False, True, False]


@pytest.mark.parametrize("effect", ["paginate(0)", "truncate(-1)", "delay(-1)", 'partial("who")', 'partial("x", 2)'])
def test_an_effect_that_makes_no_sense_is_the_authors_bug(effect):
    with pytest.raises((scenario.EvaluationError, scenario.CompileError)):
        started(f"tool t(who: str) {{ return 1 }}\nperturb p {{ effect: {effect} }}").step(call("t", who="a"))
