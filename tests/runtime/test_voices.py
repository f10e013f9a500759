"""Right replies are taken at the first try, and the agent's voice is not."""

import pytest

import scenario
from scenario.runtime.replies import CLOSE, OPEN, TAGGED_OR_EMPTY
from tests.runtime.voices import AGENT, RIGHT, P
from tests.support.scripted import Scripted, call, started, tagged


def played(where, asked, *replies):
    model = Scripted(*replies, tagged("x"))
    env = started("", model, domain="terminal") if where == "bash" else started(f"tool {where}()", model)
    return env.step(call("bash", command=asked) if where == "bash" else call(where)).observation, model.requests


def is_taken(where, asked, text):
    return len(played(where, asked, tagged(text))[1]) == 1


def test_under_a_fifth_of_the_agents_voice_is_taken():
    assert sum(is_taken(*row) for row in AGENT) < len(AGENT) / 5


def test_no_right_reply_that_looks_like_it_is_lost():
    assert [row for row in RIGHT if not is_taken(*row)] == []


def test_a_plan_that_the_state_holds_may_be_shown():
    plan = "THOUGHT: I need to look at the tests."
    env = started(f'hidden {{ memo: "{plan}" }}\ntool t()', Scripted(tagged(plan)))
    assert env.step(call("t")).observation == plan


@pytest.mark.parametrize("reply", [OPEN + CLOSE, tagged(""), f"<think>Nothing.</think>{OPEN}{CLOSE}"])
def test_empty_tags_are_a_silent_call(reply):
    assert played("bash", "rm a", reply)[0] == f"{P}rm a\n{P}"
    assert played("t", "", reply)[0] == ""
    swe = started("", Scripted(reply), domain="swe").step(call("run_shell_command", command="true"))
    assert "\nOutput: (none)\n" in swe.observation


def test_a_later_try_may_be_silent_too():
    assert played("bash", "rm a", "No tags.")[1][1].regex == TAGGED_OR_EMPTY


@pytest.mark.parametrize("thinking", ["", f"<think>SECRET\n{tagged('SECRET')}</think>", f"{tagged('SECRET')}\nNo:\n"])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep -c '<think>' log", "0"),
        ("echo '</think>'", "</think>"),
        ("cat log", "<think>Hm.</think>Yes."),
        ("cat log", "It opens with <think> and goes on."),
        (f"echo '{OPEN}a{CLOSE}'", f"{OPEN}a{CLOSE}"),
        (f"grep -c {CLOSE} log", "2"),
        ("cat README.md", f"Wrap it in `{OPEN}` and `{CLOSE}`."),
        ("cat tokens.json", '{"eos": "<|im_end|>", "call": "<tool_call>"}'),
        ("cat minutes.md", "**Action:**\nBo to email the vendor\n### Turn 2\nAna's move"),
    ],
)
def test_an_observation_may_quote_our_tags_and_markers(thinking, command, output):
    screen = f"{P}{command}\n{output}\n{P}"
    assert played("bash", command, thinking + tagged(screen))[0] == screen


@pytest.mark.parametrize(
    "brief",
    ["### Error\nTimeout 5000ms exceeded.", "### Ran Playwright code\n```js\nawait page.keyboard.press('a');\n```"],
)
def test_a_web_reply_with_no_snapshot_leaves_the_screen_as_it_was(brief):
    model = Scripted(tagged(brief), tagged(brief))
    env = started("", model, domain="web")
    assert [env.step(call("browser_press_key", key="a")).observation for _ in "12"] == [brief, brief]
    assert "about:blank" in model.requests[1].messages[-1]["content"]


@pytest.mark.parametrize("reply", ["", "### Ran Playwright code\n```js\nawait page.goto('/');\n```"])
def test_a_navigation_needs_its_page(reply):
    with pytest.raises(scenario.SimulationError, match="not a screen"):
        started("", Scripted(lambda _: tagged(reply)), domain="web").step(call("browser_navigate", url="/"))


@pytest.mark.parametrize(("command", "duration"), [("ls", 60.0), ("sleep 2m; sleep 5; ls", 185.0)])
def test_a_command_is_given_time_to_finish(command, duration):
    assert f'"duration": {duration}' in played("bash", command)[1][0].messages[-1]["content"]


@pytest.mark.parametrize(
    ("recorded", "difference"), [("THOUGHT: I need to look.", "now refused, because it was the agent's"), ("", "was")]
)
def test_a_replay_says_where_todays_guards_judge_a_reply_otherwise(recorded, difference, tmp_path):
    env = started("tool t()", Scripted(tagged("Fine.")))
    env.step(call("t"))
    (tmp_path / "t.jsonl").write_text(env.trace.to_json().replace(r"\nFine.\n", recorded) + "\n")
    [trace] = scenario.read_traces(tmp_path / "t.jsonl")
    replay = scenario.replay(trace)
    assert replay.turn == 1 and difference in replay.difference
