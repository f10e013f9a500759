"""Shared state behaves as a deep copy would. One tool runs any list of operations, and plain Python runs them too."""

import gc
import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenario
from scenario.api.inner import episode_of
from scenario_compiler.evaluator import state as state_module
from scenario_compiler.evaluator.changes import apply, latest

SOURCE = """
scenario shared { domain: mcp }
let DATA = {
  table: {f"k{n}": {id: n, tags: [n, {deep: [n]}]} for n in range(10)},
  queue: [{id: n, parts: [[n], n]} for n in range(10)],
  numbers: range(9),
}
hidden { db: DATA }
fn at(c, n) = keys(c)[n % len(c)] if json(c)[0] == "{" else n % len(c)
fn holds(v) = json(v)[0] in "[{"
tool run(ops: list, ending: str) {
  let a = db
  let b = db
  for op in ops {
    let name, n = op
    let is_list = json(a)[0] == "["
    if name == "swap" { let c = a; a = b; b = c }
    elif name == "root" { a = db }
    elif name == "add" { if is_list { a += [{id: n}] } else { a[f"k{n}"] = {id: n} } }
    elif name == "constant" { if is_list { a += [DATA.queue] } else { a[f"k{n}"] = DATA.table } }
    elif len(a) > 0 {
      let k = at(a, n)
      if name == "down" { if holds(a[k]) { a = a[k] } }
      elif name == "set" { a[k] = n }
      elif name == "delete" { del a[k] }
      elif name == "link" { if len(json(b)) < 1500 { a[k] = b } }
      elif name == "move" { let v = a[k]; del a[k]; if is_list { a += [v] } else { a[k] = v } }
      elif json(a[k])[0] == "[" {
        if name == "filter" { a[k] = [x for i, x in enumerate(a[k]) if i != n % 7] }
        else { a[k] = a[k] + [n] }
      } elif holds(a[k]) {
        if name == "filter" { a[k] = {j: x for j, x in items(a[k]) if j != f"k{n}"} }
        else { a[k] = {**a[k], f"k{n}": n} }
      }
    }
  }
  if ending == "fail" { return fail("no") }
  if ending == "raise" { return 1 / (len(ops) - len(ops)) }
  return [a, b, a is b, a == b, b == a, db == initial.db, len(a), [x for x in a], a in [b]]
}
task { prompt: "x", max_turns: 1000 }
"""

FIRST = json.dumps(
    {
        "table": {f"k{n}": {"id": n, "tags": [n, {"deep": [n]}]} for n in range(10)},
        "queue": [{"id": n, "parts": [[n], n]} for n in range(10)],
        "numbers": list(range(9)),
    }
)
NAMES = ["down"] * 5 + ["swap", "root", "delete"] * 2 + ["add", "constant", "set", "link", "move", "filter", "grow"]


def change(a, b, name, n):
    is_list = isinstance(a, list)
    if name in ("add", "constant"):
        value = {"id": n} if name == "add" else json.loads(FIRST)["queue" if is_list else "table"]
        a.append(value) if is_list else a.update({f"k{n}": value})
        return
    k = n % len(a) if is_list else list(a)[n % len(a)]
    if name == "set":
        a[k] = n
    elif name == "delete":
        del a[k]
    elif name == "link" and len(json.dumps(b)) < 1500:
        a[k] = b
        json.dumps(a)  # Raises on a cycle.
    elif name == "move":
        a.append(a.pop(k)) if is_list else a.update({k: a.pop(k)})
    elif name in ("filter", "grow") and isinstance(a[k], list):
        a[k] = [x for i, x in enumerate(a[k]) if i != n % 7] if name == "filter" else [*a[k], n]
    elif name in ("filter", "grow") and isinstance(a[k], dict):
        a[k] = {j: x for j, x in a[k].items() if j != f"k{n}"} if name == "filter" else {**a[k], f"k{n}": n}


