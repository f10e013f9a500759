"""Inspect's own `eval`, through its OpenAI-compatible provider, with a scripted policy on loopback."""

import json
import math

import inspect_ai
import pytest
from inspect_ai.model import get_model
from inspect_ai.solver import generate

import scenario
from scenario.adapters.inspect import scenario_task
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SECRET, vault, world
from tests.support import phone
from tests.support.docstrings import run_examples
from tests.support.rollouts import calling
from tests.support.scripted import call, source
from tests.support.server import HANG, StandIn, chat, raw, status

COUNT = call("reset")
LIMIT = 5  # Seconds, for a sample to get as far as what hangs.


@pytest.fixture(autouse=True)
def _kept_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"XDG_DATA_HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "POLICY_API_KEY": "none"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")


def served(move):
    """Text, a call or a list of calls as a server's reply. Any other move is a reply already."""
    calls = [move] if isinstance(move, dict) and "name" in move else move
    if isinstance(calls, list):
        move = calling(*((made["name"], json.dumps(made["arguments"])) for made in calls))
    body = chat(move) if isinstance(move, str) else move
    return (
        {**body, "model": "small", "usage": {**body["usage"], "total_tokens": 13}} if isinstance(body, dict) else body
    )


def turn_of(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


def evaluate(scn, moves, model=None, seeds=(0,), task=None, **settings):
    """Gives Inspect's log, what the policy was sent, and the traces."""
    made = scenario_task(scn, seeds, model, trace="traces.jsonl", **(task or {}))
    with StandIn(lambda body: served(moves[turn_of(body)])) as server:
        policy = get_model("openai-api/policy/small", base_url=server.url, memoize=False)
        [log] = inspect_ai.eval(made, model=policy, ctl_server=False, max_retries=0, **settings)
    return log, server.requests, list(scenario.read_traces("traces.jsonl"))


def reward_of(log, at=0):
    return log.samples[at].scores["reward"].value


def means(log):
    return [score.metrics["mean"].value for score in log.results.scores]


def test_the_docstrings_example_runs(tmp_path):
    run_examples(scenario_task, tmp_path)


def test_the_recipe_gives_a_right_episode_1_and_a_wrong_one_0(monkeypatch):
    scn = scenario.load(REFUND_DESK)
    right = {scn.compile(seed).task: [*cases.solution_calls(seed), "Done."] for seed in range(0, 10, 2)}

    def reply(body):
        moves = right.get(body["messages"][0]["content"], [call("refund", id="B-2041", amount=75), "Done."])
        return served(moves[turn_of(body)])

    names, real = {}, inspect_ai.eval
    monkeypatch.setattr(inspect_ai, "eval", lambda *args, **given: real(*args, ctl_server=False, **given))
    with StandIn(reply) as policy, world() as model:
        exec(cases.recipe("Inspect", addresses={8000: model.url, 8002: policy.url}), names)
    log, traces = names["log"], list(scenario.read_traces("traces.jsonl"))
    expected = {(seed, member): 1 - seed % 2 for seed in range(10) for member in range(2)}
    assert {(s.metadata["seed"], s.epoch - 1): s.scores["reward"].value for s in log.samples} == expected
    assert {(trace.seed, trace.member): trace.reward for trace in traces} == expected
    assert (log.status, means(log)) == ("success", [0.5, 0])
    for trace in traces:
        assert scenario.replay(trace).difference is None and trace.agent == "openai-api/local/policy"
        assert trace.agent_usage.model_dump() == {
            kind: count * len(trace.agent_messages)
            for kind, count in {"prompt": 10, "cached": 4, "generated": 3}.items()
        }


def test_the_policy_sees_the_nested_schema_and_nothing_hidden(tmp_path):
    with world() as model:
        log, sent, [trace] = evaluate(
            vault(tmp_path), [[AWKWARD_CALL, call("reset", n="2")], "done"], model.url, task={"params": {"size": 2}}
        )
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in sent[0]["tools"]}
    assert tools["github-create_issue"]["properties"]["from"] == cases.SCHEMA["$defs"]["Person"]
    assert [message["content"] for message in sent[0]["messages"]] == ["Be brief.", "Count to 2."]
    assert [message["content"] for message in sent[1]["messages"][-2:]] == [turn.observation for turn in trace.turns]
    assert trace.turns[0].args == AWKWARD_CALL["arguments"] and SECRET not in json.dumps(sent)
    assert (reward_of(log), log.samples[0].scores["reward"].metadata["scores"]) == (1, trace.scores)


