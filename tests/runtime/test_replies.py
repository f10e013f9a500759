"""Every shape of reply that a world model really gives."""

import json

import pytest

import scenario
from scenario.models import Completion
from scenario.runtime.episode import REMINDER
from scenario.runtime.replies import CLOSE, OPEN, TAGGED
from tests.support.scripted import Scripted, call, started, tagged

GOOD, DRAFT = tagged("Two files."), tagged("SECRET")
TOOLS = """
hidden { total: 0 }
tool t()
tool typed() -> {count: int}
tool notes() { return simulate("Notes.", facts=["A-17", 4200], never=["Vega"]) }
tool add(n: int) -> {total: int} {
  total += n
  return simulate("A receipt.", facts=[total], fallback={total: total})
}
"""


def first_step(name, *replies, **options):
    model = Scripted(*replies)
    env = started(TOOLS, model, **options)
    return env.step(call(name)), env, model


@pytest.mark.parametrize("control", ["enforced", "prompted"])
@pytest.mark.parametrize(
    "reply",
    [
        Completion(GOOD, thinking=f"SECRET {DRAFT}"),
        f"<think>SECRET {DRAFT}</think>\n\n{GOOD}",
        f"SECRET {DRAFT}\n</think>\n{GOOD}",
        f"SECRET, so first {DRAFT}, but no:\n{GOOD}\nSECRET was not shown.",
        f"SECRET</think>{DRAFT}</think>more</think>{GOOD}",
        f"SECRET</think>{GOOD}</think>\n</think>",
        f"SECRET: I open with {OPEN} and go on.\n{GOOD}",
        tagged("**Environment Observation:**\nTwo files."),
        tagged("**Environment Observation:** Two files."),
        GOOD.replace("\n", "\r\n\r\n"),
    ],
)
def test_the_last_tagged_block_outside_the_thinking_is_the_observation(reply, control):
    step, env, model = first_step("t", reply, GOOD, control=control)
    assert (step.observation, len(model.requests)) == ("Two files.", 1)
    assert ("SECRET" in env.trace.turns[0].exchanges[0].thinking) == ("SECRET" in str(reply))
    env.step(call("t"))
    assert "SECRET" not in model.sent()


@pytest.mark.parametrize("control", ["enforced", "prompted"])
@pytest.mark.parametrize(
    "reply",
    [
        Completion("", thinking=DRAFT, cut_off=True),
        Completion("", thinking=DRAFT),
        Completion(DRAFT, cut_off=True),
        f"<think>{DRAFT}",
        f"<think>{DRAFT}</think>",
        f"{DRAFT}</think>",
        f"{DRAFT}\nNo, rather: {OPEN}SECRET",
        f"{OPEN}SECRET</think>SECRET{CLOSE}",
        "SECRET is in the state, so the screen is:\n```\nTwo files.\n```",
        f"SECRET. I must write it between {OPEN} and {CLOSE}.\nTwo files.",
        f"SECRET. The form is `{OPEN}...{CLOSE}`.\nTwo files.",
        REMINDER,
    ],
)
def test_a_reply_with_no_observation_is_asked_again_under_the_tags(reply, control):
    step, env, model = first_step("t", reply, GOOD, GOOD, control=control)
    assert step.observation == "Two files."
    assert [request.regex for request in model.requests] == [None, TAGGED]
    assert "refused because" in model.sent() and "SECRET" not in model.sent()
    assert [bool(exchange.rejected) for exchange in env.trace.turns[0].exchanges] == [True, False]
    env.step(call("t"))
    assert "refused" not in model.sent()


@pytest.mark.parametrize(
    "reply", [call("t"), "<tool_call>\nt()\n</tool_call>", "Done.\n\n### Turn 2\n**Action:**\nt()"], ids=str
)
def test_a_model_that_plays_the_agent_is_asked_again(reply):
    assert first_step("t", tagged(reply), GOOD)[0].observation == "Two files."


def test_a_tool_may_return_what_only_looks_like_an_action():
    assert "action_type" in first_step("t", tagged({"action_type": "refund"}))[0].observation


@pytest.mark.parametrize("reply", ['{"count": 2}', '```json\n{"count": 2}\n```', 'hm</think>{"count":2}'])
def test_an_untagged_reply_counts_if_it_fits_a_declared_type(reply):
    assert first_step("typed", reply)[0].observation == '{"count": 2}'


@pytest.mark.parametrize("reply", ['So: {"count": 2}', tagged({"count": "two"}), tagged({}), tagged('{"count": NaN}')])
def test_a_reply_that_misses_its_type_is_asked_again_under_the_schema(reply):
    step, _, model = first_step("typed", reply, '{"count": 3}')
    assert step.observation == '{"count": 3}'
    assert model.requests[0].schema is None and "count" in json.dumps(model.requests[1].schema)


def test_only_a_typed_tools_error_is_marked_failed():
    assert first_step("typed", tagged({"error": "gone"}))[0].failed
    assert not first_step("t", tagged({"error": "gone"}))[0].failed


def test_a_reply_must_have_its_facts_and_no_never():
    replies = ["A-17 is fine.", "A-17 cost 4,200 on Vega.", "Order a-17 cost $4,200."]
    step, _, model = first_step("notes", *map(tagged, replies))
    assert step.observation == replies[2] and "did not mention 4200" in model.sent(1)


def test_three_bad_replies_are_an_error_and_never_an_observation():
    with pytest.raises(scenario.SimulationError, match=r"3 tries.*did not mention"):
        first_step("notes", *[GOOD] * 3)


@pytest.mark.parametrize("reply", [{"total": 31}, {"error": "declined"}])
def test_the_models_wrong_sum_never_replaces_the_states(reply):
    env = started(TOOLS, Scripted(lambda request: tagged(reply)))
    steps = [env.step(call("add", n=n)) for n in (12, 18)]
    assert [(step.observation, step.source) for step in steps] == [(f'{{"total": {n}}}', "fallback") for n in (12, 30)]
    assert env.state == {"total": 30}


def test_a_fallback_serves_with_no_model_but_not_for_one_that_is_down():
    assert started(TOOLS).step(call("add", n=1)).source == "fallback"
    with pytest.raises(scenario.SimulationError, match="down"):
        started(TOOLS, Scripted(scenario.SimulationError("down"))).step(call("add", n=1))


def test_hits_that_drift_from_the_format_are_put_right():
    model = Scripted("[1] https://a.example/\n**Title:** A\nSnippet: One.\n\n[7] https://b.example/\nTitle: B")
    step = started("", model, domain="search").step(call("web_search", query="x"))
    assert step.observation.count("\nDate: N/A") == 2 and "\n\n[2] https://b.example/\nTitle: B\n" in step.observation


def test_a_marker_that_the_agent_or_the_state_holds_may_come_back():
    model = Scripted(tagged("Saved."), tagged("**Action:** none"), tagged("### Turn 7"))
    env = started('hidden { diary: "### Turn 7" }\ntool t(text: str = "")', model)
    steps = [env.step(call("t", text=text)) for text in ("**Action:** none", "", "")]
    assert [step.observation for step in steps] == ["Saved.", "**Action:** none", "### Turn 7"]
