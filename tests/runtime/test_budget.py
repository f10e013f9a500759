"""Every request fits `token_budget`, and has what its turn needs."""

import json

import pytest

import scenario
from scenario.errors import ContextOverflow, is_scorable
from scenario_compiler.prompt import catalog
from scenario_compiler.prompt.clipping import GAP, estimate_tokens
from tests.support.scripted import Scripted, call, started, tagged

BUDGET = 6000
SHOP = """
let DB = {
  orders: {
    [f"W-{n}"]: {user: f"u_{n % 300}", part: f"p_{n % 200}", status: "open", code: f"K{n}Z"} for n in range(900)
  },
  parts: [{id: f"p_{n}", title: f"Part number {n}", shelf: f"S{n}X"} for n in range(400)],
}
each job in [{order: "W-17"}, {order: "W-18"}]
hidden { orders: DB.orders, users: {[f"u_{n}"]: {email: f"me{n}@example.com"} for n in range(300)}, memo: "", n: 0 }
tool ask(text: str = "")
tool part(n: int) { return DB.parts[n] }
tool close(id: str) { orders[id].status = "closed"; return "ok" }
tool close_all() { for id in orders { orders[id].status = "gone" }; return "ok" }
tool write(text: str) { memo = text; return text }
user { persona: "Ann.", knows: "Her email is me250@example.com." }
task { prompt: "Look at W-400.", max_turns: 200 }
reward r { score: judge("Kind?") }
"""


def answer(request):
    return {"track": "{}", "judge": '{"score": 1}'}.get(request.purpose) or tagged("Fine.")


def shop(more="", reply=answer, **options):
    model = Scripted(reply)
    return started(SHOP + more, model, **{"token_budget": BUDGET, **options}), model


def size(request):
    return sum(estimate_tokens(message["content"]) for message in request.messages)


def test_a_compiled_prompt_has_shapes_and_the_rows_that_the_task_names_or_those_refer_to():
    compiled = shop()[0].scenario.compile(0, token_budget=BUDGET)
    text = compiled.system_prompt
    assert estimate_tokens(text) <= BUDGET and "shown in part" in compiled.notes[0]
    assert "`orders` is a record of 900 entries, shown only in part" in text and "- `n` = 0" in text
    for named in ("K400Z", "K17Z", "users.u_250`", "users.u_100`", "S17X"):
        assert named in text
    assert "K18Z" not in text


def test_a_prompt_that_fits_is_whole():
    compiled = shop()[0].scenario.compile(0, token_budget=10**6)
    assert "K899Z" in compiled.system_prompt and "in part" not in compiled.system_prompt and not compiled.notes


@pytest.mark.parametrize("control", ["enforced", "prompted"])
def test_a_row_that_a_call_names_goes_in_its_turn_once_and_the_prefix_stays(control):
    env, model = shop(control=control)
    for text in ("Hello", "Where is W-777?", "W-777 again"):
        env.step(call("ask", text=text))
    first, second, third = (request.messages for request in model.requests)
    assert first[0] == second[0] == third[0] and second[:-1] == third[:3] and "K777Z" not in first[0]["content"]
    assert "K777Z" in second[-1]["content"] and "me177@" in second[-1]["content"] and model.sent().count("K777Z") == 1
    assert "only part of" in env.trace.turns[0].notes[0]


def test_a_changed_row_is_shown_as_it_is_now():
    env, model = shop()
    env.step(call("close", id="W-600"))
    env.step(call("ask"))
    assert '"status": "closed", "code": "K600Z"' in model.sent()


def test_a_change_to_every_row_is_told_by_the_rows_that_matter():
    env, model = shop()
    env.step(call("close_all"))
    env.step(call("ask"))
    assert '"status": "gone", "code": "K400Z"' in model.sent() and size(model.requests[-1]) <= BUDGET


@pytest.mark.parametrize("control", ["enforced", "prompted"])
def test_no_request_is_over_whatever_the_agent_writes(control):
    def wordy(request):
        if "This is try" not in request.messages[-1]["content"]:
            return json.dumps({"x" * 5000: 1})
        return tagged("long " * 9000) if request.purpose in ("simulate", "user") else answer(request)

    env, model = shop("track orders, memo", wordy, control=control)
    for n in range(4):
        text = "字 words " * (6000 if n % 2 else 200)
        for action in (call("write", text=text), call("ask", text=text), call("say", message=text)):
            env.step(action)
        env.step(call("close", id=f"W-{n}"))
    assert env.submit("Done. " * 50_000).reward == 1
    assert {request.purpose for request in model.requests} == {"simulate", "track", "user", "judge"}
    assert max(map(size, model.requests)) <= BUDGET and GAP in model.sent()
    assert env.trace.judgements[-1].notes and scenario.replay(env.trace).difference is None


