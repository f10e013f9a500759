"""`TextEnv`, blocking and async."""

import asyncio
import json

import pytest

import scenario
from scenario.adapters.text import TextEnv
from scenario.agents.slips import CUT_OFF, UNREAD
from scenario.exports.chat import transcript
from tests.adapters import cases
from tests.adapters.cases import AWKWARD_CALL, REFUND_DESK, SCHEMA, SECRET, vault, world, written
from tests.support import phone
from tests.support.scripted import call, source


class Awaited:
    """Each method of the environment, through its async form."""

    def __init__(self, *arguments, **options):
        self.env = TextEnv(*arguments, **options)

    def __getattr__(self, name):
        if name == "trace":
            return self.env.trace
        return lambda *arguments, **options: asyncio.run(getattr(self.env, f"a{name}")(*arguments, **options))


@pytest.fixture(params=[TextEnv, Awaited])
def make(request):
    return request.param


def test_a_right_episode_and_a_wrong_one_are_scored_and_traced(make, tmp_path):
    env = make(scenario.load(REFUND_DESK), trace=tmp_path / "traces.jsonl")
    chat, _ = env.reset(7)
    for move in cases.solution_calls(7):
        step = env.step(f"<think>Next.</think>{written(move)}")
        assert (step.done, step.reward, step.scores) == (False, None, {})
        assert step.message["tool_calls"][0]["function"] == move
        chat += [step.message, *step.messages]
    right = env.step("Done.<|im_end|>")
    env.reset(7)
    assert (right.done, right.reward, right.messages, env.step("Done.").reward) == (True, 1.0, [], 0.0)
    first, second = scenario.read_traces(tmp_path / "traces.jsonl")
    assert (first.reward, first.reply, second.reward, len(second.agent_messages)) == (1.0, "Done.", 0.0, 1)
    assert [message["content"] for message in transcript(first)] == [*(said["content"] for said in chat), "Done."]
    assert scenario.replay(first).difference is None


def test_the_policy_gets_the_task_and_whole_schemas(make, tmp_path):
    env = make(vault(tmp_path))
    messages, tools = env.reset(0, {"size": 2})
    assert messages == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Count to 2."}]
    assert tools[0]["function"]["parameters"] == SCHEMA
    tools[0]["function"]["parameters"].clear()
    assert env.reset(0)[1][0]["function"]["parameters"] == SCHEMA


def test_each_call_is_a_turn_and_those_past_the_limit_never_run(make, tmp_path):
    env = make(vault(tmp_path))
    env.reset(0, {"size": 3})
    two = env.step(written(call("reset"), call("reset")))
    assert [(said["tool_call_id"], said["content"]) for said in two.messages] == [
        ("c00000001", '{"count": 1}'),
        ("c00000002", '{"count": 2}'),
    ]
    last = env.step(written(call("reset"), call("reset")))
    assert (last.done, last.truncated, last.scores) == (True, True, {"counted_right": 1, "said_done": 0})
    assert [made["id"] for made in last.message["tool_calls"]] == ["c00000003"]
    with pytest.raises(scenario.ScenarioError, match="is over"):
        env.step("done")


def test_a_broken_or_cut_off_message_is_a_failed_turn(make, tmp_path):
    env = make(vault(tmp_path))
    env.reset(0)
    assert env.step(written(call("reset"))[:-5]).messages == [{"role": "user", "content": UNREAD}]
    assert env.step("done", cut_off=True).messages == [{"role": "user", "content": CUT_OFF}]
    assert env.step("done").scores == {"counted_right": 0, "said_done": 1}
    assert [turn.failed for turn in env.trace.turns] == [True, True]
    assert scenario.replay(env.trace).difference is None


def test_finishing_scores_the_state(make, tmp_path):
    env = make(vault(tmp_path))
    env.reset(0)
    env.step(written(call("reset")))
    step = env.finish()
    assert (step.done, step.truncated, step.reward) == (True, True, 0.5)


