"""Why an episode earned what it did, or was invalid."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import scenario
from tests.runtime.services import banks
from tests.support.scripted import EXAMPLES, Scripted, call, source, tagged
from tests.viewer.samples import SHOP, as_version_1, played

GRADED = source("""
param care = 3
hidden { queue: ["a", "b", "c", "d"], safe: true }
tool serve() { queue = queue[1:]; safe = false; return "ok" }
tool drop() { del queue[0]; return "ok" }
task { prompt: "Who is first?", answer: "a" }
reward kept { gate: safe }
reward right { score: reply == "a", weight: care }
reward brief { score: true }
""")
both_versions = pytest.mark.parametrize("stored", [lambda trace: trace, as_version_1], ids=["version 2", "version 1"])


@both_versions
def test_the_right_answer_is_beside_the_agents(page, written, stored):
    scn = scenario.load(EXAMPLES / "mars_history_hops.scn")
    trace = played(scn=scn, reply="Nobody knows")
    page.goto(written([stored(trace)]))
    assert trace.reward == 0
    right, given = page.locator(".answers pre").all()
    expect(right).to_have_text(str(trace.answer))
    expect(given).to_have_text("Nobody knows")
    expect(right).to_be_in_viewport()
    assert right.bounding_box()["y"] == given.bounding_box()["y"]


@both_versions
def test_gates_and_weights_are_marked_and_a_removal_is_one_item(page, written, stored):
    page.goto(written([stored(played(call("serve"), call("drop"), scn=scenario.loads(GRADED), reply="a"))]))
    marks = ["gate kept: lost", "right 1 · weight 3", "brief 1 · weight 1"]
    expect(page.locator(".scores .tag")).to_have_text(marks)
    expect(page.locator("#outcome")).to_contain_text("Lost a gate (1)")
    expect(page.locator(".change", has_text="queue")).to_have_text(['queue[0]"a"removed', 'queue[0]"b"removed'])


@both_versions
def test_an_agent_that_raised_is_named_as_the_cause(page, written, stored):
    def clumsy(messages, tools):
        raise KeyError("oops")

    [trace] = scenario.rollout(scenario.loads(SHOP), [0], agent=clumsy).traces()
    page.goto(written([stored(trace)]))
    expect(page.locator(".heading .large")).to_have_text("Invalid: the agent failed")
    expect(page.locator(".ending")).to_contain_text("clumsy raised KeyError")
    assert "simulator" not in page.locator("body").inner_text()


def test_the_turn_that_ran_out_of_tries_is_shown_with_its_replies(page, written):
    scn = scenario.loads(SHOP + 'solution { echo(text="hi"); review() }')
    [trace] = scenario.rollout(scn, [0], model=Scripted(*[tagged("Fine pencils.")] * 3)).traces()
    page.goto(written([trace, as_version_1(trace)]))
    expect(page.locator(".undone > header .call")).to_have_text("review()")
    expect(page.locator(".undone .ordinal")).to_have_text("2")
    expect(page.locator(".undone .rejected")).to_have_count(3)
    page.locator(".undone summary").last.click()
    expect(page.locator(".undone pre")).to_contain_text("Fine pencils.")
    page.keyboard.press("j")
    expect(page.locator(".ending")).to_contain_text("the world model failed")
    expect(page.locator(".ending")).to_contain_text("does not record the turn that failed")


def test_a_services_tool_is_marked(page, written, tmp_path):
    page.goto(written([played(banks.PAY, scn=banks.loaded(tmp_path, banks.Bank))]))
    expect(page.locator(".turn .tag")).to_have_text(["service: bank"])


def test_what_smollm2_wrote_is_shown_with_its_verdicts_and_rejections(page, written):
    traces = list(scenario.read_traces(Path(__file__).with_name("smollm2.jsonl")))
    address, verdicts, rejections = written(traces), 0, 0
    for number, trace in enumerate(traces, 1):
        page.goto(f"{address}#{number}")
        expect(page.locator("h2")).to_contain_text(f"seed {trace.seed}")
        expect(page.locator(".facts")).to_contain_text("SmolLM2-135M-Instruct")
        replies = page.locator(".turn details")
        expect(replies).to_have_count(len(trace.exchanges))
        for reply, exchange in zip(replies.all(), trace.exchanges, strict=True):
            if exchange.rejected:
                rejections += 1
                expect(reply.locator("summary")).to_contain_text(f"Rejected reply{exchange.rejected}")
            elif exchange.purpose == "judge":
                verdicts += 1
                assert float(reply.locator("summary b").inner_text().removeprefix("Verdict: ")) == trace.scores["clear"]
            reply.locator("summary").click()
            expect(reply.locator("pre").last).to_have_text(exchange.text)
    assert verdicts and rejections