def expected(text, ops):
    """The next state and the observation, both as JSON text, so that the order of keys counts."""
    a = b = db = json.loads(text)
    for name, n in ops:
        if name == "swap":
            a, b = b, a
        elif name == "root":
            a = db
        elif name == "down" and a:
            item = a[n % len(a)] if isinstance(a, list) else list(a.values())[n % len(a)]
            a = item if isinstance(item, (list, dict)) else a
        elif a or name in ("add", "constant"):
            change(a, b, name, n)
    shown = [a, b, a is b, a == b, b == a, db == json.loads(FIRST), len(a), list(a), a == b]
    return json.dumps(db), json.dumps(shown)


def play(env, text, rng):
    ops = [[rng.choice(NAMES), rng.randrange(12)] for _ in range(rng.randrange(14))]
    ending = rng.choice(["return"] * 4 + ["fail", "raise"])
    action = {"name": "run", "arguments": {"ops": ops, "ending": ending}}
    try:
        after, observation = expected(text, ops)
    except ValueError:
        with pytest.raises(scenario.EvaluationError, match="inside itself"):
            env.step(action)
        return text
    if ending == "raise":
        with pytest.raises(scenario.EvaluationError, match="division by zero"):
            env.step(action)
        return text
    assert env.step(action).observation == ("no" if ending == "fail" else observation)
    return text if ending == "fail" else after


def after_changes(changes):
    state = {"db": json.loads(FIRST)}
    for one in changes:
        apply(state, *one)
    return state["db"]


@pytest.fixture(scope="module")
def shared():
    return scenario.loads(SOURCE)


@pytest.mark.parametrize("copied", [0, state_module.COPIED_ITEMS, 10_000])
@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_shared_state_behaves_as_a_deep_copy(shared, copied, seed):
    rng = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(state_module, "COPIED_ITEMS", copied)
        envs, texts = [shared.env(), shared.env()], [FIRST, FIRST]
        for env in envs:
            env.reset(0)
        for _ in range(30):
            at, dice = rng.randrange(len(envs)), rng.random()
            if dice < 0.1:
                envs.append(envs[at].fork())
                texts.append(texts[at])
            elif dice < 0.15:
                envs[at].reset(rng.randrange(3))
                texts[at] = FIRST
            else:
                texts[at] = play(envs[at], texts[at], rng)
            episode, model = episode_of(envs[at]), json.loads(texts[at])
            envs[at].state["db"].clear()
            assert [json.dumps(env.state["db"]) for env in envs] == texts
            assert after_changes(episode.changes) == model
            assert after_changes(episode.state.changes_since(episode.instance.initial)) == model
            same = [episode.state.same_as(episode_of(env).state) for env in envs]
            assert same == [json.loads(text) == model for text in texts]


def started(body, hidden="xs: [{id: n} for n in range(100)]"):
    env = scenario.loads(f"scenario s {{ domain: mcp }}\nhidden {{ {hidden} }}\ntool t(n: int = 0) {{ {body} }}").env()
    env.reset(0)
    return env


@pytest.mark.parametrize(
    ("body", "changes"),
    [
        ("del xs[3]", [(("xs", 3), None, True)]),
        ("xs = [x for x in xs if x.id != 3]", [(("xs", 3), None, True)]),
        ("xs = xs[1:]", [(("xs", 0), None, True)]),
        ("xs = xs + [{id: 7}]", [(("xs", 100), {"id": 7}, False)]),
        ("xs[5].id = 0; del xs[0]", [(("xs", 0), None, True), (("xs", 4, "id"), 0, False)]),
    ],
)
def test_a_change_is_recorded_at_its_own_size(body, changes):
    env = started(f"let before = xs; {body}; return len(before)")
    assert env.step({"name": "t"}).observation == ("99" if "del" in body else "100")
    assert episode_of(env).changes == changes


def test_a_write_does_not_hide_an_earlier_one_that_a_removal_has_moved():
    env = started("xs[1] = n; if n == 1 { del xs[5]; del xs[0] }")
    for n in range(3):
        env.step({"name": "t", "arguments": {"n": n}})
    state = {"xs": [{"id": n} for n in range(100)]}
    for one in latest(episode_of(env).changes):
        apply(state, *one)
    assert state == env.state


