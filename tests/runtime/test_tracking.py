import json

import pytest
from jsonschema import Draft202012Validator

import scenario
from scenario_compiler.evaluator.changes import latest
from scenario_compiler.evaluator.state import Change
from tests.support.scripted import Scripted, call, started, tagged

BOOKS = """
hidden {
  free: 10
  name: "a"
  done: false
  owner: null
  tags: []
  sizes: {a: 1}
  rows: [{id: 1, note: "x", spare: 0}]
  due: date("2041-03-09")
  fixed: 1
}
track free, name, done, owner, tags, sizes, rows, due
invariant free >= 0
tool t(text: str = "") -> {ok: bool}
tool declared() { return fixed }
task { prompt: "THE TASK" }
reward r { score: due.year == 2041 and rows[0].id > 0 and get(rows[0], "note") != "y" and [0, 1, 2][free % 3] >= 0 }
"""
OK = tagged({"ok": True})


def op(name, path, *value):
    return {"op": name, "path": path, **({"value": value[0]} if value else {})}


def patch(*operations):
    return {"json-patch": list(operations)}


def tracked(*changes):
    model = Scripted(OK, *map(json.dumps, changes))
    env = started(BOOKS, model)
    env.step(call("t"))
    return env, model


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"free": 4.0, "done": True, "name": "b"},
        {"owner": {"any": ["thing"]}, "tags": [1, "x"]},
        {"sizes": {"b": "new"}},
        {"rows": [{"id": 2}, {"id": 3, "more": 1}]},
        {"due": "2041-12-31"},
    ],
)
def test_a_change_that_keeps_its_kind_is_made(changes):
    env, model = tracked(changes)
    assert env.state == {**env.trace.initial, **changes} and len(model.requests) == 2
    assert env.submit().reward == 1


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"name": "b", "free": -1}, "broke the rule `free >= 0`"),
        ({"name": "b", "free": "9"}, "`free` must stay a number"),
        ({"free": True}, "must stay a number"),
        ({"done": 1}, "must stay a bool"),
        ({"name": None}, "must stay text"),
        ({"sizes": {"a": "big"}}, "`sizes.a` must stay"),
        ({"rows": [{"id": 1}, {"id": "2"}]}, "`rows[1].id` must stay"),
        ({"rows": [{"note": "x"}]}, "must keep its field `id`"),
        ({"due": "soon"}, "a date"),
        ({"fixed": 2}, "not one of the variables"),
        ([], "not a JSON object"),
    ],
)
def test_any_other_is_undone_and_asked_again(changes, reason):
    env, model = tracked(changes, {"free": 3})
    assert env.state == {**env.trace.initial, "free": 3} and reason in model.sent()
    assert [change.path for change in env.trace.turns[0].changes] == [["free"]]


def test_three_bad_tries_fail_the_turn():
    with pytest.raises(scenario.SimulationError, match="tracked state"):
        tracked(*[{"free": -1}] * 3)


def test_the_second_call_is_short_under_a_schema_and_never_sees_the_task():
    _, model = tracked({})
    request = model.requests[1]
    assert (request.purpose, request.thinking, len(request.messages)) == ("track", False, 2)
    fits = Draft202012Validator(request.schema).is_valid
    assert fits({}) and fits(patch(op("replace", "/free", 1), op("remove", "/tags/0"))) and not fits({"free": 1})
    assert "THE TASK" not in model.sent() and "fixed" not in model.sent()


def test_declared_failed_and_stopped_calls_are_not_tracked():
    model = Scripted(tagged({"error": "no"}))
    env = started(f"{BOOKS}\nperturb p {{ on: t, calls: 1, effect: ignore({{ok: true}}) }}", model)
    for name in ("declared", "t", "t"):
        env.step(call(name))
    assert [request.purpose for request in model.requests] == ["simulate"]


@pytest.mark.parametrize("control", ["enforced", "prompted"])
def test_a_call_whose_reply_is_lost_is_tracked(control):
    model = Scripted(OK, '{"free": 1}')
    env = started(f'{BOOKS}\nperturb p {{ effect: lose_reply("timeout") }}', model, control=control)
    assert env.step(call("t")).failed and env.state["free"] == 1 and "timeout" not in model.sent()


def test_the_model_is_told_each_change_once_and_only_the_latest():
    model = Scripted(lambda request: tagged("ok"))
    env = started("hidden { n: 100, big: [7] }\ntool t()\ntool up() { n += 1 }", model)
    for name in ("up", "up", "t", "t"):
        env.step(call(name))
    assert "- `n` = 102" in model.requests[0].messages[-1]["content"] and "101" not in model.sent()
    assert model.sent().count("**State Changes:**") == 1 and model.sent().count("`big`") == 1