@pytest.mark.parametrize("invalid_reward", [None, -1])
@pytest.mark.parametrize(
    ("fault", "options", "limits", "cause"),
    [
        (status(500), {}, {}, "500"),
        (HANG, {"timeout": 0.3}, {}, "0.3"),
        (HANG, {}, {"time_limit": LIMIT}, "stopped while it waited for the simulator"),
    ],
    ids=["down", "times out", "meets the sample's time limit"],
)
def test_a_failed_simulator_is_no_zero_and_no_observation(tmp_path, fault, options, limits, cause, invalid_reward):
    task = {"invalid_reward": invalid_reward}
    with StandIn(fault) as server, scenario.world_model(server.url, retries=0, **options) as model:
        log, sent, [trace] = evaluate(vault(tmp_path), [COUNT, AWKWARD_CALL, "done"], model, task=task, **limits)
    assert math.isnan(reward_of(log)) if invalid_reward is None else reward_of(log) == invalid_reward
    assert (log.status, means(log)[1], len(sent)) == ("success", 1, 2)
    assert (trace.invalid, trace.reward, len(trace.turns)) == (True, invalid_reward, 1) and cause in trace.error
    assert log.samples[0].scores["reward"].explanation == trace.error


def test_the_mean_is_over_the_samples_that_were_scored():
    def model(messages):
        if "BOOM" in str(messages):
            raise TimeoutError
        return "<predicted_observation>FINE</predicted_observation>"

    body = 'each word in ["FINE", "BOOM"]\ntool look() { return simulate(word) }\nreward r { score: 1 }'
    log, _, _ = evaluate(scenario.loads(source(body)), [call("look"), "done"], model, seeds="all")
    assert means(log) == [1, 0.5] and log.results.scores[0].unscored_samples == 1


@pytest.mark.parametrize("user_opens", [False, True])
def test_a_judge_or_a_user_that_hangs_is_no_zero(user_opens):
    scn = scenario.loads(phone.PHONE if user_opens else source('reward r { score: judge("Is it kind?") }'))
    with StandIn(HANG) as model:
        task = scenario_task(scn, [0], model.url)
        with StandIn(served("done")) as server:
            policy = get_model("openai-api/policy/small", base_url=server.url, memoize=False)
            [log] = inspect_ai.eval(task, model=policy, ctl_server=False, time_limit=LIMIT)
    assert math.isnan(reward_of(log)) and (model.count, server.count) == (1, not user_opens)


@pytest.mark.parametrize(("move", "fault"), [(call("_buggy"), "scenario"), (AWKWARD_CALL, "caller")])
def test_a_bug_or_a_missing_model_is_an_error_whatever_invalid_reward_is(tmp_path, move, fault):
    log, sent, [trace] = evaluate(vault(tmp_path), [move, "done"], task={"invalid_reward": 0})
    assert (log.status, len(sent), trace.fault, trace.reward) == ("error", 1, fault, None)
    assert log.samples[0].error and not log.samples[0].scores


def test_a_policy_that_times_out_is_an_error_and_not_graded(tmp_path):
    def late(*_):
        raise TimeoutError

    task = scenario_task(vault(tmp_path), [0], trace="traces.jsonl", invalid_reward=0)
    [log] = inspect_ai.eval(task, model=get_model("mockllm/late", custom_outputs=late), ctl_server=False)
    [trace] = scenario.read_traces("traces.jsonl")
    assert (log.status, trace.fault, trace.reward) == ("error", "agent", None) and not log.samples[0].scores


FULL = json.dumps({"error": {"message": "Too long.", "code": "context_length_exceeded"}})


