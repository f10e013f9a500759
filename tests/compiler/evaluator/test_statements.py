import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenario
from tests.support.scripted import call, started

STATE = 'let ROW = {tags: ["new"]}\nhidden { a: {x: {n: 1}, y: {n: 2}, z: {n: 3}}, xs: [{n: 4}, {n: 5}], count: 0 }'


def run(body):
    env = started(f"{STATE}\ntool t(given: any = {{k: [1]}}) {{\n{body}\n}}")
    return env, env.step(call("t"))


def replayed(initial, turns):
    state = copy.deepcopy(initial)
    for change in (change for turn in turns for change in turn.changes):
        *parents, last = change.path
        owner = state
        for step in parents:
            owner = owner[step]
        if change.removed:
            owner.pop(last) if isinstance(owner, list) else owner.pop(last, None)
        elif isinstance(owner, list):
            owner[last : last + 1] = [change.value]
        else:
            owner[last] = change.value
    return state


def test_a_local_refers_to_state():
    env, _ = run("let o = a.x\no.n += 9\nfor row in xs { row.n = 0 }")
    assert (env.state["a"]["x"], env.state["xs"]) == ({"n": 10}, [{"n": 0}, {"n": 0}])
    assert [change.path for change in env.trace.turns[0].changes] == [["a", "x", "n"], ["xs", 0, "n"], ["xs", 1, "n"]]


def test_a_local_still_refers_to_what_it_has_stored():
    env, _ = run("let r = {n: 1}\nxs += [r]\nr.n = 2\nlet o = a.x\ndel a.x\na.moved = o\no.n = 7")
    assert (env.state["xs"][2], env.state["a"]["moved"]) == ({"n": 2}, {"n": 7})


def test_a_constant_stored_into_state_is_copied():
    env, step = run('xs = [ROW, ROW]\nxs[0].tags += ["seen"]\nreturn ROW')
    assert env.state["xs"] == [{"tags": ["new", "seen"]}, {"tags": ["new"]}]
    assert json.loads(step.observation) == {"tags": ["new"]}


def test_a_constant_cannot_be_changed_through_a_local():
    with pytest.raises(scenario.EvaluationError, match="part of a constant"):
        run("let r = ROW\nr.tags = []")


def test_what_one_call_put_in_two_places_is_two_values_for_the_next():
    env = started(f"{STATE}\ntool copy() {{ xs += [a.x] }}\ntool bump() {{ a.x.n += 1 }}")
    env.step(call("copy"))
    env.step(call("bump"))
    assert (env.state["a"]["x"], env.state["xs"][2]) == ({"n": 2}, {"n": 1})


def test_a_body_may_change_its_arguments_and_history_keeps_them():
    env, _ = run("given.k += [2]\nxs = [given]")
    assert (env.state["xs"], env.trace.turns[0].args) == ([{"k": [1, 2]}], {"given": {"k": [1]}})


def test_branches_and_loops():
    _, step = run(
        "let seen = []\nfor n in 1..9 {\nif n == 2 { continue }\nelif n == 5 { break }\nelse { seen += [n] }\n}\n"
        'if seen { let word = "some" } else { let word = "none" }\nfor k, v in items(a) { return [seen, word, k] }'
    )
    assert json.loads(step.observation) == [[1, 3, 4], "some", "x"]


def test_a_value_cannot_hold_itself():
    with pytest.raises(scenario.EvaluationError, match="inside itself"):
        run("a.x.loop = a")


def test_a_bug_names_the_line_the_seed_and_the_call_and_changes_nothing():
    env = started(f"{STATE}\ntool t(key: str) {{\ncount += 1\nreturn a[key]\n}}", seed=41)
    with pytest.raises(scenario.EvaluationError) as raised:
        env.step(call("t", key="w"))
    assert all(part in str(raised.value) for part in ("<string>:6:8", "seed 41", 't(key="w")'))
    assert (env.state["count"], env.trace.turns) == (0, [])


# Each is written twice: in the language, and in Python.
EDITS = [
    ('if "x" in a { del a.x }', 'a.pop("x", 0)'),
    ('if "y" in a { del a.y }', 'a.pop("y", 0)'),
    ("a.x = {n: 9}", 'a["x"] = {"n": 9}'),
    ("a.w = {n: len(xs)}", 'a["w"] = {"n": len(xs)}'),
    ("if xs { a.y = xs[0] }", 'if xs: a["y"] = xs[0]'),
    ("if xs { del xs[0] }", "if xs: del xs[0]"),
    ("xs += values(a)[:1]", "xs += list(a.values())[:1]"),
    ("xs += [{n: 0}]", 'xs += [{"n": 0}]'),
    ("xs = reversed(xs)", "xs = xs[::-1]"),
    ("if xs { xs[-1].n += 1 }", 'if xs: xs[-1]["n"] += 1'),
    ("if xs { xs[0] = xs[-1] }", "if xs: xs[0] = xs[-1]"),
    ("for r in values(a) { r.n += 10 }", 'for r in a.values(): r["n"] += 10'),
    ("a = {k: v for k, v in items(a) if v.n % 2}", 'a = {k: v for k, v in a.items() if v["n"] % 2}'),
]
CHOICES = "\n".join(f"if edit == {number} {{ {text} }}" for number, (text, _) in enumerate(EDITS))
EDITOR = scenario.loads(
    f"scenario s {{ domain: mcp }}\n{STATE}\n"
    f'tool t(edits: list[int], undo: bool) {{\nfor edit in edits {{\n{CHOICES}\n}}\nif undo {{ return fail("no") }}\n}}'
)
CALLS = st.lists(st.tuples(st.lists(st.integers(0, len(EDITS) - 1), max_size=6), st.booleans()), max_size=6)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(CALLS)
def test_state_follows_python_fail_undoes_it_exactly_and_the_recorded_changes_rebuild_it(calls):
    env = EDITOR.env()
    env.reset(0)
    expected = env.state
    for edits, undo in calls:
        env.step(call("t", edits=edits, undo=undo))
        for edit in () if undo else edits:
            exec(EDITS[edit][1], {}, expected)
        expected = json.loads(json.dumps({name: expected[name] for name in ("a", "xs", "count")}))
        assert json.dumps(env.state) == json.dumps(expected)
    assert replayed(env.trace.initial, env.trace.turns) == expected