def test_on_a_screen_the_second_call_sees_what_was_acted_on():
    model = Scripted(tagged('[  0] | View | text="Done"'), "{}")
    env = started("hidden { sent: 0 }\ntrack sent", model, domain="android", start='[  0] | Button | text="Send"')
    env.step(call("click", index=0))
    assert "Send" in model.sent() and "Done" in model.sent()


@pytest.mark.parametrize(
    ("operations", "changed"),
    [
        ([], {}),
        ([op("replace", "/free", 4.0), op("add", "/owner", {"a": 1})], {"free": 4, "owner": {"a": 1}}),
        ([op("add", "/tags/-", "b"), op("add", "/tags/0", "a"), op("add", "/tags/2", "c")], {"tags": ["a", "b", "c"]}),
        ([op("add", "/sizes/x~1y~0", None), op("remove", "/sizes/a")], {"sizes": {"x/y~": None}}),
        ([{"op": "move", "from": "/sizes/a", "path": "/sizes/b"}], {"sizes": {"b": 1}}),
        ([{"op": "copy", "from": "/name", "path": "/tags/-"}], {"tags": ["a"]}),
        ([op("add", "/rows/-", {"id": 2}), op("remove", "/rows/0")], {"rows": [{"id": 2}]}),
        ([op("replace", "/due", "2041-12-31")], {"due": "2041-12-31"}),
    ],
)
def test_a_patch_is_applied_in_order(operations, changed):
    env, model = tracked(patch(*operations))
    assert env.state == {**env.trace.initial, **changed} and len(model.requests) == 2
    assert env.submit().reward == 1 and scenario.replay(env.trace).difference is None


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (op("replace", "/free", -1), "broke the rule"),
        (op("replace", "/rows/0/id", "2"), "`rows[0].id` must stay"),
        (op("add", "/rows/-", {"note": "x"}), "must keep its field `id`"),
        (op("remove", "/rows/0/id"), "must keep its field `id`"),
        (op("remove", "/free"), "cannot be removed"),
        (op("replace", "/fixed", 2), "not one of the variables"),
        (op("replace", "/sizes/b", 2), "there is nothing at"),
        (op("add", "/tags/1", 2), "there is nothing at"),
        (op("remove", "/tags/-"), "there is nothing at"),
        (op("add", "/name/x", 2), "there is nothing at"),
        (op("replace", "free", 2), "a path must be"),
        (op("replace", "/free"), "needs a `value`"),
        (op("increase", "/free", 2), "`op` must be"),
        ({"op": "move", "from": "/sizes", "path": "/sizes/a"}, "cannot be removed"),
        ("free", "list of operations"),
    ],
)
def test_a_patch_with_one_bad_operation_changes_nothing(operation, reason):
    env, model = tracked(patch(op("replace", "/name", "b"), operation), {})
    assert env.state == env.trace.initial and reason in model.sent()


@pytest.mark.parametrize("padding", [0, 60])
def test_the_tracker_sees_what_an_earlier_turn_set_up(padding):
    model = Scripted(lambda request: "{}" if request.purpose == "track" else tagged("5 passed\n" * 200))
    text = "hidden { green: false }\ntrack green\ntask { prompt: 'Go.', max_turns: 99 }"
    env = started(text, model, domain="terminal", token_budget=12_000)
    for command in ("pytest() { echo 5 passed; }", *["ls " * 300] * padding, "pytest -q"):
        env.step(call("bash", command=command))
    *earlier, last = model.requests[-1].messages
    assert "pytest() {" in earlier[1]["content"] and "pytest() {" not in last["content"]


def test_a_removal_from_a_list_overwrites_no_earlier_change_to_it():
    changes = [Change(("xs", 1), 9), Change(("xs", 0), None, True)] * 2
    assert latest(changes) == changes and latest([*changes, Change(("xs",), [])]) == [Change(("xs",), [])]


def test_a_read_only_tool_is_not_tracked_but_a_recording_that_tracked_it_replays():
    env, _ = tracked({"free": 1})
    marked = scenario.loads(env.trace.source + "\nreadonly t")
    assert scenario.replay(env.trace, marked).difference is None
    model = Scripted(OK)
    env = started(BOOKS + "readonly t", model)
    env.step(call("t"))
    assert len(model.requests) == 1 and scenario.replay(env.trace).difference is None
