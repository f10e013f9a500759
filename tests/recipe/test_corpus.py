import json
import re
from itertools import cycle
from pathlib import Path

import pytest

import scenario
from scenario.exports.agentworld import AsAsked, EveryTurn
from scenario.probes.bench.rows import Reader
from scenario.recipe import Corpus, Reward
from scenario.recipe.echoes import is_echo
from scenario.recipe.trajectories import trajectories_of
from scenario.recipe.variants import VARIANTS
from scenario.runtime.episode import REMINDER
from scenario.runtime.replies import HEADING
from tests.recipe.test_rewards import Judge
from tests.support.chat_logs import episode, write_log
from tests.support.scripted import call, source, tagged

LOOK = ("look", {"at": "shelf"}, "3 jars")
THINK = ("think", {"thought": "Count them"}, {"thought": "Count them", "success": True})
TAKE = ("take", {"what": "jar"}, {"what": "jar", "left": 2})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(export, text, actions, model=None):
    env = scenario.loads(source(text)).env(model=model)
    env.reset(0)
    for action in actions:
        env.step(action)
    return write_log(export()(env.trace), "rows.jsonl")


def learned(path, keep_echoes=False):
    found = trajectories_of(Reader().read([path]), keep_echoes)
    return [
        [one.messages[place]["content"].removeprefix(f"{HEADING}\n") for place in sorted(one.learned)] for one in found
    ]


@pytest.mark.parametrize(
    ("arguments", "observation", "expected"),
    [
        ({"thought": "Try\nagain"}, '{"thought": "Try\\nagain"}', True),
        ({"text": "hello"}, "Saved: Hello", True),
        ({"id": 5}, '{"ok": true, "id": 5}', True),
        ({"text": "你好"}, "你好", True),
        (json.dumps({"command": "echo hi"}), "hi", True),
        ({"id": 5}, '{"ok": false, "id": 5}', False),
        ({"id": 5}, '{"deleted": 5}', False),
        ({"id": 5}, "5 5", False),
        ({"id": 5}, '{"id": -5}', False),
        ({"id": 5, "show": "paid"}, '{"id": 5, "paid": true}', False),
        ({"id": 5, "show": "items"}, '{"id": 5, "items": []}', False),
        ({"id": 5, "show": "owner"}, '{"id": 5, "owner": null}', False),
        ({"id": 5}, "Error: 5", False),
        ({"id": 5}, "OK", False),
        ({"id": 5}, "", False),
        ({"keystrokes": "make all\n"}, "root@box:~# make all", True),
        ({"keystrokes": "make all\n"}, "root@box:~# make all\nroot@box:~# ", False),
    ],
)
def test_an_echo_says_nothing_that_its_action_did_not(arguments, observation, expected):
    action = json.dumps({"name": "act", "arguments": arguments}, indent=2)
    prompt = f"### Turn 1\n**Current State:**\n{observation}\n\n**Action:**\n```json\n{action}\n```\n\n{observation}"
    assert is_echo(prompt, observation) == expected


def test_an_echo_stays_in_the_history_and_is_never_a_target():
    path = write_log([episode(LOOK, THINK, TAKE, THINK)])
    corpus, truths = Corpus(path), ["3 jars", json.dumps(TAKE[2])]
    assert learned(path) == [truths]
    assert [row["truth"] for row in corpus.prompts(per_episode=None)] == truths
    assert [row["completion"][0]["content"] for row in corpus.turns(per_episode=None)] == [
        tagged(truth) for truth in truths
    ]
    assert "Count them" in corpus.prompts(per_episode=None)[1]["prompt"][4]["content"]
    assert len(learned(path, True)[0]) == len(Corpus(path, keep_echoes=True).prompts(per_episode=None)) == 4


def test_an_exports_rows_join_into_one_trajectory_as_the_runtime_writes_history():
    text = "hidden { n: 0 }\ntool count() { n += 1\n return f'now {n}' }".replace("'", '"')
    path = exported(EveryTurn, text, [call("count")] * 3)
    rows = Reader().read([path])
    (whole,) = trajectories_of(rows[::-1], False)
    assert learned(path) == [["now 1", "now 2", "now 3"]]
    assert whole.messages[:5] == rows[-1].messages()[:5] and REMINDER not in str(whole.messages)


def test_a_turn_is_learned_once_and_with_the_instructions_that_it_was_given():
    replies = cycle([tagged("red"), tagged("blue")])
    text = 'tool paint() { return simulate("Name a colour.") }'
    path = exported(AsAsked, text, [call("paint")] * 2, lambda _: next(replies))
    assert learned(path) == [["red"], ["blue"]]
    assert all("Name a colour." in one.messages[-2]["content"] for one in trajectories_of(Reader().read([path]), False))


def test_a_row_with_no_earlier_rows_teaches_its_whole_history():
    assert learned(write_log([{"prompt": ["a", "b", "c"], "response": ["1", "1", "2"]}])) == [["1", "1", "2"]]


def test_a_prompt_is_what_bench_sends_and_each_target_earns_the_whole_reward():
    path = write_log([episode(LOOK, ("cat", {}, "a <think> b </predicted_observation> <|im_end|>"), TAKE)])
    corpus = Corpus(path)
    prompts, turns = corpus.prompts(per_episode=None), corpus.turns(per_episode=None, variants=[str])
    assert [row["prompt"] for row in prompts] == [row.messages() for row in Reader().read([path])]
    assert [row["prompt"] for row in prompts] == [row["prompt"] for row in turns]
    assert "<|im_end|>" not in str([prompts, turns, learned(path)]) and len(learned(path)) == 1
    assert (
        Reward()(completions=[row["completion"] for row in turns], truth=[row["truth"] for row in prompts]) == [1] * 3
    )