def test_a_long_history_is_dropped_in_large_steps_and_its_changes_are_told_again():
    env, model = shop()
    env.step(call("close", id="W-600"))
    for n in range(40):
        env.step(call("ask", text=f"{n} " + "lorem " * 120))
    cuts = [turn for turn in env.trace.turns if any("outgrew the token budget" in note for note in turn.notes)]
    assert 0 < len(cuts) <= 8 and max(map(size, model.requests)) <= BUDGET
    assert '"status": "closed", "code": "K600Z"' in model.sent()


def test_a_window_that_is_smaller_than_the_budget_does_not_let_the_agent_void_an_episode():
    env, _ = shop(
        "track n", lambda r: ContextOverflow("Full.") if size(r) > 10_000 else answer(r), token_budget=BUDGET * 3
    )
    for action in (call("ask", text="a " * 50_000), call("say", message="a " * 50_000)):
        assert env.step(action).observation == "Fine."
    assert env.submit("a " * 50_000).reward == 1 and scenario.replay(env.trace).difference is None


def test_what_the_author_made_too_large_is_named():
    env, model = shop(f'rule "{"Be good. " * 3000}"')
    with pytest.raises(scenario.SimulationError, match=r"`token_budget` is 6,000: the prompt's `state` has 9,") as e:
        env.step(call("ask"))
    assert not is_scorable(e.value) and not model.requests
    assert "over the budget of 6,000: `state` has" in env.scenario.compile(0, token_budget=BUDGET).notes[-1]


def test_a_hidden_value_stays_out_of_every_row():
    env, model = shop('track orders\nperturb p { on: ask, calls: 1..2, effect: hide(["K400Z", "K777Z"]) }')
    for _ in range(2):
        env.step(call("ask", text="W-777 and W-400"))
    sent = "".join(model.sent(n) for n in range(4))
    assert "p_177" in sent and "K400Z" not in sent and "K777Z" not in sent
    env.step(call("ask", text="W-777 and W-400"))
    assert "K400Z" in model.sent(4) and "K777Z" in model.sent(4)


def test_a_judge_sees_the_changes_and_the_rows_that_they_are_in():
    env, model = shop()
    env.step(call("close", id="W-600"))
    env.submit()
    assert '- `orders["W-600"].status` = "closed"' in model.sent() and '"open", "code": "K600Z"' in model.sent()
    assert "K601Z" not in model.sent()


def test_a_variable_that_is_shown_in_part_cannot_be_written_whole():
    patch = {"json-patch": [{"op": "replace", "path": "/orders/W-5/status", "value": "lost"}]}
    replies = iter([tagged("Lost."), '{"orders": {"W-5": {"status": "lost"}}}', json.dumps(patch)])
    env, model = shop("track orders", lambda request: next(replies))
    env.step(call("ask", text="Lose W-5"))
    assert "shown only in part, so change its rows" in model.sent() and '"/orders/W-5" = ' in model.sent()
    assert len(env.state["orders"]) == 900 and env.state["orders"]["W-5"]["status"] == "lost"
    assert scenario.replay(env.trace).difference is None


def test_shared_rows_are_read_once_for_all_episodes(monkeypatch):
    env, _ = shop("track orders")
    env.step(call("ask"))
    read, scalars = [], catalog._scalars
    monkeypatch.setattr(catalog, "_scalars", lambda value: read.append(value) or scalars(value))
    env.reset(1)
    env.step(call("close", id="W-600"))
    env.step(call("ask", text="W-3"))
    env.submit()
    assert 0 < sum(isinstance(value, dict) and "code" in value for value in read) < 20


def test_a_row_that_was_shown_is_said_to_be_gone_when_its_variable_is_stated_anew():
    env, model = shop("tool wipe() { orders = {[id + 'x']: orders[id] for id in orders}; return 'ok' }")
    env.step(call("wipe"))
    env.step(call("ask"))
    assert '`orders["W-400"]` no longer exists' in model.sent()
