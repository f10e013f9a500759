"""Functions with statements."""

import pytest

import scenario
from scenario.agents.scripts import moves, play, solution_of
from tests.support.scripted import call

SHOP = """
scenario shop { domain: mcp }
hidden { orders: {A: {status: "open", tags: ["new"]}}, log: [] }

fn find(id) {
  log += [id]
  if id not in orders { return fail("no such order") }
  return orders[id]
}
fn close(order) { order.status = "closed" }
fn status_of(id) = find(id).status
fn tally(words) {
  let counts = {}
  for word in words { counts[word] = get(counts, word, 0) + 1 }
  return counts
}

tool cancel(id: str) {
  close(find(id))
  return status_of(id)
}
"""


def started(more="", text=SHOP):
    env = scenario.loads(text + more).env()
    env.reset(0)
    return env


def test_a_function_changes_the_state_for_a_body():
    env = started()
    assert env.step(call("cancel", id="A")).observation == "closed"
    assert env.state == {"orders": {"A": {"status": "closed", "tags": ["new"]}}, "log": ["A", "A"]}


@pytest.mark.parametrize("body", ["find(id); return 1", "let order = find(id); return 1", "return [status_of(id)]"])
def test_a_fail_from_a_function_fails_the_call_and_undoes_it(body):
    env = started(f"tool look(id: str) {{ clock += 50; {body} }}")
    step = env.step(call("look", id="Z"))
    assert (step.observation, step.failed, env.state["log"]) == ("no such order", True, [])


def test_a_do_block_calls_a_function():
    env = started('tool ping() { return "pong" }\nevent shut { do { close(orders.A) } }')
    env.step(call("ping"))
    assert env.state["orders"]["A"]["status"] == "closed"


def test_a_fail_that_a_do_block_would_drop_is_an_error():
    env = started('tool ping() { return "pong" }\nevent shut { do { find("Z") } }')
    with pytest.raises(scenario.EvaluationError, match="never used"):
        env.step(call("ping"))
    assert env.state["log"] == []


def test_outside_a_body_a_fail_is_a_value():
    env = started(
        'fn outage() { return fail("503") }\nfn second() = [outage(), fail("504")][1]\nperturb p { effect: second() }'
    )
    assert env.step(call("cancel", id="A")).observation == "504"


def test_a_local_does_not_keep_its_value_from_the_last_call():
    env = started(
        "fn pick(flag) { if flag { let found = 1 }; return found }\ntool two() { return [pick(true), pick(false)] }"
    )
    with pytest.raises(scenario.EvaluationError, match="`found` has no value"):
        env.step(call("two"))


def test_a_call_in_the_arguments_of_the_same_function():
    env = started("fn add(a, b) { let sum = a + b; return sum }\ntool six() { return add(add(1, 2), add(1, 2)) }")
    assert env.step(call("six")).observation == "6"


def test_a_function_that_fills_its_own_record_runs_anywhere():
    env = started("""
let COUNTS = tally(["a", "b", "a"])
hidden { drawn: tally([choice(["x"])]) }
invariant len(tally(log)) <= 1
perturb p { when: tally(log), effect: fail("again") }
reward r { score: tally(log) == {A: COUNTS.a} and drawn == {x: 1} }
""")
    assert [env.step(call("cancel", id="A")).observation for _ in range(2)] == ["closed", "again"]
    assert env.submit("").reward == 1


@pytest.mark.parametrize(
    "reader",
    [
        "reward r { score: close(orders.A) == null }",
        "fn tag(order) { let copy = {**order}; copy.tags += [1]; return true }\nreward r { score: tag(orders.A) }",
        "fn cut(tags) { del tags[0]; return true }\nfn outer() = cut(orders.A.tags)\nreward r { score: outer() }",
    ],
)
def test_a_reward_cannot_change_the_state_through_an_argument(reader):
    env = started(reader)
    before = env.state
    with pytest.raises(scenario.EvaluationError, match="changes `orders`, which a reward may only read"):
        env.submit("")
    assert env.state == before


def test_a_script_may_call_a_function_that_fills_its_own_record():
    scn = scenario.loads(SHOP + 'solution { cancel("A"); expect tally(log) == {A: 2} }')
    env = scn.env()
    env.reset(0)
    assert play(env, moves(env, solution_of(scn))).done


def test_a_large_shared_state_is_changed_by_a_body_and_not_by_a_reward():
    text = SHOP.replace('{A: {status: "open", tags: ["new"]}}', '{str(n): {status: "open"} for n in range(500)}')
    env = started('reward r { score: close(orders["8"]) == null }', text)
    assert env.step(call("cancel", id="7")).observation == "closed"
    with pytest.raises(scenario.EvaluationError, match="may only read"):
        env.submit("")
    assert [env.state["orders"][key]["status"] for key in "78"] == ["closed", "open"]


def test_a_trigger_cannot_change_the_state_through_an_argument():
    env = started('perturb p { when: close(orders.A), effect: fail("x") }')
    with pytest.raises(scenario.EvaluationError, match="which a perturbation may only read"):
        env.step(call("cancel", id="A"))
    assert env.state["orders"]["A"]["status"] == "open"


def test_a_function_that_empties_the_list_being_assigned_to_is_an_error_with_a_place():
    env = started("hidden { xs: [1] }\nfn drain() { del xs[0]; return 1 }\ntool t() { xs[0] += drain() }")
    with pytest.raises(scenario.EvaluationError, match=r"xs\[0\] \+= drain"):
        env.step(call("t"))


def test_types_allow_for_what_a_function_does_to_its_arguments():
    env = started("""
hidden { counts: {a: 1} }
fn store(record, key) { record[key] = "text" }
fn relay(record) = store(record, "a")
tool t() {
  let mine = {a: 1}
  let done = [relay(mine), relay(counts)]
  return mine.a + counts.a + "!"
}
""")
    assert env.step(call("t")).observation == "texttext!"


def test_a_module_offers_a_function_with_statements(tmp_path):
    (tmp_path / "rules.scn").write_text('fn positive(n) { if n <= 0 { return fail("not positive") } }')
    (tmp_path / "main.scn").write_text(
        'scenario s { domain: mcp }\nimport "./rules.scn"\ntool pay(n: int) { rules.positive(n); return "paid" }'
    )
    env = scenario.load(tmp_path / "main.scn").env()
    env.reset(0)
    assert [env.step(call("pay", n=n)).observation for n in (0, 1)] == ["not positive", "paid"]