@pytest.mark.parametrize(
    ("second", "limits"),
    [
        ("done", {"message_limit": 4}),
        ("done", {"token_limit": 20}),
        (HANG, {"time_limit": LIMIT}),
        (raw(FULL, 400), {}),
    ],
    ids=["messages", "tokens", "time", "context window"],
)
def test_a_policy_that_meets_a_limit_is_graded_with_no_answer(tmp_path, second, limits):
    log, _, [trace] = evaluate(vault(tmp_path), [COUNT, second], **limits)
    assert (reward_of(log), trace.scores) == (0.5, {"counted_right": 1, "said_done": 0})


def test_a_task_that_does_not_fit_is_an_error(tmp_path):
    log, _, [trace] = evaluate(vault(tmp_path), [raw(FULL, 400)])
    assert (log.status, trace.fault) == ("error", "agent")


@pytest.mark.parametrize(
    "slip",
    [
        call("no such.tool"),
        calling(("reset", '{"n": ')),
        '<tool_call>{"name": "reset"',
        {**served(COUNT), "choices": [{**served(COUNT)["choices"][0], "finish_reason": "length"}]},
        chat("", "tool_calls"),
    ],
    ids=["unknown", "torn", "left in the text", "cut off", "lost by the server"],
)
def test_each_slip_costs_a_turn_until_none_is_left(tmp_path, slip):
    log, sent, [trace] = evaluate(vault(tmp_path), [slip] * 4)
    assert [turn.failed for turn in trace.turns] == [True] * 3 and not any(turn.changes for turn in trace.turns)
    assert (trace.ending, len(sent), reward_of(log)) == ("truncated", 3, 0)
    assert sent[1]["messages"][-1]["content"] == trace.turns[0].observation


def test_a_long_observation_and_a_dotted_name_get_through(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "files.read", "inputSchema": {"type": "object"}}]))
    scn = scenario.loads(source('tools "tools.json"\nreward r { score: 1 }'))
    model = lambda messages: f"<predicted_observation>{' '.join(map(str, range(5000)))}</predicted_observation>"  # noqa: E731
    _, sent, [trace] = evaluate(scn, [call("files_read"), "done"], model)
    assert (sent[0]["tools"][0]["function"]["name"], trace.turns[0].tool) == ("files_read", "files.read")
    assert sent[1]["messages"][-1]["content"] == trace.turns[0].observation and len(trace.turns[0].observation) > 20_000


def test_the_policy_talks_with_a_user_who_speaks_first():
    log, sent, _ = evaluate(scenario.loads(phone.PHONE), ["Turn airplane mode off.", call("submit")], phone.person)
    assert phone.OPENING in sent[0]["messages"][0]["content"] and reward_of(log) == 1
    assert sent[1]["messages"][-1] == {"role": "user", "content": "It works now."}


@pytest.mark.parametrize(
    ("second", "settings"), [("done", {}), (status(401), {}), ("done", {"message_limit": 3, "score": False})]
)
def test_a_service_is_closed_once_however_the_sample_ends(second, settings):
    closed = []

    class Bank:
        def balance(self):
            return 5

        def close(self):
            closed.append(self)

    body = "extern service bank {}\ntool look() { return bank.balance() }\nreward r { score: 1 }"
    _, _, [trace] = evaluate(scenario.loads(source(body), functions={"bank": Bank}), [call("look"), second], **settings)
    assert (len(closed), trace.turns[0].observation) == (1, "5")


def test_another_solver_is_an_error_and_no_zero(tmp_path):
    with StandIn(served("done")) as server:
        policy = get_model("openai-api/policy/small", base_url=server.url, memoize=False)
        [log] = inspect_ai.eval(scenario_task(vault(tmp_path), [0]), model=policy, solver=generate(), ctl_server=False)
    assert log.status == "error" and "its own solver" in log.error.message


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seeds": []}, "at least one seed"),
        ({"params": {"sise": 2}}, "sise"),
        ({"control": "loose"}, "`control`"),
        ({"invalid_reward": math.nan}, "invalid"),
        ({"trace": "vault.scn"}, "vault.scn"),
    ],
)
def test_a_slip_is_refused_before_the_run(tmp_path, given, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        scenario_task(vault(tmp_path), **{"seeds": [0], **given})