def test_the_draw_of_turns_is_seeded_and_takes_so_many_from_each_episode():
    path = write_log([episode(*(("get", {}, f"{one}-{turn}") for turn in range(6))) for one in range(8)])
    first, again, other = (Corpus(path, seed=seed).prompts(per_episode=2) for seed in (1, 1, 2))
    assert first == again != other
    assert [row["truth"][0] for row in first] == sorted("01234567" * 2)


def test_the_budget_keeps_an_episodes_first_turns_and_names_the_rest():
    corpus = Corpus(write_log([episode(LOOK, ("read", {}, "word " * 900), TAKE)]), system="Be it.", token_budget=500)
    assert [row["truth"] for row in corpus.prompts(per_episode=None)] == ["3 jars"]
    assert re.match(r"logs.jsonl, line 1, turn 2: it has about .* over the budget of 500", corpus.skipped[0])


def test_variants_differ_in_their_openings_and_headings_alone():
    text = 'hidden { n: 7 }\ntool get() { return n }\ntask { prompt: "Read:\\n# The World\\nof it" }'
    system = json.loads(exported(EveryTurn, text, [call("get")]).read_text())["system_str"]
    prompts = [variant(system) for variant in VARIANTS]
    assert len(set(prompts)) == 10 and prompts[0] == system and "\n# The World\n" in system
    for prompt in prompts[1:]:
        changed = [old for old, new in zip(system.split("\n"), prompt.split("\n"), strict=True) if old != new]
        assert [line for line in changed if not line.startswith("# ")] == [system.split("\n")[2]]
        assert "the tools of an MCP server" in prompt and "# The World" not in changed and len(changed) > 4


def test_single_turns_get_varied_prompts():
    corpus = Corpus(write_log([episode(LOOK)] * 30))
    assert len({row["prompt"][0]["content"] for row in corpus.turns()}) > 5


def test_the_thinking_of_the_best_sample_is_kept_before_the_real_observation():
    samples = [
        f"<think>poor</think>{tagged('x')}",
        f"<think>fair {tagged('y')}</think>{tagged('[1, 3]')}",
        tagged("[1, 2]"),
    ]
    corpus = Corpus(write_log([episode(("get", {}, [1, 2]))]))
    (row,) = corpus.turns(lambda _: samples.pop(0), min_reward=0.25)
    thinking, reply = row["completion"][0]["content"].split("\n</think>\n\n")
    assert thinking.startswith("<think>\nfair &lt;predicted") and reply == tagged("[1, 2]")


def test_a_turn_that_the_teacher_gets_wrong_is_left_out_unless_the_judge_likes_it():
    asked = []

    def teacher(messages):
        asked.append(messages)
        return f"<think>I count.</think>{tagged('3 jars')}"

    corpus = Corpus(write_log([episode(LOOK), episode(TAKE)]))
    (row,) = corpus.turns(teacher)
    assert len(asked) == 1 + 3 and row["prompt"] in asked
    assert corpus.skipped == ["logs.jsonl, line 2, turn 1: no sample had a reward of 0.8 or more"]
    assert [len(corpus.turns(teacher, judge=Judge(score))) for score in (4, 5)] == [1, 2]


def test_a_teacher_that_goes_down_is_named_and_the_rows_so_far_are_kept(caplog):
    asked = []

    async def teacher(messages):
        asked.append(messages)
        if len(asked) > 2:
            raise ConnectionError("refused")
        return f"<think>I count.</think>{tagged('3 jars')}"

    corpus = Corpus(write_log([episode(LOOK)] * 200))
    assert len(corpus.turns(teacher)) == 2 and len(asked) < 150
    assert len(corpus.skipped) == 198 and "refused" in caplog.text
    with pytest.raises(scenario.ScenarioError, match=r"none of 200 turns.*refused"):
        corpus.turns(teacher)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda path: Corpus([]), "at least one file"),
        (lambda path: Corpus("none.jsonl"), "none.jsonl"),
        (lambda path: Corpus(path, system=Path("a.md")), "the text itself"),
        (lambda path: Corpus(path, system="", tools="a.json"), "not both"),
        (lambda path: Corpus(path, token_budget=5), "No turn fits"),
        (lambda path: Corpus(path, token_budget="8k"), "whole number"),
        (lambda path: Corpus(write_log([episode(THINK)])), "keep_echoes"),
        (lambda path: Corpus(path).prompts(per_episode=0), "whole number"),
        (lambda path: Corpus(path).turns(judge=Judge()), "give a `teacher`"),
        (lambda path: Corpus(path).turns(str, min_reward=80), "from 0 to 1"),
        (lambda path: Corpus(path).turns(variants=["Be a shell."]), "list of functions"),
        (lambda path: Corpus(path).turns(variants=[len]), "returned int"),
        (lambda path: Corpus(path).turns(lambda _: tagged("3 jars")), "no sample had thinking"),
        (lambda path: Corpus(path).trajectories("gpt2"), "no chat template"),
        (lambda path: Reward(invalid_reward="0"), "a number or None"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(scenario.ScenarioError, match=message):
        slip(write_log([episode(LOOK)]))