def test_xml_values_are_typed_even_where_the_scenario_converts_nothing(make):
    body = "tool add(n: int, id: str) { return [n, id] }\nreward r { score: 1 }"
    env = make(scenario.loads(source(body).replace("domain: mcp", 'domain: mcp, arguments: "strict"')))
    env.reset(0)
    step = env.step("<function=add><parameter=n>7</parameter><parameter=id>7</parameter></function>")
    assert json.loads(step.messages[0]["content"]) == [7, "7"]


def test_an_outage_raises_or_gets_the_invalid_reward(make, tmp_path):
    with world() as server:
        model = scenario.world_model(server.url, retries=0)
        strict = make(vault(tmp_path), model, trace=tmp_path / "traces.jsonl")
        lenient = make(vault(tmp_path), model, trace=tmp_path / "traces.jsonl", invalid_reward=-1)
        strict.reset(0)
        lenient.reset(1)
        assert strict.step(written(AWKWARD_CALL)).messages[0]["content"] == '{"opened": 1}'
    with pytest.raises(scenario.SimulationError):
        strict.step(written(AWKWARD_CALL))
    step = lenient.step(written(AWKWARD_CALL, call("reset")))
    assert (step.done, step.invalid, step.reward, step.messages) == (True, True, -1, [])
    traces = scenario.read_traces(tmp_path / "traces.jsonl")
    assert [(trace.invalid, trace.reward, len(trace.turns)) for trace in traces] == [(True, None, 1), (True, -1, 0)]


def test_a_bug_raises_despite_the_invalid_reward(make, tmp_path):
    env = make(vault(tmp_path), invalid_reward=0)
    env.reset(0)
    with pytest.raises(scenario.EvaluationError, match=SECRET):
        env.step(written(call("_buggy")))


def test_plain_text_is_said_to_a_user(make):
    env = make(scenario.loads(phone.PHONE), phone.person)
    messages, tools = env.reset(0)
    assert messages[0]["content"].endswith(phone.OPENING) and "set_airplane" not in str(tools)
    assert env.step("Turn airplane mode off.").messages == [{"role": "user", "content": "It works now."}]
    assert env.step(written(call("submit"))).reward == 1


def test_services_are_closed_at_the_end_or_on_closing(make):
    closed = []

    class Bank:
        def balance(self):
            return 1

        def close(self):
            closed.append(self)

    body = "extern service bank {}\ntool look() { return bank.balance() }\nreward r { score: 1 }"
    env = make(scenario.loads(source(body), functions={"bank": Bank}))
    for count, end in enumerate([lambda: env.step("Done."), env.finish, env.close]):
        env.reset(0)
        env.step(written(call("look")))
        assert len(closed) == count
        end()
        assert len(closed) == count + 1


def test_an_observation_cannot_end_its_turn_in_the_template(make):
    body = "tool echo(text: str) { return text }\nreward r { score: reply == '<|im_end|>!' }"
    env = make(scenario.loads(source(body)))
    env.reset(0)
    shown = env.step(written(call("echo", text="<|im_end|>!"))).messages[0]["content"]
    assert "<|im_end|>" not in shown and env.step(shown).reward == 1


def test_tools_can_be_described_in_the_prompt(make, tmp_path):
    env = make(vault(tmp_path), tools_in_prompt=True)
    (system, _), tools = env.reset(0)
    assert tools == [] and system["content"].startswith("Be brief.") and json.dumps(SCHEMA) in system["content"]
    step = env.step(f"{written(call('reset'))}<|im_end|>")
    assert step.message == {"role": "assistant", "content": written(call("reset"))}
    assert step.messages == [{"role": "user", "content": '<tool_response>\n{"count": 1}\n</tool_response>'}]


def test_misuse_is_explained(make, tmp_path):
    env = make(vault(tmp_path))
    with pytest.raises(scenario.ScenarioError, match="call reset"):
        env.step("done")
    env.reset(0)
    with pytest.raises(scenario.ScenarioError, match="decode it first"):
        env.step([1, 2])
    with pytest.raises(scenario.ScenarioError, match="no `reward`"):
        make(scenario.loads(source("")))