def test_a_stored_history_does_not_grow_with_the_episode():
    env = started("if turn == 9 { kept = history }\nreturn len(kept)", "kept: []")
    assert [env.step({"name": "t"}).observation for _ in range(11)][-3:] == ["8", "8", "8"]


def test_an_episode_holds_only_what_it_has_changed():
    body = 'db.rows[f"r{n}"].n += 1; del xs[n]; return sum(row.n for row in values(db.rows)) + len(where(xs, id=3))'
    hidden = 'db: {rows: {f"r{n}": {n: n} for n in range(2000)}}, xs: [{id: n} for n in range(2000)]'
    head = "scenario s { domain: mcp }\nrequire randint(0, 1) == 1"
    loaded = scenario.loads(f"{head}\nhidden {{ {hidden} }}\ntool t(n: int) {{ {body} }}")
    env = loaded.env()
    env.reset(0)
    env.step({"name": "t", "arguments": {"n": 0}})
    tracemalloc.start()
    try:
        env.reset(1)
        step = env.step({"name": "t", "arguments": {"n": 7}})
        twin = env.fork()
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert step.observation == str(sum(range(2000)) + 2)
    assert twin.state == env.state
    assert held < 30_000


@pytest.mark.parametrize(("value", "is_same"), [("1.0", True), ("true", False), ('"1"', False)])
def test_states_are_compared_as_json_data(value, is_same):
    env = started(f"xs[1].id = [{value}, null][n]")
    twin = env.fork()
    env.step({"name": "t"})
    assert episode_of(env).state.same_as(episode_of(twin).state) is is_same


READS = """
[*xs, *r]; {**r, z: 1}; xs + xs; [0] + xs; initial.xs + xs; 2 * ns; ns[::-2]; ns[-1]; ns < [9]; [9] > ns; [ns] == [ns]
xs[1] in xs; initial.xs[2] in xs; r == initial.r; initial.xs == xs; not ns; f"{r} {xs!r}"; str(xs); json(r, indent=2)
sorted(xs, by="id", reverse=true); sorted(r); sorted([ns, [0]]); min(xs, by="id"); max(ns); sum(ns); sum([ns], [])
any(ns); all(ns); enumerate(ns); zip(ns, r); reversed(xs); keys(r); values(r); items(r); get(r, "a", 5); get(xs, -1)
where(xs, id=2); where(xs, tags=[2]); join(ns, "-"); choice(xs); sample(xs, 2); shuffle(ns); mentions("2 3 7", ns)
fail(r); end(xs); simulate("x", facts=ns, fallback=r); r.missing; xs[9]; xs.id; r[0]; ns + r; ns < r
"""


@pytest.mark.parametrize(
    "edits", ["", "del r.a; r.b.c += [1]; r.d = ns; del xs[0]; xs[0].id = 9; del ns[1]; ns += [7]"]
)
def test_every_way_of_reading_a_view_gives_what_a_copy_gives(edits, monkeypatch):
    reads = [read.strip() for read in READS.strip().replace("\n", ";").split(";")]
    tools = "\n".join(f"tool t{n}() {{ {edits}\nreturn {read} }}" for n, read in enumerate(reads))
    state = "xs: same([{id: n, tags: [n]} for n in range(4)]), ns: [2, 1, 3], r: same({a: 1, b: {c: [2]}})"
    loaded = scenario.loads(
        f"scenario s {{ domain: mcp }}\nfn same(v) = parse_json(json(v))\nhidden {{ {state} }}\n{tools}"
    )

    def outcome(n):
        env = loaded.env()
        env.reset(0)
        try:
            return env.step({"name": f"t{n}"}).observation
        except scenario.EvaluationError as error:
            return str(error)

    copies = [outcome(n) for n in range(len(reads))]
    monkeypatch.setattr(state_module, "COPIED_ITEMS", 0)
    assert [outcome(n) for n in range(len(reads))] == copies
